//! The library on one Redis. `tests/bench/redis.js` runs the peer.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use tokenweir::{Limiter, Policy, Request, Shared};
use tokenweir_bench::{Comparison, Lap, Settings, Target, figure, node_script, output};
use tokenweir_redis::RedisStore;
use tokenweir_tests::RedisServer;
use tokio::task::JoinSet;

use super::{Need, Row};

pub(super) const ROW: Row = Row {
    name: "redis",
    about: "the library on one Redis, beside rate-limiter-flexible's `RateLimiterRedis`",
    needs: &[Need::Node, Need::Redis],
    run,
};

pub(super) const NODES: Row = Row {
    name: "redis-nodes",
    about: "Redis's CPU time under three nodes that share keys, beside three processes of the peer",
    needs: &[Need::Node, Need::Redis],
    run: run_nodes,
};

pub(super) const REMOTE: Row = Row {
    name: "remote",
    about: "`RemoteGateway` on one service in memory, beside `RateLimiterRedis`",
    needs: &[Need::Binary, Need::Package, Need::Redis],
    run: run_remote,
};

/// How many decisions each node, and the peer, has under way.
pub(super) const CALLERS: u64 = 128;

/// The peer's own algorithm. No limit here is ever reached, so every decision writes.
const WINDOW: &str = r#"{ "kind": "fixedWindow", "limit": 1000000000, "window": "1d" }"#;

/// It costs Redis more, since each write moves the key's expiry.
const BUCKET: &str =
    r#"{ "kind": "tokenBucket", "capacity": 100000000, "refill": 1, "per": "1m" }"#;

#[derive(Clone, Copy)]
struct Load {
    rule: &'static str,
    decisions: u64,
    keys: u64,
    /// Whether keys are drawn at random, or else in turn.
    is_random: bool,
}

pub(super) struct Redis {
    pub(super) server: RedisServer,
    url: String,
}

impl Redis {
    pub(super) fn single() -> Self {
        let server = RedisServer::start();
        Self { url: server.url(), server }
    }

    /// A Cluster whose one shard has every slot.
    fn shard() -> Self {
        let server = RedisServer::start_with("redis-server", "cluster-enabled yes", &[]);
        server.cli(&["CLUSTER", "ADDSLOTSRANGE", "0", "16383"]);
        server.wait_for(&["CLUSTER", "INFO"], "cluster_state:ok");
        Self { url: format!("redis+cluster://127.0.0.1:{}", server.port()), server }
    }

    pub(super) fn empty(&self) {
        self.server.cli(&["FLUSHALL", "SYNC"]);
    }

    pub(super) fn busy_seconds(&self) -> Result<f64> {
        Ok(self.info("used_cpu_user")? + self.info("used_cpu_sys")?)
    }

    fn info(&self, name: &str) -> Result<f64> {
        let info = self.server.cli(&["INFO"]);
        let value = info.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
        Ok(value.with_context(|| format!("Redis does not tell its {name}"))?.parse()?)
    }
}

fn run(settings: &Settings) -> Result<()> {
    let redis = Redis::single();
    let window =
        Load { rule: WINDOW, decisions: settings.size(300_000), keys: 10_000, is_random: false };
    let (bucket, hot) = (Load { rule: BUCKET, ..window }, Load { keys: 1, ..window });
    let plain = ("RateLimiterRedis", "plain", Target::AtLeast(2.0));
    let pipelined = ("the same, auto-pipelined", "pipelined", Target::None);
    for (title, load, (peer, mode, target)) in [
        ("10,000 keys", window, plain),
        ("10,000 keys", window, pipelined),
        ("10,000 token buckets", bucket, plain),
        ("one hot key", hot, plain),
        ("one hot key", hot, pipelined),
    ] {
        let title = &format!("{title}, {CALLERS} callers");
        Comparison { title, ours: "Limiter on RedisStore", peer, target }.run(
            settings,
            || Ok(our_lap(&redis, load, 1)?.0),
            || peer_lap(&redis, load, mode),
        )?;
    }
    report_nodes("one hot key, three nodes", &redis, hot, 3)?;

    // What a deployment is sized from. A shard runs the script once for each slot, which costs more.
    let shard = Redis::shard();
    report_nodes("10,000 token buckets on a Cluster's shard, one node", &shard, bucket, 1)?;
    report_memory("Redis's memory", &redis, settings.size(1_000_000))?;
    report_memory("a shard's memory", &shard, settings.size(1_000_000))
}

fn run_nodes(settings: &Settings) -> Result<()> {
    let each = settings.size(100_000);
    let load = Load { rule: BUCKET, decisions: 3 * each, keys: 10_000, is_random: true };
    for (title, redis, least) in
        [("one server", Redis::single(), 1.25), ("a shard", Redis::shard(), 1.0)]
    {
        let by_cpu = |lap: &dyn Fn() -> Result<u64>| {
            redis.empty();
            let (before, work) = (redis.busy_seconds()?, lap()?);
            Ok(Lap { seconds: redis.busy_seconds()? - before, operations: load.decisions, work })
        };
        let one_peer = || run_peer(&redis, Load { decisions: each, ..load }, "random");
        let peers = || {
            std::thread::scope(|scope| {
                let laps = [(); 3].map(|()| scope.spawn(one_peer));
                laps.into_iter().map(|lap| Ok(lap.join().expect("it does not panic")?.work)).sum()
            })
        };
        let title = &format!("{title}, by Redis's own CPU time");
        let (ours, peer) = ("three nodes", "three of RateLimiterRedis");
        Comparison { title, ours, peer, target: Target::AtLeast(least) }.run(
            settings,
            || by_cpu(&|| Ok(our_lap(&redis, load, 3)?.0.work)),
            || by_cpu(&peers),
        )?;
    }
    Ok(())
}

fn run_remote(settings: &Settings) -> Result<()> {
    let redis = Redis::single();
    let load =
        Load { rule: WINDOW, decisions: settings.size(300_000), keys: 10_000, is_random: false };
    let sizes = [load.decisions, load.keys, CALLERS].map(|size| size.to_string());
    let title = &format!("10,000 keys, {CALLERS} callers");
    Comparison {
        title,
        ours: "RemoteGateway",
        peer: "RateLimiterRedis",
        target: Target::AtLeast(1.0),
    }
    .run(
        settings,
        || Ok(serde_json::from_slice(&output(node_script("remote.js").args(&sizes))?)?),
        || peer_lap(&redis, load, "plain"),
    )?;
    Ok(())
}

fn report_nodes(title: &str, redis: &Redis, load: Load, nodes: usize) -> Result<()> {
    redis.empty();
    let before = redis.busy_seconds()?;
    let (lap, conflicts) = our_lap(redis, load, nodes)?;
    let of_core = lap.operations as f64 / (redis.busy_seconds()? - before);
    figure(title, lap.rate(), "decisions a second", Target::None);
    figure("    by Redis's own CPU time", of_core, "decisions a second", Target::None);
    figure("    conflicts", 100.0 * conflicts, "% of attempts to commit", Target::None);
    Ok(())
}

fn report_memory(title: &str, redis: &Redis, keys: u64) -> Result<()> {
    redis.empty();
    let empty = redis.info("used_memory")?;
    our_lap(redis, Load { rule: WINDOW, decisions: keys, keys, is_random: false }, 1)?;
    ensure!(redis.server.cli(&["DBSIZE"]) == keys.to_string(), "each client should have one key");
    let each = (redis.info("used_memory")? - empty) / keys as f64;
    figure(&format!("{title} at {keys} keys"), each, "bytes a key", Target::None);
    Ok(())
}

/// Returns the lap, whose work is how many were allowed, and the share of commits that conflicted.
fn our_lap(redis: &Redis, load: Load, nodes: usize) -> Result<(Lap<u64>, f64)> {
    redis.empty();
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let store = |_| RedisStore::builder(&redis.url).timeout(Duration::from_secs(10)).build();
    let stores = (0..nodes).map(store).collect::<Result<Vec<_>, _>>()?;
    let clients: Arc<[String]> = (0..load.keys).map(|index| format!("client-{index:07}")).collect();
    let resources = r#""resources": { "api": { "rules": ["daily"] } }"#;
    let policy =
        Policy::parse(&format!(r#"{{ "rules": {{ "daily": {} }}, {resources} }}"#, load.rule))?;
    let next = Arc::new(AtomicU64::new(0));

    let mut callers = JoinSet::new();
    stores.iter().try_for_each(|store| runtime.block_on(store.ready()))?;
    for store in &stores {
        let limiter = Limiter::builder(policy.clone()).build_shared(store.clone());
        for _ in 0..CALLERS {
            let caller = call(limiter.clone(), clients.clone(), next.clone(), load);
            callers.spawn_on(caller, runtime.handle());
        }
    }
    let lap = Lap::time(load.decisions, || runtime.block_on(callers.join_all()).into_iter().sum())?;

    let conflicts: u64 = stores.iter().map(|store| store.stats().conflicts).sum();
    let commits: u64 = stores.iter().map(|store| store.stats().commits).sum();
    Ok((lap, conflicts as f64 / (conflicts + commits) as f64))
}

async fn call(
    limiter: Limiter<Shared>,
    clients: Arc<[String]>,
    next: Arc<AtomicU64>,
    load: Load,
) -> Result<u64> {
    let mut allowed = 0;
    while let Some(turn) = Some(next.fetch_add(1, Relaxed)).filter(|&turn| turn < load.decisions) {
        let key = if load.is_random { fastrand::u64(..load.keys) } else { turn % load.keys };
        let request = Request::new().client(&clients[key as usize]);
        let lease = limiter.check(&request).await?;
        ensure!(!lease.degraded(), "a decision was made without Redis");
        allowed += u64::from(lease.allowed());
    }
    Ok(allowed)
}

fn peer_lap(redis: &Redis, load: Load, mode: &str) -> Result<Lap<u64>> {
    redis.empty();
    run_peer(redis, load, mode)
}

fn run_peer(redis: &Redis, load: Load, mode: &str) -> Result<Lap<u64>> {
    let sizes = [load.decisions, load.keys, CALLERS].map(|size| size.to_string());
    let printed = output(node_script("redis.js").arg(redis.server.url()).args(sizes).arg(mode))?;
    Ok(serde_json::from_slice(&printed)?)
}
