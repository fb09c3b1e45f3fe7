//! Replay, diff and tune, through the public API.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod chunks;
mod coverage;
mod decision_log;
mod decisions;
mod diff;
mod matching;
mod outcomes;
mod random_cases;
mod replay;
mod secrets;
mod spread;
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
