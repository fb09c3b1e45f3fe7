//! `tokenweir replay` as a whole process.

use std::process::Command;

use anyhow::Result;
use serde::{Deserialize, de::DeserializeOwned};
use tokenweir_bench::{
    Comparison, Files, Lap, Settings, Target, Workload, figure, output, peak_memory,
    sibling_program,
};
use tokenweir_tests::tokenweir;

use super::{Need, Row};

pub(super) const ROW: Row = Row {
    name: "replay",
    about: "`tokenweir replay` beside a program on csv and governor",
    needs: &[Need::Binary],
    run,
};

const MEGABYTE: f64 = 1e6;

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Totals {
    allowed: u64,
    rate_limited: u64,
    unknown_client: u64,
}

fn run(settings: &Settings) -> Result<()> {
    let workload = Workload { rows: settings.size(10_000_000), clients: 10_000 };
    let files = workload.write_files()?;

    let lap = |command: &mut Command| json_lap::<Totals>(workload.rows, command);
    Comparison {
        title: &format!("{} rows, {} clients", workload.rows, workload.clients),
        ours: "tokenweir replay",
        peer: "csv + governor",
        target: Target::AtLeast(4.0),
    }
    .run(
        settings,
        || lap(&mut replay(&files)),
        || lap(sibling_program("csv-governor")?.args([&files.plans, &files.log])),
    )?;

    let tenth = Workload { rows: workload.rows / 10, ..workload }.write_files()?;
    let peak = peak_memory(&replay(&files))? as f64;
    let growth = peak / peak_memory(&replay(&tenth))? as f64;
    figure("peak memory", peak / MEGABYTE, "MB", Target::None);
    figure("against a tenth of the rows", growth, "times the memory", Target::AtMost(1.25));
    Ok(())
}

/// Times a command that gets through `rows`, and prints its work as JSON.
pub(super) fn json_lap<W: DeserializeOwned>(rows: u64, command: &mut Command) -> Result<Lap<W>> {
    let Lap { seconds, operations, work } = Lap::time(rows, || output(command))?;
    Ok(Lap { seconds, operations, work: serde_json::from_slice(&work)? })
}

pub(super) fn replay(files: &Files) -> Command {
    let mut command = tokenweir();
    command.arg("replay").args([&files.plans, &files.log]).args(["--format", "json"]);
    command
}
