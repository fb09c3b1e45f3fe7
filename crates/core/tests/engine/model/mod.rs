//! A slow, plain model of a policy, and seeded random cases with the answers that it gives.
//!
//! It uses nothing of the engine. It reads the policy's JSON for each request, keeps every fraction
//! and token, and finds waits by trial. Other crates' tests include this file by
//! its path, so every surface is held to the same answers.

#![allow(dead_code, unused_imports, reason = "each surface uses a part")]
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod address;
mod answer;
mod ban;
mod calendar;
mod case;
mod charges;
mod condition;
mod decide;
mod finish;
mod fraction;
mod path;
mod random;
mod regex;
mod resources;
mod rule;
mod schedule;
mod state;
mod usage;
mod view;

use serde_json::Value;

pub(crate) use self::{
    case::{Ask, Case, Step, Surface, cases},
    fraction::Fraction,
};

/// The model has no one right answer from here on, so a case ends before this step.
struct Unspecified;

/// The texts of a field that is missing, one text or a list of them.
fn texts(field: &Value) -> Vec<&str> {
    match field {
        Value::Array(list) => list.iter().filter_map(Value::as_str).collect(),
        other => other.as_str().into_iter().collect(),
    }
}

/// The items of a list, or else the value itself.
fn one_or_more(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// Text as it is, a number as its digits, and what is missing as empty.
fn spelled(value: &Value) -> String {
    value.as_u64().map_or(value.as_str().unwrap_or("").into(), |number| number.to_string())
}

/// A duration, which the random policies always give in milliseconds.
fn milliseconds(field: &Value) -> Option<u64> {
    Some(field.as_str()?.trim_end_matches("ms").parse().unwrap())
}

fn whole_number(text: &str) -> Option<u128> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

/// The items of a list that may be missing.
fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The names and values of an object that may be missing.
fn entries(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    object.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
}
