//! What an operator can do to a key.

use alloc::sync::Arc;

use super::{
    cell::Cell,
    terms::{Variant, Variants},
};
use crate::{
    engine::Time,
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

impl<K: RuleKind> Cell<K> {
    /// Says whether it has changed.
    pub(super) fn adjust(
        &mut self,
        adjustment: Adjustment,
        (variants, variant): (&Variants<K>, &Variant<K>),
        time: Time,
    ) -> bool {
        let now = time.now_ms.max(self.clock);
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
                self.change_all(&variant.terms.kind, time, |kind, state, now| {
                    kind.credit(state, now, &grant);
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
