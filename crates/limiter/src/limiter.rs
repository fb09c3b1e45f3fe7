use std::{fmt, marker::PhantomData, sync::Arc};

use tokenweir_core::{
    ClientStats, LeaseId, Policy, Request, RequestError, RuleLevel,
    driver::{DecideOptions, Detail, Query, Task},
};

use crate::{
    Error, Lease, LimiterBuilder,
    lease::AsLease,
    record::Event,
    runner::{Counting, Runner},
    scratch::ScratchOp,
};

/// Marks a [`Limiter`] whose state is in this process, so that it answers without waiting.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Local;

/// Marks a [`Limiter`] whose state may be in a shared store, so that its methods are async.
/// A local one converts into it, for code that takes either.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Shared;

/// Enforces a policy on live traffic. It is cheap to clone, and its clones share their state.
///
/// Racing callers get exactly the limit, and a request is charged to all of its rules or to none.
/// The limiter has its own clock, so a request's time and `durationMs` do not count.
#[derive(Clone)]
pub struct Limiter<Where = Local> {
    pub(crate) runner: Arc<Runner>,
    place: PhantomData<Where>,
}

impl<Where> Limiter<Where> {
    pub(crate) fn from_runner(runner: Arc<Runner>) -> Self {
        Self { runner, place: PhantomData }
    }

    /// The policy in force.
    pub fn policy(&self) -> Policy {
        self.runner.memory.policy()
    }

    /// Changes the policy at one instant. A rule of the same name, kind and key keeps its usage and
    /// its leases, also if it comes back after an edit that removed it.
    pub fn set_policy(&self, policy: Policy) {
        self.runner.memory.set_policy(policy, |time| self.runner.record(time, Event::Reconfigured));
        self.runner.queue.wake_all();
    }

    /// A client's counts on this node: a listed client's for good, and any other's while it is active.
    pub fn stats(&self, client: &str) -> Option<ClientStats> {
        self.runner.memory.stats(client)
    }

    /// How many states are in memory, of all rules together, removed ones too.
    pub fn key_count(&self) -> usize {
        self.runner.memory.key_count()
    }

    /// Looks at some tens of thousands of states, and forgets the idle ones.
    ///
    /// New keys do this as they come, so memory stays level without it. Call it on a timer to have
    /// memory given back when traffic stops.
    pub fn forget_idle(&self) {
        self.runner.memory.forget_idle();
    }
}

impl Limiter<Local> {
    /// A limiter with its state in this process, and default settings.
    pub fn new(policy: Policy) -> Self {
        Self::builder(policy).build()
    }

    /// Begins a limiter with another clock, other caps or a shared store.
    pub fn builder(policy: Policy) -> LimiterBuilder {
        LimiterBuilder::new(policy)
    }

    /// Decides a request now, and charges it if it passes. It does not queue behind waiters.
    ///
    /// A denial is no error. An error is a request that names an undefined resource, or lacks a
    /// number that its cost needs.
    pub fn check(&self, request: &Request<'_>) -> Result<Lease, RequestError> {
        self.lease(request, Detail::Levels)
    }

    /// Like [`Self::check`], and the decision has its explanation.
    pub fn check_explained(&self, request: &Request<'_>) -> Result<Lease, RequestError> {
        self.lease(request, Detail::Explanation)
    }

    fn lease(&self, request: &Request<'_>, detail: Detail) -> Result<Lease, RequestError> {
        let task = Task::Decide(&[query(request)], detail);
        let mut op = self.runner.ops.lend(&self.runner.memory);
        self.runner.read_in_memory(&mut op, task, Counting::All, AsLease(&self.runner))
    }

    /// Releases a lease that was [detached](Lease::detach). A second release does nothing.
    pub fn release(&self, lease: &LeaseId) {
        // Only a request can be at fault.
        _ = self.run(Task::Release(lease));
    }

    /// Releases a detached lease, and corrects the cost of each resource that has `countIf` or
    /// `finalCost` by the attributes of `outcome`. Returns whether there was anything to do, which
    /// a second finish never has. The id of another limiter's lease is an error.
    pub fn finish(&self, lease: &LeaseId, outcome: &Request<'_>) -> Result<bool, Error> {
        self.runner.has_finished(&*self.run(Task::Finish(lease, outcome))?, lease)
    }

    /// Lowers usage in each rule that the request would be charged to, by the request's own `cost`
    /// or else the resource's, and never below zero.
    pub fn give_back(&self, request: &Request<'_>) -> Result<(), RequestError> {
        self.run(Task::GiveBack(request)).map(drop)
    }

    /// What each rule that the request meets has left. It changes nothing.
    pub fn levels(&self, request: &Request<'_>) -> Result<Vec<RuleLevel>, RequestError> {
        self.run(Task::Read(request)).map(|op| op.levels())
    }

    /// What a client has left in each rule that is keyed only by the client or its profile. Rules
    /// keyed by `ip`, for example, are left out.
    pub fn client_levels(&self, client: &str) -> Vec<RuleLevel> {
        let request = &Request::new().client(client);
        self.run(Task::ReadClient(request)).map(|op| op.levels()).unwrap_or_default()
    }

    fn run(&self, task: Task<'_>) -> Result<ScratchOp<'_>, RequestError> {
        self.runner.run_in_memory(task, Counting::All)
    }
}

impl Limiter<Shared> {
    /// Decides a request now, as a local limiter does. If the store fails,
    /// [`OnStoreFailure`](crate::OnStoreFailure) decides, and the decision says so.
    pub async fn check(&self, request: &Request<'_>) -> Result<Lease, RequestError> {
        Ok(Lease::new(self.decide(query(request), Detail::Levels).await?, &self.runner))
    }

    /// Like [`Self::check`], and the decision has its explanation.
    pub async fn check_explained(&self, request: &Request<'_>) -> Result<Lease, RequestError> {
        Ok(Lease::new(self.decide(query(request), Detail::Explanation).await?, &self.runner))
    }

    /// Releases a detached lease, from whichever node it came. While the store fails, the release
    /// waits on this node, also where this returns an error.
    pub async fn release(&self, lease: &LeaseId) -> Result<(), Error> {
        self.runner.run(Task::Release(lease), Counting::All).await.map(drop)
    }

    /// Finishes a detached lease as a local limiter does, from whichever node it came. If the store
    /// fails, the first charge stands, and what `concurrency` rules hold is released even so.
    pub async fn finish(&self, lease: &LeaseId, outcome: &Request<'_>) -> Result<bool, Error> {
        let op = self.runner.run(Task::Finish(lease, outcome), Counting::All).await?;
        self.runner.has_finished(&op, lease)
    }

    /// Lowers usage in each rule that the request would be charged to, as a local limiter does.
    pub async fn give_back(&self, request: &Request<'_>) -> Result<(), Error> {
        self.runner.run(Task::GiveBack(request), Counting::All).await.map(drop)
    }

    /// What each rule that the request meets has left. It changes nothing.
    pub async fn levels(&self, request: &Request<'_>) -> Result<Vec<RuleLevel>, Error> {
        Ok(self.runner.run(Task::Read(request), Counting::All).await?.levels())
    }

    /// What a client has left in each rule that is keyed only by the client or its profile.
    pub async fn client_levels(&self, client: &str) -> Result<Vec<RuleLevel>, Error> {
        self.levels_of_client(&Request::new().client(client)).await
    }
}

#[inline(always)]
pub(crate) fn query<'a>(request: &'a Request<'a>) -> Query<'a> {
    Query { request, options: DecideOptions::default() }
}

impl From<Limiter<Local>> for Limiter<Shared> {
    fn from(local: Limiter<Local>) -> Self {
        Self::from_runner(local.runner)
    }
}

impl<Where> fmt::Debug for Limiter<Where> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Limiter");
        fields
            .field("policy", &self.policy())
            .field("keys", &self.key_count())
            .finish_non_exhaustive()
    }
}
