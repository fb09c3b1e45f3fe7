//! One caller's sole access to the states of its bills.

use std::sync::Arc;

use arc_swap::Guard;
use tokenweir_core::{
    Policy,
    driver::{Bill, Shards},
};

use super::{
    Access, Current, Memory,
    shards::{Locked, shard_of},
};
use crate::clock::Time;

/// The locks, the policy and the time of one operation. Dropping it ends the operation.
pub(crate) struct Turn<'a> {
    shards: Locked<'a>,
    time: Time,
    memory: &'a Memory,
    current: Guard<Arc<Current>>,
}

impl Memory {
    /// Resolves the bills, at a time on the wall clock, and locks all the states that they name.
    #[inline(always)]
    pub(crate) fn turn<E>(
        &self,
        bills: &mut [Bill],
        locks_all: bool,
        mut resolve: impl FnMut(&mut [Bill], &Policy, u64) -> Result<(), E>,
    ) -> Result<Turn<'_>, E> {
        let mut time = self.timeline.now();
        loop {
            let current = self.current.load();
            resolve(bills, &current.policy, time.wall_ms)?;
            let mut shards = self.shards.lock(if locks_all { u64::MAX } else { shards_of(bills) });
            let (mut is_current, mut forgot_at) = (true, 0);
            shards.for_each(|shard| {
                is_current &= shard.states.policy().is_same(&current.policy);
                forgot_at = shard.forgot_at.max(forgot_at);
            });
            if is_current && time.now_ms >= forgot_at {
                return Ok(Turn { shards, time, memory: self, current });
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
    pub(crate) fn access(&mut self) -> Access<'_, impl Shards> {
        Access {
            shards: &mut self.shards,
            time: self.time,
            current: &self.current,
            memory: self.memory,
        }
    }

    /// Whether the cap leaves room for the bills' new keys. Where it leaves room only for those of
    /// enforced rules, shadow rules are passed over.
    #[inline]
    pub(crate) fn room_for(&mut self, bills: &mut [Bill]) -> Room {
        let most_new = bills.iter().map(|bill| bill.charges().len()).sum();
        if self.memory.is_far_from_full(most_new) { Room::Enough } else { self.count_room(bills) }
    }

    #[cold]
    fn count_room(&mut self, bills: &mut [Bill]) -> Room {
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
        let free = self.memory.max_keys.saturating_sub(self.memory.key_count());
        if enforced + shadows.len() > free {
            bills
                .iter_mut()
                .for_each(|bill| bill.retain(|charge| !shadows.contains(&charge.rule())));
            shadows.clear();
        }
        match enforced + shadows.len() {
            new if new > free => Room::None,
            new if new == 0 || self.shards.are_all() => Room::Enough,
            _ => Room::Contested,
        }
    }
}

/// What the cap on keys leaves for a request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Room {
    Enough,
    None,
    /// Other callers may be taking it. Only a turn that locks every shard can tell.
    Contested,
}

impl Drop for Turn<'_> {
    #[inline]
    fn drop(&mut self) {
        let memory = self.memory;
        self.shards.for_each(|shard| memory.tidy(shard, self.time.now_ms));
    }
}
