//! A check and its finish, beside a check under the same policy with nothing to finish.

use std::{collections::VecDeque, hint::black_box, sync::Arc, time::Duration};

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};
use tokenweir::{Limiter, ManualClock, Policy, Request, Shared};
use tokenweir_bench::{Comparison, Lap, Settings, Target};
use tokenweir_redis::RedisStore;
use tokenweir_tests::RedisServer;
use tokio::task::JoinSet;

use super::{
    Need, Row,
    limiter::REFILL_PERIOD,
    redis::CALLERS,
    routes::{self, Call},
};

pub(super) const ROW: Row = Row {
    name: "finish",
    about: "a check and its finish beside a plain check, and many open requests beside few",
    needs: &[Need::Redis],
    run,
};

/// No limit is reached, so every check is charged.
const PLENTY: u32 = 100_000_000;

/// The outcome costs less, so every finish corrects its states.
const FIRST_COST: u64 = 5;
const OUTCOME: [(&str, &str); 2] = [("tokens", "3"), ("status", "200")];

/// What a call to a language model says of itself.
const ASKED: [(&str, &str); 2] = [("inTokens", "800"), ("maxTokens", "500")];

type ToRequest = fn(&Call) -> Request<'_>;

fn run(settings: &Settings) -> Result<()> {
    let against_plain = |title: &str, ours: &dyn Fn() -> _, peer: &dyn Fn() -> _| {
        let target = Target::AtLeast(1.0 / 2.5);
        Comparison { title, ours: "a check and its finish", peer: "a plain check", target }
            .run(settings, ours, peer)
    };
    let bucket = json!({"kind": "tokenBucket", "capacity": PLENTY, "refill": 1, "per": "1m"});
    let real: Value = serde_json::from_str(&routes::policy([PLENTY; 3], REFILL_PERIOD, |_| 1))?;
    let cases: [(_, _, ToRequest); 3] = [
        ("one route and one rule", metered(one_route(&bucket)), Call::request),
        ("200 routes and three rules", metered(real), Call::request),
        ("tokens a minute and dollars a day", llm_budget(), |it| it.request().attributes(&ASKED)),
    ];
    let calls: Vec<_> = routes::calls(settings.size(1_000_000)).collect();
    for (name, config, request) in &cases {
        let [finished, plain] = with_and_without_finishes(config)?;
        against_plain(
            &format!("in memory, {name}"),
            &|| in_memory(&finished, &calls, *request),
            &|| in_memory(&plain, &calls, *request),
        )?;
    }

    let (redis, calls) = (RedisServer::start(), routes::calls(settings.size(200_000)).collect());
    for (name, config, request) in &cases {
        let [finished, plain] = with_and_without_finishes(config)?;
        against_plain(
            &format!("on Redis, {name}"),
            &|| on_redis(&redis, &finished, &calls, *request),
            &|| on_redis(&redis, &plain, &calls, *request),
        )?;
    }

    let window = json!({"kind": "slidingWindow", "limit": PLENTY, "window": "1m"});
    for (title, rule) in [("one token bucket", bucket), ("one sliding window", window)] {
        let policy = Policy::parse(&metered(one_route(&rule)).to_string())?;
        let checks = settings.size(500_000);
        let target = Target::AtLeast(1.0 / 3.0);
        Comparison { title, ours: "10,000 requests open", peer: "10 open", target }.run(
            settings,
            || with_open(&policy, 10_000, checks),
            || with_open(&policy, 10, checks),
        )?;
    }
    Ok(())
}

fn one_route(rule: &Value) -> Value {
    let resource = json!({"match": {"path": "/v1/{service}/items/{id}"}, "rules": ["tokens"]});
    json!({"rules": {"tokens": rule}, "resources": {"items": resource}})
}

fn metered(mut config: Value) -> Value {
    for resource in resources(&mut config) {
        resource.insert("cost".into(), FIRST_COST.into());
        resource.insert("finalCost".into(), json!({"sum": ["tokens"]}));
    }
    config
}

/// The policy of the guide to budgets, with limits that nobody reaches.
fn llm_budget() -> Value {
    let resource = |rule: &str, [price_in, price_out]: [u64; 2]| {
        json!({
            "match": {"path": "/v1/{service}/items/{id}"},
            "cost": {"sum": {"inTokens": price_in, "maxTokens": price_out}},
            "finalCost": {"sum": {"inTokens": price_in, "tokens": price_out}},
            "countIf": {"status": 200},
            "rules": [rule],
        })
    };
    let limit = 1000 * u64::from(PLENTY);
    json!({
        "rules": {
            "minute": {"kind": "tokenBucket", "capacity": 10 * PLENTY, "refill": 30_000, "per": "1m"},
            "day": {"kind": "calendarWindow", "period": "day", "limit": limit},
        },
        "resources": {"tokens": resource("minute", [1, 1]), "dollars": resource("day", [3, 15])},
    })
}

fn resources(config: &mut Value) -> impl Iterator<Item = &mut Map<String, Value>> {
    let all = config["resources"].as_object_mut().into_iter().flat_map(|it| it.values_mut());
    all.filter_map(Value::as_object_mut)
}

fn with_and_without_finishes(config: &Value) -> Result<[Policy; 2]> {
    let mut plain = config.clone();
    for resource in resources(&mut plain) {
        resource.retain(|field, _| field != "finalCost" && field != "countIf");
    }
    Ok([Policy::parse(&config.to_string())?, Policy::parse(&plain.to_string())?])
}

/// A lap's work is how many requests were allowed.
fn in_memory(policy: &Policy, calls: &[Call], request: ToRequest) -> Result<Lap<u64>> {
    let (limiter, outcome) = (Limiter::new(policy.clone()), Request::new().attributes(&OUTCOME));
    Lap::time(calls.len() as u64, || {
        let mut allowed = 0;
        for call in calls {
            let lease = limiter.check(&request(call))?;
            allowed += u64::from(black_box(&lease).allowed());
            lease.finish(&outcome);
        }
        Ok(allowed)
    })
}

/// Each request has a millisecond of its own, and the oldest is finished first.
fn with_open(policy: &Policy, open: usize, checks: u64) -> Result<Lap<u64>> {
    let (clock, outcome) = (ManualClock::new(0), Request::new().attributes(&OUTCOME));
    let limiter = Limiter::builder(policy.clone()).clock(clock.clone()).build();
    let check = || {
        clock.advance(Duration::from_millis(1));
        limiter.check(&Request::new().client("acme").path("/v1/chat/items/1"))
    };
    let mut leases = (0..open).map(|_| check()).collect::<Result<VecDeque<_>, _>>()?;
    Lap::time(checks, || {
        let mut finished = 0;
        for _ in 0..checks {
            leases.push_back(check()?);
            if let Some(oldest) = leases.pop_front().filter(|it| it.lease_id().is_some()) {
                oldest.finish(&outcome);
                finished += 1;
            }
        }
        Ok(finished)
    })
}

fn on_redis(
    redis: &RedisServer,
    policy: &Policy,
    calls: &Arc<[Call]>,
    request: ToRequest,
) -> Result<Lap<u64>> {
    redis.cli(&["FLUSHALL", "SYNC"]);
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let store = RedisStore::builder(&redis.url()).timeout(Duration::from_secs(10)).build()?;
    runtime.block_on(store.ready())?;
    let limiter = Limiter::builder(policy.clone()).build_shared(store);

    let mut callers = JoinSet::new();
    for caller in 0..CALLERS as usize {
        callers.spawn_on(call(limiter.clone(), calls.clone(), request, caller), runtime.handle());
    }
    Lap::time(calls.len() as u64, || runtime.block_on(callers.join_all()).into_iter().sum())
}

async fn call(
    limiter: Limiter<Shared>,
    calls: Arc<[Call]>,
    request: ToRequest,
    first: usize,
) -> Result<u64> {
    let (mut allowed, outcome) = (0, Request::new().attributes(&OUTCOME));
    for call in calls.iter().skip(first).step_by(CALLERS as usize) {
        let decision = limiter.check(&request(call)).await?.detach();
        ensure!(!decision.degraded(), "a decision was made without Redis");
        allowed += u64::from(decision.allowed());
        if let Some(lease) = decision.lease_id() {
            ensure!(limiter.finish(lease, &outcome).await?, "a finish did not count");
        }
    }
    Ok(allowed)
}
