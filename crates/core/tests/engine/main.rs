//! The engine, through its public API.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod builder;
mod calendars;
mod corrections;
mod derived_and_steps;
mod differences;
mod finishing;
mod kinds;
mod matching_messages;
mod messages;
#[path = "../../examples/minimum_gap/kind.rs"]
mod minimum_gap;
mod model;
mod outcome_messages;
mod plan_files;
mod plan_properties;
mod policies;
mod policy_properties;
mod running;
mod saved_states;
mod scenarios;
mod sizes;

use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use tokenweir_core::{Gateway, Policy};

fn gateway(config: &str) -> Gateway {
    Gateway::new(Policy::parse(config).unwrap_or_else(|error| panic!("{error}")))
}

/// A policy that charges every request to one rule, `r`.
fn one_rule(rule: Value) -> String {
    json!({ "rules": { "r": rule }, "resources": { "api": { "rules": ["r"] } } }).to_string()
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
