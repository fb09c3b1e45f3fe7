//! One server, and what can befall it or its nodes. Failover and resharding have their own files.

use std::time::Duration;

use serde_json::json;
use tokenweir::{Limiter, ManualClock, OnStoreFailure, Reason, Request};
use tokenweir_redis::RedisStore;
use tokenweir_tests::{RedisServer, Signal};

use crate::{
    check, daily, eventually, hindrance,
    load::{Load, counting, race},
    node, node_on, patient, policy,
    proxy::{Proxy, Replies},
    used,
};

/// Short enough to wait out, and long enough that a loaded machine seldom trips it.
fn hasty(url: &str) -> RedisStore {
    RedisStore::builder(url).timeout(Duration::from_secs(2)).build().expect("a valid URL")
}

#[tokio::test(flavor = "multi_thread")]
async fn a_script_flush_loses_nothing() {
    let redis = RedisServer::start();
    let load = Load::start(&[(); 2].map(|()| node(&redis.url(), &counting()))).await;
    for _ in 0..5 {
        assert_eq!(redis.cli(&["SCRIPT", "FLUSH"]), "OK");
        load.flows().await;
    }
    load.finish().await.assert_unharmed();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_restart_keeps_what_redis_saved() {
    let config = "appendonly yes\nappendfsync no";
    let mut redis = RedisServer::start_with("redis-server", config, &[]);
    let load = Load::start(&[(); 2].map(|()| node(&redis.url(), &counting()))).await;
    redis.process.kill();
    load.fails().await;
    redis.restart();
    load.finish().await.assert_charged_once();
}

#[tokio::test]
async fn a_restart_with_nothing_saved_starts_afresh() {
    let mut redis = RedisServer::start();
    let node = node(&redis.url(), &policy(json!({ "day": daily(1, &["client"]) })));
    assert!(check(&node, "a").await.allowed());
    redis.restart();
    eventually("the node finds the key gone", async || check(&node, "a").await.allowed()).await;
    assert_eq!(check(&node, "a").await.reason(), Reason::RateLimited);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_frozen_server_is_waited_for_once() {
    let mut redis = RedisServer::start();
    let store = hasty(&redis.url());
    let load = Load::start(&[node_on(store.clone(), &counting())]).await;
    redis.process.signal(Signal::STOP);
    load.fails().await;
    let calls = store.stats().calls;
    load.fails().await;
    assert_eq!(store.stats().calls, calls, "requests fail without a call");
    assert!(store.ready().await.unwrap_err().to_string().contains("unavailable"));

    redis.process.signal(Signal::CONT);
    load.finish().await.assert_charged_once();
}

#[tokio::test]
async fn a_commit_that_was_given_up_on_does_not_land_at_the_thaw() {
    let mut redis = RedisServer::start();
    let node = node_on(hasty(&redis.url()), &counting());
    assert_eq!(used(&node, "a").await, [0]);
    redis.process.signal(Signal::STOP);
    assert!(check(&node, "a").await.degraded());
    redis.process.signal(Signal::CONT);
    assert_eq!(used(&node, "a").await, [0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reply_that_is_lost_with_its_connection_is_made_up_for() {
    let redis = RedisServer::start();
    let proxy = Proxy::to(redis.port());
    let load = Load::start(&[node(&proxy.url(), &counting())]).await;
    cut_replies(&proxy, &load, 5).await;
    load.finish().await.assert_unharmed();
}

/// A second sending that meets the other node's claim settles nothing, so a request may fail.
#[tokio::test(flavor = "multi_thread")]
async fn lost_replies_charge_once_while_another_node_writes_the_same_keys() {
    let redis = RedisServer::start();
    let proxy = Proxy::to(redis.port());
    let load = Load::start(&[proxy.url(), redis.url()].map(|url| node(&url, &counting()))).await;
    cut_replies(&proxy, &load, 20).await;
    load.finish().await.assert_charged_once();
}

async fn cut_replies(proxy: &Proxy, load: &Load, times: usize) {
    for _ in 0..times {
        proxy.set(Replies::CutOnce);
        eventually("a reply is cut", async || proxy.replies() == Replies::Passed).await;
        load.flows().await;
    }
}

#[tokio::test]
async fn a_reply_that_never_comes_leaves_a_refused_request_uncharged() {
    let redis = RedisServer::start();
    let proxy = Proxy::to(redis.port());
    let held = json!({ "kind": "concurrency", "limit": 9, "leaseTtl": "1d" });
    let policy = policy(json!({ "day": daily(9, &["client"]), "held": held }));
    let node = node_on(hasty(&proxy.url()), &policy);
    assert_eq!(used(&node, "a").await, [0, 0]);

    proxy.set(Replies::Swallowed);
    assert!(check(&node, "a").await.degraded());
    proxy.set(Replies::Passed);
    assert_eq!(used(&node, "a").await, [0, 0]);
}

#[tokio::test]
async fn a_release_during_an_outage_is_made_when_it_ends() {
    let mut redis = RedisServer::start();
    let policy = policy(json!({ "one": { "kind": "concurrency", "limit": 1, "leaseTtl": "1d" } }));
    let held = check(&node(&redis.url(), &policy), "a").await;
    redis.process.signal(Signal::STOP);
    let node = node_on(hasty(&redis.url()), &policy);
    assert!(node.release(held.lease_id().unwrap()).await.is_err());
    redis.process.signal(Signal::CONT);
    eventually("the lease is released", async || used(&node, "a").await == [0]).await;
}

#[tokio::test]
async fn a_node_leaves_a_demoted_master_when_its_address_leads_to_the_next() {
    let [old, new] = [(); 2].map(|()| RedisServer::start());
    let proxy = Proxy::to(old.port());
    let node = node(&proxy.url(), &counting());
    assert!(check(&node, "a").await.allowed());

    assert_eq!(old.cli(&["REPLICAOF", "127.0.0.1", &new.port().to_string()]), "OK");
    assert!(check(&node, "a").await.degraded());
    assert!(hindrance(&old.url()).await.contains("it is a replica"));
    proxy.turn_to(new.port());
    eventually("the node is on the new master", async || check(&node, "a").await.allowed()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn wrong_clocks_change_nothing() {
    let redis = RedisServer::start();
    let policy = policy(json!({
        "bucket": { "kind": "tokenBucket", "capacity": 50, "refill": 1, "per": "1h" },
    }));
    let clocks = [0, 4_000_000_000_000].map(ManualClock::new);
    let nodes = clocks.clone().map(|clock| {
        let store = patient(&redis.url()).build().unwrap();
        Limiter::builder(policy.clone()).clock(clock).build_shared(store)
    });
    assert_eq!(race(&nodes, &["a"], 100).await, [50]);
    clocks.iter().for_each(|clock| clock.advance(Duration::from_secs(86_400)));
    assert_eq!(race(&nodes, &["a"], 100).await, [0]);
    for node in &nodes {
        let wait = check(node, "a").await.retry_after_ms().unwrap();
        assert!((3_000_000..=3_600_100).contains(&wait), "{wait}");
    }
}

#[tokio::test]
async fn a_node_starts_while_redis_is_down_and_recovers_by_itself() {
    let mut redis = RedisServer::start();
    redis.process.kill();
    let policy = policy(json!({ "day": daily(1, &["client"]) }));
    let mut nodes = Vec::new();
    for (fallback, reasons) in [
        (OnStoreFailure::Local, [Reason::Ok, Reason::RateLimited]),
        (OnStoreFailure::Allow, [Reason::Ok; 2]),
        (OnStoreFailure::Deny, [Reason::StoreUnavailable; 2]),
    ] {
        let builder = Limiter::builder(policy.clone()).on_store_failure(fallback);
        let node = builder.build_shared(patient(&redis.url()).build().unwrap());
        for reason in reasons {
            let lease = node.check(&Request::new().client("a")).await.unwrap();
            assert_eq!((lease.reason(), lease.degraded()), (reason, true));
        }
        nodes.push(node);
    }
    redis.restart();
    for node in &nodes {
        eventually("it recovers", async || !check(node, "a").await.degraded()).await;
    }
}
