//! What a limiter asks of a shared store: sole access to some states, and the time.
//!
//! A store never decides. It loads the states of a job's bills, has the job applied to them, and
//! commits what changed.

use std::{future::Future, pin::Pin};

use tokenweir_core::{
    Policy, RuleLevel,
    driver::{Bill, Detail, Moment, Shards, settle_together},
    kind::LeaseToken,
};

/// A job that is under way. It gives the job back once its outcome is confirmed.
pub type Pending = Pin<Box<dyn Future<Output = Result<Job, StoreFailure>> + Send>>;

/// States that several nodes share.
pub trait Store: Send + Sync + 'static {
    /// Takes the job on at once. Jobs on the same keys are applied in the order given.
    ///
    /// If the future is dropped, a decision ends up taking nothing, and any other job goes ahead.
    #[doc(hidden)]
    fn submit(&self, job: Job) -> Pending;

    /// The store's time as this node estimates it, for overrides by time of day.
    #[doc(hidden)]
    fn now_ms(&self) -> Option<u64>;
}

/// The store did not confirm a job. It has reported why by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StoreFailure;

/// What to do with some bills.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    /// Decide the one bill.
    Decide(Detail),
    /// Decide all the bills, all or nothing.
    DecideTogether,
    /// Lower usage by the bill's costs.
    GiveBack,
    /// Free what the job's lease holds.
    Release,
    /// Read levels, and change nothing.
    Read,
}

/// Resolved bills, and what to do with them.
#[derive(Clone, Debug)]
pub struct Job {
    pub(crate) policy: Policy,
    pub(crate) bills: Vec<Bill>,
    pub(crate) task: Task,
    pub(crate) lease: LeaseToken,
    pub(crate) moment: Moment,
    pub(crate) passed: bool,
    pub(crate) levels: Vec<RuleLevel>,
}

impl Job {
    pub(crate) fn new(task: Task, policy: Policy, bills: Vec<Bill>, lease: LeaseToken) -> Self {
        Self {
            policy,
            bills,
            task,
            lease,
            moment: Moment::default(),
            passed: false,
            levels: Vec::new(),
        }
    }

    /// The policy that the states must be under.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// The bills, whose charges name the states.
    pub fn bills(&self) -> &[Bill] {
        &self.bills
    }

    /// What is to be done.
    pub fn task(&self) -> Task {
        self.task
    }

    /// When it was last applied, and with which lease.
    pub fn moment(&self) -> &Moment {
        &self.moment
    }

    /// Whether it decides a request, and so must take nothing unless its answer is delivered.
    pub fn is_decision(&self) -> bool {
        matches!(self.task, Task::Decide(_) | Task::DecideTogether)
    }

    /// Whether it is a decision that was refused when it was last applied.
    pub fn is_refused(&self) -> bool {
        self.is_decision() && !self.passed
    }

    /// A job that frees whatever this one's lease holds, if any of its rules holds leases.
    pub fn into_release(mut self) -> Option<Self> {
        let rules = self.policy.rules();
        for bill in &mut self.bills {
            bill.retain(|charge| rules[charge.rule()].holds_leases());
        }
        let has_leases = self.bills.iter().any(|bill| !bill.charges().is_empty());
        has_leases.then_some(Self { task: Task::Release, ..self })
    }

    /// Runs the engine on the states. After a conflict it is applied again, to newer ones.
    pub fn apply(&mut self, states: &mut impl Shards, now_ms: u64) {
        self.moment = Moment::at(now_ms).lease(self.lease);
        if self.task == Task::DecideTogether {
            self.passed = settle_together(&mut self.bills, states, &self.moment);
        }
        for bill in &mut self.bills {
            match self.task {
                Task::Decide(detail) => {
                    self.passed = bill.settle(states, &self.moment, detail).allows()
                }
                Task::DecideTogether => {}
                Task::GiveBack => bill.give_back(states, now_ms),
                Task::Release => _ = bill.release(states, self.lease),
                Task::Read => self.levels = bill.levels(&self.policy, states, now_ms),
            }
        }
    }
}
