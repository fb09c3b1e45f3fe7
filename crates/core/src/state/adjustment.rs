//! What an operator can do to a key.

use alloc::sync::Arc;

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

impl<K: RuleKind> Cell<K> {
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
