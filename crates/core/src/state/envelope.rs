//! What the engine keeps around a kind's state, and how that carries usage between configs.
//!
//! A new config with a lower [horizon](RuleKind::horizon) cannot see all of a key's usage. The old
//! config may come back, or may still be in force on another node. So its state is kept, is charged
//! for what passes meanwhile, and is dropped when its own usage would have run out.

use alloc::{sync::Arc, vec::Vec};

use serde::{Deserialize, Serialize};

use super::{adjustment::Reset, penalties::Ban, terms::Terms};
use crate::{
    compact_sort::CompactSort,
    engine::Time,
    kind::{Grant, RuleKind, take_what_fits},
    policy::Supplied,
};

/// With more, the state that runs out first is dropped.
const MOST_KEPT: usize = 4;

pub(super) struct Envelope<K: RuleKind> {
    /// What the state was last charged under, and so the units that it is in.
    pub(super) terms: Arc<Terms<K>>,
    /// At most one for each horizon.
    pub(super) kept: Vec<Kept<K>>,
    pub(super) ban: Option<Ban>,
    pub(super) notes: Notes,
}

/// What is known of a state's past, and has no part in a decision.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Notes {
    /// What its last request supplied, for a listing to go by.
    pub(super) supplied: Supplied,
    pub(super) reset: Option<Reset>,
}

/// A key's state as some config sees it.
pub(super) struct Kept<K: RuleKind> {
    pub(super) terms: Arc<Terms<K>>,
    pub(super) clock: u64,
    pub(super) state: K::State,
    /// When the usage that it had under that config runs out.
    pub(super) until: u64,
}

impl<K: RuleKind> Envelope<K> {
    pub(super) fn new(terms: Arc<Terms<K>>) -> Self {
        Self { terms, kept: Vec::new(), ban: None, notes: Notes::default() }
    }

    /// Whether it has nothing of its own, so that other states can share it.
    pub(super) fn is_plain(&self) -> bool {
        self.kept.is_empty() && self.ban.is_none() && self.notes == Notes::default()
    }
}

impl<K: RuleKind> Kept<K> {
    fn horizon(&self) -> u64 {
        self.terms.kind.horizon()
    }

    pub(super) fn advance(&mut self, time: Time) {
        advance(&self.terms.kind, &mut self.state, &mut self.clock, time);
    }

    /// Takes as much of a grant as there is room for.
    pub(super) fn take(&mut self, grant: &Grant) {
        take_what_fits(&self.terms.kind, &mut self.state, self.clock, grant);
    }

    /// The tokens that `terms` would find left in this state at `time`, and the state then.
    fn seen_under(&self, terms: &Terms<K>, time: Time) -> (f64, K::State) {
        let (mut state, mut clock) = (self.state.clone(), self.clock);
        terms.convert(&mut state, &self.terms);
        advance(&terms.kind, &mut state, &mut clock, time);
        (terms.kind.tokens(&state, clock), state)
    }
}

/// A late request is decided at the state's clock, which never goes back.
#[inline(always)]
pub(super) fn advance<K: RuleKind>(kind: &K, state: &mut K::State, clock: &mut u64, time: Time) {
    let now = time.now_ms.max(*clock);
    kind.follow_wall_clock(state, time.wall_ahead_ms());
    kind.advance(state, *clock, now);
    *clock = now;
}

/// Returns the state at `time` for a config with another horizon than that of `current`, and
/// leaves in `kept` those that other configs may still need.
pub(super) fn change_horizon<K: RuleKind>(
    current: Kept<K>,
    kept: &mut Vec<Kept<K>>,
    new: &Terms<K>,
    time: Time,
) -> K::State {
    let (old_horizon, new_horizon) = (current.horizon(), new.kind.horizon());
    let is_wider = new_horizon > old_horizon;
    // A wider config sees what was hidden. A narrower one goes on from a state of its own.
    let counts = |other: &&Kept<K>| {
        other.horizon() == new_horizon || is_wider && other.horizon() > old_horizon
    };
    let seen = kept.iter().filter(counts).map(|other| other.seen_under(new, time));
    let of_kept = seen.min_by(|a, b| a.0.total_cmp(&b.0));
    let (left, of_current) = current.seen_under(new, time);

    kept.retain(|other| other.horizon() != new_horizon && other.horizon() != old_horizon);
    let state = match of_kept {
        Some((kept_left, state)) if !is_wider || kept_left <= left => state,
        // Nothing of the current state is lost, so it need not be kept.
        _ if is_wider => return of_current,
        _ => of_current,
    };
    if current.until > time.now_ms {
        kept.push(current);
        kept.compact_sort_by_key(|other| core::cmp::Reverse(other.until));
        kept.truncate(MOST_KEPT);
    }
    state
}

impl<K: RuleKind> Clone for Envelope<K> {
    fn clone(&self) -> Self {
        Self { terms: self.terms.clone(), kept: self.kept.clone(), ..*self }
    }
}

impl<K: RuleKind> Clone for Kept<K> {
    fn clone(&self) -> Self {
        Self { terms: self.terms.clone(), state: self.state.clone(), ..*self }
    }
}
