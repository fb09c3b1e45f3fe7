//! A Cluster of three shards.

use std::time::Duration;

use serde_json::json;
use tokenweir::Request;
use tokenweir_core::{OwnedRequest, driver::KeyFilter};
use tokenweir_tests::Signal;

use crate::{
    access::{Access, Member},
    admitted, caught_up, check,
    connecting::assert_eviction_is_refused,
    daily,
    decisions::assert_scenarios_agree,
    eventually,
    load::{Load, counting, race},
    local_node, node, node_on, patient, policy, refusal, used,
};

pub(crate) struct Cluster {
    shards: [Member; 3],
    access: Access,
}

const CONFIG: &str = "cluster-enabled yes\ncluster-node-timeout 60000\nrepl-diskless-sync-delay 0";

impl Cluster {
    pub(crate) fn start(access: Access) -> Self {
        let cluster = Self { shards: [(); 3].map(|()| access.start(CONFIG)), access };
        for (shard, slots) in cluster.shards.iter().zip([0..5461, 5461..10_923, 10_923..16_384]) {
            let slots: Vec<_> = slots.map(|slot| slot.to_string()).collect();
            let command = ["CLUSTER", "ADDSLOTS"].into_iter().chain(slots.iter().map(|it| &**it));
            assert_eq!(shard.cli(&command.collect::<Vec<_>>()), "OK");
            cluster.meet(shard);
        }
        for shard in &cluster.shards {
            shard.wait_for(&["CLUSTER", "INFO"], "cluster_state:ok");
        }
        cluster
    }

    fn meet(&self, member: &Member) {
        let port = self.shards[0].port.to_string();
        assert_eq!(member.cli(&["CLUSTER", "MEET", "127.0.0.1", &port]), "OK");
    }

    /// Returns a replica of the first shard, once every shard knows it as one.
    fn add_replica(&self) -> Member {
        let replica = self.access.start(CONFIG);
        self.meet(&replica);
        let [master_id, id] = [&self.shards[0], &replica].map(|it| it.cli(&["CLUSTER", "MYID"]));
        replica.wait_for(&["CLUSTER", "INFO"], "cluster_state:ok");
        replica.wait_for(&["CLUSTER", "REPLICATE", &master_id], "OK");
        replica.wait_for(&["INFO", "replication"], "master_link_status:up");
        for shard in &self.shards {
            shard.wait_for(&["CLUSTER", "REPLICAS", &master_id], &id);
        }
        replica
    }

    /// It names the first shard alone.
    pub(crate) fn url(&self) -> String {
        self.access.url("+cluster", &[self.shards[0].port], "")
    }

    /// Moves a tag's slot a key at a time, with requests flowing wherever they can.
    async fn reshard(&self, tag: &str, [from, to]: [usize; 2], load: &Load) {
        let (source, target) = (&self.shards[from], &self.shards[to]);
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
    assert_scenarios_agree(&Cluster::start(Access::Open).url()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_across_slots_never_admits_too_many_and_charges_only_the_admitted() {
    let cluster = Cluster::start(Access::Open);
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
    let cluster = Cluster::start(Access::Open);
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
    let cluster = Cluster::start(Access::Open);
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
    let mut cluster = Cluster::start(Access::Open);
    let store = patient(&cluster.url()).timeout(Duration::from_secs(2)).build().unwrap();
    let node = node_on(store, &counting());
    assert_eq!(used(&node, "a").await, [0]);
    cluster.shards[2].server.process.signal(Signal::STOP);
    assert!(check(&node, "a").await.degraded());
    eventually("another shard answers", async || check(&node, "b").await.allowed()).await;
    cluster.shards[2].server.process.signal(Signal::CONT);
    eventually("the shard is back", async || check(&node, "a").await.allowed()).await;
}

#[tokio::test]
async fn a_request_across_a_frozen_shard_and_a_sound_one_is_charged_to_both_once() {
    let mut cluster = Cluster::start(Access::Open);
    // `a` is on the last shard, and the tag `b` on the first.
    let policy = policy(json!({ "b": daily(100, &[]), "each": daily(5, &["client"]) }));
    let store = patient(&cluster.url()).timeout(Duration::from_secs(2)).build().unwrap();
    let (node, other) = (local_node(&store, &policy), node(&cluster.url(), &policy));
    assert_eq!(admitted(&node, "a", 2).await, 2);

    cluster.shards[2].server.process.signal(Signal::STOP);
    assert_eq!(admitted(&node, "a", 10).await, 3);
    eventually("the sound shard is told", async || used(&other, "b").await == [5, 0]).await;
    cluster.shards[2].server.process.signal(Signal::CONT);
    caught_up(&store).await;
    assert_eq!(used(&other, "a").await, [5, 5]);
}

#[test]
fn a_wrong_password_or_one_shard_that_evicts_stops_a_start() {
    let cluster = Cluster::start(Access::guarded());
    let wrong = refusal(&cluster.url().replace(":PASSWORD@", ":hunter2@"));
    assert!(wrong.contains("WRONGPASS") && !wrong.contains("hunter2"), "{wrong}");
    assert_eviction_is_refused(&cluster.shards[1], &cluster.url());
}

#[tokio::test(flavor = "multi_thread")]
async fn nodes_follow_failovers_to_a_replica_by_tls_as_an_acl_user() {
    let mut cluster = Cluster::start(Access::guarded());
    let mut replica = cluster.add_replica();
    let nodes = [(); 2].map(|()| node(&cluster.url(), &counting()));

    let load = Load::start(&nodes).await;
    assert_eq!(replica.cli(&["CLUSTER", "FAILOVER"]), "OK");
    cluster.shards[0].wait_for(&["INFO", "replication"], "master_link_status:up");
    load.flows().await;
    assert!(!load.has_failed(), "a planned failover fails no request");

    std::mem::swap(&mut cluster.shards[0], &mut replica);
    let master_id = cluster.shards[0].cli(&["CLUSTER", "MYID"]);
    for shard in &cluster.shards {
        shard.wait_for(&["CLUSTER", "REPLICAS", &master_id], "slave");
    }
    let replicated = load.replicated(&cluster.shards[0], &replica);
    cluster.shards[0].server.process.kill();
    load.fails().await;
    // The servers would wait for the node timeout, which is long so that no other test meets it.
    assert_eq!(replica.cli(&["CLUSTER", "FAILOVER", "TAKEOVER"]), "OK");
    load.finish().await.assert_kept(replicated);
    replica.assert_no_right_was_lacking();
}

#[tokio::test(flavor = "multi_thread")]
async fn keys_are_listed_and_reset_on_every_shard_with_the_rights_of_the_manual() {
    let cluster = Cluster::start(Access::guarded());
    let policy = policy(json!({ "each": daily(9, &["client"]), "all": daily(999, &[]) }));
    let node = node(&cluster.url(), &policy);
    for client in 0..300 {
        assert!(check(&node, &client.to_string()).await.allowed());
    }
    let filter = KeyFilter::new(&policy, Some("each"), &OwnedRequest::new()).unwrap();
    let (mut listed, mut cursor) = node.list_keys(filter.clone(), None).await.unwrap();
    while cursor.is_some() {
        let (page, next) = node.list_keys(filter.clone(), cursor).await.unwrap();
        (listed, cursor) = ([listed, page].concat(), next);
    }
    assert_eq!((listed.len(), node.reset_keys(filter).await.unwrap()), (300, 300));
    assert_eq!(used(&node, "7").await, [300, 0]);
    let keys = cluster.shards.iter().map(|shard| shard.cli(&["DBSIZE"]).parse::<u64>().unwrap());
    assert_eq!(keys.sum::<u64>(), 1);
    cluster.shards.iter().for_each(Member::assert_no_right_was_lacking);
}
