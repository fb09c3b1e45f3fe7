//! Taking the states in memory out as pages of bytes and putting them back, for a state file.

use std::{collections::BTreeSet, mem};

use tokenweir_core::{
    driver::{Cursor, DamagedState, Ticket, Time, restore_page},
    kind::Registry,
};

use super::shards::{SHARD_COUNT, ShardSet};
use crate::Limiter;

#[doc(hidden)]
impl<Where> Limiter<Where> {
    /// The time on its own clocks, for [`LimiterBuilder::resume_from`](crate::LimiterBuilder).
    pub fn time(&self) -> Time {
        self.runner.memory.timeline.now()
    }

    /// Whether any usage may have changed since the last call, other than by the passing of time.
    pub fn take_has_changed(&self) -> bool {
        let shards = self.runner.memory.shards.one_by_one();
        shards.fold(false, |any, mut shard| any | mem::take(&mut shard.has_changed))
    }

    /// Gives `write` every state that is in use and every ticket, a page at a time, while decisions go on.
    pub fn save<E>(&self, mut write: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        let (shards, mut rules) = (&self.runner.memory.shards, BTreeSet::new());
        shards.one_by_one().for_each(|shard| rules.extend(shard.states.rules_in_use()));
        let mut page = Vec::new();
        for rule in rules {
            let mut cursors = [Cursor::START; SHARD_COUNT];
            // Shards take turns, since a lock that is taken again at once may pass over a waiter.
            while !cursors.iter().all(|cursor| cursor.is_at_end()) {
                for (index, cursor) in cursors.iter_mut().enumerate() {
                    page.clear();
                    shards.lock_one(index).states.save_page(&rule, cursor, self.time(), &mut page);
                    if !page.is_empty() {
                        write(&page)?;
                    }
                }
            }
        }
        // Tickets come last. One that is redeemed meanwhile must not be saved beside its correction.
        let mut lasts = [Some(Ticket::default()); SHARD_COUNT];
        while lasts.iter().any(Option::is_some) {
            for (index, last) in lasts.iter_mut().enumerate() {
                page.clear();
                *last =
                    last.and_then(|it| shards.lock_one(index).states.save_tickets(it, &mut page));
                if !page.is_empty() {
                    write(&page)?;
                }
            }
        }
        Ok(())
    }

    /// Takes in a page, whatever the cap. Returns how many of its states no known kind accepts.
    pub fn restore(&self, page: &[u8], registry: &Registry) -> Result<usize, DamagedState> {
        let (memory, time) = (&self.runner.memory, self.time());
        memory.shards.with_locked(ShardSet::MAX, |mut shards| {
            let policy = shards.guards[0].states.policy().clone();
            let left_out = restore_page(page, &policy, registry, &mut shards, time);
            shards.guards.iter_mut().for_each(|shard| memory.recount(shard, time.now_ms));
            left_out
        })
    }
}
