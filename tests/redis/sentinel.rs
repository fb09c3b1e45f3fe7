//! A master, a replica and three sentinels.

use tokenweir_tests::{RedisServer, free_port, wait_until};

use crate::{
    load::{Account, Load, counting},
    node, patient,
};

struct Sentinels {
    master: RedisServer,
    replica: RedisServer,
    sentinels: [RedisServer; 3],
}

impl Sentinels {
    fn start() -> Self {
        let master = RedisServer::start_with("redis-server", "repl-diskless-sync-delay 0", &[]);
        let port = master.port();
        let replica =
            RedisServer::start_with("redis-server", &format!("replicaof 127.0.0.1 {port}"), &[]);
        replica.wait_for(&["INFO", "replication"], "master_link_status:up");
        let config = format!(
            "sentinel monitor main 127.0.0.1 {port} 2\n\
             sentinel down-after-milliseconds main 3000\n\
             sentinel failover-timeout main 5000"
        );
        let sentinels =
            [(); 3].map(|()| RedisServer::start_with("redis-server", &config, &["--sentinel"]));
        for sentinel in &sentinels {
            sentinel.wait_for(&["INFO", "sentinel"], "slaves=1,sentinels=3");
        }
        Self { master, replica, sentinels }
    }

    /// Its first host is one at which nothing listens.
    fn url(&self, master: &str) -> String {
        let ports = [free_port()].into_iter().chain(self.sentinels.iter().map(RedisServer::port));
        let hosts: Vec<_> = ports.map(|port| format!("127.0.0.1:{port}")).collect();
        format!("redis+sentinel://{}/{master}", hosts.join(","))
    }

    /// Returns how many requests were allowed before, all of which the replica has.
    async fn replicate(&self, load: &Load) -> u64 {
        let allowed = load.allowed();
        self.master.cli(&["SET", "marker", "here"]);
        self.replica.wait_for(&["GET", "marker"], "here");
        allowed
    }
}

/// Writes that were not yet replicated are lost, and nothing is charged twice.
fn assert_kept(account: &Account, replicated: u64) {
    assert!((replicated..=account.allowed + 16).contains(&account.charged), "{account:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn nodes_follow_a_failover_from_a_dead_master() {
    let mut group = Sentinels::start();
    let unknown = patient(&group.url("other")).build().unwrap().ready().await.unwrap_err();
    assert!(unknown.to_string().contains("no master named `other`"), "{unknown}");

    let load = Load::start(&[(); 2].map(|()| node(&group.url("main"), &counting()))).await;
    let replicated = group.replicate(&load).await;
    group.master.process.kill();
    load.fails().await;
    assert_kept(&load.finish().await, replicated);
    assert!(group.replica.cli(&["ROLE"]).starts_with("master"));
}

#[tokio::test(flavor = "multi_thread")]
async fn nodes_leave_a_master_that_was_replaced_alive() {
    let group = Sentinels::start();
    let load = Load::start(&[node(&group.url("main"), &counting())]).await;
    let replicated = group.replicate(&load).await;
    group.sentinels[0].wait_for(&["SENTINEL", "FAILOVER", "main"], "OK");
    wait_until("the new master is called", || {
        group.replica.cli(&["INFO", "commandstats"]).contains("cmdstat_evalsha")
    });
    assert_kept(&load.finish().await, replicated);
}
