//! What a fixed window and a calendar window count while they are open.

use serde::{Deserialize, Serialize};

use crate::kind::{Level, Verdict};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Quota {
    pub(super) used: u64,
    /// What an operator has added to the limit.
    pub(super) credit: u64,
}

impl Quota {
    pub(super) const UNUSED: Self = Self { used: 0, credit: 0 };

    #[inline(always)]
    pub(super) fn check(
        self,
        limit: u64,
        cost: u64,
        closes_after: impl FnOnce() -> u64,
    ) -> Verdict {
        match limit.saturating_add(self.credit).checked_sub(cost) {
            Some(most) if self.used <= most => Verdict::Allow,
            // The credit ends with the window.
            _ if cost > limit => Verdict::Never,
            _ => Verdict::Wait(closes_after()),
        }
    }

    #[inline(always)]
    pub(super) fn take(&mut self, cost: u64) {
        self.used = self.used.saturating_add(cost);
    }

    pub(super) fn give_back(&mut self, cost: u64) {
        self.used = self.used.saturating_sub(cost);
    }

    pub(super) fn credit(&mut self, amount: u64) {
        self.credit = self.credit.saturating_add(amount);
    }

    #[inline(always)]
    pub(super) fn level(self, limit: u64, closes_after: impl FnOnce() -> u64) -> Level {
        let limit = limit.saturating_add(self.credit);
        let reset_after_ms = if self.used == 0 { 0 } else { closes_after() };
        Level::new(limit.saturating_sub(self.used), limit, reset_after_ms)
    }

    /// The result of a [merge](crate::kind::RuleKind::merge). Each of the three comes with a time
    /// that tells one window from another. Only the window that was charged is lowered.
    pub(super) fn merged([own, before, after]: [(u64, Self); 3]) -> Self {
        let merge = |of: fn(Self) -> u64| {
            if own.0 == before.0 {
                return of(own.1).saturating_add(of(after.1)).saturating_sub(of(before.1));
            }
            let known = if after.0 == before.0 { of(before.1) } else { 0 };
            of(own.1).saturating_add(of(after.1).saturating_sub(known))
        };
        Self { used: merge(|it| it.used), credit: merge(|it| it.credit) }
    }
}
