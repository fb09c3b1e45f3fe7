//! What `diff` and `tune` cost, in replays of the same log.

use std::fs;

use anyhow::Result;
use serde::Deserialize;
use tokenweir_bench::{Comparison, Lap, Settings, Target, Workload};
use tokenweir_tests::tokenweir;

use super::{
    Need, Row,
    replay::{Totals, json_lap, replay},
};

pub(super) const ROW: Row = Row {
    name: "diff-tune",
    about: "`tokenweir diff` and `tokenweir tune` beside `tokenweir replay`",
    needs: &[Need::Binary],
    run,
};

/// What every report says of the rows that it read.
#[derive(Debug, PartialEq, Deserialize)]
struct Reading {
    logs: serde_json::Value,
}

#[derive(Deserialize)]
struct Diff {
    old: Totals,
}

fn run(settings: &Settings) -> Result<()> {
    let workload = Workload { rows: settings.size(5_000_000), clients: 10_000 };
    let (files, rows) = (workload.write_files()?, workload.rows);
    let tighter = files.folder.path().join("tighter.conf");
    fs::write(&tighter, workload.plan_file().replacen("capacity=10", "capacity=8", 1))?;
    let title = format!("{rows} rows, {} clients", workload.clients);
    let at_most_two_replays = |ours| Comparison {
        title: &title,
        ours,
        peer: "tokenweir replay",
        target: Target::AtLeast(0.5),
    };

    let mut diff = tokenweir();
    diff.arg("diff").args([&files.plans, &tighter, &files.log]).args(["--format", "json"]);
    at_most_two_replays("tokenweir diff").run(
        settings,
        || {
            let Lap { seconds, operations, work: Diff { old } } = json_lap(rows, &mut diff)?;
            Ok(Lap { seconds, operations, work: old })
        },
        || json_lap(rows, &mut replay(&files)),
    )?;

    let mut tune = tokenweir();
    tune.arg("tune").arg(&files.log).args(["--refill", "1,2,5", "--format", "json"]);
    at_most_two_replays("tokenweir tune, 3 refills").run(
        settings,
        || json_lap::<Reading>(rows, &mut tune),
        || json_lap(rows, &mut replay(&files)),
    )
}
