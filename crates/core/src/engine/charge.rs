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
    pub(crate) slot: usize,
    pub(crate) clock: u64,
    pub(crate) verdict: Verdict,
    pub(crate) level: Level,
}

impl Charge {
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
            slot: 0,
            clock: 0,
            verdict: Verdict::Allow,
            level: Level::default(),
        }
    }

    /// A charge of nothing, which only moves a clock.
    #[inline]
    pub(crate) fn visit(key: StoredKey) -> Self {
        Self::new(0, 0, key, 0, false)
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
    long_keys: Vec<u8>,
    /// For each rule, where in `list` it was last put. An entry may be left from an earlier bill.
    placed: Vec<u32>,
}

impl Charges {
    #[inline]
    pub(super) fn clear(&mut self) {
        self.list.clear();
        self.long_keys.clear();
    }

    #[inline]
    pub(super) fn store(&mut self, key: Key<'_>) -> StoredKey {
        let start = self.long_keys.len() as u32;
        if !key.long.is_empty() {
            self.long_keys.extend_from_slice(key.long);
        }
        StoredKey { digest: key.digest, start, len: key.long.len() as u32 }
    }

    #[inline]
    pub(super) fn key(&self, stored: &StoredKey) -> Key<'_> {
        Key { digest: stored.digest, long: long_part(&self.long_keys, stored) }
    }

    /// Each charge, with the part of its key that is not in it.
    #[inline]
    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = (&mut Charge, &[u8])> {
        let long_keys = &self.long_keys;
        self.list.iter_mut().map(move |charge| {
            let long = long_part(long_keys, &charge.key);
            (charge, long)
        })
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

#[inline]
fn long_part<'a>(long_keys: &'a [u8], stored: &StoredKey) -> &'a [u8] {
    if stored.len == 0 { &[] } else { &long_keys[stored.start as usize..][..stored.len as usize] }
}
