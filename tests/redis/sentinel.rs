//! A master, a replica and three sentinels.

use tokenweir_tests::{free_port, wait_until};

use crate::{
    access::{Access, Member},
    connecting::assert_eviction_is_refused,
    load::{Load, counting},
    node, refusal,
};

struct Sentinels {
    master: Member,
    replica: Member,
    sentinels: [Member; 3],
    access: Access,
}

impl Sentinels {
    fn start(access: Access) -> Self {
        let master = access.start("repl-diskless-sync-delay 0");
        let port = master.port;
        let replica = access.start(&format!("replicaof 127.0.0.1 {port}"));
        replica.wait_for(&["INFO", "replication"], "master_link_status:up");
        let config = format!(
            "sentinel monitor main 127.0.0.1 {port} 2\n\
             sentinel down-after-milliseconds main 3000\n\
             sentinel failover-timeout main 5000"
        );
        let sentinels = [(); 3].map(|()| access.start_sentinel(&config));
        for sentinel in &sentinels {
            sentinel.wait_for(&["INFO", "sentinel"], "slaves=1,sentinels=3");
        }
        Self { master, replica, sentinels, access }
    }

    /// Its first host is one at which nothing listens.
    fn url(&self, master: &str) -> String {
        let ports = [free_port()].into_iter().chain(self.sentinels.iter().map(|it| it.port));
        self.access.url("+sentinel", &ports.collect::<Vec<_>>(), &format!("/{master}"))
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn nodes_follow_a_failover_from_a_dead_master_by_tls_as_acl_users() {
    let mut group = Sentinels::start(Access::guarded());
    let unknown = refusal(&group.url("other"));
    assert!(unknown.contains("no master named `other`"), "{unknown}");

    let load = Load::start(&[(); 2].map(|()| node(&group.url("main"), &counting()))).await;
    let replicated = load.replicated(&group.master, &group.replica);
    group.master.server.process.kill();
    load.fails().await;
    load.finish().await.assert_kept(replicated);
    assert!(group.replica.cli(&["ROLE"]).starts_with("master"));
    group.replica.assert_no_right_was_lacking();

    let wrong = refusal(&group.url("main").replace("password=PASSWORD", "password=hunter2"));
    assert!(wrong.contains("WRONGPASS") && !wrong.contains("hunter2"), "{wrong}");
    let wrong = refusal(&group.url("main").replace(":PASSWORD@", ":hunter2@"));
    assert!(wrong.contains("refuses the login"), "{wrong}");
    assert_eviction_is_refused(&group.replica, &group.url("main"));
}

#[tokio::test(flavor = "multi_thread")]
async fn nodes_leave_a_master_that_was_replaced_alive() {
    let group = Sentinels::start(Access::Open);
    let load = Load::start(&[node(&group.url("main"), &counting())]).await;
    let replicated = load.replicated(&group.master, &group.replica);
    group.sentinels[0].wait_for(&["SENTINEL", "FAILOVER", "main"], "OK");
    wait_until("the new master is called", || {
        group.replica.cli(&["INFO", "commandstats"]).contains("cmdstat_evalsha")
    });
    load.finish().await.assert_kept(replicated);
}
