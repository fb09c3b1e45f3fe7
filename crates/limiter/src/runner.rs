//! The one way through a limiter. Memory or the shared store runs an operation, and the answer
//! where neither can, the stats, the decision log and waking waiters are each written once here.

use std::sync::Arc;

use smallvec::SmallVec;
use tokenweir_core::{
    LeaseId, Reason, RequestError,
    driver::{Action, Charge, Client, Driver, InPlace, Op, Operation, Readout, States, Task, Time},
};
use tokio::sync::Semaphore;

use crate::{
    Error, OnStoreFailure,
    issuer::Issuer,
    memory::{Effort, Hindrance, Memory, in_shard_of},
    queue::Queue,
    record::{Event, Recorder},
    scratch::{OpPool, ScratchOp},
    store::{Fallback, Pending, Store, StoreFailure},
};

/// What all clones of a limiter share.
pub(crate) struct Runner {
    /// All the states, or with a store only the stats.
    pub(crate) memory: Memory,
    pub(crate) store: Option<Box<dyn Store>>,
    pub(crate) issuer: Issuer,
    pub(crate) on_store_failure: OnStoreFailure,
    pub(crate) max_keys: usize,
    /// Places for the requests of batches in the store's queue.
    pub(crate) batch_places: Semaphore,
    pub(crate) queue: Queue,
    pub(crate) recorder: Option<Arc<dyn Recorder>>,
    pub(crate) ops: OpPool,
}

/// Which decisions count in their clients' stats.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Counting {
    All,
    /// For a caller that will ask again after a denial.
    Allowed,
}

/// An operation that has been started.
pub(crate) enum Started<'a> {
    Done(ScratchOp<'a>),
    InStore(Pending),
}

impl Runner {
    /// Runs a task wherever the states are. A decision fails only if a request is at fault.
    #[inline]
    pub(crate) async fn run(
        &self,
        task: Task<'_>,
        counting: Counting,
    ) -> Result<ScratchOp<'_>, Error> {
        match self.start(task, counting)? {
            Started::Done(op) => Ok(op),
            Started::InStore(pending) => self.receive(task, counting, pending.await),
        }
    }

    /// Runs a task in memory, or hands it to the store. Tasks take effect in the order of their starts.
    #[inline]
    pub(crate) fn start(
        &self,
        task: Task<'_>,
        counting: Counting,
    ) -> Result<Started<'_>, RequestError> {
        let Some(store) = self.store.as_deref() else {
            return self.run_in_memory(task, counting).map(Started::Done);
        };
        let mut op = self.prepare(task)?;
        op.go_to_shared_store();
        op.name_lease(|| self.issuer.draw());
        if op.charges().is_empty() && op.ticket().is_none() {
            // It names no state, as for an unknown client, so the store has nothing to add.
            let mut no_states = States::new(op.policy().clone(), 1);
            op.run(&mut no_states, self.store_time());
            self.conclude_outside_memory(task, &mut op, counting);
            return Ok(Started::Done(op));
        }
        let fallback = self.fallback_for(task);
        if !matches!(task, Task::Release(_) | Task::Finish(..)) {
            return Ok(Started::InStore(store.submit(op.into_inner(), fallback)));
        }
        // Nobody may wait for the end of a lease, so it is announced now. A waiter that this wakes
        // goes to the store behind it.
        let lines: SmallVec<[_; 4]> = self.queue.all_lines_of(&op).collect();
        if let Some(recorder) = &self.recorder {
            recorder.record(self.store_time(), Event::Ran(task, &op));
        }
        let pending = store.submit(op.into_inner(), fallback);
        self.queue.wake(lines);
        Ok(Started::InStore(pending))
    }

    /// A reading has no fallback, since it could not say that its levels are stale, and nor has an
    /// adjustment, which is for all nodes. The end of a lease always has one, since its request has
    /// ended whatever the store does.
    fn fallback_for(&self, task: Task<'_>) -> Option<Fallback> {
        let falls_back = match task {
            Task::Read(_) | Task::ReadClient(_) | Task::Adjust(..) => false,
            Task::Release(_) | Task::Finish(..) => true,
            _ => self.on_store_failure == OnStoreFailure::Local,
        };
        let max_keys = self.max_keys;
        falls_back.then(|| Fallback { now_ms: self.memory.timeline.now().now_ms, max_keys })
    }

    /// Takes what the store answered to a task.
    pub(crate) fn receive(
        &self,
        task: Task<'_>,
        counting: Counting,
        answer: Result<Box<Op>, StoreFailure>,
    ) -> Result<ScratchOp<'_>, Error> {
        let mut op = match (answer, task) {
            (Ok(op), Task::Release(_) | Task::Finish(..)) => return Ok(self.ops.take_in(op)),
            (Ok(op), _) => self.ops.take_in(op),
            (Err(StoreFailure::Overloaded), Task::Decide(..)) => {
                let mut op = self.prepare(task)?;
                op.leave_undecided(Reason::StoreUnavailable, self.store_time());
                op
            }
            (Err(StoreFailure::Unavailable), Task::Decide(..)) => {
                let mut op = self.prepare(task)?;
                self.decide_without_states(&mut *op, self.memory.timeline.now());
                op.mark_degraded();
                op
            }
            (Err(_), _) => return Err(Error::StoreUnavailable),
        };
        self.conclude_outside_memory(task, &mut op, counting);
        Ok(op)
    }

    #[inline(always)]
    pub(crate) fn read_in_memory<R: Readout>(
        &self,
        op: &mut Op,
        task: Task<'_>,
        counting: Counting,
        readout: R,
    ) -> Result<R::Output, RequestError> {
        let (effort, hindrance) = (Effort::default(), None);
        op.perform(task, InMemory { runner: self, task, counting, effort, hindrance }, readout)
    }

    pub(crate) fn run_in_memory(
        &self,
        task: Task<'_>,
        counting: Counting,
    ) -> Result<ScratchOp<'_>, RequestError> {
        let mut op = self.ops.lend(&self.memory);
        self.read_in_memory(&mut op, task, counting, InPlace).map(|()| op)
    }

    /// Whether a finish that has run had anything to do.
    pub(crate) fn has_finished(&self, op: &Op, lease: &LeaseId) -> Result<bool, Error> {
        match op.has_ended_a_lease() {
            false if !self.issuer.has_issued(lease) => Err(Error::ForeignLease),
            has_changed => Ok(has_changed),
        }
    }

    /// An operation that is ready for `task`, and has not run.
    pub(crate) fn prepare(&self, task: Task<'_>) -> Result<ScratchOp<'_>, RequestError> {
        let mut op = self.ops.lend(&self.memory);
        // Most policies never ask for the time of day.
        let wall_ms = op.policy().follows_time_of_day().then(|| self.store_time().wall_ms);
        op.prepare(task, wall_ms.unwrap_or(0))?;
        Ok(op)
    }

    /// The store's time where there is one, so that a wrong clock here changes nothing.
    pub(crate) fn store_time(&self) -> Time {
        let of_store = self.store.as_ref().and_then(|store| store.now_ms());
        of_store.map_or_else(|| self.memory.timeline.now(), Time::at)
    }

    /// For a store that is gone, or memory that is full.
    #[inline(always)]
    fn decide_without_states(&self, op: &mut impl Operation, time: Time) {
        if self.on_store_failure == OnStoreFailure::Allow {
            op.leave_undecided(Reason::Ok, time);
            op.mark_degraded();
        } else {
            op.leave_undecided(Reason::StoreUnavailable, time);
        }
    }

    fn conclude_outside_memory(&self, task: Task<'_>, op: &mut Op, counting: Counting) {
        let time = op.time();
        self.conclude(task, op, time, counting, |client, allowed| {
            self.memory.count(client, allowed)
        });
    }

    /// Does what follows an operation that has run. `count` adds to a client's stats.
    #[inline(always)]
    fn conclude(
        &self,
        task: Task<'_>,
        op: &mut impl Operation,
        time: Time,
        counting: Counting,
        mut count: impl FnMut(Client, bool),
    ) {
        if !op.is_refused() || counting == Counting::All {
            for client in op.counted_clients() {
                count(client, !op.is_refused());
            }
        }
        match op.action() {
            Action::Read | Action::Preview => {}
            Action::Release | Action::Finish if !op.to_op().has_ended_a_lease() => {}
            _ => self.announce(task, op, time),
        }
    }

    /// Tells the decision log of an operation, and wakes those for whom it may have made room.
    #[inline(always)]
    fn announce(&self, task: Task<'_>, op: &mut impl Operation, time: Time) {
        if let Some(recorder) = &self.recorder {
            recorder.record(time, Event::Ran(task, op.to_op()));
        }
        if op.action() != Action::Decide {
            self.queue.wake(self.queue.all_lines_of(op.to_op()));
        }
    }

    #[inline(always)]
    pub(crate) fn record(&self, time: Time, event: Event<'_>) {
        if let Some(recorder) = &self.recorder {
            recorder.record(time, event);
        }
    }
}

/// Runs an operation in memory.
struct InMemory<'a> {
    runner: &'a Runner,
    task: Task<'a>,
    counting: Counting,
    effort: Effort,
    /// What ended the last try.
    hindrance: Option<Hindrance>,
}

impl Driver for InMemory<'_> {
    #[inline(always)]
    fn begin(&mut self, op: &mut Op) -> Time {
        if let Some(hindrance) = self.hindrance {
            self.effort = self.runner.memory.overcome(hindrance, self.effort, op);
        }
        self.runner.memory.timeline.now()
    }

    #[inline(always)]
    fn drive(&mut self, op: &mut impl Operation, time: Time) -> bool {
        let Self { runner, task, counting, effort, .. } = *self;
        let first_hash = op.charges().first().map(Charge::key_hash);
        op.name_lease(|| {
            let token = runner.issuer.draw();
            first_hash.map_or(token, |hash| in_shard_of(hash, token))
        });
        let outcome = runner.memory.with_states(
            op,
            time,
            effort,
            #[inline(always)]
            |guard, op| {
                let time = guard.time;
                if guard.has_room {
                    guard.run(op);
                } else {
                    runner.decide_without_states(op, time);
                }
                runner.conclude(
                    task,
                    op,
                    time,
                    counting,
                    #[inline(always)]
                    |client, allowed| guard.count(client, allowed),
                );
            },
        );
        self.hindrance = outcome.err();
        outcome.is_ok()
    }
}
