//! A job on its way through the store, with a record of what it took.

use std::time::Instant;

use smallvec::SmallVec;
use tokenweir::driver::Job;
use tokenweir_core::driver::{Bill, Charge, Moment};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use crate::{
    key_name::{KeyName, key_name},
    value::Stored,
};

pub(crate) struct Work {
    pub(crate) job: Job,
    pub(super) stakes: SmallVec<[Stake; 1]>,
    /// Whether it takes back what its stakes took, in place of applying the job.
    pub(super) is_undo: bool,
    pub(super) since: Instant,
    /// Dropping it tells the caller of a failure.
    pub(super) caller: Option<Caller>,
}

pub(super) struct Caller {
    answer: oneshot::Sender<Work>,
    _place_in_queue: OwnedSemaphorePermit,
}

/// One of a job's charges, and the key that it falls on.
#[derive(Clone)]
pub(super) struct Stake {
    pub(super) name: KeyName,
    bill: usize,
    charge: usize,
    /// The key's index in the work's group.
    pub(super) key: usize,
    pub(super) taken: Option<Taken>,
}

/// What the engine needs to undo a charge.
#[derive(Clone)]
pub(super) struct Taken {
    pub(super) charge: Charge,
    pub(super) moment: Moment,
    pub(super) left: Left,
}

/// The state that a charge left behind.
#[derive(Clone)]
pub(super) enum Left {
    /// Just after the charge.
    Own(SmallVec<[u8; 32]>),
    /// After the whole batch, for a state that is too large to save for each charge.
    OfBatch(Option<Stored>),
}

impl Left {
    pub(super) fn bytes(&self) -> &[u8] {
        match self {
            Self::Own(bytes) => bytes,
            Self::OfBatch(stored) => stored.as_ref().map_or(&[], Stored::state),
        }
    }
}

impl Stake {
    pub(super) fn charge<'a>(&self, job: &'a Job) -> (&'a Bill, &'a Charge) {
        let bill = &job.bills()[self.bill];
        (bill, &bill.charges()[self.charge])
    }
}

impl Work {
    pub(crate) fn new(job: Job, prefix: &str) -> Self {
        let mut stakes = SmallVec::new();
        for (bill_index, bill) in job.bills().iter().enumerate() {
            for (index, charge) in bill.charges().iter().enumerate() {
                let rule = &job.policy().rules()[charge.rule()];
                let name = key_name(prefix, rule, &bill.key_values(charge));
                stakes.push(Stake { name, bill: bill_index, charge: index, key: 0, taken: None });
            }
        }
        Self { job, stakes, is_undo: false, since: Instant::now(), caller: None }
    }

    pub(crate) fn for_caller(
        self,
        answer: oneshot::Sender<Self>,
        place: OwnedSemaphorePermit,
    ) -> Self {
        Self { caller: Some(Caller { answer, _place_in_queue: place }), ..self }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &KeyName> {
        self.stakes.iter().map(|stake| &stake.name)
    }

    /// Whether it is a decision that nobody waits for any more.
    pub(super) fn is_abandoned(&self) -> bool {
        self.job.is_decision() && self.caller.as_ref().is_some_and(|c| c.answer.is_closed())
    }

    pub(super) fn is_refused(&self) -> bool {
        !self.is_undo && self.job.is_refused()
    }

    /// The work that takes back what this took, if it took anything.
    pub(crate) fn into_undo(mut self) -> Option<Self> {
        self.stakes.retain(|stake| stake.taken.is_some());
        let undo = Self { is_undo: true, since: Instant::now(), caller: None, ..self };
        (!undo.stakes.is_empty()).then_some(undo)
    }

    /// Hands the job back. Returns an undo if it was refused after it took, or nobody listens.
    pub(super) fn answer(mut self) -> Option<Self> {
        let caller = self.caller.take()?;
        if self.is_refused() && self.stakes.iter().any(|stake| stake.taken.is_some()) {
            let (job, stakes) = (self.job.clone(), std::mem::take(&mut self.stakes));
            let undo = Self { job, stakes, caller: None, ..self }.into_undo();
            _ = caller.answer.send(self);
            return undo;
        }
        caller.answer.send(self).err()?.into_undo()
    }
}
