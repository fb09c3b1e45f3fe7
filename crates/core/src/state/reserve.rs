//! Tokens that a node has taken ahead from a shared state.

use alloc::vec::Vec;

use super::{cell::Cell, terms::Variant};
use crate::{
    engine::Time,
    kind::{Grant, RuleKind, Taken},
};

/// A reserve that is older stays spent, so that a reset need be remembered for no longer.
pub(crate) const HAND_BACK_WITHIN_MS: u64 = 10_000;

/// What a node needs to decide on a key by itself for a moment, and then to hand back the rest.
#[derive(Clone, Debug, Default)]
pub struct Reserve {
    /// The tokens that are not spent yet.
    pub tokens: u64,
    /// The saved state to decide on, in which those tokens are not taken.
    pub view: Vec<u8>,
    /// From this time on, nothing may be decided on it.
    pub good_until: u64,
    taken: u64,
    taken_at: u64,
    /// The shared state, saved just after the tokens were taken.
    written: Vec<u8>,
}

impl<K: RuleKind> Cell<K> {
    /// Takes up to `most` tokens from an open state, to be spent no later than `until`.
    pub(super) fn reserve(&mut self, kind: &K, most: u64, until: u64) -> Reserve {
        let (mut view, now) = (self.clone(), self.clock);
        let tokens = most.min(kind.level(&self.state, now).remaining);
        let mut reserve = Reserve { tokens, taken: tokens, taken_at: now, ..Reserve::default() };
        if tokens > 0 {
            kind.take(&mut self.state, now, &Grant::plain(tokens, now));
            self.save(&mut reserve.written);
        }
        reserve.good_until = until.min(now.saturating_add(kind.reserve_lasts_ms(&self.state, now)));
        // With its clock ahead, the view gains no refill, and so goes on denying once it is empty.
        // That stops when the shared bucket is full, since further refill would be lost.
        let stands_until = reserve.good_until.min(self.envelope.terms.fresh_at(&self.state, now));
        view.clock = now.max(stands_until.saturating_sub(1));
        view.save(&mut reserve.view);
        reserve
    }

    /// Returns a reserve's unspent tokens, under the terms that the state has. Says whether that
    /// changed it.
    pub(super) fn hand_back(&mut self, reserve: &Reserve, variant: &Variant<K>, now: u64) -> bool {
        let Reserve { tokens, taken, taken_at: at, .. } = *reserve;
        let Some(mut written) = Self::load(&reserve.written, variant) else { return false };
        if self.was_reset_since(at) || now > at + HAND_BACK_WITHIN_MS {
            return false;
        }
        let (terms, then) = (self.envelope.terms.clone(), &written.envelope.terms);
        // Another config may have put a state in this one's place that never had the tokens.
        let can_undo = terms.config == then.config || terms.kind.horizon() == then.kind.horizon();
        let (undoes, charges_kept) = (can_undo && tokens > 0, !self.envelope.kept.is_empty());
        self.advance(Time::at(now.max(at)));
        if undoes {
            terms.convert(&mut written.state, then);
            let rest = Taken { grant: Grant::plain(tokens, at), at, state: &written.state };
            terms.kind.undo(&mut self.state, self.clock, &rest);
        }
        if charges_kept {
            self.take_from_kept(Grant::plain(taken - tokens, self.clock));
        }
        undoes || charges_kept
    }
}
