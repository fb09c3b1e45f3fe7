//! Nodes, their callers and the network between them and Redis, all moved by one seed.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use rand::{RngExt, SeedableRng, rngs::StdRng};
use tokenweir::{Clock, LeaseId, ManualClock, Policy, Request, driver::Fallback};
use tokenweir_core::{
    driver::{Action, DecideOptions, Detail, Op, Operation, Query, Task},
    kind::LeaseToken,
};
use tokio::sync::oneshot;

use super::redis::Redis;
use crate::{
    commit::{Commit, Outcome},
    driver::{
        Driver, Event, Message, Work, WorkReply,
        calls::{Call, Reply},
        route_snapshot::RouteSnapshot,
    },
    link::Routes,
    settings::Settings,
};

pub(super) const CLIENTS: [&str; 3] = ["a", "b", "c"];
const NODES: usize = 3;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Conditions {
    pub(super) is_cluster: bool,
    /// Whether a node decides by itself when Redis fails it.
    pub(super) falls_back: bool,
    /// Whether replies are lost with their connection, so that the call is sent again.
    pub(super) resends: bool,
    /// Whether calls time out, before or after they have landed, and nodes are cut off.
    pub(super) has_outages: bool,
    pub(super) cancels: bool,
}

/// A call on its way.
struct Flight {
    node: usize,
    call: Call,
    /// Once it has reached Redis.
    outcomes: Option<Vec<Outcome>>,
    is_resent: bool,
}

/// An allowed request.
pub(super) struct Admission {
    pub(super) client: usize,
    pub(super) at_ms: u64,
}

pub(super) struct World {
    conditions: Conditions,
    dice: StdRng,
    clock: ManualClock,
    policy: Policy,
    pub(super) redis: Redis,
    nodes: Vec<Driver>,
    flights: Vec<Flight>,
    callers: Vec<(usize, oneshot::Receiver<WorkReply>)>,
    pub(super) admitted: Vec<Admission>,
    /// Those that nobody has released, each with its client.
    pub(super) leases: Vec<(usize, LeaseId)>,
    released: Vec<LeaseId>,
    /// Each finish that has been sent, with its lease and where its answer comes.
    finishes: Vec<(LeaseId, oneshot::Receiver<WorkReply>)>,
    /// The steady time of the nodes, which runs ahead of the real one.
    instant: Instant,
}

impl World {
    pub(super) fn new(seed: u64, policy: &Policy, conditions: Conditions) -> Self {
        let clock = ManualClock::new(1_800_000_000_000);
        let url = if conditions.is_cluster { "redis+cluster://none" } else { "redis://none" };
        let node = |_| {
            let (prefix, timeout) = (String::new(), Duration::from_secs(600));
            let settings = Settings { prefix, timeout, test_clock: Some(Arc::new(clock.clone())) };
            Driver::new(Arc::new(Routes::unconnected(url.parse().unwrap(), settings)))
        };
        Self {
            conditions,
            dice: StdRng::seed_from_u64(seed),
            policy: policy.clone(),
            redis: Redis::default(),
            nodes: (0..NODES).map(node).collect(),
            clock,
            flights: Vec::new(),
            callers: Vec::new(),
            admitted: Vec::new(),
            leases: Vec::new(),
            released: Vec::new(),
            finishes: Vec::new(),
            instant: Instant::now() + Duration::from_secs(3600),
        }
    }

    pub(super) fn run(&mut self, steps: usize) {
        for _ in 0..steps {
            let node = self.dice.random_range(..NODES);
            match self.dice.random_range(..100_u32) {
                ..24 => self.ask(node),
                24..30 => self.release(node),
                44..58 if self.policy.finishing_resources().next().is_some() => {
                    let chosen = self.dice.random_range(..=self.leases.len().min(40));
                    self.finish(node, chosen);
                }
                30 if self.conditions.cancels && !self.callers.is_empty() => {
                    self.callers.swap_remove(self.dice.random_range(..self.callers.len()));
                }
                31..34 => self.set_down(node, false),
                34..44 => self.pass_time(1),
                _ => self.move_a_call(),
            }
            self.turn();
        }
    }

    /// Ends all faults, and lets every node tell Redis what it owes.
    pub(super) fn settle(&mut self) {
        self.conditions = Conditions::default();
        for _ in 0..8 {
            for node in 0..NODES {
                self.drain();
                self.set_down(node, false);
                self.nodes[node].resend_releases();
                let snapshot = self.snapshot(node);
                self.nodes[node].catch_up(snapshot);
                // Any commit brings a key's arrears along.
                (0..CLIENTS.len()).for_each(|client| drop(self.used(node, client)));
            }
            self.pass_time(100);
        }
        self.drain();
        assert!(self.callers.is_empty(), "a caller has no answer");
        assert!(self.nodes.iter().all(|node| !node.is_busy() && !node.is_behind()));
    }

    /// What a client has used of each rule, as a node reads it from Redis.
    pub(super) fn used(&mut self, node: usize, client: usize) -> Vec<u64> {
        let mut reply = self.submit(node, Task::Read(&Request::new().client(CLIENTS[client])));
        self.drain();
        let levels = reply.try_recv().unwrap().unwrap().op.levels();
        levels.iter().map(|level| level.limit() - level.remaining()).collect()
    }

    fn ask(&mut self, node: usize) {
        let client = self.dice.random_range(..CLIENTS.len());
        let request = &Request::new().client(CLIENTS[client]);
        let query = Query { request, options: DecideOptions::default() };
        let reply = self.submit(node, Task::Decide(&[query], Detail::Levels));
        self.callers.push((client, reply));
    }

    /// Now and then it is a lease that has been released already.
    fn release(&mut self, node: usize) {
        if !self.leases.is_empty() {
            let (_, lease) = self.leases.swap_remove(self.dice.random_range(..self.leases.len()));
            self.released.push(lease);
        }
        for lease in self.released.clone().iter().rev().take(self.dice.random_range(1..=2)) {
            drop(self.submit(node, Task::Release(lease)));
        }
    }

    /// Finishes one of the latest leases at a cost of 2, whether or not that has been tried before.
    fn finish(&mut self, node: usize, from_end: usize) {
        if let Some((_, lease)) = self.leases.iter().rev().nth(from_end).cloned() {
            let outcome = Request::new().attributes(&[("used", "2")]);
            let reply = self.submit(node, Task::Finish(&lease, &outcome));
            self.finishes.push((lease, reply));
        }
    }

    /// Finishes every lease, released ones too. Returns the leases of all finishes that said they counted.
    pub(super) fn finish_all(&mut self) -> Vec<LeaseId> {
        self.leases.extend(self.released.drain(..).map(|lease| (0, lease)));
        (0..self.leases.len()).for_each(|index| self.finish(index % NODES, index));
        self.drain();
        let counted = |(lease, mut reply): (_, oneshot::Receiver<WorkReply>)| {
            reply.try_recv().ok()?.ok()?.op.has_ended_a_lease().then_some(lease)
        };
        self.finishes.drain(..).filter_map(counted).collect()
    }

    /// How many leases have been released.
    pub(super) fn releases(&self) -> usize {
        self.released.len()
    }

    fn submit(&mut self, node: usize, task: Task<'_>) -> oneshot::Receiver<WorkReply> {
        let (mut op, now_ms) = (Box::new(Op::new(self.policy.clone())), self.clock.wall_ms());
        op.prepare(task, now_ms).unwrap();
        op.go_to_shared_store();
        op.name_lease(|| LeaseToken::from_bytes(self.dice.random()));
        let falls_back =
            self.conditions.falls_back || matches!(op.action(), Action::Release | Action::Finish);
        let fallback = falls_back.then_some(Fallback { now_ms, max_keys: usize::MAX });
        let mut work = Work::new(op, fallback, "");
        let reply = work.reply();
        self.nodes[node].receive(Message::Work(work));
        reply
    }

    fn set_down(&self, node: usize, is_down: bool) {
        self.nodes[node].routes.owner(0).unwrap().set_down(is_down);
    }

    fn pass_time(&mut self, ms: u64) {
        self.clock.advance(Duration::from_millis(ms));
        self.instant += Duration::from_millis(100);
        for node in 0..NODES {
            let snapshot = self.snapshot(node);
            self.nodes[node].hand_back(snapshot);
        }
    }

    fn snapshot(&self, node: usize) -> RouteSnapshot {
        let mut snapshot = RouteSnapshot::new(self.nodes[node].routes.clone());
        snapshot.now = self.instant;
        snapshot
    }

    /// Takes any call one step further, so that nodes interleave in every order.
    fn move_a_call(&mut self) {
        if self.flights.is_empty() {
            return;
        }
        let index = self.dice.random_range(..self.flights.len());
        let Flight { node, call, outcomes, is_resent } = self.flights.swap_remove(index);
        let fault = self.dice.random_range(..60_u32);
        let outcomes = match outcomes {
            _ if fault == 0 && self.conditions.has_outages => {
                self.set_down(node, true);
                call.commits.iter().map(Commit::unanswered).collect()
            }
            _ if (1..8).contains(&fault) && self.conditions.resends && !is_resent => {
                return self.flights.push(Flight { node, call, outcomes: None, is_resent: true });
            }
            Some(outcomes) => outcomes,
            None => {
                let run = |commit: &Commit| match self.redis.run(commit) {
                    outcome if is_resent => commit.after_resending(outcome),
                    outcome => outcome,
                };
                let outcomes = Some(call.commits.iter().map(run).collect());
                return self.flights.push(Flight { node, call, outcomes, is_resent });
            }
        };
        self.nodes[node].handle(Event::Replied(Reply { call, outcomes }));
    }

    /// Lets each node start what it can, and each caller read its answer.
    fn turn(&mut self) {
        for (node, driver) in self.nodes.iter_mut().enumerate() {
            driver.start_groups();
            while let Some(call) = driver.calls.next_call() {
                self.flights.push(Flight { node, call, outcomes: None, is_resent: false });
            }
        }
        self.callers.retain_mut(|(client, reply)| match reply.try_recv() {
            Ok(Ok(work)) if work.op.decision(0).allowed() => {
                self.admitted.push(Admission { client: *client, at_ms: work.op.time().now_ms });
                self.leases.extend(work.op.decision(0).lease_id().map(|it| (*client, it.clone())));
                false
            }
            answer => matches!(answer, Err(oneshot::error::TryRecvError::Empty)),
        });
    }

    fn drain(&mut self) {
        self.turn();
        while !self.flights.is_empty() {
            self.move_a_call();
            self.turn();
        }
    }
}
