//! The ways of asking that only the service needs.

use tokenweir_core::{
    Decision, Policy, Request, RequestError,
    driver::{Bill, Detail},
    kind::LeaseToken,
};

use crate::{
    Limiter, OnStoreFailure, Shared,
    node::Asking,
    record::{Decided, Event},
    shared::{store_time, submit},
    store::{Job, StoreFailure, Task},
};

/// One of several requests that pass or fail together. It holds no lease.
#[derive(Clone, Copy, Debug)]
pub struct Part<'a> {
    /// What is asked.
    pub request: Request<'a>,
    /// Whether it is decided at its cost, with nothing taken.
    pub checks_only: bool,
}

impl Part<'_> {
    pub(crate) fn resolve_all(
        parts: &[Self],
        bills: &mut [Bill],
        policy: &Policy,
        wall_ms: u64,
    ) -> Result<(), RequestError> {
        for (part, bill) in parts.iter().zip(bills) {
            Asking::default().passing_over_leases().resolve(
                bill,
                policy,
                &part.request,
                wall_ms,
            )?;
            if part.checks_only {
                bill.check_only();
            }
        }
        Ok(())
    }
}

pub(crate) fn decided_rows<'a>(
    parts: &'a [Part<'a>],
    decisions: &'a [Decision],
    bills: &'a [Bill],
    policy: &'a Policy,
) -> Vec<Decided<'a>> {
    let row = |((part, decision), bill): ((&'a Part<'a>, _), _)| Decided {
        request: &part.request,
        decision,
        checks_only: part.checks_only,
        bill,
        policy,
    };
    parts.iter().zip(decisions).zip(bills).map(row).collect()
}

#[doc(hidden)]
impl Limiter<Shared> {
    /// Decides a request. Any lease is detached.
    #[inline]
    pub async fn decide(
        &self,
        request: &Request<'_>,
        asking: Asking,
    ) -> Result<Decision, RequestError> {
        if self.node.store.is_none() {
            return self.node.decide_in_memory(request, asking);
        }
        self.node.decide(request, asking, |_, _| {}).await
    }

    /// Decides requests in order. If one cannot be decided, none is, and the error has its index.
    pub async fn decide_batch(
        &self,
        requests: &[Request<'_>],
        asking: Asking,
    ) -> Result<Vec<Decision>, (usize, RequestError)> {
        let node = &self.node;
        let numbered = || requests.iter().enumerate();
        let Some(store) = node.store.as_deref() else {
            let (policy, wall_ms) = node.policy_and_time();
            let mut bill = Bill::new();
            numbered().try_for_each(|(at, r)| {
                bill.resolve_at(&policy, r, wall_ms).map_err(|e| (at, e))
            })?;
            let decide = |(at, r)| node.decide_in_memory(r, asking).map_err(|e| (at, e));
            return numbered().map(decide).collect();
        };
        let jobs = numbered().map(|(at, r)| node.decision_job(r, asking).map_err(|e| (at, e)));
        let jobs: Vec<Job> = jobs.collect::<Result<_, _>>()?;
        let pending: Vec<_> = jobs.into_iter().map(|job| submit(store, job)).collect();
        let mut decisions = Vec::with_capacity(requests.len());
        for ((at, request), outcome) in numbered().zip(pending) {
            decisions.push(
                node.conclude(request, asking, outcome.await, |_, _| {}).map_err(|e| (at, e))?,
            );
        }
        Ok(decisions)
    }

    /// Decides requests as one. Each decision is that of its own rules, and nothing is taken unless
    /// all of them allow.
    pub async fn decide_together(&self, parts: &[Part<'_>]) -> Result<Vec<Decision>, RequestError> {
        let node = &self.node;
        let Some(store) = node.store.as_deref() else {
            return node.decide_together_locally(parts, false);
        };
        let ((policy, wall_ms), mut bills) =
            (node.policy_and_time(), vec![Bill::new(); parts.len()]);
        Part::resolve_all(parts, &mut bills, &policy, wall_ms)?;
        let job = Job::new(Task::DecideTogether, policy.clone(), bills, LeaseToken::default());
        let (decisions, bills, time): (Vec<_>, _, _) = match submit(store, job).await {
            Ok(Job { bills, moment, .. }) => {
                let decisions =
                    bills.iter().map(|bill| bill.decision(&policy, &moment, Detail::Levels));
                (decisions.collect(), bills, store_time(moment.now()))
            }
            Err(StoreFailure) if node.on_store_failure == OnStoreFailure::Local => {
                return node.decide_together_locally(parts, true);
            }
            Err(StoreFailure) => {
                let decisions = vec![node.decide_without_states(true); parts.len()];
                (decisions, vec![Bill::new(); parts.len()], node.memory.timeline.now())
            }
        };
        let passed = decisions.iter().all(Decision::allowed);
        parts.iter().for_each(|part| node.count(&part.request, passed));
        node.record(
            time,
            Event::DecidedTogether(&decided_rows(parts, &decisions, &bills, &policy)),
        );
        Ok(decisions)
    }
}
