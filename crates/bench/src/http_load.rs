//! Load on an HTTP server: as much as wrk can make, or at a set pace.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tokenweir_tests::{tempdir, tool};

use crate::{Lap, output};

/// Goes round the requests in the file that is its argument, and prints a [`Lap`].
const WRK_SCRIPT: &str = r#"
local requests, turn = {}, 0
function init(arguments)
  for text in io.open(arguments[1]):read("*a"):gmatch("[^\f]+") do requests[#requests + 1] = text end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
function done(summary)
  local errors = summary.errors
  local failed = errors.status + errors.connect + errors.read + errors.write + errors.timeout
  io.write(string.format('\n{"seconds": %f, "operations": %d, "work": %d}',
    summary.duration / 1e6, summary.requests, failed))
end
"#;

/// Returns a command that runs `program` on one core alone.
pub fn on_core(core: usize, program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut taskset = tool("taskset");
    taskset.arg("--cpu-list").arg(core.to_string()).arg(program);
    taskset
}

/// Requests for a server on loopback, which are sent in turn.
#[derive(Clone, Debug)]
pub struct HttpLoad {
    /// Each request, as it goes over the wire.
    pub requests: Vec<String>,
    /// How many are in flight.
    pub connections: usize,
    /// How long a measurement lasts.
    pub seconds: u64,
}

impl HttpLoad {
    /// `GET /v1/auth` for each of that many clients.
    pub fn forward_auth(clients: u64, seconds: u64) -> Self {
        let request = |client| {
            format!(
                "GET /v1/auth HTTP/1.1\r\nHost: localhost\r\nX-Client-Id: client-{client:07}\r\n\r\n"
            )
        };
        Self { requests: (0..clients).map(request).collect(), connections: 64, seconds }
    }

    /// Runs wrk on the second core. The lap's work is how many requests got no 2xx.
    pub fn flat_out(&self, port: u16) -> Result<Lap<u64>> {
        let folder = tempdir()?;
        fs::write(folder.path().join("script.lua"), WRK_SCRIPT)?;
        fs::write(folder.path().join("requests"), self.requests.join("\x0c"))?;
        let Self { connections, seconds, .. } = self;
        let flags = format!(
            "-t 1 -c {connections} -d {seconds} -s script.lua http://127.0.0.1:{port} -- requests"
        );
        let report = output(on_core(1, "wrk").current_dir(&folder).args(flags.split(' ')))?;
        Ok(serde_json::from_str(str::from_utf8(&report)?.lines().last().unwrap_or_default())?)
    }

    /// Sends `rate` requests a second, whose answers have no body, and returns the p99 latency.
    ///
    /// A latency counts from when the request was due, so a stall counts for all that it holds up.
    pub fn p99_at(&self, port: u16, rate: f64) -> Result<Duration> {
        let connect = |_| TcpStream::connect(("127.0.0.1", port));
        let mut streams = (0..self.connections).map(connect).collect::<Result<Vec<_>, _>>()?;
        let total = (rate * self.seconds as f64) as usize;
        let (start, mut latencies) = (Instant::now(), Vec::with_capacity(total));
        let due = |index: usize| start + Duration::from_secs_f64(index as f64 / rate);
        while latencies.len() < total {
            let now = Instant::now();
            let upcoming = (latencies.len()..total).take(streams.len());
            let round = upcoming.take_while(|&index| due(index) <= now);
            for (index, stream) in round.clone().zip(&mut streams) {
                stream.write_all(self.requests[index % self.requests.len()].as_bytes())?;
            }
            for (index, stream) in round.zip(&mut streams) {
                read_ok(stream)?;
                latencies.push(due(index).elapsed());
            }
        }
        Ok(*latencies.select_nth_unstable(total * 99 / 100).1)
    }
}

fn read_ok(stream: &mut TcpStream) -> Result<()> {
    let (mut head, mut len) = ([0; 1024], 0);
    while !head[..len].ends_with(b"\r\n\r\n") {
        let read = stream.read(&mut head[len..])?;
        ensure!(read > 0, "the server closed a connection, or sent a long answer");
        len += read;
    }
    ensure!(head.starts_with(b"HTTP/1.1 200"), "{}", String::from_utf8_lossy(&head[..len]));
    Ok(())
}
