//! Nodes that race, wait and give up.

use std::{pin::pin, time::Duration};

use serde_json::json;
use tokenweir::Request;
use tokenweir_tests::RedisServer;

use crate::{
    PATIENCE, caught_up, check, daily, eventually,
    load::{Load, counting, race},
    node, node_on, patient, policy,
    proxy::{Proxy, Replies},
    used,
};

#[tokio::test(flavor = "multi_thread")]
async fn three_nodes_admit_exactly_the_limit_of_each_kind() {
    let redis = RedisServer::start();
    for rule in [
        json!({ "kind": "tokenBucket", "capacity": 100, "refill": 1, "per": "1d" }),
        json!({ "kind": "fixedWindow", "limit": 100, "window": "1d" }),
        json!({ "kind": "slidingWindow", "limit": 100, "window": "1d" }),
        json!({ "kind": "leakyBucket", "rate": 1, "per": "1d", "maxDelay": "99d" }),
        json!({ "kind": "concurrency", "limit": 100, "leaseTtl": "1d" }),
    ] {
        let policy = policy(json!({ "rule": rule }));
        let nodes = [(); 3].map(|()| node(&redis.url(), &policy));
        assert_eq!(race(&nodes, &["a", "b"], 150).await, [100, 100], "{rule}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_denied_request_is_charged_to_no_rule() {
    let redis = RedisServer::start();
    let policy = policy(json!({ "all": daily(250, &[]), "each": daily(100, &["client"]) }));
    let nodes = [(); 3].map(|()| node(&redis.url(), &policy));
    let clients = ["a", "b", "c"];
    let allowed = race(&nodes, &clients, 100).await;
    assert_eq!(allowed.iter().sum::<u64>(), 250);
    for (client, allowed) in clients.into_iter().zip(allowed) {
        assert_eq!(used(&nodes[0], client).await, [250, allowed]);
    }
}

#[tokio::test]
async fn a_hot_key_is_batched() {
    let redis = RedisServer::start();
    let proxy = Proxy::to(redis.port());
    proxy.set(Replies::Delayed(Duration::from_millis(50)));
    let store = patient(&proxy.url()).build().unwrap();
    assert_eq!(race(&[node_on(store.clone(), &counting())], &["a"], 2000).await, [2000]);
    assert!(store.stats().commits < 200, "{:?}", store.stats());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_distant_node_does_not_starve() {
    let redis = RedisServer::start();
    let proxy = Proxy::to(redis.port());
    proxy.set(Replies::Delayed(Duration::from_millis(20)));
    let store = patient(&proxy.url()).build().unwrap();
    let distant = node_on(store.clone(), &counting());
    let load = Load::start(&[(); 2].map(|()| node(&redis.url(), &counting()))).await;

    for _ in 0..10 {
        assert!(check(&distant, "a").await.allowed());
    }
    // Two losses and a claim are usual. Without claims it would lose nearly every time.
    assert!(store.stats().conflicts < 100, "{:?}", store.stats());
    let account = load.finish().await;
    assert_eq!(account.charged, account.allowed + 10);
}

#[tokio::test(flavor = "multi_thread")]
async fn waiters_keep_their_order_and_wake_at_a_release_on_another_node() {
    let redis = RedisServer::start();
    let policy = policy(json!({ "one": { "kind": "concurrency", "limit": 1, "leaseTtl": "1d" } }));
    let store = patient(&redis.url()).build().unwrap();
    let (holder, waiter) = (node(&redis.url(), &policy), node_on(store.clone(), &policy));
    let request = Request::new().client("a");
    let held = check(&holder, "a").await;

    let order = std::sync::Mutex::new(Vec::new());
    let wait = async |place: u64| {
        let lease = waiter.acquire(&request, PATIENCE).await.unwrap();
        order.lock().unwrap().push((place, lease.allowed()));
    };
    let release = async {
        eventually("the waiters have been refused", async || store.stats().calls >= 4).await;
        assert!(order.lock().unwrap().is_empty());
        holder.release(held.lease_id().unwrap()).await.unwrap();
    };
    tokio::join!(biased; wait(1), wait(2), wait(3), release);
    assert_eq!(*order.lock().unwrap(), [(1, true), (2, true), (3, true)]);
}

#[tokio::test]
async fn a_cancelled_request_ends_up_taking_nothing() {
    let redis = RedisServer::start();
    let policy = policy(json!({
        "bucket": { "kind": "tokenBucket", "capacity": 9, "refill": 1, "per": "1d" },
        "day": daily(9, &["client"]),
        "held": { "kind": "concurrency", "limit": 9, "leaseTtl": "1d" },
    }));
    let proxy = Proxy::to(redis.port());
    let store = patient(&proxy.url()).build().unwrap();
    let (caller, watcher) = (node_on(store.clone(), &policy), node(&redis.url(), &policy));
    assert!(check(&caller, "a").await.allowed());

    // Dropped while the reply is on its way, and dropped with the answer there but unread.
    for is_answered in [false, true] {
        caught_up(&store).await;
        proxy.set(Replies::Held);
        {
            let mut asking = pin!(check(&caller, "a"));
            tokio::select! { biased; _ = &mut asking => panic!("too early"), () = async {} => {} }
            eventually("it is charged", async || used(&watcher, "a").await == [2; 3]).await;
            if is_answered {
                proxy.set(Replies::Passed);
                caught_up(&store).await;
            }
        }
        proxy.set(Replies::Passed);
        eventually("it is undone", async || used(&watcher, "a").await == [1; 3]).await;
    }
}
