//! The states of one process: sharded, capped, and forgotten when they are idle.

mod guard;
mod room;
mod saving;
mod scan;
mod shards;

use std::sync::{
    Mutex, MutexGuard, PoisonError,
    atomic::{
        AtomicUsize,
        Ordering::{Acquire, Relaxed, Release},
    },
};

use tokenweir_core::{
    ClientStats, Policy,
    driver::{Client, Time},
};

pub use self::room::Crowding;
pub(crate) use self::{
    guard::{Effort, Hindrance},
    shards::in_shard_of,
};
use self::{
    room::Cap,
    shards::{Shard, ShardTable, shard_of},
};
use crate::clock::Timeline;

/// How many states a sweep looks at under one lock, which bounds the pause that it causes.
const SWEEP_STEP: usize = 1024;

pub(crate) struct Memory {
    pub(crate) timeline: Timeline,
    policy: Mutex<Policy>,
    /// Tells whoever holds a policy that it is still in force, with no lock or count of references.
    policy_instance: AtomicUsize,
    shards: ShardTable,
    keys: AtomicUsize,
    cap: Cap,
}

impl Memory {
    pub(crate) fn new(policy: Policy, timeline: Timeline, max_keys: usize) -> Self {
        Self {
            timeline,
            shards: ShardTable::new(&policy),
            policy_instance: policy.instance().into(),
            policy: Mutex::new(policy),
            keys: AtomicUsize::new(0),
            cap: Cap::new(max_keys),
        }
    }

    fn lock_policy(&self) -> MutexGuard<'_, Policy> {
        self.policy.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn policy(&self) -> Policy {
        self.lock_policy().clone()
    }

    #[inline(always)]
    pub(crate) fn is_in_force(&self, policy: &Policy) -> bool {
        self.policy_instance.load(Acquire) == policy.instance()
    }

    #[inline]
    pub(crate) fn key_count(&self) -> usize {
        self.keys.load(Relaxed)
    }

    /// Changes the policy of all shards at one instant, at which it calls `announce`. Nothing that
    /// grows with the keys or the clients is done while they are all locked.
    pub(crate) fn set_policy(&self, policy: Policy, announce: impl FnOnce(Time)) {
        let mut locked: Vec<_> = self.shards.one_by_one().collect();
        let time = self.timeline.now();
        for shard in &mut locked {
            shard.states.adopt(policy.clone());
            self.recount(shard, time.now_ms);
        }
        let instance = policy.instance();
        let old = std::mem::replace(&mut *self.lock_policy(), policy);
        self.policy_instance.store(instance, Release);
        self.cap.search_again();
        announce(time);
        drop(locked);

        drop(old);
        for mut shard in self.shards.one_by_one() {
            let Shard { states, stats, .. } = &mut *shard;
            stats.keep_listed(states.policy());
        }
    }

    pub(crate) fn stats(&self, id: &str) -> Option<ClientStats> {
        let client = self.policy().client(id);
        self.shards.lock_one(shard_of(client.hash)).stats.get(client)
    }

    /// Counts a request that was not decided in memory.
    pub(crate) fn count(&self, client: Client, allowed: bool) {
        self.shards.lock_one(shard_of(client.hash)).count(
            client,
            allowed,
            self.timeline.now().now_ms,
        );
    }

    /// Takes one step of sweeping in each shard.
    pub(crate) fn forget_idle(&self) {
        for mut shard in self.shards.one_by_one() {
            let time = self.timeline.now();
            shard.states.forget_idle(time, SWEEP_STEP);
            shard.stats.tidy(time.now_ms);
            self.recount(&mut shard, time.now_ms);
        }
    }

    /// Ends an operation: counts the shard's new keys, and does the sweeping that they pay for.
    #[inline(always)]
    fn tidy(&self, shard: &mut Shard, time: Time) {
        if shard.states.key_count() != shard.counted {
            self.take_in_new_keys(shard, time);
        }
    }

    #[cold]
    fn take_in_new_keys(&self, shard: &mut Shard, time: Time) {
        self.recount(shard, time.now_ms);
        shard.states.tidy(time);
        self.recount(shard, time.now_ms);
    }

    /// Brings the count of keys up to date with a shard.
    fn recount(&self, shard: &mut Shard, now: u64) {
        let len = shard.states.key_count();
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
