//! What came of one request.

use core::cmp::Reverse;

use smol_str::SmolStr;

use super::{Answer, Bill, Charge};
use crate::{Policy, Reason};

/// A settled bill.
#[derive(Clone, Copy, Debug)]
pub struct Outcome<'a> {
    /// What the request was charged.
    pub bill: Bill<'a>,
    /// What came of each of the bill's charges.
    pub answers: &'a [Answer],
    /// Whether its own rules let it pass, or why not.
    pub reason: Reason,
    /// Its time.
    pub now_ms: u64,
}

impl<'a> Outcome<'a> {
    #[inline(always)]
    pub(super) fn new(bill: Bill<'a>, answers: &'a [Answer], now_ms: u64) -> Self {
        let mut settled = bill.charges.iter().zip(answers);
        let passes = settled.all(|(charge, answer)| answer.lets_pass(charge));
        let reason = if passes { bill.admission } else { Reason::RateLimited };
        Self { bill, answers, reason, now_ms }
    }

    /// The same request, if no state had a say.
    #[inline(always)]
    pub(super) fn undecided(self, reason: Reason) -> Self {
        let reason = if self.bill.admission.allows() { reason } else { self.bill.admission };
        Self { bill: Bill { charges: &[], ..self.bill }, answers: &[], reason, ..self }
    }

    /// Each charge with its answer.
    #[inline(always)]
    pub fn settled(&self) -> impl Iterator<Item = (&'a Charge, &'a Answer)> + Clone + use<'a> {
        self.bill.charges.iter().zip(self.answers)
    }

    /// The name of the first resource that blocked the request, if it was blocked.
    #[inline(always)]
    pub fn blocker<'p>(&self, policy: &'p Policy) -> Option<&'p SmolStr> {
        self.blocker_index(policy).map(|index| &policy.resources()[index as usize].name)
    }

    /// The index of that resource.
    #[inline(always)]
    pub fn blocker_index(&self, policy: &Policy) -> Option<u32> {
        let got = if self.reason == Reason::Blocked { self.bill.resources } else { &[] };
        got.iter().copied().find(|&index| policy.resources()[index as usize].blocks())
    }

    /// The indices of the shadow blocks that would have denied the request.
    #[inline(always)]
    pub fn shadow_blockers(&self, policy: &Policy) -> impl Iterator<Item = u32> {
        let got = if policy.has_actions() { self.bill.resources } else { &[] };
        got.iter().copied().filter(|&index| policy.resources()[index as usize].is_shadow)
    }

    /// The charge that denied the request: the longest wait, and the first among equals.
    #[inline(always)]
    pub fn denial(&self) -> Option<(&'a Charge, &'a Answer)> {
        let denying = self.settled().filter(|(charge, answer)| !answer.lets_pass(charge));
        denying.min_by_key(|(_, answer)| Reverse(answer.wait_ms(self.now_ms).ok_or(())))
    }
}
