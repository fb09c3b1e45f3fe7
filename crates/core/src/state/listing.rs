//! The levels of states that no request names.

use core::ops::Range;

use super::States;
use crate::{
    RuleLevel, StateName,
    engine::{Charge, Time},
    policy::{KeyFilter, KeyState},
};

impl States {
    /// How many slots a rule's states take.
    pub fn slot_count(&self, rule: u32) -> usize {
        self.column_in_use(rule).map_or(0, |column| column.len())
    }

    /// Shows `visit` the key of each live state in some of a rule's slots. A state only ever moves
    /// to an earlier slot, so a scan that goes from the last slots to the first misses none.
    pub fn scan(&self, rule: u32, slots: Range<usize>, time: Time, mut visit: impl FnMut(&[u8])) {
        if let Some(column) = self.column_in_use(rule) {
            column.scan(slots, time, &mut visit);
        }
    }

    /// Whether a key has a state that differs from a fresh one.
    pub fn is_live(&self, (rule, key): (u32, &[u8]), time: Time) -> bool {
        let (column, key) = (self.column_in_use(rule), self.policy().hasher().key(key));
        column.is_some_and(|it| it.find(key).is_some_and(|slot| it.is_live(slot, time)))
    }

    /// Gives a key a saved state, unless that is damaged.
    pub fn load_key(&mut self, (rule, key): (u32, &[u8]), saved: &[u8]) {
        let key = self.policy().hasher().key(key);
        _ = self.load(&Charge::of_nothing(rule, key.at(0)), key, Some(saved));
    }

    /// The level of a key that the filter admits, if it has a state that the filter wants.
    pub fn listed_level(
        &self,
        filter: &KeyFilter,
        (rule, bytes): (u32, &[u8]),
        time: Time,
    ) -> Option<RuleLevel> {
        let (policy, column) = (self.policy(), self.column_in_use(rule)?);
        let key = policy.hasher().key(bytes);
        let slot = column.find(key)?;
        let of_key = Charge::of_key(policy, rule, bytes, key.at(0), time.wall_ms);
        // The last request knew more than the key does, but not what time it is now.
        let mut charge = column.as_last_met(slot, &of_key);
        if policy.follows_time_of_day() && policy.rule(rule).follows_time_of_day() {
            charge.variant = of_key.variant;
        }
        charge.supplied = policy.rule(rule).still_supplied(charge.variant, charge.supplied);
        let (answer, tokens) = column.read(key, &charge, time);
        let is_wanted = match filter.state {
            KeyState::Live => true,
            KeyState::Exhausted => answer.level.remaining == 0,
            KeyState::Banned => answer.penalty.ban_ms().is_some(),
        };
        (is_wanted && !policy.rule(rule).is_lifted(charge.variant as usize)).then(|| {
            let name = StateName::new(policy.rule(rule), &charge, bytes);
            RuleLevel::new(name, &answer, tokens, time.now_ms)
        })
    }
}
