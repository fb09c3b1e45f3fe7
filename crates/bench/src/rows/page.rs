//! The playground, in Chromium. `tests/bench/page.js` takes the measurements.

use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;
use tokenweir_bench::{Comparison, Lap, Settings, Target, Workload, figure, node_script, output};

use super::{
    Need, Row,
    routes::calls,
    routes_replay::{write_combined, write_policy},
};

pub(super) const ROW: Row = Row {
    name: "page",
    about: "the playground on a million rows, beside a plain JavaScript loop",
    needs: &[Need::Site],
    run,
};

/// Allowed, rate-limited and unknown.
type Totals = [u64; 3];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Results {
    rounds: Vec<Round>,
    first_load_bytes: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Round {
    open: Lap<Totals>,
    peer: Lap<Totals>,
    edit: Lap<Totals>,
    edited_peer: Lap<Totals>,
    zoom_ratio: f64,
    longest_task_ms: f64,
    bytes_per_row: f64,
}

fn run(settings: &Settings) -> Result<()> {
    let workload = Workload { rows: settings.size(1_000_000), clients: 1000 };
    let (rows, few) = (workload.rows, workload.rows.div_ceil(100));
    let (files, small) =
        (workload.write_files()?, Workload { rows: few, ..workload }.write_files()?);
    let path = |name| files.folder.path().join(name);
    let log = |name, rows| write_combined(path(name), &Vec::from_iter(calls(rows)));
    let real = [&write_policy(path("routes.json"))?, &log("all.log", rows)?, &log("few.log", few)?];
    measure("the real policy", real, rows, settings)?;
    measure("one bucket", [&files.plans, &files.log, &small.log], rows, settings)
}

/// `files` are a config, its log and a hundredth of that.
fn measure(name: &str, files: [&PathBuf; 3], rows: u64, settings: &Settings) -> Result<()> {
    let mut script = node_script("page.js");
    script.args(files).args([rows.to_string(), settings.rounds.to_string()]);
    let Results { rounds, first_load_bytes } = serde_json::from_slice(&output(&mut script)?)?;

    let laps =
        |lap: fn(&Round) -> &Lap<Totals>| rounds.iter().map(lap).cloned().collect::<Vec<_>>();
    let [opening, editing] =
        ["choosing the file", "an edit"].map(|it| format!("{name}, from {it} to the totals"));
    let race = |title, times| Comparison {
        title,
        ours: "the page",
        peer: "a plain loop",
        target: Target::AtLeast(times),
    };
    race(&opening, 2.0).report(&laps(|it| &it.open), &laps(|it| &it.peer))?;
    race(&editing, 5.0).report(&laps(|it| &it.edit), &laps(|it| &it.edited_peer))?;

    let worst = |part: fn(&Round) -> f64| rounds.iter().map(part).fold(0.0, f64::max);
    let title = "longest task on the main thread (0 is under 50)";
    figure(title, worst(|it| it.longest_task_ms), "ms", Target::AtMost(100.0));
    let title = "zooming, against a hundredth of the rows";
    figure(title, worst(|it| it.zoom_ratio), "times the main thread's work", Target::AtMost(1.5));
    figure(
        "the worker's memory",
        worst(|it| it.bytes_per_row),
        "bytes a row",
        Target::AtMost(64.0),
    );
    figure("first load, gzipped", first_load_bytes / 1e6, "MB", Target::AtMost(1.8));
    Ok(())
}
