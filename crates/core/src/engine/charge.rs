//! What one request owes one rule under one key, and what that state answers.

use super::Step;
use crate::{
    Policy,
    kind::{Grant, Level, Verdict},
    policy::Supplied,
    state::StoredKey,
};

/// One rule, one key and a cost.
#[derive(Clone, Copy, Debug)]
pub struct Charge {
    pub(crate) key: StoredKey,
    /// What the rule must hold, with every mention counted.
    pub cost: u64,
    /// What is taken if the request passes. It is less than `cost` where a caller just checks, or
    /// where all of the cost comes with the finish.
    pub spend: u64,
    /// What the request gives those of the rule's fields that come from attributes.
    pub(crate) supplied: Supplied,
    /// The rule's index in [`Policy::rules`](crate::Policy::rules).
    pub rule: u32,
    /// 0 for the rule's own amounts, else one more than the index of the override in force.
    pub variant: u32,
    /// Whether the rule only reports, as a shadow or in a dry run.
    pub is_shadow: bool,
    pub(crate) step: Step,
}

impl Charge {
    /// One that only names a state.
    #[inline(always)]
    pub(crate) fn of_nothing(rule: u32, key: StoredKey) -> Self {
        Self {
            key,
            cost: 0,
            spend: 0,
            supplied: Supplied::NONE,
            rule,
            variant: 0,
            is_shadow: false,
            step: Step::FIRST,
        }
    }

    /// The hash of its key.
    #[inline(always)]
    pub fn key_hash(&self) -> u64 {
        self.key.hash
    }

    /// Whether its rule holds leases.
    #[inline]
    pub fn holds_lease(&self, policy: &Policy) -> bool {
        policy.rule(self.rule).holds_leases()
    }
}

/// What came of one charge.
#[derive(Clone, Copy, Debug)]
pub struct Answer {
    /// The rule's own answer.
    pub verdict: Verdict,
    /// The state's clock, which is after the request's time if that came late.
    pub clock: u64,
    /// What is left, unless only verdicts were asked for.
    pub level: Level,
    /// The time until more than that is left.
    pub(crate) more_after_ms: u64,
    /// What a ban or `countDenied` has made of it.
    pub penalty: Penalty,
    /// The state's number among its rule's, for good where nothing is forgotten.
    pub slot: u32,
    /// Whether the cost was taken.
    pub is_taken: bool,
    /// Whether the state differs by more than the passing of time, so that a store must write it.
    pub has_changed: bool,
}

/// What a denial has done to a state. Each has milliseconds from the state's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Penalty {
    /// Nothing.
    None,
    /// The key is banned for this much longer.
    Banned(u64),
    /// This request has begun a ban of this length.
    BanBegins(u64),
    /// The rule had room, but was charged for the denied request, and now has none for this long.
    Filled(u64),
}

impl Penalty {
    /// What is left of a ban, if the key has one.
    #[inline(always)]
    pub fn ban_ms(self) -> Option<u64> {
        if let Self::Banned(ms) | Self::BanBegins(ms) = self { Some(ms) } else { None }
    }
}

impl Answer {
    pub(crate) const NO_SLOT: u32 = u32::MAX;

    /// The answer of a state that nothing happened to.
    pub(crate) const NONE: Self = Self {
        verdict: Verdict::Allow,
        clock: 0,
        level: Level { remaining: 0, limit: 0, reset_after_ms: 0 },
        more_after_ms: 0,
        penalty: Penalty::None,
        slot: Self::NO_SLOT,
        is_taken: false,
        has_changed: false,
    };

    /// Whether, as far as this rule goes, the request passes.
    #[inline(always)]
    pub(super) fn lets_pass(&self, charge: &Charge) -> bool {
        charge.is_shadow | self.verdict.allows()
    }

    /// The least wait after which the rule allows a request of time `now`. `None` for never.
    #[inline]
    pub(super) fn wait_ms(&self, now: u64) -> Option<u64> {
        match self.verdict {
            Verdict::Wait(wait) => Some(self.counted_from(now, wait)),
            Verdict::Never => None,
            Verdict::Allow | Verdict::Delay(_) => match self.penalty {
                Penalty::Filled(wait) => Some(self.counted_from(now, wait)),
                _ => Some(0),
            },
        }
    }

    /// Turns a wait from the state's clock into one from a request's time, which may be earlier.
    #[inline]
    pub(super) fn counted_from(&self, now: u64, wait: u64) -> u64 {
        if wait == 0 { 0 } else { wait.saturating_add(self.clock - now) }
    }

    /// For how long from the time `now` the key is banned, if it is.
    pub(super) fn banned_for_ms(&self, now: u64) -> Option<u64> {
        self.penalty.ban_ms().map(|left| self.counted_from(now, left))
    }

    #[inline]
    pub(super) fn delay_ms(&self) -> u64 {
        if let Verdict::Delay(delay) = self.verdict { delay } else { 0 }
    }
}

/// What a charge took, for a store that may have to [undo](crate::driver::States::undo) it.
#[derive(Clone, Copy, Debug)]
pub struct Receipt {
    pub(crate) charge: Charge,
    pub(crate) grant: Grant,
    /// The state's clock at the time.
    pub(crate) at: u64,
}
