//! One caller's sole access to the states of its operation.

use tokenweir_core::driver::{Action, Client, Op, Operation, Time};

use super::{
    Memory,
    shards::{Locked, ShardSet, shard_of},
};

/// The locks and the time of one operation.
pub(crate) struct ShardGuard<'a, 'table> {
    shards: Locked<'a, 'table>,
    pub(crate) time: Time,
    /// Whether the cap leaves room for the operation's new keys.
    pub(crate) has_room: bool,
    memory: &'a Memory,
}

/// Why an operation cannot run yet.
#[derive(Clone, Copy)]
pub(crate) enum Hindrance {
    /// It was prepared under a policy that has been replaced.
    NewPolicy,
    /// The cap leaves no room for its new keys.
    Full,
    /// Other callers may be taking the last room. Only a guard of every shard can tell.
    Contested,
}

/// How far a caller has gone in looking for room for its new keys.
#[derive(Clone, Copy, Default)]
pub(crate) struct Effort {
    locks_all: bool,
    has_swept: bool,
}

impl Memory {
    /// Calls `act` while all the states that `op` names are locked, unless something hinders it.
    #[inline(always)]
    pub(crate) fn with_states<O: Operation>(
        &self,
        op: &mut O,
        time: Time,
        effort: Effort,
        mut act: impl FnMut(&mut ShardGuard<'_, '_>, &mut O),
    ) -> Result<(), Hindrance> {
        self.shards.with_locked(
            if effort.locks_all { ShardSet::MAX } else { shards_of(op) },
            #[inline(always)]
            |shards| {
                let mut guard = ShardGuard { shards, time, has_room: true, memory: self };
                match guard.hindrance(op, effort) {
                    None => {}
                    Some(Hindrance::Full) if effort.has_swept => guard.has_room = false,
                    Some(hindrance) => return Err(hindrance),
                }
                act(&mut guard, op);
                for shard in guard.shards.guards {
                    // A line that is only read can stay in the cache of every core.
                    if !shard.has_changed && !op.action().only_reads() {
                        shard.has_changed = true;
                    }
                    self.tidy(shard, guard.time);
                }
                Ok(())
            },
        )
    }

    /// Does what it can about a hindrance, before the operation is tried again.
    #[cold]
    pub(crate) fn overcome(&self, hindrance: Hindrance, mut effort: Effort, op: &mut Op) -> Effort {
        match hindrance {
            Hindrance::NewPolicy => *op = Op::new(self.policy()),
            Hindrance::Contested => effort.locks_all = true,
            Hindrance::Full => effort.has_swept = !self.make_room(),
        }
        effort
    }
}

#[inline(always)]
fn shards_of(op: &impl Operation) -> ShardSet {
    let mut set = 0;
    for charge in op.charges() {
        set |= 1 << shard_of(charge.key_hash());
    }
    for client in op.counted_clients() {
        set |= 1 << shard_of(client.hash);
    }
    if let Some(ticket) = op.ticket() {
        set |= 1 << shard_of(ticket.hash());
    }
    set.max(1)
}

impl ShardGuard<'_, '_> {
    #[inline(always)]
    fn hindrance(&mut self, op: &mut impl Operation, effort: Effort) -> Option<Hindrance> {
        for shard in &*self.shards.guards {
            if self.time.now_ms < shard.forgot_at {
                std::hint::cold_path();
                self.time = self.time.later_by(shard.forgot_at - self.time.now_ms);
            }
        }
        // All shards change their policy at once, so any of them can tell.
        if self.shards.guards[0].states.policy().instance() != op.policy().instance() {
            return Some(Hindrance::NewPolicy);
        }
        if self.memory.is_far_from_full(op.charges().len() + usize::from(op.ticket().is_some()))
            || op.action() != Action::Decide
        {
            return None;
        }
        std::hint::cold_path();
        self.memory.count_room(self.shards.reborrow(), op, effort.has_swept)
    }

    #[inline(always)]
    pub(crate) fn run(&mut self, op: &mut impl Operation) {
        for client in op.counted_clients() {
            self.shards.of_hash(client.hash).stats.prefetch(client);
        }
        op.run(&mut self.shards, self.time);
    }

    /// Counts a request of one of the operation's clients.
    #[inline(always)]
    pub(crate) fn count(&mut self, client: Client, allowed: bool) {
        self.shards.of_hash(client.hash).count(client, allowed, self.time.now_ms);
    }
}
