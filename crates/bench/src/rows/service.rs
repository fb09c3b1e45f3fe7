//! `tokenweir serve` under HTTP load. It needs Linux and two cores: one serves, and one asks.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tokenweir_bench::{ADMIN_TOKEN, Comparison, HttpLoad, Lap, Settings, Target, figure, on_core};
use tokenweir_tests::{
    Process, RedisServer, TempDir, find_tool, free_port, tempdir, tokenweir, tokenweir_path,
};

use super::{Need, Row};

pub(super) const AUTH: Row = Row {
    name: "auth",
    about: "`/v1/auth` on one core, with its state file, beside nginx `limit_req`, and its p99",
    needs: &[Need::Binary, Need::Nginx, Need::Wrk],
    run: auth,
};

pub(super) const WATCHED: Row = Row {
    name: "auth-watched",
    about: "`/v1/auth` with `--keep-recent` and `admin top`, beside itself without them",
    needs: &[Need::Binary, Need::Wrk],
    run: watched,
};

pub(super) const BATCH: Row = Row {
    name: "batch",
    about: "`/v1/check/batch` on one node",
    needs: &[Need::Binary, Need::Wrk],
    run: batch,
};

pub(super) const ON_REDIS: Row = Row {
    name: "auth-redis",
    about: "`/v1/auth` with its state in Redis, and its p99",
    needs: &[Need::Binary, Need::Redis, Need::Wrk],
    run: on_redis,
};

const SECONDS: u64 = 3;
const BATCH_SIZE: usize = 1000;

/// The same bucket on both sides. It refuses none of many clients, and most of a single one.
const POLICY: &str = r#"{
    "rules": { "each": { "kind": "tokenBucket", "capacity": 1000, "refill": 1000 } },
    "resources": { "all": { "rules": ["each"] } }
}"#;

/// `return` would answer before `limit_req` runs, and `empty_gif` is the cheapest that does not.
const NGINX: &str = "
    user daemon; daemon off; master_process off; pid nginx.pid; error_log stderr crit; events {}
    http {
        client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
        scgi_temp_path .; access_log off; keepalive_requests 1000000000;
        limit_req_zone $http_x_client_id zone=each:64m rate=1000r/s;
        server {
            listen 127.0.0.1:PORT;
            location = /v1/auth { limit_req zone=each burst=999 nodelay; empty_gif; }
        }
    }";

struct Server {
    process: Process,
    port: u16,
    _folder: TempDir,
}

impl Server {
    fn tokenweir(mut program: Command) -> Result<Self> {
        let port = free_port();
        program.args(["serve", "--config", "config", "--listen", &format!("127.0.0.1:{port}")]);
        program.args(["--attr-header", "client=X-Client-Id"]);
        Self::start(program, POLICY, port)
    }

    fn nginx() -> Result<Self> {
        let (port, mut program) = (free_port(), on_core(0, find_tool("nginx")));
        program.args(["-e", "stderr", "-p", ".", "-c", "config"]);
        Self::start(program, &NGINX.replace("PORT", &port.to_string()), port)
    }

    fn start(mut program: Command, config: &str, port: u16) -> Result<Self> {
        let folder = tempdir()?;
        fs::write(folder.path().join("config"), config)?;
        program.env("XDG_STATE_HOME", folder.path());
        let mut process = Process::spawn(program.current_dir(&folder));
        process.wait_for_port(port);
        Ok(Self { process, port, _folder: folder })
    }

    /// A lap by the clock, and the same lap by the time that the server spent on its core.
    fn laps(&self, load: &HttpLoad) -> Result<(Lap<u64>, Lap<u64>)> {
        let before = self.busy_seconds()?;
        let lap = load.flat_out(self.port)?;
        ensure!(lap.work == 0, "{} requests failed", lap.work);
        Ok((lap.clone(), Lap { seconds: self.busy_seconds()? - before, ..lap }))
    }

    fn report_p99(&self, load: &HttpLoad, laps: &[Lap<u64>]) -> Result<()> {
        let top = laps.iter().map(Lap::rate).fold(0.0, f64::max);
        figure("top rate", top, "a second", Target::None);
        let p99 = load.p99_at(self.port, top / 2.0)?.as_secs_f64() * 1e3;
        figure("p99 at half of that", p99, "ms", Target::AtMost(10.0));
        Ok(())
    }

    /// Of the main thread, which on one core does all the serving.
    fn busy_seconds(&self) -> Result<f64> {
        let stats = fs::read_to_string(format!("/proc/{}/schedstat", self.process.id()))?;
        Ok(stats.split(' ').next().context("schedstat is empty")?.parse::<f64>()? / 1e9)
    }
}

fn auth(settings: &Settings) -> Result<()> {
    let servers = [Server::tokenweir(on_core(0, tokenweir_path()))?, Server::nginx()?];
    let load = HttpLoad::forward_auth(settings.size(10_000).max(1000), SECONDS);
    for server in &servers {
        let mut one_client = HttpLoad::forward_auth(1, 1);
        one_client.requests[0] = one_client.requests[0].replace("client-", "other-");
        ensure!(one_client.flat_out(server.port)?.work > 0, "a server limits nothing");
        server.laps(&load)?;
    }

    let mut laps: [(Vec<_>, Vec<_>); 2] = Default::default();
    for _ in 0..settings.rounds {
        for (server, laps) in servers.iter().zip(&mut laps) {
            laps.extend([server.laps(&load)?]);
        }
    }
    let log = servers[0].process.output();
    ensure!(log.contains("keeping usage in a state file"), "the node has no state file");
    let [(ours, our_core), (peer, peer_core)] = laps;
    let title = &format!("{} clients, {} connections", load.requests.len(), load.connections);
    let by_clock = Comparison {
        title,
        ours: "tokenweir serve",
        peer: "nginx limit_req",
        target: Target::AtLeast(0.8),
    };
    by_clock.report(&ours, &peer)?;
    // Where wrk's own core is full, both servers look alike by the clock.
    Comparison { title: "by the server's own CPU time", target: Target::None, ..by_clock }
        .report(&our_core, &peer_core)?;

    servers[0].report_p99(&load, &ours)
}

/// `top` has the node's core too. Under the second load most requests are denied, and it reads those.
fn watched(settings: &Settings) -> Result<()> {
    let mut program = on_core(0, tokenweir_path());
    program.env("TOKENWEIR_KEEP_RECENT", "64MiB").env("TOKENWEIR_ADMIN_TOKEN", ADMIN_TOKEN);
    let (ours, plain) =
        (Server::tokenweir(program)?, Server::tokenweir(on_core(0, tokenweir_path()))?);
    let mut top = on_core(0, tokenweir_path());
    top.args(["admin", "--url", &format!("127.0.0.1:{}", ours.port), "top", "--every", "2s"]);
    top.env("TOKENWEIR_ADMIN_TOKEN", ADMIN_TOKEN);

    let many = settings.size(10_000).max(1000);
    for (title, clients) in [("all allowed", many), ("most denied", 5)] {
        let load = HttpLoad::forward_auth(clients, 3 * SECONDS);
        // How many are denied follows from the rate, so it differs between the sides.
        let lap = |server: &Server| load.flat_out(server.port).map(|it| Lap { work: 0, ..it });
        let watched_lap = || {
            let (top, lap) = (Process::spawn(&mut top), lap(&ours));
            ensure!(top.output().contains("1 node at"), "`top` printed {}", top.output());
            lap
        };
        let comparison =
            Comparison { title, ours: "watched", peer: "plain", target: Target::AtLeast(0.8) };
        comparison.run(settings, watched_lap, || lap(&plain))?;
    }
    Ok(())
}

/// The node has the first core. Redis shares both with it and with wrk.
fn on_redis(settings: &Settings) -> Result<()> {
    let redis = RedisServer::start();
    let mut program = on_core(0, tokenweir_path());
    program.env("TOKENWEIR_STORE", redis.url());
    // A decision made without Redis then fails the run.
    program.env("TOKENWEIR_ON_STORE_FAILURE", "deny");
    let server = Server::tokenweir(program)?;

    let load = HttpLoad::forward_auth(settings.size(10_000).max(1000), SECONDS);
    let laps =
        (0..settings.rounds).map(|_| Ok(server.laps(&load)?.0)).collect::<Result<Vec<_>>>()?;
    server.report_p99(&load, &laps)
}

fn batch(settings: &Settings) -> Result<()> {
    let server = Server::tokenweir(tokenweir())?;
    let request = |client| json!({ "client": format!("client-{client:07}"), "method": "GET", "path": "/v1/items" });
    let clients = settings.size(10_000).next_multiple_of(BATCH_SIZE as u64);
    let post = |requests| {
        let body = json!(requests).to_string();
        format!(
            "POST /v1/check/batch HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
    };
    let requests: Vec<_> = (0..clients).map(request).collect();
    let requests = requests.chunks(BATCH_SIZE).map(post).collect();
    let load = HttpLoad { requests, connections: 4, seconds: SECONDS };

    let rate = |_| Ok(server.laps(&load)?.0.rate() * BATCH_SIZE as f64);
    let mut rates = (0..settings.rounds).map(rate).collect::<Result<Vec<_>>>()?;
    rates.sort_by(f64::total_cmp);
    let title = format!("{clients} clients, in batches of {BATCH_SIZE}");
    figure(
        &title,
        rates[rates.len() / 2] / 1e6,
        "million decisions a second",
        Target::AtLeast(1.0),
    );
    Ok(())
}
