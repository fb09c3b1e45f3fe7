//! What is stored: names, expiry, versions and damage.

use serde_json::json;
use tokenweir::{ManualClock, Reason};
use tokenweir_tests::RedisServer;

use crate::{check, daily, eventually, node, node_on, patient, policy, used};

const KEY: &str = "tokenweir:{a}:day:fixedWindow:client";

fn ttl_ms(redis: &RedisServer, key: &str) -> u64 {
    redis.cli(&["PTTL", key]).parse().expect("the key expires")
}

#[tokio::test]
async fn a_key_expires_once_it_equals_a_fresh_state() {
    let redis = RedisServer::start();
    let quick = json!({ "kind": "tokenBucket", "capacity": 5, "refill": 10 });
    let node = node(&redis.url(), &policy(json!({ "day": daily(5, &["client"]), "quick": quick })));
    assert!(check(&node, "a").await.allowed());

    eventually("the bucket expires", async || redis.cli(&["KEYS", "*"]) == KEY).await;
    assert!((86_000_000..=86_400_050).contains(&ttl_ms(&redis, KEY)));
    assert_eq!(check(&node, "a").await.remaining(), Some(3));
}

#[tokio::test]
async fn a_window_is_written_in_place_and_keeps_its_expiry() {
    let (redis, policy) = (RedisServer::start(), policy(json!({ "day": daily(999, &["client"]) })));
    let [one, other] = [(); 2].map(|()| node(&redis.url(), &policy));
    // The count takes another byte from 128 on, and a last write there is one in place again.
    for _ in 0..130 {
        assert!(check(&one, "a").await.allowed());
    }
    assert!(redis.cli(&["INFO", "commandstats"]).contains("cmdstat_setrange:calls=128,"));
    assert!((86_000_000..=86_400_050).contains(&ttl_ms(&redis, KEY)));
    assert_eq!(used(&other, "a").await, [130]);

    // A conflict on another key of the same call changes nothing about that.
    assert!(check(&other, "b").await.allowed());
    let (a, b) = tokio::join!(check(&one, "a"), check(&one, "b"));
    assert_eq!((a.remaining(), b.remaining()), (Some(999 - 131), Some(997)));
    assert!((86_000_000..=86_400_050).contains(&ttl_ms(&redis, KEY)));

    redis.cli(&["DEL", KEY]);
    assert_eq!(check(&one, "a").await.remaining(), Some(998));
    assert!((86_000_000..=86_400_050).contains(&ttl_ms(&redis, KEY)));
}

#[tokio::test]
async fn a_denial_writes_nothing_unless_a_new_config_keeps_usage_for_longer() {
    let window = |length: &str| {
        policy(json!({ "day": { "kind": "fixedWindow", "limit": 1, "window": length } }))
    };
    let redis = RedisServer::start();
    let node = node(&redis.url(), &window("1h"));
    assert!(check(&node, "a").await.allowed());
    let written = redis.cli(&["--no-raw", "GET", KEY]);
    assert!(!check(&node, "a").await.allowed());
    assert_eq!(redis.cli(&["--no-raw", "GET", KEY]), written);

    node.set_policy(window("1d"));
    assert!(!check(&node, "a").await.allowed());
    assert!(ttl_ms(&redis, KEY) > 86_000_000);
}

#[tokio::test]
async fn prefixes_keep_usage_apart() {
    let (redis, policy) = (RedisServer::start(), policy(json!({ "day": daily(1, &["client"]) })));
    for prefix in ["one:", "two:"] {
        let node = node_on(patient(&redis.url()).prefix(prefix).build().unwrap(), &policy);
        assert!(check(&node, "a").await.allowed());
        assert_eq!(redis.cli(&["KEYS", &format!("{prefix}*")]).lines().count(), 1);
    }
}

#[tokio::test]
async fn an_unreadable_value_is_reported_and_left_alone() {
    let (redis, policy) = (RedisServer::start(), policy(json!({ "day": daily(9, &["client"]) })));
    let store = patient(&redis.url()).build().unwrap();
    let node = node_on(store.clone(), &policy);
    let damages = [
        &["SETBIT", KEY, "200", "0"][..],
        &["SET", KEY, "junk"],
        &["SET", KEY, ""],
        &["SET", KEY, "\x03a later format"],
        &["SET", KEY, "\x01stamp123 and no state"],
        &["SET", KEY, "\x02stamp123\x09too few stamps"],
        &["LPUSH", KEY, "another type"],
    ];
    for (earlier, damage) in (0..).zip(damages) {
        redis.cli(damage);
        let before = redis.cli(&["--no-raw", "DUMP", KEY]);
        let (damaged, sound) = tokio::join!(check(&node, "a"), check(&node, "b"));
        assert_eq!((damaged.reason(), damaged.degraded()), (Reason::StoreUnavailable, true));
        assert!(sound.allowed());
        assert_eq!(store.stats().unreadable, earlier + 1);
        assert_eq!(redis.cli(&["--no-raw", "DUMP", KEY]), before);

        redis.cli(&["DEL", KEY]);
        assert_eq!(check(&node, "a").await.remaining(), Some(8));
        redis.cli(&["DEL", KEY]);
    }
}

/// Each line is a key and its value as `redis-cli` quotes it. A cost of 3 was taken at this time.
#[tokio::test]
async fn the_values_of_every_format_still_open() {
    let (redis, clock) = (RedisServer::start(), ManualClock::new(1_800_000_000_000));
    let policy = policy(json!({
        "a": { "kind": "tokenBucket", "capacity": 10, "refill": 1 },
        "b": { "kind": "fixedWindow", "limit": 10, "window": "1m", "key": [] },
        "c": { "kind": "slidingWindow", "limit": 10, "window": "1m", "key": ["client", "ip"] },
        "d": { "kind": "leakyBucket", "rate": 1, "maxDelay": "10s" },
        "e": { "kind": "concurrency", "limit": 10 },
    }));
    let node = node_on(patient(&redis.url()).test_clock(clock).build().unwrap(), &policy);
    for sample in [include_str!("values-v1.txt"), include_str!("values-v2.txt")] {
        redis.cli(&["FLUSHALL"]);
        for line in sample.lines() {
            let (key, value) = line.split_once(' ').unwrap();
            assert_eq!(redis.cli(&["--quoted-input", "SET", key, value]), "OK");
        }
        assert_eq!(used(&node, "acme").await, [3; 5]);
    }
}
