//! Replay, diff and tune, through the public API.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod chunks;
mod coverage;
mod decision_log;
mod decisions;
mod diff;
mod inspect;
mod matching;
mod outcomes;
mod random_cases;
mod replay;
mod retries;
mod secrets;
mod selection;
mod sizing;
mod spread;
mod testing;
mod tune;

use tokenweir_analysis::ReplayReport;
use tokenweir_core::Policy;
use tokenweir_logs::{Log, Logs, ReadOptions};

#[track_caller]
fn policy(text: &str) -> Policy {
    Policy::parse(text).expect("the config is valid")
}

fn rows(log: &str) -> Logs<'_> {
    Logs::new([Log::from_bytes("log", log.as_bytes())], ReadOptions::default())
}

fn rows_skipping(log: &str) -> Logs<'_> {
    let mut options = ReadOptions::default();
    options.skip_bad_rows = true;
    Logs::new([Log::from_bytes("log", log.as_bytes())], options)
}

#[track_caller]
fn replayed(config: &str, log: &str) -> ReplayReport {
    tokenweir_analysis::replay(&policy(config), &mut rows(log)).expect("the log replays")
}

fn json(value: impl serde::Serialize) -> serde_json::Value {
    serde_json::to_value(value).expect("a report is plain data")
}

/// A policy under which every request meets `rule`, which is called `r`.
fn one_rule(rule: serde_json::Value) -> String {
    serde_json::json!({ "rules": { "r": rule }, "resources": { "all": { "rules": ["r"] } } })
        .to_string()
}

fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(4);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
