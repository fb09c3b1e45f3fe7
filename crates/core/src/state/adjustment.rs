//! What an operator can do to a key.

use alloc::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{cell::Cell, terms::Variants};
use crate::{
    engine::{Charge, Time},
    kind::{Grant, RuleKind},
};

/// A change to a state that no request has brought about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Adjustment {
    /// Clears its usage, debt, credit, bans and their count.
    Reset,
    /// Raises its limit by this much, until its window ends.
    Credit(u64),
    /// Bans it for this many milliseconds, in place of any ban that it has.
    Ban(u64),
}

/// A key's latest reset. What was charged before it is cleared, so taking that back later, by a
/// finish or from a reserve, would clear newer usage.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Reset {
    /// Earlier charges have a clock before this, and later ones do not.
    pub(super) at: u64,
    /// From when nothing that was charged before it can be taken back.
    pub(super) forget_at: u64,
}

impl<K: RuleKind> Cell<K> {
    /// Notes that it has just been reset. Its clock moves on, so that charges within this very
    /// millisecond can be told apart.
    pub(super) fn note_reset(&mut self, for_ms: u64) {
        self.clock = self.clock.saturating_add(1);
        let reset = Reset { at: self.clock, forget_at: self.clock.saturating_add(for_ms) };
        Arc::make_mut(&mut self.envelope).notes.reset = Some(reset);
    }

    /// Whether a reset has cleared what was charged when its clock read `charged_at`.
    pub(super) fn was_reset_since(&self, charged_at: u64) -> bool {
        self.envelope.notes.reset.is_some_and(|reset| charged_at < reset.at)
    }

    /// Until then a store must keep it, even if it is fresh.
    pub(super) fn kept_until(&self, variants: &Variants<K>) -> u64 {
        self.fresh_at(variants).max(self.envelope.notes.reset.map_or(0, |it| it.forget_at))
    }

    /// Says whether it has changed.
    pub(super) fn adjust(
        &mut self,
        adjustment: Adjustment,
        variants: &Variants<K>,
        charge: &Charge,
        time: Time,
    ) -> bool {
        let (variant, now) = (&variants.list[charge.variant as usize], time.now_ms.max(self.clock));
        match (adjustment, &variants.penalties) {
            (Adjustment::Reset, _) => {
                let was_in_use = self.fresh_at(variants) > now;
                *self = Self::fresh(variant, now);
                was_in_use
            }
            (Adjustment::Credit(amount), _) if K::CAN_CREDIT => {
                self.open(variant, time);
                let wall_ms = now.saturating_add_signed(time.wall_ahead_ms());
                let grant = Grant { wall_ms, ..Grant::plain(amount, now) };
                variant.terms.for_request(&charge.supplied, |kind| {
                    self.change_all(kind, time, |kind, state, now| kind.credit(state, now, &grant));
                });
                true
            }
            (Adjustment::Ban(length_ms), Some(penalties)) => {
                let ban = penalties.ban_by_hand(self.envelope.ban, now, length_ms);
                Arc::make_mut(&mut self.envelope).ban = Some(ban);
                true
            }
            _ => false,
        }
    }
}
