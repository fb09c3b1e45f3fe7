//! The states of one process: sharded, capped, and forgotten when they are idle.

mod access;
mod lone;
mod shards;
mod turn;

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed},
};

use arc_swap::ArcSwap;
use tokenweir_core::{ClientStats, Policy, driver::KeyHasher};

use self::shards::{SHARD_COUNT, Shard, ShardTable, shard_of};
pub(crate) use self::{
    access::Access,
    lone::Settled,
    turn::{Room, Turn},
};
use crate::clock::{Time, Timeline};

/// How many states a sweep looks at under one lock, which bounds the pause that it causes.
const SWEEP_STEP: usize = 1024;

/// The same, for a request that is waiting for room.
const URGENT_SWEEP_STEP: usize = 64;

/// The most keys that a caller adds without first counting the room for them.
const FEW_KEYS: usize = 32;

/// The policy in force, with the stats of the clients that it lists.
struct Current {
    policy: Policy,
    /// Allowed and denied. Each is written only under the lock of its client's shard.
    listed: Box<[[AtomicU64; 2]]>,
}

impl Current {
    #[inline]
    fn count(&self, listed: usize, allowed: bool) {
        let count = &self.listed[listed][usize::from(!allowed)];
        count.store(count.load(Relaxed) + 1, Relaxed);
    }
}

pub(crate) struct Memory {
    pub(crate) timeline: Timeline,
    current: ArcSwap<Current>,
    /// A copy of the policy's, to be read before any lock.
    has_lone_charges: AtomicBool,
    hasher: KeyHasher,
    shards: ShardTable,
    keys: AtomicUsize,
    max_keys: usize,
    /// When a search for room last found none. The next waits for the clock to move.
    found_full_at: AtomicU64,
}

impl Memory {
    pub(crate) fn new(policy: Policy, timeline: Timeline, max_keys: usize) -> Self {
        let listed = (0..policy.client_count()).map(|_| Default::default()).collect();
        let has_lone_charges = policy.has_lone_charges();
        let current = Arc::new(Current { policy, listed });
        Self {
            timeline,
            has_lone_charges: has_lone_charges.into(),
            hasher: KeyHasher::default(),
            shards: ShardTable::new(&current),
            current: ArcSwap::new(current),
            keys: AtomicUsize::new(0),
            max_keys,
            found_full_at: AtomicU64::new(u64::MAX),
        }
    }

    pub(crate) fn policy(&self) -> Policy {
        self.current.load().policy.clone()
    }

    #[inline]
    pub(crate) fn key_count(&self) -> usize {
        self.keys.load(Relaxed)
    }

    /// Changes the policy of all shards at one instant, at which it calls `announce`.
    pub(crate) fn set_policy(&self, policy: Policy, announce: impl FnOnce(Time)) {
        let has_lone_charges = policy.has_lone_charges();
        loop {
            // Matching a million clients takes a while, so it is done before anything is locked.
            let old = self.current.load_full();
            let origins: Vec<_> = policy.client_indices_in(&old.policy).collect();
            let mut locked = self.shards.lock(u64::MAX);
            if !Arc::ptr_eq(&old, &self.current.load()) {
                continue;
            }
            let carried = |origin: Option<usize>| match origin {
                Some(index) => old.listed[index].each_ref().map(|n| n.load(Relaxed).into()),
                None => Default::default(),
            };
            let listed = origins.into_iter().map(carried).collect();
            let new = Arc::new(Current { policy, listed });
            let time = self.timeline.now();
            locked.for_each(|shard| {
                shard.current = new.clone();
                shard.states.adopt(new.policy.clone(), time.now_ms);
                self.recount(shard, time.now_ms);
            });
            self.current.store(new);
            self.has_lone_charges.store(has_lone_charges, Relaxed);
            return announce(time);
        }
    }

    pub(crate) fn stats(&self, client: &str) -> Option<ClientStats> {
        let shard = self.shards.lock_one(shard_of(self.hasher.key(client.as_bytes()).hash()));
        let current = &shard.current;
        let listed = current.policy.client_index(client).map(|index| {
            let [allowed, denied] = &current.listed[index];
            ClientStats::new(allowed.load(Relaxed), denied.load(Relaxed))
        });
        ClientStats::merge(listed, shard.states.unlisted_stats(client))
    }

    /// Takes one step of sweeping in each shard.
    pub(crate) fn forget_idle(&self) {
        for index in 0..SHARD_COUNT {
            let (mut shard, now) = (self.shards.lock_one(index), self.timeline.now().now_ms);
            shard.states.forget_idle(now, SHARD_COUNT, SWEEP_STEP);
            self.recount(&mut shard, now);
        }
    }

    /// At the cap, forgets states that equal fresh ones. Says whether there were any.
    #[cold]
    pub(crate) fn make_room(&self) -> bool {
        let now = self.timeline.now().now_ms;
        if self.found_full_at.load(Relaxed) == now {
            return false;
        }
        let mut forgotten = 0;
        for index in 0..SHARD_COUNT {
            let mut shard = self.shards.lock_one(index);
            shard.states.forget_fresh(now, URGENT_SWEEP_STEP);
            forgotten += shard.counted - shard.states.len();
            self.recount(&mut shard, now);
        }
        if forgotten == 0 {
            self.found_full_at.store(now, Relaxed);
        }
        forgotten > 0
    }

    /// Whether a caller may add this many keys with no regard to the cap.
    #[inline]
    fn is_far_from_full(&self, most_new: usize) -> bool {
        // No more callers than shards can be adding keys at once.
        most_new <= FEW_KEYS && self.key_count() + FEW_KEYS * SHARD_COUNT <= self.max_keys
    }

    /// Ends an operation: counts the shard's new keys, and does the sweeping that they pay for.
    #[inline(always)]
    fn tidy(&self, shard: &mut Shard, now: u64) {
        if shard.states.len() != shard.counted || shard.states.is_due_a_sweep() {
            self.take_in_new_keys(shard, now);
        }
    }

    #[cold]
    fn take_in_new_keys(&self, shard: &mut Shard, now: u64) {
        self.recount(shard, now);
        shard.states.tidy(now, SHARD_COUNT);
        self.recount(shard, now);
    }

    /// Brings the count of keys up to date with a shard.
    #[inline]
    fn recount(&self, shard: &mut Shard, now: u64) {
        let len = shard.states.len();
        if len != shard.counted {
            if len < shard.counted {
                shard.forgot_at = shard.forgot_at.max(now);
            }
            // Adding a wrapped difference subtracts.
            self.keys.fetch_add(len.wrapping_sub(shard.counted), Relaxed);
            shard.counted = len;
        }
    }
}
