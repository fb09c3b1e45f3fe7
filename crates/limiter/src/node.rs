//! What all clones of a limiter share.

use std::sync::Arc;

use tokenweir_core::{
    Decision, Policy, Reason, Request, RequestError,
    driver::{Bill, Detail},
    kind::LeaseToken,
};

use crate::{
    OnStoreFailure,
    clock::Time,
    memory::Memory,
    queue::Queue,
    record::{Decided, Event, Recorder},
    store::Store,
};

pub(crate) struct Node {
    /// All the states, or with a store the stats and the states to fall back on.
    pub(crate) memory: Memory,
    pub(crate) store: Option<Box<dyn Store>>,
    pub(crate) on_store_failure: OnStoreFailure,
    pub(crate) queue: Queue,
    pub(crate) recorder: Option<Arc<dyn Recorder>>,
}

/// How a request is asked.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Asking {
    pub(crate) explains: bool,
    passes_over_leases: bool,
    /// The caller will ask again, so a denial is not yet counted in its stats.
    pub(crate) will_wait: bool,
    /// The store has failed, and memory stands in for it.
    pub(crate) is_degraded: bool,
}

impl Asking {
    /// With the decision explained, if `explains`.
    pub fn explained(self, explains: bool) -> Self {
        Self { explains, ..self }
    }

    /// For a caller that never says when a request ends.
    pub fn passing_over_leases(self) -> Self {
        Self { passes_over_leases: true, ..self }
    }

    pub(crate) fn waiting() -> Self {
        Self { will_wait: true, ..Self::default() }
    }

    pub(crate) fn degraded_if(is_degraded: bool) -> Self {
        Self { is_degraded, ..Self::default() }
    }

    pub(crate) fn degraded(self) -> Self {
        Self { is_degraded: true, ..self }
    }

    #[inline]
    pub(crate) fn detail(self) -> Detail {
        if self.explains { Detail::Explanation } else { Detail::Levels }
    }

    #[inline(always)]
    pub(crate) fn resolve(
        self,
        bill: &mut Bill,
        policy: &Policy,
        request: &Request<'_>,
        wall_ms: u64,
    ) -> Result<(), RequestError> {
        bill.resolve_at(policy, request, wall_ms)?;
        if self.passes_over_leases {
            bill.pass_over_leases(policy);
        }
        Ok(())
    }
}

impl Node {
    #[inline]
    pub(crate) fn record(&self, time: Time, event: Event<'_>) {
        if let Some(recorder) = &self.recorder {
            recorder.record(time, event);
        }
    }

    #[inline]
    pub(crate) fn record_decision(
        &self,
        time: Time,
        (request, decision): (&Request<'_>, &Decision),
        (bill, policy): (&Bill, &Policy),
    ) {
        if let Some(recorder) = &self.recorder {
            let decided = Decided { request, decision, checks_only: false, bill, policy };
            recorder.record(time, Event::Decided(&decided));
        }
    }

    /// The answer where no state can be had: the store is gone, or memory is full.
    #[cold]
    pub(crate) fn decide_without_states(&self, store_failed: bool) -> Decision {
        let allowed = self.on_store_failure == OnStoreFailure::Allow;
        let reason = if allowed { Reason::Ok } else { Reason::StoreUnavailable };
        Decision::undecided(reason, allowed || store_failed)
    }
}

/// A token that nobody can guess, if the bill may come to hold something.
#[inline]
pub(crate) fn lease_for(bill: &Bill, policy: &Policy) -> LeaseToken {
    if policy.has_leases() { draw_lease(bill, policy) } else { LeaseToken::default() }
}

fn draw_lease(bill: &Bill, policy: &Policy) -> LeaseToken {
    let may_hold = bill.charges().iter().any(|charge| policy.rules()[charge.rule()].holds_leases());
    if may_hold { LeaseToken::from_bytes(rand::random()) } else { LeaseToken::default() }
}
