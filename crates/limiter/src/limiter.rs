use std::{convert::Infallible, fmt, marker::PhantomData, sync::Arc};

use tokenweir_core::{
    ClientStats, LeaseId, Policy, Request, RequestError, RuleLevel, driver::Bill,
};

use crate::{
    Error, Lease, LimiterBuilder,
    node::{Asking, Node},
    record::Event,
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
    pub(crate) node: Arc<Node>,
    place: PhantomData<Where>,
}

impl<Where> Limiter<Where> {
    pub(crate) fn from_node(node: Arc<Node>) -> Self {
        Self { node, place: PhantomData }
    }

    /// The policy in force.
    pub fn policy(&self) -> Policy {
        self.node.memory.policy()
    }

    /// Changes the policy at one instant. A rule of the same name, kind and key keeps its usage and
    /// its leases.
    pub fn set_policy(&self, policy: Policy) {
        self.node.memory.set_policy(policy, |time| self.node.record(time, Event::Reconfigured));
        self.node.queue.wake_all();
    }

    /// A client's counts on this node: a listed client's for good, and any other's while it is active.
    pub fn stats(&self, client: &str) -> Option<ClientStats> {
        self.node.memory.stats(client)
    }

    /// How many states are in memory, of all rules together.
    pub fn key_count(&self) -> usize {
        self.node.memory.key_count()
    }

    /// Looks at some tens of thousands of states, and forgets the idle ones.
    ///
    /// New keys do this as they come, so memory stays level without it. Call it on a timer to have
    /// memory given back when traffic stops.
    pub fn forget_idle(&self) {
        self.node.memory.forget_idle();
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
        match self.node.settle_lone(request) {
            Some(settled) => Ok(Lease::holding_nothing(settled.decision())),
            None => self.lease(request, Asking::default()),
        }
    }

    /// Like [`Self::check`], and the decision has its explanation.
    pub fn check_explained(&self, request: &Request<'_>) -> Result<Lease, RequestError> {
        self.lease(request, Asking::default().explained(true))
    }

    #[inline(never)]
    fn lease(&self, request: &Request<'_>, asking: Asking) -> Result<Lease, RequestError> {
        Ok(Lease::new(self.node.decide_locally(request, asking, |_, _| {})?, &self.node))
    }

    /// Releases a lease that was [detached](Lease::detach). A second release does nothing.
    pub fn release(&self, lease: &LeaseId) {
        self.node.release_locally(lease);
    }

    /// Lowers usage in each rule that the request would be charged to, by the request's own `cost`
    /// or else the resource's, and never below zero.
    pub fn give_back(&self, request: &Request<'_>) -> Result<(), RequestError> {
        self.node.give_back_locally(request)
    }

    /// What each rule that the request meets has left. It changes nothing.
    pub fn levels(&self, request: &Request<'_>) -> Result<Vec<RuleLevel>, RequestError> {
        self.node.levels_locally(of_request(request))
    }

    /// What a client has left in each rule whose key follows from the client and its profile.
    pub fn client_levels(&self, client: &str) -> Vec<RuleLevel> {
        let Ok(levels) = self.node.levels_locally(of_client(client));
        levels
    }
}

impl Limiter<Shared> {
    /// Decides a request now, as a local limiter does. If the store fails,
    /// [`OnStoreFailure`](crate::OnStoreFailure) decides, and the decision says so.
    pub async fn check(&self, request: &Request<'_>) -> Result<Lease, RequestError> {
        Ok(Lease::new(self.decide(request, Asking::default()).await?, &self.node))
    }

    /// Like [`Self::check`], and the decision has its explanation.
    pub async fn check_explained(&self, request: &Request<'_>) -> Result<Lease, RequestError> {
        Ok(Lease::new(self.decide(request, Asking::default().explained(true)).await?, &self.node))
    }

    /// Releases a detached lease, from whichever node it came. If the store fails, it expires.
    pub async fn release(&self, lease: &LeaseId) -> Result<(), Error> {
        match self.node.release(lease) {
            Some(pending) => pending.await.map(drop).map_err(|_| Error::StoreUnavailable),
            None => Ok(()),
        }
    }

    /// Lowers usage in each rule that the request would be charged to, as a local limiter does.
    pub async fn give_back(&self, request: &Request<'_>) -> Result<(), Error> {
        self.node.give_back(request).await
    }

    /// What each rule that the request meets has left. It changes nothing.
    pub async fn levels(&self, request: &Request<'_>) -> Result<Vec<RuleLevel>, Error> {
        self.node.levels(of_request(request)).await
    }

    /// What a client has left in each rule whose key follows from the client and its profile.
    pub async fn client_levels(&self, client: &str) -> Result<Vec<RuleLevel>, Error> {
        let resolve = of_client(client);
        self.node
            .levels(|bill, policy, wall_ms| {
                resolve(bill, policy, wall_ms).map_err(|never| match never {})
            })
            .await
    }
}

fn of_request(
    request: &Request<'_>,
) -> impl Fn(&mut Bill, &Policy, u64) -> Result<(), RequestError> {
    |bill, policy, wall_ms| bill.resolve_levels(policy, &request.time(wall_ms))
}

fn of_client(client: &str) -> impl Fn(&mut Bill, &Policy, u64) -> Result<(), Infallible> {
    |bill, policy, wall_ms| {
        bill.resolve_client_levels(policy, client, wall_ms);
        Ok(())
    }
}

impl From<Limiter<Local>> for Limiter<Shared> {
    fn from(local: Limiter<Local>) -> Self {
        Self::from_node(local.node)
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
