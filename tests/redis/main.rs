//! The Redis store against real servers.

mod access;
mod calendars;
mod catching_up;
mod cluster;
mod connecting;
mod decisions;
mod faults;
mod finishing;
mod heavy_leases;
mod hosted;
mod keys;
mod killed_node;
mod load;
mod outage;
mod overload;
mod proxy;
mod racing;
mod random_cases;
mod reserves;
mod sentinel;
mod shared_keys;
mod steps;

use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};
use tokenweir::{Decision, Limiter, OnStoreFailure, Policy, Request, Shared};
use tokenweir_redis::{RedisStore, RedisStoreBuilder};

type Node = Limiter<Shared>;

/// So long that a loaded machine is never taken for a failure of Redis.
const PATIENCE: Duration = Duration::from_secs(60);

/// The text of a policy whose one resource has all of these rules.
fn policy_text(rules: Value) -> String {
    let names: Vec<_> = rules.as_object().map(Map::keys).into_iter().flatten().collect();
    json!({ "rules": rules, "resources": { "api": { "rules": names } } }).to_string()
}

fn policy(rules: Value) -> Policy {
    Policy::parse(&policy_text(rules)).expect("a valid policy")
}

/// A limit that no time gives back while a test runs.
fn daily(limit: u64, key: &[&str]) -> Value {
    json!({ "kind": "fixedWindow", "limit": limit, "window": "1d", "key": key })
}

fn patient(url: &str) -> RedisStoreBuilder {
    RedisStore::builder(url).timeout(PATIENCE)
}

/// A node that refuses what Redis does not confirm, so that each allowed request is charged there.
fn node_on(store: RedisStore, policy: &Policy) -> Node {
    Limiter::builder(policy.clone()).on_store_failure(OnStoreFailure::Deny).build_shared(store)
}

/// A node that goes on by itself without Redis, as it does by default.
fn local_node(store: &RedisStore, policy: &Policy) -> Node {
    Limiter::builder(policy.clone()).build_shared(store.clone())
}

async fn caught_up(store: &RedisStore) {
    tokio::time::timeout(PATIENCE, store.caught_up()).await.expect("the node catches up");
}

fn node(url: &str, policy: &Policy) -> Node {
    node_on(patient(url).build().expect("a valid URL"), policy)
}

/// Why a store does not start.
fn refusal(url: &str) -> String {
    patient(url).build().expect_err("Redis refuses").to_string()
}

/// Why a store that has started does not reach Redis.
async fn hindrance(url: &str) -> String {
    let store = patient(url).build().expect("it starts");
    store.ready().await.expect_err("Redis is not reached").to_string()
}

async fn check(node: &Node, client: &str) -> Decision {
    node.check(&Request::new().client(client)).await.expect("a valid request").detach()
}

/// Asks `times` times in turn, and returns how often the client was allowed.
async fn admitted(node: &Node, client: &str, times: u64) -> u64 {
    let mut allowed = 0;
    for _ in 0..times {
        allowed += u64::from(check(node, client).await.allowed());
    }
    allowed
}

/// What a client has used of each rule, once Redis answers.
async fn used(node: &Node, client: &str) -> Vec<u64> {
    let request = Request::new().client(client);
    let mut levels = Vec::new();
    eventually("Redis tells the levels", async || {
        node.levels(&request).await.map(|found| levels = found).is_ok()
    })
    .await;
    levels.iter().map(|level| level.limit() - level.remaining()).collect()
}

async fn eventually(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    let start = Instant::now();
    while !condition().await {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
