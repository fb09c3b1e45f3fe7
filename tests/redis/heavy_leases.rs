//! A key that holds thousands of leases.

use serde_json::json;
use tokenweir::LeaseId;
use tokenweir_tests::RedisServer;
use tokio::task::JoinSet;

use crate::{Node, check, node, policy, used};

const LIMIT: u64 = 3000;
const KEY: &str = "tokenweir:{a}:open:concurrency:client";

async fn take(nodes: &[Node], times: u64) -> Vec<LeaseId> {
    let mut callers = JoinSet::new();
    for node in nodes.iter().cycle().take(times as usize) {
        let node = node.clone();
        callers.spawn(async move { check(&node, "a").await });
    }
    let decisions = callers.join_all().await;
    assert!(decisions.iter().all(|decision| !decision.degraded()));
    decisions.iter().filter_map(|decision| decision.lease_id().cloned()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_value_stays_small_and_any_node_releases_each_lease_once() {
    let redis = RedisServer::start();
    let rule = json!({ "kind": "concurrency", "limit": LIMIT, "leaseTtl": "1h" });
    let policy = policy(json!({ "open": rule }));
    let nodes = [(); 2].map(|()| node(&redis.url(), &policy));
    let leases = take(&nodes, LIMIT + 100).await;
    assert_eq!(leases.len() as u64, LIMIT);
    assert!((1..5000).contains(&redis.cli(&["STRLEN", KEY]).parse::<u64>().unwrap()));

    let (fresh, mut releases) = (node(&redis.url(), &policy), JoinSet::new());
    for lease in leases.iter().step_by(3) {
        for node in [&fresh, &nodes[0]] {
            let (node, lease) = (node.clone(), lease.clone());
            releases.spawn(async move { node.release(&lease).await.unwrap() });
        }
    }
    releases.join_all().await;
    assert_eq!(used(&fresh, "a").await, [LIMIT - LIMIT / 3]);
    assert_eq!(take(&nodes, LIMIT / 2).await.len() as u64, LIMIT / 3);
    // Nothing is left behind for good.
    let keyspace = redis.cli(&["INFO", "keyspace"]);
    let count = |name: &str| keyspace.split(name).nth(1).unwrap().split(',').next().unwrap();
    assert_eq!(count("keys="), count("expires="));
}
