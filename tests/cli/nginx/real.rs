//! A real nginx as the oracle. libfaketime stops its clock.

use std::{
    fs,
    io::{Read, Write},
    net::{Ipv4Addr, Shutdown, TcpStream},
    process::Command,
    time::{Duration, Instant},
};

use serde_json::Value;
use tokenweir_tests::{Process, free_port, tool, wait_until, workspace_root};

use super::random::Dice;
use crate::{Folder, Ran};

const CONFIGS: u64 = 20;

/// They take less than a minute, after which nginx may forget a key early.
const REQUESTS: usize = 500;

/// Whatever an nginx was built with, these keep its files in the folder.
const OWN_FILES: &str = "client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; \
                         uwsgi_temp_path tmp; scgi_temp_path tmp;";

/// nginx drops the rest of its environment, and libfaketime then shows the real time.
const KEEPS_CLOCK: &str = "env FAKETIME_TIMESTAMP_FILE; env FAKETIME_NO_CACHE;";

const LOGGING: &str = r#"
    log_format own '$msec $request_time $remote_addr $host "$request" $status ' '"$http_user_agent" $limit_req_status';
    access_log access.log own; set_real_ip_from 127.0.0.1; real_ip_header X-Real-IP; root none;
"#;

fn nginx(folder: &Folder) -> Command {
    let mut nginx = tool("nginx");
    nginx.current_dir(folder.0.path()).arg("-p").arg(folder.0.path()).args([
        "-c",
        "nginx.conf",
        "-e",
        "error.log",
    ]);
    nginx.args(["-g", "user root; daemon off; master_process off; pid nginx.pid;"]);
    nginx
}

fn set_clock(folder: &Folder, ms: usize) {
    // The last digit is against rounding.
    let time = format!("2026-03-02 10:00:{:02}.{:03}5", ms / 1000, ms % 1000);
    let (next, clock) = (folder.path("clock.next"), folder.path("clock"));
    fs::write(&next, time).and_then(|()| fs::rename(next, clock)).expect("the clock can be set");
}

/// An nginx whose clock stands still until it is set.
struct Oracle {
    folder: Folder,
    port: u16,
    server: Process,
}

impl Oracle {
    fn start(http: impl FnOnce(u16) -> String) -> Self {
        // `faketime` fails if a killed process with its id has left a semaphore behind.
        let mut library = String::new();
        wait_until("faketime names its library", || {
            library = Ran::of(tool("faketime").args(["-f", "+0", "printenv", "LD_PRELOAD"])).out;
            !library.trim().is_empty()
        });
        let port = free_port();
        let config =
            format!("{KEEPS_CLOCK} events {{}} http {{ {OWN_FILES} {LOGGING} {} }}", http(port));
        let folder = Folder::new().with("nginx.conf", config);
        set_clock(&folder, 0);
        let mut command = nginx(&folder);
        command.envs([("LD_PRELOAD", library.trim()), ("FAKETIME_NO_CACHE", "1"), ("TZ", "UTC")]);
        let mut server =
            Process::spawn(command.env("FAKETIME_TIMESTAMP_FILE", folder.path("clock")));
        server.wait_for_port(port);
        Self { folder, port, server }
    }

    fn send(&self, request: &str) -> TcpStream {
        let mut stream =
            TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).expect("nginx listens");
        stream.write_all(request.as_bytes()).expect("nginx reads");
        stream
    }

    /// A client may see the end of an answer before nginx has let go of the request.
    fn wait_until_logged(&self, requests: usize) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while self.folder.read("access.log").lines().count() < requests {
            assert!(Instant::now() < deadline, "nginx has not logged {requests} requests");
            std::thread::yield_now();
        }
    }

    fn stop(self) -> Folder {
        let id = self.server.id();
        drop(self.server);
        // libfaketime leaves these behind in a process that is killed.
        for name in ["faketime_shm", "sem.faketime_sem"] {
            _ = fs::remove_file(format!("/dev/shm/{name}_{id}"));
        }
        assert!(self.folder.read("access.log").starts_with("17724456"), "the clock was not set");
        self.folder
    }
}

fn read_to_end(mut stream: TcpStream) {
    stream.read_to_end(&mut Vec::new()).expect("nginx answers");
}

/// A field of each line of the log, and one of each decision in a replay, by the request's path.
fn logged_and_decided(folder: &Folder, place: usize, name: &str) -> Vec<(String, Value)> {
    let ran = folder.run("replay nginx.conf access.log --decisions decisions.jsonl");
    assert_eq!(ran.status, 0, "{}", ran.err);
    let (log, decisions) = (folder.read("access.log"), folder.read("decisions.jsonl"));
    let pair = |line: &str| {
        let decision: Value = serde_json::from_str(line).expect("a line of JSON");
        let mut rows = log.lines().map(|row| Vec::from_iter(row.split(' ')));
        let row = rows.find(|row| decision["path"] == row[5]).expect("each path is logged");
        (row[place].to_owned(), decision[name].clone())
    };
    decisions.lines().map(pair).collect()
}

#[test]
fn requests_are_held_for_as_long_as_a_real_nginx_holds_them() {
    let oracle = Oracle::start(|port| {
        format!(
            "limit_req_zone $remote_addr zone=a:1m rate=70r/s;
            limit_req_zone $server_name zone=b:1m rate=5000r/m;
            server {{ listen 127.0.0.1:{port}; server_name shop;
                location / {{ limit_req zone=a burst=9 delay=2; limit_req zone=b burst=9; empty_gif; }}
                location = /tick {{ access_log off; return 204; }} }}"
        )
    });
    let (mut dice, mut waiting) = (Dice(7), Vec::new());
    for now in 0..800 {
        set_clock(&oracle.folder, now);
        if now < 600 && dice.below(11) == 0 {
            waiting.push(oracle.send(&format!("GET /{now} HTTP/1.0\r\n\r\n")));
        }
        // nginx reads its clock only when something happens. By the second answer it has done all else.
        (0..2).for_each(|_| read_to_end(oracle.send("GET /tick HTTP/1.0\r\n\r\n")));
    }
    oracle.wait_until_logged(waiting.len());

    let waits = logged_and_decided(&oracle.stop(), 1, "delayMs");
    assert!(waits.iter().filter(|(_, delay_ms)| *delay_ms != 0).count() > 20, "{waits:?}");
    for (seconds, delay_ms) in &waits {
        assert_eq!(*delay_ms, seconds.replace('.', "").parse::<u64>().unwrap(), "{waits:?}");
    }
}

#[test]
fn limit_conn_gives_the_verdicts_of_a_real_nginx() {
    let oracle = Oracle::start(|port| {
        format!(
            "limit_req_zone $remote_addr zone=pace:1m rate=8r/s;
            limit_conn_zone $remote_addr zone=each:1m; limit_conn_zone $server_name zone=all:1m;
            limit_req_status 429; limit_conn_status 409;
            server {{ listen 127.0.0.1:{port}; server_name shop;
                limit_req zone=pace burst=2 nodelay; limit_conn each 2; limit_conn all 3;
                location / {{ proxy_pass http://unix:no.socket; }} }}"
        )
    });
    // A request that nginx lets in stays open until its body is sent.
    let end = |mut stream: TcpStream| stream.write_all(b"x").map(|()| read_to_end(stream)).unwrap();
    let (mut dice, mut open, mut now, mut sent) = (Dice(7), Vec::new(), 0, 0);
    for step in 0..400 {
        oracle.wait_until_logged(sent - open.len());
        now += 1 + dice.below(60);
        set_clock(&oracle.folder, now);
        if !open.is_empty() && dice.below(4) == 0 {
            end(open.swap_remove(dice.below(open.len())));
            continue;
        }
        let mut stream = oracle.send(&format!(
            "POST /{step} HTTP/1.1\r\nHost: shop\r\nX-Real-IP: 192.0.2.{}\r\nConnection: close\r\n\
             Content-Length: 1\r\nExpect: 100-continue\r\n\r\n",
            dice.below(3)
        ));
        sent += 1;
        let mut status = [0; 12];
        stream.read_exact(&mut status).unwrap();
        if status.ends_with(b"100") {
            open.push(stream);
        } else {
            stream.shutdown(Shutdown::Write).map(|()| read_to_end(stream)).unwrap();
        }
    }
    oracle.wait_until_logged(sent - open.len());
    set_clock(&oracle.folder, now + 1);
    open.into_iter().for_each(end);
    oracle.wait_until_logged(sent);

    let verdicts = logged_and_decided(&oracle.stop(), 7, "rule");
    for (status, zones) in [("502", &[][..]), ("429", &["pace"]), ("409", &["each", "all"])] {
        let rules = Vec::from_iter(verdicts.iter().filter(|it| it.0 == status).map(|it| &it.1));
        assert!(rules.len() > 10, "{status} is rare");
        for rule in rules {
            assert!(
                rule.as_str().map_or(zones.is_empty(), |it| zones.contains(&it)),
                "{status}: {rule}"
            );
        }
    }
}

#[test]
fn random_configs_give_the_verdicts_of_a_real_nginx() {
    let mut seen = String::new();
    for seed in 1..=CONFIGS {
        let mut dice = Dice(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15));
        let (oracle, mut now) = (Oracle::start(|port| dice.config(port)), 0);
        for (wait, request) in (0..REQUESTS).map(|_| dice.request()) {
            now += wait;
            set_clock(&oracle.folder, now);
            read_to_end(oracle.send(&request));
        }
        let folder = oracle.stop();
        let config = folder.read("nginx.conf");

        // There are no files, so no `index` leads anywhere.
        let report =
            folder.run("replay nginx.conf access.log --allow-unfollowed --format json").json();
        assert_eq!(
            report["agreement"]["disagreements"],
            serde_json::json!([]),
            "seed {seed}:\n{config}"
        );
        seen += &folder.read("access.log");
    }
    for verdict in
        [" -\n", " PASSED\n", " REJECTED\n", " DELAYED_DRY_RUN\n", " REJECTED_DRY_RUN\n", "\" 301 "]
    {
        assert!(seen.matches(verdict).count() > 30, "{verdict} is rare");
    }
}

#[test]
fn the_tuned_config_of_the_guide_is_one_that_nginx_takes() {
    let read =
        |name| fs::read_to_string(workspace_root().join("docs/examples/nginx").join(name)).unwrap();
    let folder =
        Folder::new().with("nginx.conf", read("nginx.conf")).with("access.log", read("access.log"));
    let report = folder.run("tune access.log --config nginx.conf --spare 90% --format json").json();
    let mut lines = Vec::from_iter(read("nginx.conf").lines().map(String::from));
    for change in Vec::from_iter(report["config"].as_str().unwrap().lines()).chunks(2) {
        let line = &mut lines[change[0].rsplit(':').next().unwrap().parse::<usize>().unwrap() - 1];
        *line = line.replace(line.trim_start(), change[1]);
    }
    let tuned = lines.join("\n") + "\n";
    assert_eq!(tuned, read("tuned.conf"));

    let listen = format!("listen 127.0.0.1:{};", free_port());
    let local =
        tuned.replace("http {", &format!("http {{ {OWN_FILES}")).replace("listen 80;", &listen);
    let ran = Ran::of(nginx(&folder.with("nginx.conf", local)).arg("-t"));
    assert_eq!(ran.status, 0, "{}", ran.err);
}
