//! Keys that are heavy for Redis: one that every node asks for, and ones with many leases.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tokenweir::{Limiter, Policy, Request, Shared};
use tokenweir_bench::{Comparison, Lap, Settings, Target, delayed, figure};
use tokenweir_redis::RedisStore;
use tokio::{runtime::Runtime, task::JoinSet};

use super::{Need, Row, redis::Redis};

pub(super) const HOT_KEY: Row = Row {
    name: "redis-hot-key",
    about: "one key on up to 8 nodes that are 2 ms from Redis, with `reserve` and without",
    needs: &[Need::Redis],
    run: hot_key,
};

pub(super) const LEASES: Row = Row {
    name: "redis-leases",
    about: "a check and its release on 16 keys that hold 10,000 leases each, beside 100 and 10",
    needs: &[Need::Redis],
    run: leases,
};

const ROUND_TRIP: Duration = Duration::from_millis(2);
const LAP: Duration = Duration::from_secs(3);

/// Each pauses between its requests. Otherwise one node would fill both cores.
const CALLERS_OF_A_NODE: usize = 16;
const PAUSE: Duration = Duration::from_millis(1);

const HEAVY_KEYS: u64 = 16;

fn runtime() -> Result<Runtime> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_time().build()?)
}

fn node(runtime: &Runtime, store: RedisStore, rule: &Value) -> Result<Limiter<Shared>> {
    let policy = json!({ "rules": { "r": rule }, "resources": { "api": { "rules": ["r"] } } });
    runtime.block_on(store.ready())?;
    Ok(Limiter::builder(Policy::parse(&policy.to_string())?).build_shared(store))
}

fn hot_key(_: &Settings) -> Result<()> {
    let redis = Redis::single();
    let url = format!("redis://127.0.0.1:{}", delayed(redis.server.port(), ROUND_TRIP)?);
    let mut work_without = 0.0;
    for (reserve, nodes) in [(0, 1), (0, 3), (0, 8), (1000, 1), (1000, 3), (1000, 8)] {
        let rule = json!({
            "kind": "tokenBucket", "capacity": 1e8, "refill": 1000, "key": [], "reserve": reserve,
        });
        let (runtime, mut callers) = (runtime()?, JoinSet::new());
        redis.empty();
        for _ in 0..nodes {
            let store = RedisStore::builder(&url).timeout(Duration::from_secs(10)).build()?;
            let node = node(&runtime, store, &rule)?;
            for _ in 0..CALLERS_OF_A_NODE {
                callers.spawn_on(ask_for_a_lap(node.clone()), runtime.handle());
            }
        }
        let before = redis.busy_seconds()?;
        let waits = runtime.block_on(callers.join_all()).into_iter().collect::<Result<Vec<_>>>()?;
        let mut waits = waits.concat();
        let (count, work) = (waits.len(), (redis.busy_seconds()? - before) / waits.len() as f64);
        let p99 = waits.select_nth_unstable(count * 99 / 100).1.as_secs_f64() * 1e3;

        let title = format!("{nodes} nodes, a reserve of {reserve}");
        figure(&title, count as f64 / LAP.as_secs_f64(), "decisions a second", Target::None);
        figure("    p99", p99, "ms", if reserve > 0 { Target::AtMost(10.0) } else { Target::None });
        figure("    Redis's CPU time", work * 1e6, "µs a decision", Target::None);
        match (reserve, nodes) {
            (0, 8) => work_without = work,
            (_, 8) => {
                figure("    that is", work_without / work, "times less", Target::AtLeast(10.0))
            }
            _ => {}
        }
    }
    Ok(())
}

/// Returns how long each decision took.
async fn ask_for_a_lap(node: Limiter<Shared>) -> Result<Vec<Duration>> {
    let (lap, mut waits) = (Instant::now(), Vec::new());
    while lap.elapsed() < LAP {
        let start = Instant::now();
        let lease = node.check(&Request::new().client("a")).await?;
        ensure!(lease.allowed() && !lease.degraded(), "a request was not allowed by Redis");
        waits.push(start.elapsed());
        tokio::time::sleep(PAUSE).await;
    }
    Ok(waits)
}

/// Nodes have the default timeout, so a slow key would make decisions degraded, and fail the row.
fn leases(settings: &Settings) -> Result<()> {
    let (runtime, turns) = (runtime()?, settings.size(2000));
    let holding = |held: u64| {
        let redis = Redis::single();
        let rule = json!({ "kind": "concurrency", "limit": 20_000, "leaseTtl": "1h" });
        let node = node(&runtime, RedisStore::new(&redis.server.url())?, &rule)?;
        runtime.block_on(on_each_key(&node, held, false))?;
        anyhow::Ok((redis, node))
    };
    let lap = |(_, node): &(Redis, Limiter<Shared>)| {
        Lap::time(turns * HEAVY_KEYS, || runtime.block_on(on_each_key(node, turns, true)))
    };
    let heavy = holding(settings.size(10_000))?;
    for (peer, held, least) in [("100 held", 100, 0.8), ("10 held", 10, 1.0 / 3.0)] {
        let (title, target, light) =
            ("16 keys, a caller on each", Target::AtLeast(least), holding(held)?);
        let comparison = Comparison { title, ours: "10,000 leases held", peer, target };
        comparison.run(settings, || lap(&heavy), || lap(&light))?;
    }
    Ok(())
}

async fn on_each_key(node: &Limiter<Shared>, turns: u64, releases: bool) -> Result<()> {
    let mut callers = JoinSet::new();
    for key in 0..HEAVY_KEYS {
        let (node, client) = (node.clone(), format!("client-{key}"));
        callers.spawn(async move {
            for _ in 0..turns {
                let decision = node.check(&Request::new().client(&client)).await?.detach();
                ensure!(decision.allowed() && !decision.degraded(), "Redis did not allow it");
                if let Some(lease) = decision.lease_id().filter(|_| releases) {
                    node.release(lease).await?;
                }
            }
            Ok(())
        });
    }
    callers.join_all().await.into_iter().collect()
}
