//! The ways of asking that only the service needs. The leases of their decisions are detached.

use tokenweir_core::{
    Decision, Request, RequestError, RuleLevel,
    driver::{Detail, Operation, Query, Task},
};

use crate::{
    Error, Limiter, Shared,
    memory::Crowding,
    runner::{Counting, Started},
};

/// Batches together have at most this many requests in a store's queue, and wait with the others.
/// So they never fill it, and a single request is never far from its front.
pub(crate) const BATCH_PLACES: usize = 4096;

/// A batch takes this many places at a time.
const BATCH_STEP: usize = 1024;

#[doc(hidden)]
impl Limiter<Shared> {
    /// What the cap on states has cost so far.
    pub fn crowding(&self) -> Crowding {
        self.runner.memory.crowding()
    }

    /// The present, on the clock by which events are recorded.
    pub fn recorded_now_ms(&self) -> u64 {
        self.runner.store_time().now_ms
    }

    /// What a request's client has left, in each rule whose key follows from what the request has.
    pub async fn levels_of_client(&self, request: &Request<'_>) -> Result<Vec<RuleLevel>, Error> {
        Ok(self.runner.run(Task::ReadClient(request), Counting::All).await?.levels())
    }

    /// Decides a request.
    #[inline]
    pub async fn decide(&self, query: Query<'_>, detail: Detail) -> Result<Decision, RequestError> {
        let queries = [query];
        let op = self.runner.run(Task::Decide(&queries, detail), Counting::All).await;
        Ok(op.map_err(Error::into_request_error)?.decision(0))
    }

    /// Decides requests as one. Each decision is that of its own rules, and nothing is taken unless
    /// all of them allow.
    pub async fn decide_together(&self, queries: &[Query<'_>]) -> Result<Vec<Decision>, Error> {
        let op = self.runner.run(Task::Decide(queries, Detail::Levels), Counting::All).await?;
        Ok((0..queries.len()).map(|index| op.decision(index)).collect())
    }

    /// Decides requests in order. If one cannot be decided, none is, and the error has its index.
    pub async fn decide_batch(
        &self,
        queries: &[Query<'_>],
        detail: Detail,
    ) -> Result<Vec<Decision>, (usize, RequestError)> {
        let runner = &self.runner;
        for (at, query) in queries.chunks(1).enumerate() {
            runner.prepare(Task::Decide(query, detail)).map_err(|error| (at, error))?;
        }
        let mut decisions = Vec::with_capacity(queries.len());
        for step in queries.chunks(BATCH_STEP) {
            let _places = match runner.store {
                Some(_) => runner.batch_places.acquire_many(step.len() as u32).await.ok(),
                None => None,
            };
            self.decide_step(step, detail, &mut decisions).await?;
        }
        Ok(decisions.into_iter().flatten().collect())
    }

    /// Starts all before it awaits any, so that a store can take them in one call.
    async fn decide_step(
        &self,
        queries: &[Query<'_>],
        detail: Detail,
        decisions: &mut Vec<Option<Decision>>,
    ) -> Result<(), (usize, RequestError)> {
        let (runner, mut in_store) = (&self.runner, Vec::new());
        for query in queries.chunks(1) {
            let (at, task) = (decisions.len(), Task::Decide(query, detail));
            decisions.push(
                match runner.start(task, Counting::All).map_err(|error| (at, error))? {
                    Started::Done(op) => Some(op.decision(0)),
                    Started::InStore(pending) => {
                        in_store.push((at, task, pending));
                        None
                    }
                },
            );
        }
        for (at, task, pending) in in_store {
            let op = runner.receive(task, Counting::All, pending.await);
            decisions[at] = Some(op.map_err(|error| (at, error.into_request_error()))?.decision(0));
        }
        Ok(())
    }
}
