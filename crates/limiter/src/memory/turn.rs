//! One caller's sole access to the states of its bills.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use arc_swap::Guard;
use tokenweir_core::{
    Policy,
    driver::{Bill, Moment, Shards, Standing},
};

use super::{
    Current, Memory,
    shards::{Locked, SHARD_COUNT, shard_of},
};
use crate::clock::Time;

/// The locks, the policy and the time of one operation. Dropping it ends the operation.
pub(crate) struct Turn<'a> {
    pub(crate) shards: Locked<'a>,
    pub(crate) time: Time,
    memory: &'a Memory,
    current: Guard<Arc<Current>>,
    /// Keys that were counted before they were made.
    reserved: usize,
}

impl Memory {
    /// Resolves the bills, at a time on the wall clock, and locks all the states that they name.
    #[inline(always)]
    pub(crate) fn turn<E>(
        &self,
        bills: &mut [Bill],
        mut resolve: impl FnMut(&mut [Bill], &Policy, u64) -> Result<(), E>,
    ) -> Result<Turn<'_>, E> {
        let mut time = self.timeline.now();
        loop {
            let current = self.current.load();
            resolve(bills, &current.policy, time.wall_ms)?;
            let mut shards = self.shards.lock(shards_of(bills));
            let (mut is_current, mut forgot_at) = (true, 0);
            shards.for_each(|shard| {
                is_current &= shard.states.policy().is_same(&current.policy);
                forgot_at = shard.forgot_at.max(forgot_at);
            });
            if is_current && time.now_ms >= forgot_at {
                return Ok(Turn { shards, time, memory: self, current, reserved: 0 });
            }
            time = time.later_by(forgot_at.saturating_sub(time.now_ms));
        }
    }
}

#[inline]
fn shards_of(bills: &[Bill]) -> u64 {
    let mut set = 0;
    for bill in bills {
        // Requests with no client have no stats, and so need not all meet in one shard.
        set |= u64::from(bill.has_client()) << shard_of(bill.client_hash());
        set = bill.charges().iter().fold(set, |set, charge| set | 1 << shard_of(charge.key_hash()));
    }
    set.max(1)
}

impl Turn<'_> {
    #[inline]
    pub(crate) fn policy(&self) -> &Policy {
        &self.current.policy
    }

    #[inline]
    pub(crate) fn moment(&self) -> Moment {
        Moment::at(self.time.now_ms).wall(self.time.wall_ms)
    }

    /// The policy beside the shards, for a call that needs both.
    pub(crate) fn policy_and_shards(&mut self) -> (&Policy, &mut impl Shards) {
        (&self.current.policy, &mut self.shards)
    }

    /// Whether the cap leaves room for the bills' new keys. Where it leaves room only for those of
    /// enforced rules, shadow rules are passed over.
    #[inline]
    pub(crate) fn has_room(&mut self, bills: &mut [Bill]) -> bool {
        let most_new: usize = bills.iter().map(|bill| bill.charges().len()).sum();
        // No more callers than shards can be adding keys at once.
        self.memory.key_count() + most_new * SHARD_COUNT <= self.memory.max_keys
            || self.reserve(bills)
    }

    #[cold]
    fn reserve(&mut self, bills: &mut [Bill]) -> bool {
        let (mut enforced, mut shadows) = (0, Vec::new());
        for bill in bills.iter() {
            for charge in bill.charges() {
                match self.shards.shard(charge.key_hash()).contains(bill, charge) {
                    true => {}
                    false if charge.is_shadow() => shadows.push(charge.rule()),
                    false => enforced += 1,
                }
            }
        }
        if !self.try_reserve(enforced) {
            return false;
        }
        if !self.try_reserve(shadows.len()) {
            bills
                .iter_mut()
                .for_each(|bill| bill.retain(|charge| !shadows.contains(&charge.rule())));
        }
        true
    }

    fn try_reserve(&mut self, new: usize) -> bool {
        let fits = |keys: usize| Some(keys + new).filter(|&keys| keys <= self.memory.max_keys);
        let is_reserved = new == 0 || self.memory.keys.fetch_update(Relaxed, Relaxed, fits).is_ok();
        self.reserved += if is_reserved { new } else { 0 };
        is_reserved
    }

    /// Counts a request in its client's stats. `is_settled` says that it was settled in this turn.
    #[inline]
    pub(crate) fn count(&mut self, bill: &Bill, allowed: bool, is_settled: bool) {
        match bill.standing() {
            Standing::Listed(index) => {
                let count = &self.current.listed[index][usize::from(!allowed)];
                count.store(count.load(Relaxed) + 1, Relaxed);
            }
            Standing::Unlisted if bill.has_client() => {
                let most = self.memory.max_keys.div_ceil(SHARD_COUNT).max(1024);
                let states = self.shards.shard(bill.client_hash());
                if is_settled {
                    states.count_unlisted(bill, self.time.now_ms, most);
                } else {
                    states.count_visit(bill, allowed, self.time.now_ms, most);
                }
            }
            Standing::Unlisted | Standing::Unknown => {}
        }
    }
}

impl Drop for Turn<'_> {
    #[inline]
    fn drop(&mut self) {
        let (memory, now) = (self.memory, self.time.now_ms);
        self.shards.for_each(|shard| {
            memory.recount(shard, now);
            if shard.states.tidy(now, SHARD_COUNT) {
                memory.recount(shard, now);
            }
        });
        if self.reserved > 0 {
            memory.keys.fetch_sub(self.reserved, Relaxed);
        }
    }
}
