//! The order of a finish's slots.
//!
//! A finish counts on the node that commits the redeeming of its ticket, and a correction cannot be undone.
//! So across Cluster slots the ticket's slot is committed before any other that the finish has.

use ahash::AHashSet;

use super::{group::Group, work::Work};
use crate::link::Routes;

/// The slots of a batch that must be committed first, and those that wait for them.
#[derive(Default)]
pub(super) struct SlotOrder {
    first: AHashSet<u16>,
    later: AHashSet<u16>,
}

impl SlotOrder {
    /// Takes in a member of the batch, unless some slot would then have to be both.
    pub(super) fn admits(&mut self, work: &Work, routes: &Routes) -> bool {
        let Some(ticket) = work.ticket_to_use() else { return true };
        let first = routes.slot_of(&ticket.name);
        let slots = work.charges.iter().map(|charge| routes.slot_of(&charge.name));
        let later: Vec<_> = slots.filter(|&slot| slot != first).collect();
        if later.is_empty() {
            return true;
        }
        if self.later.contains(&first) || later.iter().any(|slot| self.first.contains(slot)) {
            return false;
        }
        self.first.insert(first);
        self.later.extend(later);
        true
    }
}

impl Group {
    /// The parts with the ticket of a finish that has other parts too.
    pub(super) fn leading_parts(&self) -> AHashSet<usize> {
        let leading = |work: &Work| {
            let part = self.keys[work.ticket_to_use()?.key].part;
            work.charges.iter().any(|charge| self.keys[charge.key].part != part).then_some(part)
        };
        self.members.iter().filter_map(|work| leading(work)).collect()
    }
}
