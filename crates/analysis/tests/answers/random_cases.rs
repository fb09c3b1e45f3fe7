//! Logs of random traffic replay to the model's decisions.

#[path = "../../../core/tests/engine/model/mod.rs"]
mod model;

use std::collections::BTreeMap;

use model::{Ask, Case, Step, Surface, cases};
use tokenweir_analysis::{Replay, add_needs};
use tokenweir_logs::{Needs, RowSource};

use crate::{json, policy, replayed, rows};

#[test]
fn a_replay_decides_as_the_model_does() {
    // Where most requests were errors, too few rows are left to fill the columns that a config needs.
    for case in cases(Surface::Log, 80).filter(|case| case.steps.len() >= 20) {
        let log = if case.seed % 2 == 0 { json_lines(&case) } else { csv(&case) };
        check_each_row(&case, &log);
        check_totals(&case, &log);
    }
}

fn check_each_row(case: &Case, log: &str) {
    let policy = policy(&case.config);
    let (mut replay, mut decisions) = (Replay::new(&policy), Vec::new());
    let reading = rows(log).scan(&add_needs(Needs::new(), &policy), |row| {
        decisions.push(replay.decide(row)?);
        Ok(())
    });
    reading.unwrap_or_else(|error| panic!("seed {}: {error}", case.seed));
    assert_eq!(decisions.len(), case.steps.len());
    decisions.iter().enumerate().for_each(|(index, decision)| case.check(index, json(decision)));
}

/// A report is made from batches of rows, which take another way through the engine.
fn check_totals(case: &Case, log: &str) {
    let report = replayed(&case.config, log);
    let count = |reason| case.answers.iter().filter(|it| it["reason"] == reason).count() as u64;
    assert_eq!(
        [report.allowed, report.rate_limited, report.unknown_client],
        ["OK", "RATE_LIMITED", "UNKNOWN_CLIENT"].map(count),
        "seed {}",
        case.seed
    );
}

fn asks(case: &Case) -> impl Iterator<Item = &Ask> {
    case.steps.iter().map(|step| match step {
        Step::Handle(ask) => ask,
        other => panic!("a log cannot hold {other:?}"),
    })
}

const COLUMNS: [&str; 21] = [
    "client",
    "ip",
    "method",
    "path",
    "resource",
    "cost",
    "durationMs",
    "region",
    "id",
    "rest",
    "in",
    "out",
    "plan",
    "seats",
    "agent",
    "size",
    "quota",
    "billingDay",
    "weekStart",
    "status",
    "used",
];

fn json_lines(case: &Case) -> String {
    let line = |ask: &Ask| {
        let mut row = json(BTreeMap::from(COLUMNS.map(|name| (name, ask.get(name)))));
        row["timestampMs"] = ask.time.into();
        format!("{row}\n")
    };
    asks(case).map(line).collect()
}

fn csv(case: &Case) -> String {
    let line = |ask: &Ask| format!("{},{}\n", ask.time, COLUMNS.map(|it| ask.get(it)).join(","));
    format!("timestampMs,{}\n{}", COLUMNS.join(","), asks(case).map(line).collect::<String>())
}
