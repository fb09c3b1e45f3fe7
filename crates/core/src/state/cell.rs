//! One key's state under one rule, and the steps of a decision on it.

use alloc::sync::Arc;
use core::mem;

use super::{
    envelope::{Envelope, Kept, advance, change_horizon},
    terms::{Variant, Variants},
};
use crate::{
    engine::{Answer, Correction, Time},
    kind::{Grant, LeaseToken, RuleKind, Verdict},
    policy::Supplied,
};

/// Its clock comes first, so that fetching that fetches its start.
#[repr(C)]
pub(super) struct Cell<K: RuleKind> {
    pub(super) clock: u64,
    pub(super) state: K::State,
    /// Nearly all cells share their variant's, so it costs a word and one comparison.
    pub(super) envelope: Arc<Envelope<K>>,
}

impl<K: RuleKind> Cell<K> {
    pub(super) fn fresh(variant: &Variant<K>, now: u64) -> Self {
        Self { clock: now, state: K::State::default(), envelope: variant.plain.clone() }
    }

    /// Puts the state under `variant`, and lets time pass. Says whether its terms were others.
    ///
    /// This is where a new config reaches a state, so a reload need not visit any.
    #[inline(always)]
    pub(super) fn open(&mut self, variant: &Variant<K>, time: Time) -> bool {
        let is_plain = Arc::ptr_eq(&self.envelope, &variant.plain);
        let has_new_terms = !is_plain && self.change_terms(variant, time);
        advance(&variant.terms.kind, &mut self.state, &mut self.clock, time);
        has_new_terms
    }

    /// Lets time pass, under the terms that it has.
    pub(super) fn advance(&mut self, time: Time) {
        advance(&self.envelope.terms.kind, &mut self.state, &mut self.clock, time);
    }

    #[cold]
    #[inline(never)]
    fn change_terms(&mut self, variant: &Variant<K>, time: Time) -> bool {
        let Envelope { terms, kept, ban, notes } = &*self.envelope;
        // A key whose requests supply a limit comes here each time, so that must be quick.
        let is_settled = kept.is_empty() && ban.is_none() && notes.reset.is_none();
        if is_settled && notes.supplied != Supplied::NONE && Arc::ptr_eq(terms, &variant.terms) {
            return false;
        }
        let (old, new) = (self.envelope.terms.clone(), &variant.terms);
        let time = time.later_by(self.clock.saturating_sub(time.now_ms));
        let mut kept = match Arc::get_mut(&mut self.envelope) {
            Some(own) => mem::take(&mut own.kept),
            None => self.envelope.kept.clone(),
        };
        kept.retain(|other| other.until > time.now_ms);

        // Within one config, a horizon that the time of day lowers is meant to forget.
        if old.config == new.config || old.kind.horizon() == new.kind.horizon() {
            new.convert(&mut self.state, &old);
        } else {
            let (clock, state) = (self.clock, mem::take(&mut self.state));
            let current =
                Kept { until: old.fresh_at(&state, clock), terms: old.clone(), clock, state };
            (self.clock, self.state) = (time.now_ms, change_horizon(current, &mut kept, new, time));
        }

        let ban = self.envelope.ban.filter(|ban| ban.forget_at > time.now_ms);
        let mut notes = self.envelope.notes;
        notes.reset.take_if(|reset| reset.forget_at <= time.now_ms);
        let envelope = Envelope { terms: new.clone(), kept, ban, notes };
        match Arc::get_mut(&mut self.envelope) {
            _ if envelope.is_plain() => self.envelope = variant.plain.clone(),
            Some(own) => *own = envelope,
            None => self.envelope = Arc::new(envelope),
        }
        old.bytes != new.bytes
    }

    #[cold]
    #[inline(never)]
    pub(super) fn note_supplied(&mut self, supplied: Supplied) {
        Arc::make_mut(&mut self.envelope).notes.supplied = supplied;
    }

    /// What an open state says to a cost.
    #[inline(always)]
    pub(super) fn check(&self, kind: &K, cost: u64) -> Verdict {
        if cost == 0 { Verdict::Allow } else { kind.check(&self.state, self.clock, cost) }
    }

    #[inline(always)]
    pub(super) fn take(&mut self, kind: &K, grant: &Grant) {
        kind.take(&mut self.state, self.clock, grant);
        if !self.envelope.kept.is_empty() {
            self.take_from_kept(*grant);
        }
    }

    #[cold]
    #[inline(never)]
    pub(super) fn take_from_kept(&mut self, grant: Grant) {
        let time = Time { now_ms: self.clock, wall_ms: grant.wall_ms };
        for other in self.kept_mut() {
            other.advance(time);
            other.take(&grant);
        }
    }

    pub(super) fn give_back(&mut self, kind: &K, cost: u64, time: Time) {
        self.change_all(kind, time, |kind, state, now| kind.give_back(state, now, cost));
    }

    pub(super) fn overdraw(&mut self, kind: &K, grant: Grant) {
        let time = Time { now_ms: self.clock, wall_ms: grant.wall_ms };
        self.change_all(kind, time, |kind, state, now| kind.overdraw(state, now, &grant));
    }

    /// Changes an open state by what a finish has found. Says whether that was anything.
    pub(super) fn correct(&mut self, kind: &K, correction: Correction, time: Time) -> bool {
        let Correction { first, last, charged_at, .. } = correction;
        let is_lowered = last < first && !self.was_reset_since(charged_at);
        if last > first {
            let wall_ms = self.clock.saturating_add_signed(time.wall_ahead_ms());
            self.overdraw(kind, Grant { wall_ms, ..Grant::plain(last - first, self.clock) });
        } else if is_lowered {
            self.change_all(kind, time, |kind, state, now| {
                kind.refund(state, now, first - last, charged_at)
            });
        }
        last > first || is_lowered
    }

    /// Changes an open state, and those that are kept for other configs.
    pub(super) fn change_all(
        &mut self,
        kind: &K,
        time: Time,
        change: impl Fn(&K, &mut K::State, u64),
    ) {
        change(kind, &mut self.state, self.clock);
        for other in self.kept_mut() {
            other.advance(time);
            change(&other.terms.kind, &mut other.state, other.clock);
        }
    }

    pub(super) fn release(&mut self, lease: LeaseToken) -> bool {
        let held = self.envelope.terms.kind.release(&mut self.state, lease);
        let kept = self.kept_mut().iter_mut();
        kept.fold(held, |held, other| other.terms.kind.release(&mut other.state, lease) | held)
    }

    pub(super) fn kept_mut(&mut self) -> &mut [Kept<K>] {
        if self.envelope.kept.is_empty() {
            return &mut [];
        }
        &mut Arc::make_mut(&mut self.envelope).kept
    }

    /// Writes what an open state has left to `answer`.
    #[inline(always)]
    pub(super) fn report(&self, kind: &K, answer: &mut Answer) {
        answer.level = kind.level(&self.state, self.clock);
        let one_more = answer.level.remaining.saturating_add(1);
        answer.more_after_ms = match kind.check(&self.state, self.clock, one_more) {
            Verdict::Wait(wait) => wait,
            _ => answer.level.reset_after_ms,
        };
        if let Some(ban_ms) = answer.penalty.ban_ms() {
            let own_wait = if answer.level.remaining == 0 { answer.more_after_ms } else { 0 };
            answer.more_after_ms = own_wait.max(ban_ms);
            answer.level.reset_after_ms = answer.level.reset_after_ms.max(ban_ms);
            answer.level.remaining = 0;
        }
    }

    /// When it equals a fresh state under all the terms that it has had or can get.
    pub(super) fn fresh_at(&self, variants: &Variants<K>) -> u64 {
        let Envelope { terms, kept, ban, .. } = &*self.envelope;
        let own = terms.fresh_at(&self.state, self.clock).max(ban.map_or(0, |it| it.forget_at));
        let latest = kept.iter().fold(own, |latest, other| latest.max(other.until));
        let in_force = &variants.list[0].terms;
        let converted;
        let state = match terms.config == in_force.config {
            true if !variants.keys_change_variant => return latest,
            true => &self.state,
            false => {
                let mut state = self.state.clone();
                in_force.convert(&mut state, terms);
                converted = state;
                &converted
            }
        };
        variants
            .distinct
            .iter()
            .fold(latest, |latest, it| latest.max(it.fresh_at(state, self.clock)))
    }
}

impl<K: RuleKind> Clone for Cell<K> {
    fn clone(&self) -> Self {
        Self { clock: self.clock, state: self.state.clone(), envelope: self.envelope.clone() }
    }
}
