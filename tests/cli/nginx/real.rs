//! A real nginx as the oracle. libfaketime stops its clock.

use std::{
    fs,
    io::{Read, Write},
    net::{Ipv4Addr, TcpStream},
    process::Command,
};

use tokenweir_tests::{Process, Signal, free_port, tool, workspace_root};

use super::random::Dice;
use crate::{Folder, Ran};

const CONFIGS: u64 = 20;

/// They take less than a minute, after which nginx may forget a key early.
const REQUESTS: usize = 500;

/// Whatever an nginx was built with, these keep its files in the folder.
const OWN_FILES: &str = "client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; \
                         uwsgi_temp_path tmp; scgi_temp_path tmp;";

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

#[test]
fn random_configs_give_the_verdicts_of_a_real_nginx() {
    let library = Ran::of(tool("faketime").args(["-f", "+0", "printenv", "LD_PRELOAD"])).out;
    let (port, mut seen) = (free_port(), String::new());
    for seed in 1..=CONFIGS {
        let mut dice = Dice(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15));
        let config = format!("events {{}} http {{ {OWN_FILES} {LOGGING} {} }}", dice.config(port));
        let (folder, mut now) = (Folder::new().with("nginx.conf", &config), 0);
        set_clock(&folder, now);
        let mut command = nginx(&folder);
        command.envs([("LD_PRELOAD", library.trim()), ("FAKETIME_NO_CACHE", "1"), ("TZ", "UTC")]);
        let mut server =
            Process::spawn(command.env("FAKETIME_TIMESTAMP_FILE", folder.path("clock")))
                .stopped_by(Signal::KILL);
        server.wait_for_port(port);
        for (wait, request) in (0..REQUESTS).map(|_| dice.request()) {
            now += wait;
            set_clock(&folder, now);
            let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
            stream.write_all(request.as_bytes()).unwrap();
            stream.read_to_end(&mut Vec::new()).unwrap();
        }
        drop(server);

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
