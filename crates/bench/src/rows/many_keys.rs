//! How long listing and resetting among millions of keys hold up a decision, and Redis.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tokenweir_bench::{ADMIN_TOKEN, Node, Settings, Target, figure};
use tokenweir_tests::{Process, RedisServer, tempdir, tokenweir};

use super::{Need, Row};

pub(super) const ROW: Row = Row {
    name: "many-keys",
    about: "the longest wait of a decision while 3 million keys are listed and reset",
    needs: &[Need::Binary, Need::Redis],
    run,
};

/// Each looks at every key. The last changes them all too.
const COMMANDS: [&str; 2] = ["keys --state exhausted", "reset --all"];

const IDLE_LAP: Duration = Duration::from_secs(10);

/// Leaves a core for the command and one for the node.
const PAUSE: Duration = Duration::from_micros(200);

fn run(settings: &Settings) -> Result<()> {
    let (folder, keys) = (tempdir()?, settings.size(3_000_000));
    let redis = RedisServer::start_with("redis-server", "latency-monitor-threshold 1", &[]);
    let (url, in_memory) = (redis.url(), ["--state-file", "none"]);
    let on_redis = ["--store", &url, "--store-timeout", "10s"];
    for (store, flags) in [("in memory", &in_memory[..]), ("on Redis", &on_redis)] {
        let mut node = Node::start(folder.path(), flags)?;
        node.fill(keys)?;
        let start = Instant::now();
        let idle = waits_until(&mut node, || start.elapsed() > IDLE_LAP)?;
        report(&format!("{keys} keys {store}, with no command"), idle, Target::None);

        for words in COMMANDS {
            redis.cli(&["LATENCY", "RESET"]);
            let mut command = tokenweir();
            command.args(["admin", "--url", &node.address]).args(words.split(' '));
            let start = Instant::now();
            let mut process = Process::spawn(command.env("TOKENWEIR_ADMIN_TOKEN", ADMIN_TOKEN));
            let waits = waits_until(&mut node, || process.status().is_some())?;
            ensure!(process.wait_for_exit().success(), "{}", process.output());
            report(&format!("  during `admin {words}`"), waits, Target::AtMost(10.0));
            figure("      which took", start.elapsed().as_secs_f64(), "s", Target::None);
            if store == "on Redis" {
                figure(
                    "      Redis's longest command",
                    longest_command_ms(&redis),
                    "ms",
                    Target::AtMost(10.0),
                );
            }
        }
        node.stop()?;
    }
    Ok(())
}

/// It asks for few keys, so that its own requests are little work for a reset.
fn waits_until(node: &mut Node, mut is_over: impl FnMut() -> bool) -> Result<Vec<Duration>> {
    let mut waits = vec![node.time_a_decision(100)?];
    while !is_over() {
        waits.push(node.time_a_decision(100)?);
        std::thread::sleep(PAUSE);
    }
    Ok(waits)
}

fn report(title: &str, mut waits: Vec<Duration>, target: Target) {
    waits.sort_unstable();
    let [slowest, rare] = [1, 1 + waits.len() / 1000].map(|back| waits[waits.len() - back]);
    figure(&format!("{title}, the slowest answer"), slowest.as_secs_f64() * 1e3, "ms", target);
    figure("      p99.9", rare.as_secs_f64() * 1e3, "ms", Target::None);
}

/// It is 0 if none took a millisecond.
fn longest_command_ms(redis: &RedisServer) -> f64 {
    let events = redis.cli(&["LATENCY", "LATEST"]);
    // An event has its name, its time, its latest length and its longest.
    let of_commands = events.lines().skip_while(|line| *line != "command").nth(3);
    of_commands.and_then(|ms| ms.parse().ok()).unwrap_or(0.0)
}
