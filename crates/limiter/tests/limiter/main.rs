//! The live library, through its public API and in virtual time.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod deciding;
mod finishing;
mod keys;
#[cfg(feature = "tower")]
mod layer;
mod outage;
mod racing;
mod random_cases;
mod restart;
mod waiting;

use std::{
    future::Future,
    pin::Pin,
    task::{Context, Poll, Waker},
    time::Duration,
};

use serde_json::{Value, json};
use tokenweir::{Limiter, LimiterBuilder, ManualClock, Policy, Request};

/// A Monday, at midnight UTC.
const START_MS: u64 = 1_767_571_200_000;
const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_secs(3600);

/// A policy that charges every request to all of the rules.
fn policy(rules: Value) -> Policy {
    let names: Vec<_> = rules.as_object().unwrap().keys().collect();
    Policy::parse(
        &json!({ "rules": rules, "resources": { "api": { "rules": names } } }).to_string(),
    )
    .unwrap()
}

fn bucket(capacity: u64, per: &str) -> Value {
    json!({ "kind": "tokenBucket", "capacity": capacity, "refill": 1, "per": per })
}

fn keyed(mut rule: Value, key: &[&str]) -> Value {
    rule["key"] = json!(key);
    rule
}

fn builder(rules: Value) -> (LimiterBuilder, ManualClock) {
    let clock = ManualClock::new(START_MS);
    (Limiter::builder(policy(rules)).clock(clock.clone()), clock)
}

fn limiter(rules: Value) -> (Limiter, ManualClock) {
    let (builder, clock) = builder(rules);
    (builder.build(), clock)
}

fn from(client: &str) -> Request<'_> {
    Request::new().client(client)
}

/// Polls a future once, with no runtime to poll it again.
fn poll<T>(future: &mut (impl Future<Output = T> + Unpin)) -> Option<T> {
    match Pin::new(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => Some(output),
        Poll::Pending => None,
    }
}
