//! Small policies with the right answers, which every driver is held to.
//!
//! A `Value` sorts an object by its names, so the resources of a group are named in that order.

use serde_json::Value;
use tokenweir_core::{Decision, Gateway, OwnedRequest, Request};

use crate::gateway;

fn hold_to(scenarios: &str, decide: fn(&mut Gateway, &Request<'_>) -> Decision) {
    let scenarios: Vec<Value> = serde_json::from_str(scenarios).unwrap();
    assert!(!scenarios.is_empty());
    for scenario in scenarios {
        let mut gateway = gateway(&scenario["policy"].to_string());
        for (index, step) in scenario["steps"].as_array().unwrap().iter().enumerate() {
            let attributes = step["request"].as_object().unwrap().iter();
            let owned: OwnedRequest = attributes
                .map(|(name, value)| (name, value.as_str().map_or(value.to_string(), Into::into)))
                .collect();
            let request = owned.as_request().time(step["request"]["timestampMs"].as_u64().unwrap());
            let decision = serde_json::to_value(decide(&mut gateway, &request)).unwrap();
            for (field, want) in step["want"].as_object().unwrap() {
                assert_eq!(decision[field], *want, "{}: step {index}, {field}", scenario["name"]);
            }
        }
    }
}

#[test]
fn every_scenario_gets_its_answers() {
    hold_to(include_str!("scenarios.json"), |gateway, request| gateway.handle(request).unwrap());
}

#[test]
fn a_replayed_request_is_its_own_outcome() {
    hold_to(include_str!("outcome_scenarios.json"), |gateway, request| {
        let mut decisions = Vec::new();
        gateway.replay_into([request], &mut decisions).unwrap();
        decisions.remove(0)
    });
}
