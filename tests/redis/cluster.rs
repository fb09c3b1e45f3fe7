//! A Cluster of three shards.

use std::time::Duration;

use serde_json::json;
use tokenweir::Request;
use tokenweir_tests::{RedisServer, Signal, free_port};

use crate::{
    check, daily,
    decisions::assert_scenarios_agree,
    eventually,
    load::{Load, counting, race},
    node, node_on, patient, policy, used,
};

struct Cluster([RedisServer; 3]);

impl Cluster {
    fn start() -> Self {
        let buses = [(); 3].map(|()| free_port());
        let shards = buses.map(|bus| {
            let config =
                format!("cluster-enabled yes\ncluster-port {bus}\ncluster-node-timeout 60000");
            RedisServer::start_with("redis-server", &config, &[])
        });
        let (first, first_bus) = (shards[0].port().to_string(), buses[0].to_string());
        let slots = [["0", "5460"], ["5461", "10922"], ["10923", "16383"]];
        for (shard, [from, to]) in shards.iter().zip(slots) {
            assert_eq!(shard.cli(&["CLUSTER", "ADDSLOTSRANGE", from, to]), "OK");
            assert_eq!(shard.cli(&["CLUSTER", "MEET", "127.0.0.1", &first, &first_bus]), "OK");
        }
        for shard in &shards {
            shard.wait_for(&["CLUSTER", "INFO"], "cluster_state:ok");
        }
        Self(shards)
    }

    fn url(&self) -> String {
        format!("redis+cluster://127.0.0.1:{}", self.0[0].port())
    }

    /// Moves a tag's slot a key at a time, with requests flowing wherever they can.
    async fn reshard(&self, tag: &str, [from, to]: [usize; 2], load: &Load) {
        let (source, target) = (&self.0[from], &self.0[to]);
        let slot = source.cli(&["CLUSTER", "KEYSLOT", tag]);
        let [source_id, target_id] = [source, target].map(|shard| shard.cli(&["CLUSTER", "MYID"]));
        assert_eq!(target.cli(&["CLUSTER", "SETSLOT", &slot, "IMPORTING", &source_id]), "OK");
        assert_eq!(source.cli(&["CLUSTER", "SETSLOT", &slot, "MIGRATING", &target_id]), "OK");
        for key in source.cli(&["CLUSTER", "GETKEYSINSLOT", &slot, "100"]).lines() {
            let port = target.port().to_string();
            assert_eq!(source.cli(&["MIGRATE", "127.0.0.1", &port, key, "0", "60000"]), "OK");
            load.flows().await;
        }
        for shard in [target, source] {
            assert_eq!(shard.cli(&["CLUSTER", "SETSLOT", &slot, "NODE", &target_id]), "OK");
        }
        load.flows().await;
    }
}

#[tokio::test]
async fn the_scenarios_agree_in_a_cluster() {
    assert_scenarios_agree(&Cluster::start().url()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_across_slots_never_admits_too_many_and_charges_only_the_admitted() {
    let cluster = Cluster::start();
    let policy = policy(json!({
        "all": { "kind": "concurrency", "limit": 250, "leaseTtl": "1d", "key": [] },
        "bucket": { "kind": "tokenBucket", "capacity": 900, "refill": 1, "per": "1d", "key": [] },
        "each": daily(70, &["client"]),
    }));
    let nodes = [(); 3].map(|()| node(&cluster.url(), &policy));
    let clients = ["a", "}b{", "", "{d}"];
    let mut allowed = [0; 4];
    // A race may deny early for a moment, so it can take another to reach the limit.
    eventually("the limit is reached", async || {
        let more = race(&nodes, &clients, 40).await;
        allowed.iter_mut().zip(more).for_each(|(total, more)| *total += more);
        allowed.iter().sum::<u64>() >= 250
    })
    .await;
    assert_eq!(allowed.iter().sum::<u64>(), 250);
    for (client, allowed) in clients.into_iter().zip(allowed) {
        let is_exact = async || used(&nodes[0], client).await == [250, 250, allowed];
        eventually("all that was refused is undone", is_exact).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_later_slot_that_refuses_has_the_earlier_ones_undone() {
    let cluster = Cluster::start();
    let policy = policy(json!({
        "a": { "kind": "fixedWindow", "limit": 1, "window": "1d", "key": ["target"] },
        "b": { "kind": "concurrency", "limit": 9, "leaseTtl": "1d" },
        "c": { "kind": "slidingWindow", "limit": 9, "window": "1d" },
        "d": daily(1, &["ip"]),
    }));
    let stores = [(); 2].map(|()| patient(&cluster.url()).build().unwrap());
    let nodes = stores.clone().map(|store| node_on(store, &policy));
    let mut round = 0;
    // Two requests race for one target's only token, until one is refused half-way.
    eventually("a request is undone", async || {
        round += 1;
        let [one, other, target] = ["x", "y", "t"].map(|name| format!("{name}{round}"));
        let requests = [&one, &other].map(|c| Request::new().client(c).target(&target).ip(c));
        let leases = tokio::join!(nodes[0].check(&requests[0]), nodes[1].check(&requests[1]));
        let allowed =
            [leases.0, leases.1].map(|lease| u64::from(lease.unwrap().detach().allowed()));
        assert_eq!(allowed[0] + allowed[1], 1);
        for ((node, request), own) in nodes.iter().zip(&requests).zip(allowed) {
            let levels = node.levels(request).await.unwrap();
            let usage: Vec<_> =
                levels.iter().map(|level| level.limit() - level.remaining()).collect();
            assert_eq!(usage, [1, own, own, own]);
        }
        stores.iter().any(|store| store.stats().undone > 0)
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn resharding_loses_nothing() {
    let cluster = Cluster::start();
    let count = daily(1_000_000_000, &["client"]);
    let policy = policy(json!({ "count": count, "twin": count }));
    let load = Load::start(&[(); 2].map(|()| node(&cluster.url(), &policy))).await;
    // `a` is in slot 15495, and `b` in 3300.
    for (tag, shards) in [("a", [2, 0]), ("b", [0, 1]), ("a", [0, 1])] {
        cluster.reshard(tag, shards, &load).await;
    }
    load.finish().await.assert_unharmed();
}

#[tokio::test]
async fn a_frozen_shard_fails_only_its_own_keys() {
    let mut cluster = Cluster::start();
    let store = patient(&cluster.url()).timeout(Duration::from_secs(2)).build().unwrap();
    let node = node_on(store, &counting());
    assert_eq!(used(&node, "a").await, [0]);
    cluster.0[2].process.signal(Signal::STOP);
    assert!(check(&node, "a").await.degraded());
    eventually("another shard answers", async || check(&node, "b").await.allowed()).await;
    cluster.0[2].process.signal(Signal::CONT);
    eventually("the shard is back", async || check(&node, "a").await.allowed()).await;
}
