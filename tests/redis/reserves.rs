//! `reserve`. Where a test has a clock, a reserve lasts until the test moves that on.

use std::time::Duration;

use serde_json::json;
use tokenweir::{ManualClock, Policy};
use tokenweir_redis::RedisStore;
use tokenweir_tests::RedisServer;

use crate::{
    Node, admitted, caught_up, check, eventually, load::race, node, node_on, patient, policy, used,
};

fn reserving(limit: u64, reserve: u64) -> Policy {
    let rule = json!({ "kind": "fixedWindow", "limit": limit, "window": "1d", "reserve": reserve });
    policy(json!({ "hot": rule }))
}

fn nodes<const N: usize>(
    redis: &RedisServer,
    policy: &Policy,
) -> (ManualClock, [(RedisStore, Node); N]) {
    let clock = ManualClock::new(4_000_000_000_000);
    let stores =
        [(); N].map(|()| patient(&redis.url()).test_clock(clock.clone()).build().expect("a URL"));
    (clock, stores.map(|store| (store.clone(), node_on(store, policy))))
}

#[tokio::test]
async fn a_hot_key_takes_far_fewer_calls_and_the_rest_goes_back_within_100_ms() {
    let redis = RedisServer::start();
    let (clock, [(store, hot), (_, other)]) = nodes(&redis, &reserving(100_000, 300));
    for spent in 1..=2000 {
        assert_eq!(check(&hot, "a").await.remaining(), Some(100_000 - spent));
    }
    assert!(store.stats().calls < 20, "{:?}", store.stats());
    assert!((2001..=2300).contains(&used(&other, "a").await[0]));

    clock.advance(Duration::from_millis(100));
    eventually("the rest is back", async || used(&other, "a").await == [2000]).await;
}

#[tokio::test]
async fn a_key_that_is_seldom_used_has_nothing_taken_ahead() {
    let redis = RedisServer::start();
    let (_, [(_, one), (_, other)]) = nodes(&redis, &reserving(100, 50));
    assert!(check(&one, "a").await.allowed());
    assert_eq!(used(&other, "a").await, [1]);
}

#[tokio::test]
async fn a_denial_is_early_by_at_most_what_the_others_hold_and_is_remembered_for_100_ms() {
    let redis = RedisServer::start();
    let (clock, [(_, a), (_, b), (store, c)]) = nodes(&redis, &reserving(100, 10));
    let first = admitted(&a, "a", 3).await + admitted(&b, "a", 3).await;
    let early = first + admitted(&c, "a", 100).await;
    assert!((100 - 2 * 10..100).contains(&early), "{early}");

    let calls = store.stats().calls;
    assert_eq!((admitted(&c, "a", 100).await, store.stats().calls), (0, calls));

    clock.advance(Duration::from_millis(100));
    eventually("the others hand back", async || used(&a, "a").await == [early]).await;
    clock.advance(Duration::from_millis(100));
    assert_eq!(early + admitted(&c, "a", 100).await, 100);
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_nodes_never_pass_the_limit_and_hold_nothing_once_they_have_caught_up() {
    let redis = RedisServer::start();
    for mut rule in [
        json!({ "kind": "tokenBucket", "capacity": 400, "refill": 1, "per": "1d" }),
        json!({ "kind": "fixedWindow", "limit": 400, "window": "1d" }),
        json!({ "kind": "calendarWindow", "limit": 400, "period": "year" }),
    ] {
        rule["reserve"] = 25.into();
        let policy = policy(json!({ "hot": rule }));
        let stores = [(); 3].map(|()| patient(&redis.url()).build().unwrap());
        let nodes = stores.each_ref().map(|store| node_on(store.clone(), &policy));
        let mut allowed = 0;
        for times in [50, 150] {
            allowed += race(&nodes, &["a"], times).await[0];
            for store in &stores {
                caught_up(store).await;
            }
            assert_eq!(used(&node(&redis.url(), &policy), "a").await, [allowed], "{rule}");
        }
        assert!((400 - 2 * 25..=400).contains(&allowed), "{rule}: {allowed}");
    }
}
