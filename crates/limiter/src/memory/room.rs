//! The cap on states, and who gets room when it is reached.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tokenweir_core::driver::{Operation, Shards, Standing, States};

use super::{
    Hindrance, Memory,
    shards::{Locked, SHARD_COUNT},
};

/// How many states in each shard are looked at for a request that is waiting for room.
const URGENT_SWEEP_STEP: usize = 64;

/// The most keys that a caller adds without first counting the room for them.
const FEW_KEYS: usize = 32;

/// The least room that listed clients have beyond the cap, for keys that requests choose.
const LEAST_RESERVE: usize = 1000;

const WARNING_PAUSE_MS: u64 = 60_000;

/// What the cap on states has cost since a limiter was built.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Crowding {
    /// The calls that found no room for a new key.
    pub refused: u64,
    /// The states of shadow rules and removed rules that were dropped while they were in use.
    pub given_up: u64,
}

pub(super) struct Cap {
    max_keys: usize,
    /// When a search for room last found none. The next waits for the clock to move.
    found_full_at: AtomicU64,
    next_warning_at: AtomicU64,
    refused: AtomicU64,
    given_up: AtomicU64,
}

impl Cap {
    pub(super) fn new(max_keys: usize) -> Self {
        let (next_warning_at, refused, given_up) = Default::default();
        Self { max_keys, found_full_at: u64::MAX.into(), next_warning_at, refused, given_up }
    }

    /// Has the next search for room go ahead, since a new policy may have made some.
    pub(super) fn search_again(&self) {
        self.found_full_at.store(u64::MAX, Relaxed);
    }

    fn warn(&self, now: u64) {
        let next = |due| (due <= now).then_some(now.saturating_add(WARNING_PAUSE_MS));
        if self.next_warning_at.fetch_update(Relaxed, Relaxed, next).is_ok() {
            tracing::warn!(
                max_keys = self.max_keys,
                "memory is full at max-keys: shadow rules and removed rules give up their states, \
                 and after that only listed clients get new keys"
            );
        }
    }
}

impl Memory {
    pub(crate) fn crowding(&self) -> Crowding {
        let Cap { refused, given_up, .. } = &self.cap;
        Crowding { refused: refused.load(Relaxed), given_up: given_up.load(Relaxed) }
    }

    /// Whether a caller may add this many keys with no regard to the cap.
    #[inline(always)]
    pub(super) fn is_far_from_full(&self, most_new: usize) -> bool {
        // No more callers than shards can be adding keys at once.
        most_new <= FEW_KEYS && self.key_count() + FEW_KEYS * SHARD_COUNT <= self.cap.max_keys
    }

    /// Where there is room only for the new keys of enforced rules, shadow rules are passed over.
    #[inline(always)]
    pub(super) fn count_room(
        &self,
        mut shards: Locked<'_, '_>,
        op: &mut impl Operation,
        has_swept: bool,
    ) -> Option<Hindrance> {
        let has_ticket = op.ticket().is_some();
        let (mut enforced, mut shadows, mut all_follow_from_client) =
            (usize::from(has_ticket), Vec::new(), !has_ticket);
        for charge in op.charges() {
            let key = op.key(charge);
            match shards.shard(key.hash).find(charge, key) {
                Some(_) => {}
                None if charge.is_shadow => shadows.push(charge.rule),
                None => {
                    enforced += 1;
                    all_follow_from_client &= op.policy().key_follows_from_client(charge.rule);
                }
            }
        }
        let free = self.cap.max_keys.saturating_sub(self.key_count());
        if enforced + shadows.len() > free {
            op.pass_over_shadows(&shadows);
            shadows.clear();
        }
        match enforced + shadows.len() {
            0 => None,
            new if new <= free && shards.guards.len() == SHARD_COUNT => None,
            new if new <= free => Some(Hindrance::Contested),
            _ if !has_swept => Some(Hindrance::Full),
            _ if self.may_pass_cap(op, all_follow_from_client) => None,
            _ => {
                self.cap.refused.fetch_add(1, Relaxed);
                Some(Hindrance::Full)
            }
        }
    }

    /// Listed clients go beyond the cap. The config bounds the keys that follow from their ids. Any
    /// others, such as addresses, share a reserve, or one listed client could use up all memory.
    #[inline(always)]
    fn may_pass_cap(&self, op: &impl Operation, all_follow_from_client: bool) -> bool {
        let listed = || op.counted_clients().map(|it| matches!(it.standing, Standing::Listed(_)));
        if !listed().any(|is_listed| is_listed) {
            return false;
        }
        let (policy, max_keys) = (op.policy(), self.cap.max_keys);
        let of_config = policy.client_count().saturating_mul(policy.rules().len());
        let reserve = (max_keys / 10).max(LEAST_RESERVE).saturating_add(of_config.min(max_keys));
        all_follow_from_client && listed().all(|is_listed| is_listed)
            || self.key_count() < max_keys.saturating_add(reserve)
    }

    /// At the cap, drops the states that matter least. Says whether there were any.
    #[cold]
    pub(super) fn make_room(&self) -> bool {
        let time = self.timeline.now();
        if self.cap.found_full_at.load(Relaxed) == time.now_ms {
            return false;
        }
        let mut forgotten = 0;
        for mut shard in self.shards.one_by_one() {
            shard.states.forget_fresh(time, URGENT_SWEEP_STEP);
            forgotten += shard.counted - shard.states.key_count();
            self.recount(&mut shard, time.now_ms);
        }
        if forgotten > 0 {
            return true;
        }
        self.cap.warn(time.now_ms);
        let has_made_room = self.give_up(States::give_up_shadows, time.now_ms)
            || self.give_up(States::give_up_retired, time.now_ms);
        if !has_made_room {
            self.cap.found_full_at.store(time.now_ms, Relaxed);
        }
        has_made_room
    }

    /// Drops a small share of the states at once, so that the sweep before it is seldom needed.
    fn give_up(&self, drop_states: fn(&mut States, usize) -> usize, now: u64) -> bool {
        let most = (self.cap.max_keys / 256).clamp(1, 1024);
        self.shards.one_by_one().any(|mut shard| {
            let dropped = drop_states(&mut shard.states, most);
            self.cap.given_up.fetch_add(dropped as u64, Relaxed);
            self.recount(&mut shard, now);
            dropped > 0
        })
    }
}
