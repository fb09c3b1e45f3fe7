//! States split by the hash of their keys, each part under a lock of its own.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokenweir_core::driver::{Shards, States};

use super::Current;

/// A set of shards is one word, with a bit for each.
pub(super) const SHARD_COUNT: usize = u64::BITS as usize;

/// Hash tables use a hash's lowest and highest bits, so a shard is chosen by the middle ones.
#[inline]
pub(super) fn shard_of(key_hash: u64) -> usize {
    (key_hash >> 40) as usize % SHARD_COUNT
}

pub(super) struct Shard {
    pub(super) states: States,
    pub(super) current: Arc<Current>,
    /// When a state was last forgotten. A request from before then would find it wrongly fresh.
    pub(super) forgot_at: u64,
    /// How many of its states the limiter's count of keys includes.
    pub(super) counted: usize,
}

/// Keeps two shards' locks off one cache line.
#[repr(align(128))]
struct Padded(Mutex<Shard>);

pub(super) struct ShardTable(Box<[Padded; SHARD_COUNT]>);

impl ShardTable {
    pub(super) fn new(current: &Arc<Current>) -> Self {
        let shard = |_| Shard {
            states: States::new(current.policy.clone()),
            current: current.clone(),
            forgot_at: 0,
            counted: 0,
        };
        Self(Box::new(std::array::from_fn(|index| Padded(Mutex::new(shard(index))))))
    }

    /// A kind from outside may panic under the lock. The other keys of its shard go on.
    #[inline]
    pub(super) fn lock_one(&self, index: usize) -> MutexGuard<'_, Shard> {
        self.0[index % SHARD_COUNT].0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Locks a set of shards that is not empty, in ascending order, so no two callers deadlock.
    #[inline]
    pub(super) fn lock(&self, set: u64) -> Locked<'_> {
        let first = self.lock_one(set.trailing_zeros() as usize);
        let others = set & (set - 1);
        let rest = if others == 0 { Vec::new() } else { self.lock_each(others) };
        Locked { others, first, rest }
    }

    fn lock_each(&self, set: u64) -> Vec<MutexGuard<'_, Shard>> {
        (0..SHARD_COUNT).filter(|i| set >> i & 1 == 1).map(|index| self.lock_one(index)).collect()
    }
}

/// Sole access to a set of shards.
pub(crate) struct Locked<'a> {
    /// The set, without its first.
    others: u64,
    first: MutexGuard<'a, Shard>,
    rest: Vec<MutexGuard<'a, Shard>>,
}

impl Locked<'_> {
    pub(super) fn are_all(&self) -> bool {
        1 + self.rest.len() == SHARD_COUNT
    }

    #[inline]
    pub(super) fn for_each(&mut self, mut visit: impl FnMut(&mut Shard)) {
        visit(&mut self.first);
        self.rest.iter_mut().for_each(|shard| visit(shard));
    }
}

impl Shards for Locked<'_> {
    #[inline]
    fn shard(&mut self, key_hash: u64) -> &mut States {
        let bit = 1 << shard_of(key_hash);
        if self.others & bit == 0 {
            return &mut self.first.states;
        }
        &mut self.rest[(self.others & (bit - 1)).count_ones() as usize].states
    }
}
