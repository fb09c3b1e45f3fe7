//! The driver for one thread, where the caller gives the times.

use alloc::vec::Vec;
use core::{borrow::Borrow, ops::Range};

use crate::{
    ClientStats, Decision, LeaseId, Policy, Request, RequestError, RuleLevel, Totals,
    engine::{
        AsDecision, Batch, Charge, DecideOptions, Detail, Driver, Ending, InPlace, Leasing, Op,
        Operation, Outcome, Query, Readout, Task, Time,
    },
    state::States,
    stats::StatsTable,
};

/// More than a task can add, so that expired tickets never pile up.
const TICKETS_SWEPT_FOR_EACH_TASK: usize = 3;

/// Decides requests under a policy, at the times that they carry.
///
/// It has no clock and forgets nothing by itself, so the same requests always get the same
/// decisions, in whatever order their times run. A clone has a copy of all usage, and goes on alone.
///
/// ```
/// use tokenweir_core::{Gateway, Policy, Reason, Request};
///
/// let policy = Policy::parse("plan=starter capacity=3 refill=1\nclient=acme plan=starter")?;
/// let mut gateway = Gateway::new(policy);
/// let order = |time| Request::at(time).client("acme").method("POST").path("/v1/orders");
///
/// assert!(gateway.handle(&order(0))?.allowed());
/// let denied = gateway.handle(&order(100))?;
/// assert_eq!((denied.reason(), denied.retry_after_ms()), (Reason::RateLimited, Some(900)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Gateway {
    store: Store,
    op: Op,
}

/// What a gateway's operations run on.
#[derive(Clone, Debug)]
struct Store {
    states: States,
    stats: StatsTable,
    leasing: Leasing,
}

impl Gateway {
    /// A gateway that has seen no request.
    pub fn new(policy: Policy) -> Self {
        let (states, stats) = (States::new(policy.clone(), 1), StatsTable::new(1));
        Self { store: Store { states, stats, leasing: Leasing::default() }, op: Op::new(policy) }
    }

    /// The policy in force.
    #[inline]
    pub fn policy(&self) -> &Policy {
        self.op.policy()
    }

    /// Changes the policy. A rule of the same name, kind and key keeps its usage and its leases,
    /// also if it comes back after an edit that removed it. A client that is still listed keeps its
    /// stats.
    pub fn set_policy(&mut self, policy: Policy) {
        self.store.states.adopt(policy.clone());
        self.store.leasing.adopt(self.op.policy(), &policy);
        self.store.stats.keep_listed(&policy);
        self.op = Op::new(policy);
    }

    /// Decides a request, and charges it if it passes.
    ///
    /// Under a plan file this never fails. Under a policy it does if the request names an undefined
    /// resource, or lacks a number that its cost needs.
    #[inline]
    pub fn handle(&mut self, request: &Request<'_>) -> Result<Decision, RequestError> {
        self.decide(request, Detail::Levels, Ending::Timed)
    }

    /// Like [`Self::handle`], and the decision has its [`explanation`](Decision::explanation).
    pub fn handle_explained(&mut self, request: &Request<'_>) -> Result<Decision, RequestError> {
        self.decide(request, Detail::Explanation, Ending::Timed)
    }

    /// Handles requests in order, and counts the decisions. State carries on from call to call.
    /// After an error, the requests before it stay charged.
    ///
    /// Each request is its own outcome. It is finished after its `durationMs`, or at once without one.
    ///
    /// ```
    /// use tokenweir_core::{Gateway, Policy, RequestLog};
    ///
    /// let mut gateway = Gateway::new(Policy::parse("plan=p capacity=2 refill=1\nclient=a plan=p")?);
    /// let totals = gateway.replay(&RequestLog::parse("0,a,PUT,/\n1,a,GET,/\n2,b,GET,/")?)?;
    /// assert_eq!((totals.allowed(), totals.rate_limited(), totals.unknown_client()), (1, 1, 1));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn replay<'a>(
        &mut self,
        log: impl IntoIterator<Item: Borrow<Request<'a>>>,
    ) -> Result<Totals, RequestError> {
        let mut totals = Totals::default();
        for request in log {
            totals.count(
                self.decide(request.borrow(), Detail::Verdicts, Ending::OwnOutcome)?.reason(),
            );
        }
        Ok(totals)
    }

    /// Like [`Self::replay`], and appends each decision to `decisions`.
    pub fn replay_into<'a>(
        &mut self,
        log: impl IntoIterator<Item: Borrow<Request<'a>>>,
        decisions: &mut Vec<Decision>,
    ) -> Result<Totals, RequestError> {
        let mut totals = Totals::default();
        for request in log {
            let decision = self.decide(request.borrow(), Detail::Levels, Ending::OwnOutcome)?;
            totals.count(decision.reason());
            decisions.push(decision);
        }
        Ok(totals)
    }

    /// A client's counts. They are zero before a listed client's first request, and `None` for any
    /// other client until the policy has let it in.
    pub fn stats(&self, client: &str) -> Option<ClientStats> {
        self.store.stats.get(self.policy().client(client))
    }

    /// Gives back what `concurrency` rules hold for a request. A second release does nothing.
    pub fn release(&mut self, lease: &LeaseId) {
        // Only a request can be at fault.
        _ = self.perform(Task::Release(lease), Time::default(), InPlace);
    }

    /// Releases a lease, and corrects the cost of each resource that has `countIf` or `finalCost`.
    /// `outcome` has the time, and attributes such as `status`. Returns whether there was anything
    /// to do, which a second finish never has.
    ///
    /// ```
    /// use tokenweir_core::{Gateway, Policy, Request};
    ///
    /// let mut gateway = Gateway::new(Policy::parse(r#"{
    ///     "rules": { "failures": { "kind": "fixedWindow", "limit": 1, "window": "15m" } },
    ///     "resources": { "login": { "countIf": { "status": 401 }, "rules": ["failures"] } }
    /// }"#)?);
    /// let login = gateway.handle(&Request::at(0).client("kim"))?;
    /// let lease = login.lease_id().expect("it is yet to be finished");
    /// assert!(gateway.finish(lease, &Request::at(40).attributes(&[("status", "200")])));
    /// assert!(gateway.handle(&Request::at(50).client("kim"))?.allowed());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn finish(&mut self, lease: &LeaseId, outcome: &Request<'_>) -> bool {
        let (task, time) = (Task::Finish(lease, outcome), Time::at(outcome.timestamp_ms));
        self.perform(task, time, InPlace).is_ok_and(|()| self.op.has_ended_a_lease())
    }

    /// Lowers usage in each rule that the request would be charged to, by the request's own `cost`
    /// or else the resource's, and never below zero.
    pub fn give_back(&mut self, request: &Request<'_>) -> Result<(), RequestError> {
        self.perform(Task::GiveBack(request), Time::at(request.timestamp_ms), InPlace)
    }

    /// What each rule that the request meets has left at the request's time. No usage changes.
    pub fn levels(&mut self, request: &Request<'_>) -> Result<Vec<RuleLevel>, RequestError> {
        self.read(Task::Read(request), request.timestamp_ms)
    }

    /// What a client has left at a time, in each rule that is keyed only by the client or its
    /// profile. Rules keyed by `ip`, for example, are left out. No usage changes.
    pub fn client_levels(&mut self, client: &str, timestamp_ms: u64) -> Vec<RuleLevel> {
        self.read(Task::ReadClient(&Request::new().client(client)), timestamp_ms)
            .unwrap_or_default()
    }

    /// Forgets a few keys that equal fresh ones, and the stats of idle unlisted clients.
    ///
    /// Call it after each request to keep memory level on a real clock. It changes no decision
    /// as long as no later request has a time before `now_ms`.
    #[inline]
    pub fn forget_idle(&mut self, now_ms: u64) {
        self.tidy(Time::at(now_ms));
    }

    /// How many states there are, in all rules.
    pub fn key_count(&self) -> usize {
        self.store.states.key_count()
    }

    #[inline(always)]
    fn decide(
        &mut self,
        request: &Request<'_>,
        detail: Detail,
        ending: Ending,
    ) -> Result<Decision, RequestError> {
        let options = DecideOptions { ending, ..DecideOptions::default() };
        let task = Task::Decide(&[Query { request, options }], detail);
        self.perform(task, Time::at(request.timestamp_ms), AsDecision)
    }

    fn read(&mut self, task: Task<'_>, now_ms: u64) -> Result<Vec<RuleLevel>, RequestError> {
        self.perform(task, Time::at(now_ms), InPlace).map(|()| self.op.levels())
    }
}

/// For the workspace's replays and the npm package.
#[doc(hidden)]
impl Gateway {
    /// Does a task, and reads what came of it.
    #[inline(always)]
    pub fn perform<R: Readout>(
        &mut self,
        task: Task<'_>,
        time: Time,
        readout: R,
    ) -> Result<R::Output, RequestError> {
        self.op.perform(task, StoreAt(&mut self.store, time), readout)
    }

    /// The task that was performed last, if its reading asked for it.
    pub fn last_op(&self) -> &Op {
        &self.op
    }

    /// Runs an operation that was prepared under this gateway's policy.
    #[inline(always)]
    pub fn run(&mut self, op: &mut Op, time: Time) {
        self.store.run(op, time);
    }

    /// Decides some requests of a batch, and shows each outcome to `visit`, which does the counting.
    #[inline(always)]
    pub fn run_batch(
        &mut self,
        batch: &mut Batch,
        chosen: Range<usize>,
        visit: impl FnMut(&Outcome<'_>),
    ) {
        let Store { states, leasing, .. } = &mut self.store;
        batch.run(self.op.policy(), chosen, states, leasing, visit);
    }

    /// Decides a batch that another gateway has run, in another order and a little later. Both
    /// must have had the same batches, and nothing else. `chosen` has indices and milliseconds.
    #[inline(always)]
    pub fn rerun_batch(
        &mut self,
        batch: &mut Batch,
        chosen: &[(u32, u16)],
        visit: impl FnMut(&Outcome<'_>),
    ) {
        let Store { states, leasing, .. } = &mut self.store;
        batch.rerun(self.op.policy(), chosen, states, leasing, visit);
    }

    /// When the next request that was its own outcome finishes, if any is yet to.
    pub fn next_finish_ms(&self) -> Option<u64> {
        self.store.leasing.next_finish_ms()
    }

    /// The time and the state of each such finish, in the order in which they will be made.
    pub fn waiting_finishes(&self) -> impl Iterator<Item = (u64, &Charge)> {
        self.store.leasing.waiting()
    }

    /// Runs a prepared reading at any time, and leaves such finishes waiting.
    pub fn read_ahead(&mut self, reading: &mut Op, time: Time) {
        reading.run(&mut self.store.states, time);
    }

    /// Makes such finishes up to and including a time, as any task at that time first would.
    pub fn finish_until(&mut self, now_ms: u64) {
        self.store.leasing.finish_until(now_ms, &mut self.store.states);
    }

    /// Numbers its leases from a random `start`, so that it takes no other gateway's id for its own.
    pub fn count_leases_from(&mut self, start: u128) {
        self.store.leasing.count_tokens_from(start);
    }

    /// Whether `lease` is one of its own, even if that has ended.
    pub fn has_issued(&self, lease: &LeaseId) -> bool {
        self.store.leasing.has_issued(lease.token())
    }

    /// Like [`Self::forget_idle`], where the wall clock may have been stepped.
    #[inline]
    pub fn tidy(&mut self, time: Time) {
        self.store.states.tidy(time);
        self.store.stats.tidy(time.now_ms);
    }
}

impl Store {
    #[inline(always)]
    fn run(&mut self, op: &mut impl Operation, time: Time) {
        op.name_lease(|| self.leasing.next_token());
        self.leasing.finish_until(time.now_ms, &mut self.states);
        op.run(&mut self.states, time);
        if op.policy().has_finishes() {
            self.leasing.follow(op.to_op(), &mut self.states);
            self.states.forget_tickets(time.now_ms, TICKETS_SWEPT_FOR_EACH_TASK);
        }
        for client in op.counted_clients() {
            self.stats.count(client, !op.is_refused(), time.now_ms);
        }
    }
}

struct StoreAt<'a>(&'a mut Store, Time);

impl Driver for StoreAt<'_> {
    #[inline(always)]
    fn begin(&mut self, _op: &mut Op) -> Time {
        self.1
    }

    #[inline(always)]
    fn drive(&mut self, op: &mut impl Operation, time: Time) -> bool {
        self.0.run(op, time);
        true
    }
}
