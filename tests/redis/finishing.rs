//! Finishes, debt and bans, on one server and across slots.

use std::time::Duration;

use serde_json::{Value, json};
use tokenweir::{LeaseId, ManualClock, Policy, Request};
use tokenweir_core::driver::{Adjustment, StateKey};
use tokenweir_tests::RedisServer;
use tokio::task::JoinSet;

use crate::{
    Node,
    access::Access,
    caught_up, check,
    cluster::Cluster,
    daily, eventually, local_node, node, node_on, patient, policy,
    proxy::{Proxy, Replies},
    used,
};

/// A policy whose requests are first charged 1 in each rule, and in the end their `used`.
fn metered(rules: Value) -> Policy {
    let names: Vec<_> = rules.as_object().expect("an object").keys().collect();
    let api = json!({ "finalCost": { "sum": ["used"] }, "rules": names });
    Policy::parse(&json!({ "rules": rules, "resources": { "api": api } }).to_string())
        .expect("a valid policy")
}

fn seven() -> Request<'static> {
    Request::new().attributes(&[("used", "7")])
}

async fn begin(node: &Node, request: &Request<'_>) -> LeaseId {
    let decision = node.check(request).await.expect("a valid request").detach();
    decision.lease_id().expect("it is allowed").clone()
}

fn key_of(client: &str) -> StateKey {
    StateKey { rule: "r".into(), key: client.as_bytes().into() }
}

fn slots() -> Value {
    json!({ "kind": "concurrency", "limit": 1000, "leaseTtl": "1d" })
}

/// Three nodes send each finish at once. The slot of one request's ticket is a later slot of another.
async fn assert_racing_finishes_count_once(url: &str) {
    const NAMES: [&str; 3] = ["a", "b", "c"];
    let limit = |key| daily(1_000_000, key);
    let policy = metered(
        json!({ "a": limit(&["client"]), "b": limit(&["target"]), "c": limit(&[]), "d": slots() }),
    );
    let (nodes, mut tasks) = ([(); 3].map(|()| node(url, &policy)), JoinSet::new());
    for index in 0..180 {
        let nodes = nodes.clone();
        tasks.spawn(async move {
            let request = Request::new().client(NAMES[index % 3]).target(NAMES[index / 3 % 3]);
            let (lease, outcome) = (begin(&nodes[index % 2], &request).await, seven());
            let finish = async |node: usize| nodes[node].finish(&lease, &outcome).await;
            let all: [_; 4] = tokio::join!(finish(0), finish(1), finish(2), finish(0)).into();
            assert!(all.map(|it| it.expect("Redis answers")).contains(&true));
        });
    }
    tasks.join_all().await;
    for name in NAMES {
        let levels = nodes[2].levels(&Request::new().client(name).target(name)).await;
        let levels = levels.expect("Redis answers");
        let usage: Vec<_> = levels.iter().map(|it| it.limit() - it.remaining()).collect();
        assert_eq!(usage, [420, 420, 1260, 0]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_finishes_count_once() {
    assert_racing_finishes_count_once(&RedisServer::start().url()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_finishes_count_once_across_slots() {
    assert_racing_finishes_count_once(&Cluster::start(Access::Open).url()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_denials_across_slots_are_each_counted_and_ban_once() {
    let cluster = Cluster::start(Access::Open);
    let counting = |limit, key| {
        let mut rule = daily(limit, key);
        rule["countDenied"] = json!(true);
        rule
    };
    let mut few = daily(5, &["client"]);
    few["ban"] = json!({ "for": ["2d", "9d"] });
    let policy =
        policy(json!({ "all": counting(9000, &[]), "few": few, "own": counting(9000, &["ip"]) }));
    let (nodes, mut tasks) = ([(); 3].map(|()| node(&cluster.url(), &policy)), JoinSet::new());
    for index in 0..24 {
        let node = nodes[index % 3].clone();
        tasks.spawn(async move {
            let client = ["a", "b"][index % 2];
            for _ in 0..10 {
                let decision = node.check(&Request::new().client(client).ip("x")).await.unwrap();
                assert!(decision.allowed() || decision.banned(), "{decision:?}");
                assert!(decision.retry_after_ms() < Some(3 * 86_400_000), "{decision:?}");
            }
        });
    }
    tasks.join_all().await;
    for client in ["a", "b"] {
        let levels = nodes[0].levels(&Request::new().client(client).ip("x")).await.unwrap();
        let usage: Vec<_> = levels.iter().map(|it| it.limit() - it.remaining()).collect();
        assert_eq!(usage, [240, 5, 240]);
        assert!(levels[1].banned_for_ms() > Some(86_400_000));
    }
}

#[tokio::test]
async fn a_finish_that_nobody_awaits_comes_before_the_next_request() {
    let cluster = Cluster::start(Access::Open);
    let node = node(
        &cluster.url(),
        &metered(json!({ "a": daily(999, &["client"]), "z": daily(999, &[]) })),
    );
    for round in 1..=20 {
        node.check(&Request::new().client("a")).await.unwrap().finish(&seven());
        assert_eq!(used(&node, "a").await, [round * 7; 2]);
    }
}

#[tokio::test]
async fn a_finish_counts_once_on_a_node_with_another_config() {
    let redis = RedisServer::start();
    let old = node(&redis.url(), &metered(json!({ "r": daily(100, &["client"]) })));
    let new =
        node(&redis.url(), &metered(json!({ "a": daily(9, &[]), "r": daily(50, &["client"]) })));
    let lease = begin(&old, &Request::new().client("a")).await;
    assert_eq!(new.finish(&lease, &seven()).await, Ok(true));
    assert_eq!(old.finish(&lease, &seven()).await, Ok(false));
    assert_eq!(used(&new, "a").await, [0, 7]);
}

#[tokio::test]
async fn a_finish_counts_once_whatever_becomes_of_its_reply_and_its_leases_are_freed() {
    let redis = RedisServer::start();
    let (proxy, policy) =
        (Proxy::to(redis.port()), metered(json!({ "a": daily(100, &["client"]), "b": slots() })));
    let store = patient(&proxy.url()).build().unwrap();
    let (cut, sound) = (local_node(&store, &policy), node(&redis.url(), &policy));
    for (client, replies, is_answered, has_landed) in [
        ("a", Replies::CutOnce, true, true),
        ("b", Replies::CutForGood, false, true),
        ("c", Replies::Severed, false, false),
    ] {
        used(&cut, client).await;
        let lease = begin(&cut, &Request::new().client(client)).await;
        proxy.set(replies);
        assert_eq!(cut.finish(&lease, &seven()).await.ok(), is_answered.then_some(true));
        proxy.set(Replies::Passed);
        caught_up(&store).await;
        assert_eq!(used(&sound, client).await, [if has_landed { 7 } else { 1 }, 0]);
        assert_eq!(sound.finish(&lease, &seven()).await, Ok(!has_landed));
        assert_eq!(used(&sound, client).await, [7, 0]);
    }
}

#[tokio::test]
async fn a_request_from_an_outage_is_finished_once() {
    let redis = RedisServer::start();
    let (proxy, policy) =
        (Proxy::to(redis.port()), metered(json!({ "a": daily(100, &["client"]) })));
    let store = patient(&proxy.url()).build().unwrap();
    let (cut, sound) = (local_node(&store, &policy), node(&redis.url(), &policy));
    store.ready().await.unwrap();
    proxy.set(Replies::CutForGood);
    let landed = begin(&cut, &Request::new().client("a")).await;
    let local = begin(&cut, &Request::new().client("a")).await;

    proxy.set(Replies::Passed);
    caught_up(&store).await;
    for (lease, counts) in [(&landed, true), (&local, true), (&landed, false), (&local, false)] {
        assert_eq!(sound.finish(lease, &seven()).await, Ok(counts));
    }
    assert_eq!(used(&sound, "a").await, [14]);
    // A commit that is sent again must still find these keys, or it would bring their tickets back.
    let spent = redis.cli(&["KEYS", "*%ticket*"]);
    let ttls_s = spent.lines().map(|key| redis.cli(&["TTL", key]).parse::<u64>().unwrap());
    assert_eq!(ttls_s.filter(|ttl_s| (500..=601).contains(ttl_s)).count(), 2, "{spent}");
}

#[tokio::test]
async fn a_request_that_is_admitted_while_writes_are_refused_can_be_finished_afterwards() {
    let redis = RedisServer::start();
    let store = patient(&redis.url()).build().unwrap();
    let node = local_node(&store, &metered(json!({ "a": daily(100, &["client"]) })));
    store.ready().await.unwrap();
    redis.cli(&["CONFIG", "SET", "maxmemory", "1"]);
    let lease = begin(&node, &Request::new().client("a")).await;
    let calls = store.stats().calls;
    eventually("it has tried to catch up", async || store.stats().calls > calls + 2).await;

    redis.cli(&["CONFIG", "SET", "maxmemory", "0"]);
    caught_up(&store).await;
    assert_eq!(node.finish(&lease, &seven()).await, Ok(true));
    assert_eq!(used(&node, "a").await, [7]);
}

#[tokio::test]
async fn tickets_that_have_expired_make_room_in_their_value() {
    let (redis, clock) = (RedisServer::start(), ManualClock::new(4_000_000_000_000));
    let store = patient(&redis.url()).test_clock(clock.clone()).build().unwrap();
    let node = node_on(store, &metered(json!({ "r": daily(100, &["client"]) })));
    for _ in 0..2 {
        for _ in 0..16 {
            check(&node, "a").await;
        }
        assert_eq!(redis.cli(&["DBSIZE"]), "1");
        clock.advance(Duration::from_secs(600));
    }
}

#[tokio::test]
async fn open_requests_beyond_the_first_few_are_keys_of_their_own_that_expire() {
    let redis = RedisServer::start();
    let node = node(&redis.url(), &metered(json!({ "r": daily(100_000, &["client"]) })));
    let mut lengths = Vec::new();
    for _ in 0..2 {
        for _ in 0..200 {
            check(&node, "a").await;
        }
        lengths.push(redis.cli(&["STRLEN", "tokenweir:{a}:r:fixedWindow:client"]));
    }
    assert!(lengths[0] == lengths[1] && lengths[0] != "0", "{lengths:?}");
    let tickets = redis.cli(&["KEYS", "tokenweir:{a}:*%ticket-*"]);
    assert_eq!(tickets.lines().count(), 400 - 16);
    let ttl_ms: u64 = redis.cli(&["PTTL", tickets.lines().next().unwrap()]).parse().unwrap();
    assert!((500_000..=600_050).contains(&ttl_ms), "{ttl_ms}");
}

#[tokio::test]
async fn a_key_outlives_its_usage_only_while_it_keeps_a_ticket() {
    let redis = RedisServer::start();
    let window = json!({ "kind": "fixedWindow", "limit": 100, "window": "1m" });
    let [one, other] = [(); 2].map(|()| node(&redis.url(), &metered(json!({ "r": window }))));
    let ttl_s =
        || redis.cli(&["TTL", "tokenweir:{a}:r:fixedWindow:client"]).parse::<u64>().unwrap();
    let request = Request::new().client("a");
    let (finished, released) = (begin(&one, &request).await, begin(&one, &request).await);
    assert_eq!(redis.cli(&["DBSIZE"]), "1");

    assert_eq!(other.finish(&finished, &seven()).await, Ok(true));
    assert!((500..=601).contains(&ttl_s()));
    assert_eq!(other.release(&released).await, Ok(()));
    assert!((1..=61).contains(&ttl_s()));
    assert_eq!(one.finish(&released, &seven()).await, Ok(false));
    assert_eq!(used(&one, "a").await, [8]);
}

#[tokio::test]
async fn a_finish_counts_when_the_rule_that_keeps_its_ticket_has_been_removed() {
    let redis = RedisServer::start();
    let (first, second) = (daily(100, &["ip"]), daily(100, &["client"]));
    let old = node(&redis.url(), &metered(json!({ "a": first, "b": second })));
    let new = node(&redis.url(), &metered(json!({ "b": second })));
    let lease = begin(&old, &Request::new().client("a")).await;
    assert_eq!(new.finish(&lease, &seven()).await, Ok(true));
    assert_eq!(old.finish(&lease, &seven()).await, Ok(false));
    assert_eq!(used(&old, "a").await, [1, 7]);
}

#[tokio::test]
async fn a_request_that_meets_no_rule_is_finished_once() {
    let cluster = Cluster::start(Access::Open);
    let mut rule = daily(100, &["client"]);
    rule["overrides"] = json!([{ "when": { "client": "a" }, "unlimited": true }]);
    let [one, other] = [(); 2].map(|()| node(&cluster.url(), &metered(json!({ "r": rule }))));
    let lease = begin(&one, &Request::new().client("a")).await;
    assert_eq!(other.finish(&lease, &seven()).await, Ok(true));
    assert_eq!(one.finish(&lease, &seven()).await, Ok(false));
}

#[tokio::test]
async fn the_largest_debt_and_a_long_ban_keep_their_keys() {
    let redis = RedisServer::start();
    let bucket = json!({ "kind": "tokenBucket", "capacity": 5, "refill": 1, "per": "1d" });
    let mut banning = daily(5, &["client"]);
    banning["ban"] = json!({ "for": ["365d", "366d"], "forgetAfter": "365d" });
    let policy = metered(json!({ "a": bucket, "b": banning }));
    let nodes = [(); 2].map(|()| node(&redis.url(), &policy));
    let request = Request::new().client("a");
    let most = Request::new().attributes(&[("used", "1000000000000")]);
    for lease in [begin(&nodes[0], &request).await, begin(&nodes[0], &request).await] {
        assert_eq!(nodes[1].finish(&lease, &most).await, Ok(true));
    }
    for node in &nodes {
        let decision = check(node, "a").await;
        assert!(decision.banned() && !decision.degraded(), "{decision:?}");
    }
    for (key, least_days) in [("a:tokenBucket", 300_000), ("b:fixedWindow", 729)] {
        let ttl_s = redis.cli(&["TTL", &format!("tokenweir:{{a}}:{key}:client")]);
        assert!(ttl_s.parse::<i64>().unwrap() > least_days * 86_400, "{key} {ttl_s}");
    }
}

#[tokio::test]
async fn a_finish_on_another_node_after_a_reset_lowers_nothing() {
    let redis = RedisServer::start();
    let bucket = json!({ "kind": "tokenBucket", "capacity": 10, "refill": 1, "per": "1d" });
    let [one, other] = [(); 2].map(|()| node(&redis.url(), &metered(json!({ "r": bucket }))));
    let (request, free) = (Request::new().client("a"), Request::new().attributes(&[("used", "0")]));
    let earlier = begin(&one, &request).await;

    assert_eq!(one.adjust(&[key_of("a")], Adjustment::Reset).await, Ok(1));
    let later = begin(&one, &request).await;
    assert_eq!(other.finish(&earlier, &free).await, Ok(true));
    assert_eq!(used(&other, "a").await, [1]);
    assert_eq!(other.finish(&later, &free).await, Ok(true));
    assert_eq!(used(&one, "a").await, [0]);
}

#[tokio::test]
async fn a_request_that_drew_on_a_reserve_lowers_nothing_after_a_reset() {
    let (redis, clock) = (RedisServer::start(), ManualClock::new(4_000_000_000_000));
    let bucket =
        json!({ "kind": "tokenBucket", "capacity": 999, "refill": 1, "per": "1d", "reserve": 50 });
    let policy = metered(json!({ "r": bucket }));
    let store = || patient(&redis.url()).test_clock(clock.clone()).build().unwrap();
    let [hot, other] = [(); 2].map(|()| node_on(store(), &policy));
    let (request, mut leases) = (Request::new().client("a"), Vec::new());
    for _ in 0..20 {
        leases.push(begin(&hot, &request).await);
    }
    clock.advance(Duration::from_millis(5));
    assert_eq!(other.adjust(&[key_of("a")], Adjustment::Reset).await, Ok(1));
    clock.advance(Duration::from_millis(200));
    begin(&other, &request).await;
    for lease in &leases {
        assert_eq!(
            other.finish(lease, &Request::new().attributes(&[("used", "0")])).await,
            Ok(true)
        );
    }
    assert_eq!(used(&other, "a").await, [1]);
}

#[tokio::test]
async fn a_reset_stands_if_its_reply_is_lost() {
    let redis = RedisServer::start();
    let (proxy, policy) =
        (Proxy::to(redis.port()), metered(json!({ "r": daily(100, &["client"]) })));
    let store = patient(&proxy.url()).build().unwrap();
    let (cut, sound) = (local_node(&store, &policy), node(&redis.url(), &policy));
    store.ready().await.unwrap();
    begin(&cut, &Request::new().client("a")).await;
    proxy.set(Replies::CutForGood);
    assert!(cut.adjust(&[key_of("a")], Adjustment::Reset).await.is_err());
    proxy.set(Replies::Passed);
    caught_up(&store).await;
    assert_eq!(used(&sound, "a").await, [0]);
}
