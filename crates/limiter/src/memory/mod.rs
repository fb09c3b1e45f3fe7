//! The states of one process: sharded, capped, and forgotten when they are idle.

mod shards;
mod turn;

use std::sync::{
    Arc,
    atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
};

use arc_swap::ArcSwap;
use tokenweir_core::{ClientStats, Policy};

use self::shards::{SHARD_COUNT, Shard, ShardTable, shard_of};
pub(crate) use self::turn::Turn;
use crate::clock::{Time, Timeline};

/// How many states a sweep looks at under one lock, which bounds the pause that it causes.
const SWEEP_STEP: usize = 1024;

/// The same, for a request that is waiting for room.
const URGENT_SWEEP_STEP: usize = 64;

/// The policy in force, with the stats of the clients that it lists.
struct Current {
    policy: Policy,
    /// Allowed and denied. Each is written only under the lock of its client's shard.
    listed: Box<[[AtomicU64; 2]]>,
}

pub(crate) struct Memory {
    pub(crate) timeline: Timeline,
    current: ArcSwap<Current>,
    shards: ShardTable,
    keys: AtomicUsize,
    max_keys: usize,
    /// When a search for room last found none. The next waits for the clock to move.
    found_full_at: AtomicU64,
}

impl Memory {
    pub(crate) fn new(policy: Policy, timeline: Timeline, max_keys: usize) -> Self {
        let listed = (0..policy.client_count()).map(|_| Default::default()).collect();
        Self {
            timeline,
            shards: ShardTable::new(&policy),
            current: ArcSwap::from_pointee(Current { policy, listed }),
            keys: AtomicUsize::new(0),
            max_keys,
            found_full_at: AtomicU64::new(u64::MAX),
        }
    }

    pub(crate) fn policy(&self) -> Policy {
        self.current.load().policy.clone()
    }

    pub(crate) fn key_count(&self) -> usize {
        self.keys.load(Relaxed)
    }

    /// Changes the policy of all shards at one instant, at which it calls `announce`.
    pub(crate) fn set_policy(&self, policy: Policy, announce: impl FnOnce(Time)) {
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
            let time = self.timeline.now();
            locked.for_each(|shard| {
                shard.states.adopt(policy.clone(), time.now_ms);
                self.recount(shard, time.now_ms);
            });
            self.current.store(Arc::new(Current { policy, listed }));
            return announce(time);
        }
    }

    pub(crate) fn stats(&self, client: &str) -> Option<ClientStats> {
        let shard = self.shards.lock_one(shard_of(self.policy().client_hash(client)));
        let current = self.current.load();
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
