//! What `local` admits while Redis is away.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    time::Duration,
};

use serde_json::json;
use tokenweir::{Limiter, Policy, Reason};
use tokenweir_redis::RedisStore;
use tokenweir_tests::{RedisServer, Signal};
use tokio::task::JoinSet;

use crate::{
    admitted, caught_up, check, daily, eventually, local_node, node, patient, policy,
    proxy::{Proxy, Replies},
    used,
};

fn quota(limit: u64) -> Policy {
    policy(json!({ "day": daily(limit, &["client"]) }))
}

#[tokio::test]
async fn a_spent_quota_stays_spent_while_redis_is_frozen() {
    let mut redis = RedisServer::start();
    let nodes = [(); 2].map(|()| local_node(&RedisStore::new(&redis.url()).unwrap(), &quota(5)));
    assert_eq!(admitted(&node(&redis.url(), &quota(5)), "a", 5).await, 5);
    for node in &nodes {
        assert_eq!(used(node, "a").await, [5]);
    }

    redis.process.signal(Signal::STOP);
    for node in nodes.iter().cycle().take(20) {
        let decision = check(node, "a").await;
        assert_eq!((decision.reason(), decision.degraded()), (Reason::RateLimited, true));
    }
}

#[tokio::test]
async fn each_node_admits_what_it_last_saw_left_and_redis_is_charged_past_the_limit() {
    let redis = RedisServer::start();
    let proxy = Proxy::to(redis.port());
    let stores = [(); 3].map(|()| patient(&proxy.url()).build().unwrap());
    let nodes = stores.each_ref().map(|store| local_node(store, &quota(10)));
    assert_eq!(admitted(&nodes[0], "a", 4).await, 4);
    assert_eq!(admitted(&nodes[1], "a", 3).await, 3);

    proxy.set(Replies::Severed);
    for (node, left) in nodes.iter().zip([6, 3, 10]) {
        assert_eq!(admitted(node, "a", 20).await, left);
    }
    proxy.set(Replies::Passed);
    for store in &stores {
        caught_up(store).await;
    }
    assert_eq!(used(&node(&redis.url(), &quota(100)), "a").await, [26]);
}

/// Each client's quota is spent at another point of the flapping, and `endless` never is.
#[tokio::test(flavor = "multi_thread")]
async fn while_redis_flaps_no_node_passes_the_limit_and_all_is_charged_once() {
    const LIMIT: u64 = 40;
    const FLAPS: usize = 16;
    let mut redis = RedisServer::start();
    let policy_of =
        |limit| policy(json!({ "day": daily(limit, &["client"]), "endless": daily(1 << 30, &[]) }));
    let proxies = [(); 3].map(|()| Proxy::to(redis.port()));
    let stores = proxies.each_ref().map(|proxy| RedisStore::new(&proxy.url()).unwrap());
    let allowed = Arc::new([(); FLAPS].map(|()| [(); 3].map(|()| AtomicU64::new(0))));
    let [flap, sound, degraded] = [(); 3].map(|()| Arc::new(AtomicU64::new(0)));

    let mut callers = JoinSet::new();
    for (index, store) in stores.iter().enumerate().cycle().take(6) {
        let (node, allowed) = (local_node(store, &policy_of(LIMIT)), allowed.clone());
        let (flap, sound, degraded) = (flap.clone(), sound.clone(), degraded.clone());
        callers.spawn(async move {
            while let begun @ ..FLAPS = flap.load(SeqCst) as usize {
                for client in 0..=begun {
                    let decision = check(&node, &client.to_string()).await;
                    allowed[client][index].fetch_add(decision.allowed().into(), SeqCst);
                    if decision.degraded() { &degraded } else { &sound }.fetch_add(1, SeqCst);
                }
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        });
    }
    let grows = async |count: &AtomicU64| {
        let goal = count.load(SeqCst) + 10;
        eventually("more is decided", async || count.load(SeqCst) >= goal).await;
    };
    for round in 0..FLAPS {
        grows(&sound).await;
        flap.store(round as u64, SeqCst);
        match round % 4 {
            0 => redis.process.signal(Signal::STOP),
            1 => proxies.iter().for_each(|proxy| proxy.set(Replies::CutForGood)),
            2 => proxies[round % 3].set(Replies::Swallowed),
            _ => proxies[round % 3].set(Replies::Severed),
        }
        grows(&degraded).await;
        redis.process.signal(Signal::CONT);
        proxies.iter().for_each(|proxy| proxy.set(Replies::Passed));
    }
    flap.store(FLAPS as u64, SeqCst);
    callers.join_all().await;
    for store in &stores {
        caught_up(store).await;
    }

    let reader = node(&redis.url(), &policy_of(1000));
    let total: u64 = allowed.iter().flatten().map(|count| count.load(SeqCst)).sum();
    for (client, by_node) in allowed.iter().enumerate() {
        let by_node = by_node.each_ref().map(|count| count.load(SeqCst));
        assert!(by_node.iter().all(|&count| count <= LIMIT), "{by_node:?}");
        assert_eq!(used(&reader, &client.to_string()).await, [by_node.iter().sum(), total]);
    }
}

#[tokio::test]
async fn a_full_redis_is_charged_once_it_has_room() {
    let redis = RedisServer::start();
    let store = patient(&redis.url()).build().unwrap();
    let node = local_node(&store, &quota(5));
    assert_eq!(admitted(&node, "a", 2).await, 2);
    redis.cli(&["CONFIG", "SET", "maxmemory", "1"]);
    assert_eq!(admitted(&node, "a", 10).await, 3);
    redis.cli(&["CONFIG", "SET", "maxmemory", "0"]);
    caught_up(&store).await;
    assert_eq!(used(&crate::node(&redis.url(), &quota(9)), "a").await, [5]);
}

#[tokio::test]
async fn at_the_cap_a_new_key_is_refused_and_a_listed_client_is_not() {
    let mut redis = RedisServer::start();
    redis.process.kill();
    let policy = json!({
        "rules": { "day": daily(5, &["client"]) },
        "resources": { "api": { "rules": ["day"] } },
        "clients": { "listed": {} },
    });
    let store = patient(&redis.url()).build().unwrap();
    let builder = Limiter::builder(Policy::parse(&policy.to_string()).unwrap());
    let node = builder.max_keys(2).build_shared(store.clone());
    let mut reasons = Vec::new();
    for client in ["a", "b", "c", "a", "listed"] {
        reasons.push(check(&node, client).await.reason());
    }
    assert_eq!(reasons, [Reason::Ok, Reason::Ok, Reason::StoreUnavailable, Reason::Ok, Reason::Ok]);
    eventually("the keys are counted", async || store.stats().keys_owed == 3).await;

    redis.restart();
    caught_up(&store).await;
    assert_eq!((used(&node, "a").await, used(&node, "c").await), (vec![2], vec![0]));
}
