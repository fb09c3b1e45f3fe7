//! Waiting for a turn.

use std::time::Duration;

use tokenweir_core::{
    Decision, Reason, Request,
    driver::{DecideOptions, Detail, Operation, Query, Task},
};

use crate::{
    Error, Lease, Limiter,
    clock::whole_ms,
    queue::Waiter,
    runner::{Counting, Runner},
};

/// Another node's release does not wake us, so the first in line polls a shared store this often.
const SHARED_POLL_MS: u64 = 40;

/// An override by time of day may bring other amounts at the start of any minute.
/// A timeout of zero still means one try, and that takes a round trip to a shared store.
const LEAST_STORE_WAIT_MS: u64 = 50;

const MINUTE_MS: u64 = 60_000;

impl<Where> Limiter<Where> {
    /// Waits until the request passes, for at most `timeout`. It needs a Tokio runtime with timers.
    ///
    /// Callers that wait for one key are served in the order in which they came. Dropping the
    /// future takes nothing and blocks nobody. A cost that can never pass fails at once. Any
    /// [`delay`](Lease::delay) of the lease is still the caller's to wait. The timeout includes
    /// the time that a shared store takes to answer.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// use std::time::Duration;
    /// use tokenweir::{Limiter, Policy, Request};
    ///
    /// let limiter = Limiter::new(Policy::parse("plan=p capacity=1 refill=100\nclient=a plan=p")?);
    /// for _ in 0..3 {
    ///     let lease = limiter.acquire(&Request::new().client("a"), Duration::from_secs(60)).await?;
    ///     assert!(lease.allowed());
    /// }
    /// # Ok(()) }
    /// ```
    pub async fn acquire(&self, request: &Request<'_>, timeout: Duration) -> Result<Lease, Error> {
        let options = DecideOptions { is_waiting: true, ..DecideOptions::default() };
        let (runner, queries) = (&self.runner, [Query { request, options }]);
        let task = Task::Decide(&queries, Detail::Levels);
        let outcome = runner.wait_to_pass(task, timeout).await;
        if outcome.is_err() {
            // However often it was tried, it counts as one denial.
            runner.prepare(task)?.counted_clients().for_each(|it| runner.memory.count(it, false));
        }
        Ok(Lease::new(outcome?, runner))
    }
}

impl Runner {
    async fn wait_to_pass(&self, task: Task<'_>, timeout: Duration) -> Result<Decision, Error> {
        let timeline = &self.memory.timeline;
        let start = timeline.now().now_ms;
        let deadline = start.saturating_add(whole_ms(timeout));
        let store_deadline = deadline.max(start + LEAST_STORE_WAIT_MS);
        let mut waiter = self.queue.waiter();
        loop {
            let began = timeline.now().now_ms;
            let mut wake_at = deadline;
            if !self.must_defer(&mut waiter, task)? {
                let op = tokio::select! {
                    // Memory answers at once, so it gets a last try at the very deadline.
                    biased;
                    op = self.run(task, Counting::Allowed) => op?,
                    () = timeline.sleep_until(store_deadline) => return Err(Error::TimedOut),
                };
                let decision = op.decision(0);
                let wait_ms = match (decision.reason(), decision.retry_after_ms()) {
                    (Reason::Ok, _) => return Ok(decision),
                    (_, Some(wait_ms)) => wait_ms.min(self.longest_sleep_ms()),
                    // The store is well and its queue is full, so waiting helps.
                    (Reason::StoreUnavailable, _)
                        if self.store.is_some() && !decision.degraded() =>
                    {
                        SHARED_POLL_MS
                    }
                    (_, None) => return Err(Error::Refused(Box::new(decision))),
                };
                let denying = self.queue.lines_of(&op, |at| !op.answers()[at].verdict.allows());
                // A release between the denial and joining the line woke nobody, so try once more.
                if began < deadline && waiter.stand_in(&denying)? {
                    continue;
                }
                wake_at = began.saturating_add(wait_ms).min(deadline);
            }
            if began >= deadline {
                return Err(Error::TimedOut);
            }
            tokio::select! {
                () = waiter.woken() => {}
                () = timeline.sleep_until(wake_at) => {}
            }
        }
    }

    /// Whether an earlier caller waits for one of the request's states. If so, it joins that line.
    fn must_defer(&self, waiter: &mut Waiter<'_>, task: Task<'_>) -> Result<bool, Error> {
        if self.queue.is_empty() {
            return Ok(false);
        }
        let op = self.prepare(task)?;
        Ok(!op.can_never_pass() && waiter.defer_to_earlier(&self.queue.lines_of(&op, |_| true))?)
    }

    /// Neither another node's release nor a new time of day wakes a waiter, so it looks by itself.
    fn longest_sleep_ms(&self) -> u64 {
        if self.store.is_some() {
            SHARED_POLL_MS
        } else if self.memory.policy().follows_time_of_day() {
            MINUTE_MS - self.memory.timeline.now().wall_ms % MINUTE_MS
        } else {
            u64::MAX
        }
    }
}
