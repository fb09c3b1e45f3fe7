//! Going through a rule's states a few at a time, while decisions go on in between.

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::{Policy, policy::Rule};

/// What makes a rule of one config the same rule in another, so that it keeps its usage.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RuleId {
    name: SmolStr,
    pub(super) kind: SmolStr,
    key_names: Vec<SmolStr>,
}

impl RuleId {
    pub(super) fn of(rule: &Rule) -> Self {
        let kind = SmolStr::new_static(rule.kind());
        Self { name: rule.name.clone(), kind, key_names: rule.key_names.clone() }
    }

    pub(super) fn index_in(&self, policy: &Policy) -> Option<usize> {
        policy.rule_index(&self.name).filter(|&index| {
            let rule = policy.rule(index as u32);
            self.kind == rule.kind() && self.key_names == rule.key_names
        })
    }
}

/// How far a scan of one rule's states has come. It stays good under a new config.
///
/// A scan meets every state that exists all through it, and may meet one twice. It goes from the
/// last slot to the first, because a removal only ever moves a state to an earlier slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    slots_left: usize,
}

impl Cursor {
    /// Before any state.
    pub const START: Self = Self { slots_left: usize::MAX };

    pub(super) const END: Self = Self { slots_left: 0 };

    /// Whether the scan is over.
    pub fn is_at_end(self) -> bool {
        self == Self::END
    }

    /// Moves on to the next slot of a column that now has `len` states.
    pub(super) fn next_slot(&mut self, len: usize) -> Option<usize> {
        let slot = self.slots_left.min(len).checked_sub(1);
        self.slots_left = slot.unwrap_or(0);
        slot
    }
}
