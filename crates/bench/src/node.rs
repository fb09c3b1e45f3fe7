//! A `tokenweir serve` with many keys, which is asked one call at a time.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokenweir_tests::{Process, Signal, free_port, tokenweir};

/// The admin token of a benchmark's nodes.
pub const ADMIN_TOKEN: &str = "admin";

const POLICY: &str = r#"{
    "rules": { "daily": { "kind": "fixedWindow", "limit": 1000000, "window": "1d" } },
    "resources": { "all": { "rules": ["daily"] } }
}"#;

const BATCH_SIZE: u64 = 5000;

/// A node that keeps a key for each client, and one connection to it.
pub struct Node {
    /// Its address and port.
    pub address: String,
    process: Process,
    connection: BufReader<TcpStream>,
}

impl Node {
    /// Starts it in `folder`, with further `flags`.
    pub fn start(folder: &Path, flags: &[&str]) -> Result<Self> {
        std::fs::write(folder.join("config"), POLICY)?;
        let (address, mut program) = (format!("127.0.0.1:{}", free_port()), tokenweir());
        program.args(["serve", "--config", "config", "--listen", &address]).args(flags);
        program.env("TOKENWEIR_ADMIN_TOKEN", ADMIN_TOKEN).current_dir(folder);
        let mut process = Process::spawn(&mut program);
        process.wait_for_output("listening");
        let stream = TcpStream::connect(&address)?;
        stream.set_nodelay(true)?;
        Ok(Self { address, process, connection: BufReader::new(stream) })
    }

    /// Stops it as an operator would.
    pub fn stop(mut self) -> Result<()> {
        drop(self.connection);
        self.process.signal(Signal::TERM);
        ensure!(self.process.wait_for_exit().success(), "the node failed");
        Ok(())
    }

    /// Gives that many clients a key.
    pub fn fill(&mut self, keys: u64) -> Result<()> {
        (0..keys).step_by(BATCH_SIZE as usize).try_for_each(|first| {
            let batch = Vec::from_iter((first..keys.min(first + BATCH_SIZE)).map(request));
            self.send("POST /v1/check/batch", &json!(batch).to_string()).map(drop)
        })
    }

    /// Returns how long it takes to decide for one of the first `keys` clients.
    pub fn time_a_decision(&mut self, keys: u64) -> Result<Duration> {
        let (body, start) = (request(fastrand::u64(..keys)).to_string(), Instant::now());
        self.send("POST /v1/check", &body).map(|_| start.elapsed())
    }

    /// `call` is a method and a path. It fails unless the status is 200.
    pub fn send(&mut self, call: &str, body: &str) -> Result<String> {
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
}

fn request(client: u64) -> Value {
    json!({ "client": format!("client-{client:07}") })
}
