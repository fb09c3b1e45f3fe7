//! What one request owes one rule under one key, and the list that merges repeats.

use alloc::vec::Vec;

use crate::{
    kind::{Level, Verdict},
    state::{Digest, Key},
};

/// A key whose bytes, if it is long, are in the bill's buffer.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct StoredKey {
    pub(crate) digest: Digest,
    start: u32,
    len: u32,
}

impl StoredKey {
    /// A key whose long bytes, if it has any, are themselves the buffer.
    #[inline(always)]
    pub(super) fn alone(key: Key<'_>) -> Self {
        Self { digest: key.digest, start: 0, len: key.long.len() as u32 }
    }

    /// The whole key, given the buffer of long keys.
    #[inline(always)]
    pub(crate) fn within<'a>(&self, long_keys: &'a [u8]) -> Key<'a> {
        let is_long = self.digest.is_long();
        let long =
            if is_long { &long_keys[self.start as usize..][..self.len as usize] } else { &[] };
        Key { digest: self.digest, long }
    }
}

/// One rule, one key and a cost. Settling writes the rule's answer into it.
#[derive(Clone, Copy, Debug)]
pub struct Charge {
    pub(crate) rule: usize,
    /// 0 for the rule's own amounts, else one more than the index of the override.
    pub(crate) variant: usize,
    pub(crate) key: StoredKey,
    /// What the rule must hold.
    pub(crate) cost: u64,
    /// What is taken if the request passes. Less than `cost` only where a caller just checks.
    pub(crate) spend: u64,
    pub(crate) shadow: bool,

    pub(crate) taken: bool,
    /// Until it is settled, a guess that may be wrong.
    pub(crate) slot: usize,
    pub(crate) clock: u64,
    pub(crate) verdict: Verdict,
    pub(crate) level: Level,
}

impl Charge {
    pub(crate) const NO_SLOT: usize = usize::MAX;

    #[inline]
    pub(crate) fn new(
        rule: usize,
        variant: usize,
        key: StoredKey,
        cost: u64,
        shadow: bool,
    ) -> Self {
        Self {
            rule,
            variant,
            key,
            cost,
            spend: cost,
            shadow,
            taken: false,
            slot: Self::NO_SLOT,
            clock: 0,
            verdict: Verdict::Allow,
            level: Level::default(),
        }
    }

    /// Takes over all that settling wrote to a copy of this charge.
    #[inline(always)]
    pub(crate) fn answer_as(&mut self, settled: &Self) {
        let Self { taken, slot, clock, verdict, level, .. } = *settled;
        *self = Self { taken, slot, clock, verdict, level, ..*self };
    }

    /// Whether, as far as this rule goes, the request passes.
    #[inline]
    pub(crate) fn lets_pass(&self) -> bool {
        self.shadow | self.verdict.allows()
    }

    /// The least wait after which the rule allows a request of time `now`. `None` for never.
    #[inline]
    pub(super) fn wait_ms(&self, now: u64) -> Option<u64> {
        match self.verdict {
            Verdict::Wait(wait) => Some(wait.saturating_add(self.clock - now)),
            Verdict::Never => None,
            Verdict::Allow | Verdict::Delay(_) => Some(0),
        }
    }

    #[inline]
    pub(super) fn delay_ms(&self) -> u64 {
        if let Verdict::Delay(delay) = self.verdict { delay } else { 0 }
    }

    /// The rule's index in [`Policy::rules`](crate::Policy::rules).
    #[inline]
    pub fn rule(&self) -> usize {
        self.rule
    }

    /// The index of the override in force.
    #[inline]
    pub fn override_index(&self) -> Option<usize> {
        self.variant.checked_sub(1)
    }

    /// The hash of the key. Equal keys of any rules have equal hashes, within one process.
    #[inline]
    pub fn key_hash(&self) -> u64 {
        self.key.digest.hash
    }

    /// The cost, with every mention counted.
    #[inline]
    pub fn cost(&self) -> u64 {
        self.cost
    }

    /// Whether the rule only reports.
    #[inline]
    pub fn is_shadow(&self) -> bool {
        self.shadow
    }

    /// Once settled: the rule's own answer.
    #[inline]
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// Once settled: whether the cost was taken.
    #[inline]
    pub fn is_taken(&self) -> bool {
        self.taken
    }

    /// Once settled: the state's number among its rule's, for good where nothing is forgotten.
    #[inline]
    pub fn slot(&self) -> usize {
        self.slot
    }

    /// Once settled: the state's clock, which is after the request's time if that came late.
    #[inline]
    pub fn clock(&self) -> u64 {
        self.clock
    }

    /// Once settled with levels: what is left.
    #[inline]
    pub fn level(&self) -> Level {
        self.level
    }
}

/// Charges in the order of their first mention, in buffers that are reused.
#[derive(Clone, Debug, Default)]
pub(super) struct Charges {
    pub(super) list: Vec<Charge>,
    pub(super) long_keys: Vec<u8>,
    /// For each rule, where in `list` it was last put. An entry may be left from an earlier bill.
    placed: Vec<u32>,
}

impl Charges {
    #[inline]
    pub(super) fn clear(&mut self) {
        self.list.clear();
        self.long_keys.clear();
    }

    #[inline(always)]
    pub(super) fn store(&mut self, key: Key<'_>) -> StoredKey {
        if !key.digest.is_long() {
            return StoredKey { digest: key.digest, start: 0, len: 0 };
        }
        let start = self.long_keys.len() as u32;
        self.long_keys.extend_from_slice(key.long);
        StoredKey { digest: key.digest, start, len: key.long.len() as u32 }
    }

    #[inline]
    pub(super) fn key(&self, stored: &StoredKey) -> Key<'_> {
        stored.within(&self.long_keys)
    }

    /// Adds a charge, or its cost to an earlier one on the same state. Returns its index.
    pub(super) fn merge(&mut self, charge: Charge) -> usize {
        if self.placed.len() <= charge.rule {
            self.placed.resize(charge.rule + 1, 0);
        }
        let last_placed = self.list.get(self.placed[charge.rule] as usize);
        let is_twin = |other: &Charge| {
            other.rule == charge.rule && self.key(&other.key) == self.key(&charge.key)
        };
        if last_placed.is_some_and(|other| other.rule == charge.rule)
            && let Some(index) = self.list.iter().position(is_twin)
        {
            let twin = &mut self.list[index];
            twin.cost = twin.cost.saturating_add(charge.cost);
            twin.spend = twin.spend.saturating_add(charge.spend);
            return index;
        }
        self.placed[charge.rule] = self.list.len() as u32;
        self.list.push(charge);
        self.list.len() - 1
    }
}
