//! The playground, in Chromium. `tests/bench/page.js` takes the measurements.

use anyhow::Result;
use serde::Deserialize;
use tokenweir_bench::{Comparison, Lap, Settings, Target, Workload, figure, node_script, output};

use super::{Need, Row};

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
    let files = workload.write_files()?;
    let small = Workload { rows: workload.rows.div_ceil(100), ..workload }.write_files()?;
    let mut script = node_script("page.js");
    script.args([&files.plans, &files.log, &small.log]);
    script.args([workload.rows.to_string(), settings.rounds.to_string()]);
    let Results { rounds, first_load_bytes } = serde_json::from_slice(&output(&mut script)?)?;

    let laps =
        |lap: fn(&Round) -> &Lap<Totals>| rounds.iter().map(lap).cloned().collect::<Vec<_>>();
    let race = |title, times| Comparison {
        title,
        ours: "the page",
        peer: "a plain loop",
        target: Target::AtLeast(times),
    };
    race("from choosing the file to the totals", 2.0)
        .report(&laps(|it| &it.open), &laps(|it| &it.peer))?;
    race("from an edit to the totals", 5.0)
        .report(&laps(|it| &it.edit), &laps(|it| &it.edited_peer))?;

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
    figure("first load, gzipped", first_load_bytes / 1e6, "MB", Target::AtMost(1.5));
    Ok(())
}
