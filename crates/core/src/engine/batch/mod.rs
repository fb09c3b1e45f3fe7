//! Many decisions, each by itself, whose states are looked up together.

mod bills;
mod soles;

use core::ops::Range;

use self::{bills::Bills, soles::Soles};
use super::{Leasing, Outcome};
use crate::{
    Policy, Request, RequestError,
    state::{Key, States},
};

/// How many requests have their states looked up at once, so that the waits for memory overlap.
pub(crate) const LOCATED_TOGETHER: usize = 64;

/// Requests that are prepared as a replay decides them: at their own times, for verdicts alone.
///
/// Like an [`Op`](super::Op), it can be prepared on any thread, and reused.
#[derive(Debug, Default)]
pub struct Batch {
    /// The requests, as long as each comes to a sole charge. After that they are all in `bills`.
    soles: Soles,
    bills: Bills,
}

impl Batch {
    /// Empties the batch.
    pub fn clear(&mut self) {
        self.soles.clear();
        self.bills.clear();
    }

    /// Adds a request. All of a batch are under one policy.
    /// One that fails has its place like the others, but must not be run.
    #[inline(always)]
    pub fn push(&mut self, policy: &Policy, request: &Request<'_>) -> Result<(), RequestError> {
        if self.bills.is_empty() && self.soles.push(policy, request) {
            return Ok(());
        }
        self.push_bill(policy, &{ *request })
    }

    /// It is given a copy, so that a request for `soles` can stay in registers.
    #[inline(never)]
    fn push_bill(&mut self, policy: &Policy, request: &Request<'_>) -> Result<(), RequestError> {
        if self.bills.is_empty() {
            self.soles.drain(|earlier| self.bills.push(policy, earlier))?;
        }
        self.bills.push(policy, request)
    }

    /// The client of the request at `index`.
    #[inline]
    pub fn client(&self, index: usize) -> Key<'_> {
        if self.bills.is_empty() { self.soles.client(index) } else { self.bills.client(index) }
    }

    /// The time of the request at `index`.
    #[inline]
    pub fn timestamp_ms(&self, index: usize) -> u64 {
        if self.bills.is_empty() { self.soles.time(index) } else { self.bills.time(index) }
    }

    /// Decides some of the requests in order, and shows each outcome to `visit`.
    #[inline(always)]
    pub(crate) fn run(
        &mut self,
        policy: &Policy,
        chosen: Range<usize>,
        states: &mut States,
        leasing: &mut Leasing,
        mut visit: impl FnMut(&Outcome<'_>),
    ) {
        for first in chosen.clone().step_by(LOCATED_TOGETHER) {
            let group = first..chosen.end.min(first + LOCATED_TOGETHER);
            if self.bills.is_empty() {
                self.soles.locate(policy, group.clone(), states);
                group.for_each(
                    #[inline(always)]
                    |index| self.soles.settle(policy, index, 0, states, &mut visit),
                );
            } else {
                self.bills.locate(group.clone(), states);
                group.for_each(
                    #[inline(always)]
                    |index| self.bills.settle(index, 0, states, leasing, &mut visit),
                );
            }
        }
    }

    /// Decides requests that have been [run](Self::run) once more, on other states that have had
    /// just the same requests before. `chosen` has each one's index, and how many milliseconds later
    /// than its own time it comes.
    ///
    /// Keys get the same slots in both, so none is looked up again.
    #[inline(always)]
    pub(crate) fn rerun(
        &mut self,
        policy: &Policy,
        chosen: &[(u32, u16)],
        states: &mut States,
        leasing: &mut Leasing,
        mut visit: impl FnMut(&Outcome<'_>),
    ) {
        self.soles.add_new_keys(policy, states);
        self.bills.add_new_keys(states);
        for group in chosen.chunks(LOCATED_TOGETHER) {
            let group =
                group.iter().map(|&(index, later_ms)| (index as usize, u64::from(later_ms)));
            if self.bills.is_empty() {
                for (index, later_ms) in group {
                    self.soles.settle(policy, index, later_ms, states, &mut visit);
                }
            } else {
                self.bills.prefetch(group.clone().map(|(index, _)| index), states);
                for (index, later_ms) in group {
                    self.bills.settle(index, later_ms, states, leasing, &mut visit);
                }
            }
        }
    }
}
