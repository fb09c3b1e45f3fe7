//! `tokenweir test` on a large file, and a replay whose clients try again.

use std::{fs, path::Path, slice};

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Map, json};
use tokenweir_bench::{Comparison, Lap, Settings, Target, figure, output, peak_memory};
use tokenweir_tests::{tempdir, tokenweir};

use super::{
    Need, Row,
    replay::json_lap,
    routes::calls,
    routes_replay::{LOG_ROWS, replay, write_combined, write_policy},
};

pub(super) const ROW: Row = Row {
    name: "retry-tests",
    about: "`tokenweir test` on a large file, and `tokenweir replay --retry` beside a plain replay",
    needs: &[Need::Binary],
    run,
};

const STEPS: u64 = 100;

#[derive(Deserialize)]
struct Tested {
    passed: u64,
}

#[derive(Deserialize)]
struct Retried {
    retries: Retries,
}

#[derive(Deserialize)]
struct Retries {
    sent: u64,
}

fn run(settings: &Settings) -> Result<()> {
    let folder = tempdir()?;
    let policy = write_policy(folder.path().join("routes.json"))?;
    tests(settings, &policy, folder.path())?;
    retries(settings, &policy, folder.path())
}

fn tests(settings: &Settings, policy: &Path, folder: &Path) -> Result<()> {
    let (count, file) = (settings.size(1000), folder.join("tests.json"));
    let test = |number: u64| {
        let step = |step| {
            let path = format!("/v1/service-{:03}/items/{step}", (number + step) % 200);
            let request =
                json!({"client": format!("user-{number}"), "ip": "10.0.0.1", "path": path});
            json!({"after": "100ms", "request": request, "expect": {"allowed": true}})
        };
        (format!("test {number}"), (0..STEPS).map(step).collect())
    };
    fs::write(&file, json!({"tests": (0..count).map(test).collect::<Map<_, _>>()}).to_string())?;

    let mut command = tokenweir();
    command.arg("test").arg(policy).arg(&file);
    command.args(["--format", "json"]);
    let mut seconds = Vec::new();
    for _ in 0..settings.rounds {
        let lap = json_lap::<Tested>(count, &mut command)?;
        ensure!(lap.work.passed == count, "only {} tests passed", lap.work.passed);
        seconds.push(lap.seconds);
    }
    seconds.sort_by(f64::total_cmp);
    let title = format!("{count} tests of {STEPS} steps");
    figure(&title, seconds[seconds.len() / 2], "s", Target::AtMost(1.0));
    Ok(())
}

fn retries(settings: &Settings, policy: &Path, folder: &Path) -> Result<()> {
    let rows = settings.size(LOG_ROWS);
    let log = write_combined(folder.join("access.log"), &calls(rows).collect::<Vec<_>>())?;
    let [mut retrying, mut plain] = [(); 2].map(|()| replay(policy, slice::from_ref(&log)));
    retrying.args(["--retry", "1s,2s,4s"]);

    let mut sent = 0;
    let (ours, peer) = ("each try with --retry", "each row without");
    Comparison { title: "--retry 1s,2s,4s", ours, peer, target: Target::None }.run(
        settings,
        || {
            let Lap { seconds, work: Retried { retries }, .. } = json_lap(rows, &mut retrying)?;
            sent = retries.sent;
            Ok(Lap { seconds, operations: rows + sent, work: () })
        },
        || Lap::time(rows, || output(&mut plain).map(drop)),
    )?;
    figure("retries", sent as f64 / rows as f64, "for each row", Target::None);
    figure("peak memory", peak_memory(&retrying)? as f64 / 1e6, "MB", Target::None);
    figure("    without retries", peak_memory(&plain)? as f64 / 1e6, "MB", Target::None);
    Ok(())
}
