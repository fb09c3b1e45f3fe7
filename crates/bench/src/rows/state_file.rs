//! `tokenweir serve` with millions of keys: how long saving holds up a decision, and loading a start.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tokenweir_bench::{Settings, Target, figure};
use tokenweir_tests::{Process, Signal, free_port, tempdir, tokenweir};

use super::{Need, Row};

pub(super) const ROW: Row = Row {
    name: "state-file",
    about: "the longest wait of a decision while 3 million keys are saved, and loading them",
    needs: &[Need::Binary],
    run,
};

const POLICY: &str = r#"{
    "rules": { "daily": { "kind": "fixedWindow", "limit": 1000000, "window": "1d" } },
    "resources": { "all": { "rules": ["daily"] } }
}"#;

const BATCH_SIZE: u64 = 5000;

/// A node, and one connection to it.
struct Node {
    process: Process,
    connection: BufReader<TcpStream>,
}

impl Node {
    fn start(folder: &Path) -> Result<Self> {
        let (address, mut program) = (format!("127.0.0.1:{}", free_port()), tokenweir());
        program.args([
            "serve",
            "--config",
            "config",
            "--state-file",
            "state",
            "--listen",
            &address,
        ]);
        let mut process = Process::spawn(program.current_dir(folder));
        process.wait_for_output("listening");
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        Ok(Self { process, connection: BufReader::new(stream) })
    }

    fn stop(mut self) -> Result<()> {
        drop(self.connection);
        self.process.signal(Signal::TERM);
        ensure!(self.process.wait_for_exit().success(), "the node failed");
        Ok(())
    }

    fn send(&mut self, call: &str, body: &str) -> Result<String> {
        let head = format!("{call} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}", body.len());
        self.connection.get_mut().write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
        let mut head = String::new();
        while self.connection.read_line(&mut head)? > "\r\n".len() {}
        ensure!(head.starts_with("HTTP/1.1 200"), "the node answered {head}");
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
        let mut answer = vec![0; length.context("an answer has no length")?.parse()?];
        self.connection.read_exact(&mut answer)?;
        Ok(String::from_utf8(answer)?)
    }

    fn expect_keys(&mut self, keys: u64) -> Result<()> {
        let metrics = self.send("GET /metrics", "")?;
        ensure!(metrics.contains(&format!("tokenweir_keys {keys}\n")), "keys are missing");
        Ok(())
    }

    /// Asks for one known key after another until the file is replaced. Returns the longest
    /// answer's time while no save was under way, and that while one was.
    fn waits_until_saved(&mut self, folder: &Path, keys: u64) -> Result<[Duration; 2]> {
        let (before, draft) = (saved_at(folder)?, folder.join("state.tokenweir-draft"));
        let mut longest = [Duration::ZERO; 2];
        while saved_at(folder)? == before {
            let (body, was_saving) = (request(fastrand::u64(..keys)).to_string(), draft.exists());
            let start = Instant::now();
            self.send("POST /v1/check", &body)?;
            let wait = start.elapsed();
            let is_saving = was_saving || draft.exists() || saved_at(folder)? != before;
            longest[usize::from(is_saving)] = longest[usize::from(is_saving)].max(wait);
        }
        Ok(longest)
    }
}

fn request(client: u64) -> serde_json::Value {
    json!({ "client": format!("client-{client:07}") })
}

fn saved_at(folder: &Path) -> Result<SystemTime> {
    Ok(folder.join("state").metadata()?.modified()?)
}

fn run(settings: &Settings) -> Result<()> {
    let (folder, keys) = (tempdir()?, settings.size(3_000_000).next_multiple_of(BATCH_SIZE));
    let folder = folder.path();
    fs::write(folder.join("config"), POLICY)?;
    let mut node = Node::start(folder)?;
    for first in (0..keys).step_by(BATCH_SIZE as usize) {
        let batch: Vec<_> = (first..first + BATCH_SIZE).map(request).collect();
        node.send("POST /v1/check/batch", &json!(batch).to_string())?;
    }

    let (mut load, mut waits) = (Duration::ZERO, [Duration::ZERO; 2]);
    for _ in 0..settings.rounds {
        node.stop()?;
        let start = Instant::now();
        node = Node::start(folder)?;
        load = load.max(start.elapsed());
        node.expect_keys(keys)?;
        let round = node.waits_until_saved(folder, keys)?;
        waits = [0, 1].map(|at| waits[at].max(round[at]));
    }
    let [otherwise, saving] = waits.map(|wait| wait.as_secs_f64() * 1e3);
    let title = format!("{keys} keys, the slowest answer during a save");
    figure(&title, saving, "ms", Target::AtMost(10.0));
    figure("the slowest at other times", otherwise, "ms", Target::None);
    figure("the slowest start", load.as_secs_f64(), "s", Target::AtMost(3.0));
    let bytes = folder.join("state").metadata()?.len();
    figure("the file", bytes as f64 / keys as f64, "bytes a key", Target::None);
    node.stop()
}
