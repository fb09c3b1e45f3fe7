//! What Redis is charged after an outage, on a clock that the tests move.

use std::time::Duration;

use serde_json::{Value, json};
use tokenweir::{
    ConfigReader, Limiter, ManualClock, Request,
    kind::{Field, FieldError, Fields, Grant, Level, Registry, RuleKind, Verdict},
};
use tokenweir_redis::RedisStore;
use tokenweir_tests::RedisServer;

use crate::{
    Node, admitted, caught_up, check, daily, eventually, local_node, node, node_on, patient,
    policy, policy_text,
    proxy::{Proxy, Replies},
    used,
};

/// One node that can be cut off from Redis, and another that never is.
struct Pair {
    cut: Node,
    sound: Node,
    store: RedisStore,
    proxy: Proxy,
    clock: ManualClock,
    _redis: RedisServer,
}

impl Pair {
    fn under(rules: Value) -> Self {
        let reader = ConfigReader::new().registry(Registry::new().with::<Ten>());
        let policy = reader.parse(&policy_text(rules)).expect("a valid policy");
        let redis = RedisServer::start();
        let (proxy, clock) = (Proxy::to(redis.port()), ManualClock::new(1_800_000_000_000));
        let [store, direct] = [proxy.url(), redis.url()]
            .map(|url| patient(&url).test_clock(clock.clone()).build().expect("it starts"));
        let (cut, sound) = (local_node(&store, &policy), node_on(direct, &policy));
        Self { cut, sound, store, proxy, clock, _redis: redis }
    }

    async fn heal(&self) {
        self.proxy.set(Replies::Passed);
        caught_up(&self.store).await;
    }

    fn wait(&self, seconds: u64) {
        self.clock.advance(Duration::from_secs(seconds));
    }
}

/// Each allows 20 at once, and the buckets give one back each minute.
fn every_kind() -> Value {
    json!({
        "a": { "kind": "tokenBucket", "capacity": 20, "refill": 1, "per": "1m" },
        "b": { "kind": "fixedWindow", "limit": 20, "window": "10m" },
        "c": { "kind": "slidingWindow", "limit": 20, "window": "10m" },
        "d": { "kind": "leakyBucket", "rate": 1, "per": "1m", "maxDelay": "19m" },
        "e": { "kind": "concurrency", "limit": 20, "leaseTtl": "10m" },
        "f": { "kind": "calendarWindow", "limit": 20, "period": "day" },
    })
}

#[tokio::test]
async fn every_kind_ends_as_if_redis_had_heard_of_each_request_at_its_time() {
    let pair = Pair::under(every_kind());
    let model = Limiter::builder(policy(every_kind())).clock(pair.clock.clone()).build().into();
    for (replies, node, times) in [
        (Replies::Passed, &pair.cut, 6),
        (Replies::Severed, &pair.cut, 3),
        (Replies::Severed, &pair.sound, 2),
        (Replies::Severed, &pair.cut, 4),
    ] {
        pair.proxy.set(replies);
        assert_eq!(admitted(node, "a", times).await, admitted(&model, "a", times).await);
        pair.wait(70);
    }
    pair.heal().await;
    assert_eq!(used(&pair.sound, "a").await, [11, 15, 15, 11, 15, 15]);
    let request = Request::new().client("a");
    for _ in 0..25 {
        assert_eq!(pair.sound.levels(&request).await, model.levels(&request).await);
        pair.wait(30);
    }
}

#[tokio::test]
async fn usage_that_ran_out_during_the_outage_is_not_charged() {
    let pair = Pair::under(every_kind());
    pair.proxy.set(Replies::Severed);
    for _ in 0..3 {
        assert_eq!(admitted(&pair.cut, "a", 25).await, 20);
        pair.wait(86_400);
    }
    assert_eq!(admitted(&pair.cut, "b", 1).await, 1);
    eventually("the node forgets it", async || pair.store.stats().keys_owed == 6).await;
    assert_eq!(admitted(&pair.cut, "a", 2).await, 2);
    assert_eq!(admitted(&pair.sound, "a", 1).await, 1);
    pair.heal().await;
    assert_eq!(used(&pair.sound, "a").await, [3; 6]);
}

#[tokio::test]
async fn a_request_whose_reply_is_lost_is_charged_once_though_another_node_writes_next() {
    let pair = Pair::under(every_kind());
    pair.proxy.set(Replies::CutForGood);
    let decision = check(&pair.cut, "a").await;
    assert!(decision.allowed() && decision.degraded());
    assert_eq!(used(&pair.sound, "a").await, [1; 6], "the commit has landed");

    assert_eq!(admitted(&pair.cut, "a", 2).await + admitted(&pair.sound, "a", 4).await, 6);
    pair.heal().await;
    assert_eq!(used(&pair.sound, "a").await, [7; 6]);
}

#[tokio::test]
async fn a_catch_up_whose_reply_is_lost_is_not_repeated() {
    let pair = Pair::under(json!({ "day": daily(99, &["client"]) }));
    let mut total = 0;
    pair.proxy.set(Replies::Severed);
    for round in 0..4 {
        total += admitted(&pair.cut, "a", 3).await;
        total += admitted(&pair.sound, "a", 1 + round).await;
        pair.proxy.set(Replies::CutForGood);
        eventually("a reply is cut", async || pair.proxy.replies() == Replies::Severed).await;
        assert_eq!(used(&pair.sound, "a").await, [total], "the catch-up has landed");
    }
    pair.heal().await;
    assert_eq!((used(&pair.sound, "a").await, total), (vec![22], 22));
}

#[tokio::test]
async fn give_backs_and_releases_reach_redis_afterwards() {
    let pair = Pair::under(every_kind());
    let [earlier, _] = [check(&pair.cut, "a").await, check(&pair.cut, "a").await];
    pair.proxy.set(Replies::Severed);
    let [ended, open] = [check(&pair.cut, "a").await, check(&pair.cut, "a").await];
    for decision in [earlier, ended] {
        pair.cut.release(decision.lease_id().unwrap()).await.unwrap();
    }
    pair.cut.give_back(&Request::new().client("a").cost(3)).await.unwrap();
    assert_eq!(admitted(&pair.sound, "a", 5).await, 5);

    pair.heal().await;
    assert_eq!(used(&pair.sound, "a").await, [6, 6, 6, 6, 7, 6]);
    pair.sound.release(open.lease_id().unwrap()).await.unwrap();
    assert_eq!(used(&pair.sound, "a").await, [6; 6]);
}

#[tokio::test]
async fn a_config_that_changes_during_the_outage_loses_none_of_its_usage() {
    let rules = |name: &str, limit: u64, window: &str| {
        json!({
            format!("{name}Bucket"):
                { "kind": "tokenBucket", "capacity": limit, "refill": 1, "per": window },
            format!("{name}Window"): { "kind": "slidingWindow", "limit": limit, "window": window },
        })
    };
    let pair = Pair::under(rules("old", 100, "1d"));
    pair.proxy.set(Replies::Severed);
    assert_eq!(admitted(&pair.cut, "a", 50).await, 50);
    pair.cut.set_policy(policy(rules("old", 10, "1m")));
    assert_eq!(admitted(&pair.cut, "a", 5).await, 0);
    pair.wait(120);
    assert_eq!(admitted(&pair.cut, "a", 5).await, 2);
    pair.cut.set_policy(policy(rules("new", 100, "1d")));
    assert_eq!(admitted(&pair.cut, "a", 4).await, 4);
    assert_eq!(admitted(&pair.sound, "a", 7).await, 7);

    pair.heal().await;
    assert_eq!(used(&pair.sound, "a").await, [59, 59]);
    assert_eq!(used(&pair.cut, "a").await, [4, 4]);
}

#[tokio::test]
async fn a_clock_that_is_far_ahead_on_a_node_that_began_without_redis_stops_no_refill() {
    let redis = RedisServer::start();
    let (proxy, policy) =
        (Proxy::to(redis.port()), policy(json!({ "day": daily(5, &["client"]) })));
    proxy.set(Replies::Severed);
    let store = patient(&proxy.url()).build().unwrap();
    let builder = Limiter::builder(policy.clone()).clock(ManualClock::new(4_000_000_000_000));
    let ahead = builder.build_shared(store.clone());
    assert_eq!(admitted(&ahead, "a", 9).await, 5);

    proxy.set(Replies::Passed);
    caught_up(&store).await;
    let wait_ms = check(&node(&redis.url(), &policy), "a").await.retry_after_ms();
    assert!(wait_ms.is_some_and(|ms| ms <= 86_400_100), "{wait_ms:?}");
}

#[tokio::test]
async fn a_store_that_is_dropped_still_catches_up() {
    let Pair { cut, sound, store, proxy, _redis, .. } = Pair::under(every_kind());
    proxy.set(Replies::Severed);
    assert_eq!(admitted(&cut, "a", 3).await, 3);
    drop((cut, store));
    proxy.set(Replies::Passed);
    eventually("Redis is charged", async || used(&sound, "a").await == [3; 6]).await;
}

/// Allows ten tokens for good, and has no `merge` of its own.
struct Ten;

impl RuleKind for Ten {
    const NAME: &'static str = "ten";
    const FIELDS: &'static [Field] = &[];
    type State = u8;

    fn parse(_: &Fields) -> Result<Self, FieldError> {
        Ok(Self)
    }

    fn advance(&self, _: &mut u8, _: u64, _: u64) {}

    fn check(&self, &used: &u8, _: u64, cost: u64) -> Verdict {
        if u64::from(used) + cost <= 10 { Verdict::Allow } else { Verdict::Never }
    }

    fn take(&self, used: &mut u8, _: u64, grant: &Grant) {
        *used += grant.cost() as u8;
        assert!(*used <= 10, "only what `check` allows is taken");
    }

    fn give_back(&self, used: &mut u8, _: u64, cost: u64) {
        *used = used.saturating_sub(cost as u8);
    }

    fn level(&self, &used: &u8, _: u64) -> Level {
        Level::new(10 - u64::from(used), 10, u64::from(used) << 32)
    }

    fn encode(&self, &used: &u8, bytes: &mut Vec<u8>) {
        bytes.push(used);
    }

    fn decode(&self, _: u8, bytes: &[u8]) -> Option<u8> {
        bytes.first().copied()
    }
}

#[tokio::test]
async fn a_kind_of_your_own_is_charged_as_far_as_it_has_room() {
    let pair = Pair::under(json!({ "own": { "kind": "ten" } }));
    assert_eq!(admitted(&pair.cut, "c", 5).await, 5);
    pair.proxy.set(Replies::Severed);
    pair.cut.give_back(&Request::new().client("c").cost(2)).await.unwrap();
    for (client, here, there) in [("a", 3, 4), ("b", 8, 7), ("c", 0, 1)] {
        assert_eq!(admitted(&pair.cut, client, here).await, here);
        assert_eq!(admitted(&pair.sound, client, there).await, there);
    }
    pair.heal().await;
    for (client, usage) in [("a", 7), ("b", 10), ("c", 4)] {
        assert_eq!(used(&pair.sound, client).await, [usage]);
    }
}

#[tokio::test]
async fn a_limit_that_requests_supply_is_charged_past_its_default() {
    let limit = json!({ "from": "quota", "default": 2 });
    let pair = Pair::under(json!({
        "a": { "kind": "calendarWindow", "limit": limit, "period": "month" },
        "b": { "kind": "slidingWindow", "limit": limit, "window": "1h" },
    }));
    let request = Request::new().client("a").attributes(&[("quota", "50")]);
    pair.proxy.set(Replies::Severed);
    for node in [&pair.cut, &pair.sound] {
        assert!(node.check(&request.cost(20)).await.unwrap().allowed());
    }
    pair.heal().await;
    let levels = pair.sound.levels(&request).await.unwrap();
    assert_eq!(levels.iter().map(|level| level.remaining()).collect::<Vec<_>>(), [10, 10]);
}
