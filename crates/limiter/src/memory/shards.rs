//! States split by the hash of their keys, each part under a lock of its own.

use std::sync::{Mutex, MutexGuard, PoisonError};

use smallvec::SmallVec;
use tokenweir_core::{
    Policy,
    driver::{Client, Shards, States, StatsTable},
    kind::LeaseToken,
};

pub(super) const SHARD_COUNT: usize = u64::BITS as usize;

/// Some shards, with a bit for each.
pub(super) type ShardSet = u64;

/// Hash tables use a hash's lowest and highest bits, so a shard is chosen by the middle ones.
const SHARD_BITS: u64 = (SHARD_COUNT as u64 - 1) << 40;

#[inline]
pub(super) fn shard_of(key_hash: u64) -> usize {
    ((key_hash & SHARD_BITS) >> SHARD_BITS.trailing_zeros()) as usize
}

/// Changes a token so that its [ticket](tokenweir_core::driver::Ticket::hash) is in the shard of a
/// key, and needs no lock of its own.
#[inline]
pub(crate) fn in_shard_of(key_hash: u64, token: LeaseToken) -> LeaseToken {
    let [low, high] = token.to_words();
    LeaseToken::from_words([low & !SHARD_BITS | key_hash & SHARD_BITS, high])
}

#[inline(always)]
fn without_lowest(set: ShardSet, count: usize) -> ShardSet {
    (0..count).fold(set, |left, _| left & left.wrapping_sub(1))
}

pub(super) struct Shard {
    pub(super) states: States,
    pub(super) stats: StatsTable,
    /// When a state was last forgotten. A request from before then would find it wrongly fresh.
    pub(super) forgot_at: u64,
    /// How many of its states the limiter's count of keys includes.
    pub(super) counted: usize,
    /// Whether it must be saved again.
    pub(super) has_changed: bool,
}

impl Shard {
    #[inline(always)]
    pub(super) fn count(&mut self, client: Client, allowed: bool, now: u64) {
        self.stats.tidy(now);
        self.stats.count(client, allowed, now);
    }
}

/// Keeps two shards' locks off one cache line.
#[repr(align(128))]
struct Padded(Mutex<Shard>);

pub(super) struct ShardTable(Box<[Padded; SHARD_COUNT]>);

impl ShardTable {
    pub(super) fn new(policy: &Policy) -> Self {
        let shard = |_| Shard {
            states: States::new(policy.clone(), SHARD_COUNT),
            stats: StatsTable::new(SHARD_COUNT),
            forgot_at: 0,
            counted: 0,
            has_changed: false,
        };
        Self(Box::new(std::array::from_fn(|index| Padded(Mutex::new(shard(index))))))
    }

    /// A kind from outside may panic under the lock. The other keys of its shard go on.
    #[inline]
    pub(super) fn lock_one(&self, index: usize) -> MutexGuard<'_, Shard> {
        self.0[index % SHARD_COUNT].0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Locks each shard as its turn comes, in ascending order.
    pub(super) fn one_by_one(&self) -> impl Iterator<Item = MutexGuard<'_, Shard>> {
        (0..SHARD_COUNT).map(|index| self.lock_one(index))
    }

    /// Lends a set that is not empty. It locks in ascending order, so that no two callers deadlock.
    #[inline(always)]
    pub(super) fn with_locked<T>(
        &self,
        set: ShardSet,
        mut act: impl FnMut(Locked<'_, '_>) -> T,
    ) -> T {
        if without_lowest(set, 1) == 0 {
            // Inlined here, `act` is compiled for a single shard.
            let guards = &mut [self.lock_one(set.trailing_zeros() as usize)];
            return act(Locked { guards, places: &[0; SHARD_COUNT] });
        }
        let (mut places, mut left, mut count) = ([0; SHARD_COUNT], set, 0);
        let mut lock_next = || {
            let index = left.trailing_zeros() as usize;
            (places[index % SHARD_COUNT], left, count) =
                (count, without_lowest(left, 1), count + 1);
            self.lock_one(index)
        };
        // Arrays spare the common sizes a list.
        let guards: &mut [_] = match [2, 3, 4].map(|size| without_lowest(set, size) == 0) {
            [true, ..] => &mut [lock_next(), lock_next()],
            [_, true, _] => &mut [lock_next(), lock_next(), lock_next()],
            [.., true] => &mut [lock_next(), lock_next(), lock_next(), lock_next()],
            _ => &mut (0..set.count_ones()).map(|_| lock_next()).collect::<SmallVec<[_; 8]>>(),
        };
        act(Locked { guards, places: &places })
    }
}

/// Sole access to a set of shards.
pub(super) struct Locked<'a, 'table> {
    pub(super) guards: &'a mut [MutexGuard<'table, Shard>],
    /// Where each of the set's shards stands in `guards`.
    places: &'a [u8; SHARD_COUNT],
}

impl<'table> Locked<'_, 'table> {
    #[inline(always)]
    pub(super) fn reborrow(&mut self) -> Locked<'_, 'table> {
        Locked { guards: self.guards, places: self.places }
    }

    #[inline(always)]
    pub(super) fn of_hash(&mut self, key_hash: u64) -> &mut Shard {
        &mut self.guards[usize::from(self.places[shard_of(key_hash)])]
    }
}

impl Shards for Locked<'_, '_> {
    #[inline(always)]
    fn shard(&mut self, key_hash: u64) -> &mut States {
        &mut self.of_hash(key_hash).states
    }
}
