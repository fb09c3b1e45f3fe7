//! Callers that race, and callers that keep asking while something breaks.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    time::Duration,
};

use serde_json::json;
use tokenweir::Policy;
use tokenweir_tests::{RedisServer, wait_until};
use tokio::task::JoinSet;

use crate::{Node, check, daily, eventually, policy, used};

const CLIENTS: [&str; 4] = ["a", "b", "c", "d"];

/// Has each client ask each node `times` times at once, and returns how often each was allowed.
pub(crate) async fn race(nodes: &[Node], clients: &[&'static str], times: usize) -> Vec<u64> {
    let mut callers = JoinSet::new();
    for node in nodes.iter().cycle().take(nodes.len() * times) {
        for (index, &client) in clients.iter().enumerate() {
            let node = node.clone();
            callers.spawn(async move { (index, check(&node, client).await) });
        }
    }
    let mut allowed = vec![0; clients.len()];
    for (index, decision) in callers.join_all().await {
        assert!(!decision.degraded(), "{decision:?}");
        allowed[index] += u64::from(decision.allowed());
    }
    allowed
}

/// A policy that only counts each client's requests.
pub(crate) fn counting() -> Policy {
    policy(json!({ "count": daily(1_000_000_000, &["client"]) }))
}

#[derive(Default)]
struct Tally {
    allowed: AtomicU64,
    degraded: AtomicU64,
    is_over: AtomicBool,
}

pub(crate) struct Load {
    tally: Arc<Tally>,
    callers: JoinSet<()>,
    reader: Node,
}

/// How many requests were allowed and how many failed, and what Redis has charged.
#[derive(Debug)]
pub(crate) struct Account {
    pub(crate) allowed: u64,
    pub(crate) degraded: u64,
    pub(crate) charged: u64,
}

impl Load {
    /// Starts two callers for each client on each node, whose policy is [`counting`].
    pub(crate) async fn start(nodes: &[Node]) -> Self {
        let (tally, mut callers) = (Arc::<Tally>::default(), JoinSet::new());
        for (node, client) in
            nodes.iter().flat_map(|n| CLIENTS.repeat(2).into_iter().map(move |c| (n, c)))
        {
            let (node, tally) = (node.clone(), tally.clone());
            callers.spawn(async move {
                while !tally.is_over.load(SeqCst) {
                    let decision = check(&node, client).await;
                    assert_ne!(decision.allowed(), decision.degraded());
                    let count = if decision.allowed() { &tally.allowed } else { &tally.degraded };
                    count.fetch_add(1, SeqCst);
                    tokio::time::sleep(Duration::from_millis(1)).await;
                }
            });
        }
        let load = Self { tally, callers, reader: nodes[0].clone() };
        load.flows().await;
        load
    }

    pub(crate) fn allowed(&self) -> u64 {
        self.tally.allowed.load(SeqCst)
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.tally.degraded.load(SeqCst) > 0
    }

    /// Returns how many requests were allowed so far, once the replica has them all.
    pub(crate) fn replicated(&self, master: &RedisServer, replica: &RedisServer) -> u64 {
        let allowed = self.allowed();
        let offset = |server: &RedisServer| {
            let info = server.cli(&["INFO", "replication"]);
            let offset = info.lines().find_map(|line| line.strip_prefix("master_repl_offset:"));
            offset.and_then(|offset| offset.parse::<u64>().ok()).expect("an offset")
        };
        let goal = offset(master);
        wait_until("the replica has caught up", || offset(replica) >= goal);
        allowed
    }

    /// Waits until more requests are allowed than can have been under way.
    pub(crate) async fn flows(&self) {
        let goal = self.allowed() + 200;
        eventually("requests are allowed", async || self.allowed() >= goal).await;
    }

    pub(crate) async fn fails(&self) {
        let goal = self.tally.degraded.load(SeqCst) + 200;
        eventually("requests fail", async || self.tally.degraded.load(SeqCst) >= goal).await;
    }

    pub(crate) async fn finish(self) -> Account {
        self.flows().await;
        self.tally.is_over.store(true, SeqCst);
        self.callers.join_all().await;
        let mut charged = 0;
        for client in CLIENTS {
            charged += used(&self.reader, client).await[0];
        }
        let Tally { allowed, degraded, .. } = &*self.tally;
        Account { allowed: allowed.load(SeqCst), degraded: degraded.load(SeqCst), charged }
    }
}

impl Account {
    #[track_caller]
    pub(crate) fn assert_unharmed(&self) {
        assert_eq!((self.charged, self.degraded), (self.allowed, 0));
    }

    /// Only writes that were not yet replicated are lost, and nothing is charged twice.
    #[track_caller]
    pub(crate) fn assert_kept(&self, replicated: u64) {
        assert!((replicated..=self.allowed + 16).contains(&self.charged), "{self:?}");
    }

    /// Nothing is lost or charged twice, and no request that failed is charged.
    #[track_caller]
    pub(crate) fn assert_charged_once(&self) {
        assert_eq!(self.charged, self.allowed, "{self:?}");
    }
}
