//! What `inspect` and `tune` cost, in replays of the same log under a policy with routes.

use std::{fs, path::Path, process::Command, slice};

use anyhow::Result;
use serde_json::json;
use tokenweir_bench::{Comparison, Lap, Settings, Target, Workload, figure, output, peak_memory};
use tokenweir_tests::{tempdir, tokenweir};

use super::{
    Need, Row,
    routes::calls,
    routes_replay::{LOG_ROWS, replay, write_combined, write_policy},
};

pub(super) const ROW: Row = Row {
    name: "inspect-tune",
    about: "`tokenweir inspect` and `tokenweir tune` with routes, beside `tokenweir replay`",
    needs: &[Need::Binary],
    run,
};

const SPARE: &[&str] = &["--spare", "99%", "--headroom", "20%"];
const MAX_DENIED: &[&str] = &["--max-denied", "0.1%"];
const TUNINGS: [&[&str]; 5] =
    [&[], SPARE, MAX_DENIED, &["--by", "resource"], &["--burst-of-one-period"]];

fn run(settings: &Settings) -> Result<()> {
    let (rows, folder) = (settings.size(LOG_ROWS), tempdir()?);
    let path = |name: &str| folder.path().join(name);
    let (policy, calls) = (write_policy(path("routes.json"))?, calls(rows).collect::<Vec<_>>());
    let log = write_combined(path("access.log"), &calls)?;
    let third = write_combined(path("third.log"), &calls[..calls.len().div_ceil(3)])?;
    drop(calls);
    let race = |title: &str, command, replays| {
        let replay = replay(&policy, slice::from_ref(&log));
        in_replays(settings, title, rows, [command, replay], replays)
    };

    race("inspect", inspect(&log), 3.0)?;
    let mut drafting = inspect(&log);
    drafting.arg("--draft").arg(path("draft.json")).arg("--force");
    race("inspect --draft", drafting, 3.0)?;
    for options in TUNINGS {
        race(&[&["tune"], options].concat().join(" "), tune(&log, &policy, options), 5.0)?;
    }
    report_memory("inspect", [&log, &third].map(|log| inspect(log)))?;
    report_memory("tune", [&log, &third].map(|log| tune(log, &policy, &[])))?;
    report_memory("tune --max-denied", [&log, &third].map(|log| tune(log, &policy, MAX_DENIED)))?;
    with_many_clients(settings)
}

fn with_many_clients(settings: &Settings) -> Result<()> {
    let workload = Workload { rows: settings.size(2_000_000), clients: settings.size(1_000_000) };
    let files = workload.write_files()?;
    let policy = files.folder.path().join("bucket.json");
    let rules = json!({"client": {"kind": "tokenBucket", "capacity": 10, "refill": 5}});
    let config = json!({"rules": rules, "resources": {"all": {"rules": ["client"]}}});
    fs::write(&policy, config.to_string())?;

    let title = format!("tune --max-denied 0.1%, {} clients", workload.clients);
    let sides =
        [tune(&files.log, &policy, MAX_DENIED), replay(&policy, slice::from_ref(&files.log))];
    in_replays(settings, &title, workload.rows, sides, 5.0)
}

/// Races a command that should take at most this many `replays`.
fn in_replays(
    settings: &Settings,
    title: &str,
    rows: u64,
    [mut command, mut replay]: [Command; 2],
    replays: f64,
) -> Result<()> {
    let target = Target::AtLeast(1.0 / replays);
    Comparison { title, ours: "the command", peer: "tokenweir replay", target }.run(
        settings,
        || Lap::time(rows, || output(&mut command).map(drop)),
        || Lap::time(rows, || output(&mut replay).map(drop)),
    )
}

fn report_memory(name: &str, [all, third]: [Command; 2]) -> Result<()> {
    let peak = peak_memory(&all)? as f64;
    let growth = peak / peak_memory(&third)? as f64;
    figure(&format!("peak memory of {name}"), peak / 1e6, "MB", Target::None);
    figure("    against a third of the rows", growth, "times the memory", Target::None);
    Ok(())
}

fn inspect(log: &Path) -> Command {
    let mut command = tokenweir();
    command.arg("inspect").arg(log).args(["--format", "json"]);
    command
}

fn tune(log: &Path, policy: &Path, options: &[&str]) -> Command {
    let mut command = tokenweir();
    command.arg("tune").arg(log).arg("--config").arg(policy).args(options);
    command.args(["--format", "json"]);
    command
}
