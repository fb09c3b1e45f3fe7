use std::{fmt, mem, ops::Deref, sync::Arc, time::Duration};

use tokenweir_core::{
    Decision, LeaseId, Reason, Request,
    driver::{Operation, Readout, Task},
};

use crate::runner::{Counting, Runner};

/// A decision, and whatever `concurrency` rules hold for it. That is released when this is dropped.
///
/// It dereferences to its [`Decision`]. One that was denied holds nothing.
///
/// ```
/// use tokenweir::{Limiter, Policy, Request};
///
/// let limiter = Limiter::new(Policy::parse(r#"{
///     "rules": { "inFlight": { "kind": "concurrency", "limit": 1 } },
///     "resources": { "api": { "rules": ["inFlight"] } }
/// }"#)?);
/// let request = Request::new().client("acme");
///
/// let lease = limiter.check(&request)?;
/// assert!(lease.allowed() && !limiter.check(&request)?.allowed());
/// drop(lease);
/// assert!(limiter.check(&request)?.allowed());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "the request may be denied, and dropping a lease releases it"]
pub struct Lease {
    decision: Decision,
    /// Where to release, if anything is held.
    runner: Option<Arc<Runner>>,
}

impl Drop for Lease {
    #[inline]
    fn drop(&mut self) {
        if let (Some(runner), Some(lease)) = (&self.runner, self.decision.lease_id()) {
            release(runner, lease);
        }
    }
}

/// Reads a decision straight into a lease, since moving one costs a tenth of making it.
pub(crate) struct AsLease<'a>(pub(crate) &'a Arc<Runner>);

impl Readout for AsLease<'_> {
    type Output = Lease;

    #[inline(always)]
    fn of(self, op: &mut impl Operation) -> Lease {
        Lease::new(op.decision(0), self.0)
    }
}

fn release(runner: &Runner, lease: &LeaseId) {
    // A store goes ahead with a release that nobody waits for.
    drop(runner.start(Task::Release(lease), Counting::All));
}

impl Lease {
    #[inline(always)]
    pub(crate) fn new(decision: Decision, runner: &Arc<Runner>) -> Self {
        Self { runner: decision.lease_id().map(|_| runner.clone()), decision }
    }

    /// The decision.
    pub fn decision(&self) -> &Decision {
        &self.decision
    }

    /// How long a `leakyBucket` asks the caller to wait before it goes ahead.
    pub fn delay(&self) -> Duration {
        Duration::from_millis(self.decision.delay_ms())
    }

    /// Releases the lease now, as dropping it would.
    pub fn release(self) {}

    /// Releases the lease, and corrects the cost of each resource that has `countIf` or `finalCost`
    /// by the attributes of `outcome`. A lease that is only dropped keeps its first charge.
    ///
    /// ```
    /// use tokenweir::{Limiter, Policy, Request};
    ///
    /// let limiter = Limiter::new(Policy::parse(r#"{
    ///     "rules": { "failures": { "kind": "fixedWindow", "limit": 1, "window": "15m" } },
    ///     "resources": { "login": { "countIf": { "status": 401 }, "rules": ["failures"] } }
    /// }"#)?);
    /// let login = Request::new().client("kim");
    ///
    /// limiter.check(&login)?.finish(&Request::new().attributes(&[("status", "200")]));
    /// limiter.check(&login)?.finish(&Request::new().attributes(&[("status", "401")]));
    /// assert!(!limiter.check(&login)?.allowed());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn finish(mut self, outcome: &Request<'_>) {
        if let (Some(runner), Some(lease)) = (self.runner.take(), self.decision.lease_id()) {
            // A store goes ahead with a finish that nobody waits for.
            drop(runner.start(Task::Finish(lease, outcome), Counting::All));
        }
    }

    /// Keeps what is held, until it expires or is released by the decision's
    /// [`lease_id`](Decision::lease_id).
    pub fn detach(mut self) -> Decision {
        self.runner = None;
        mem::replace(&mut self.decision, Decision::undecided(Reason::Ok, false))
    }
}

impl Deref for Lease {
    type Target = Decision;

    #[inline]
    fn deref(&self) -> &Decision {
        &self.decision
    }
}

impl fmt::Debug for Lease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Lease").field(&self.decision).finish()
    }
}
