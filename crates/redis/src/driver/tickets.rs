//! Where the tickets of unfinished requests are kept.
//!
//! Any key's value has a *pocket* for tickets, and a lease id names the key that has its own. Mostly
//! that is a state which the finish writes anyway, so a ticket costs Redis no command. If that pocket
//! is full, or the state is not in the commit, the ticket gets a key of its own in the same slot.

use tokenweir_core::driver::{Action, Op, Operation, Shards, States, Ticket};

use super::{
    group::Group,
    slot::{Key, SlotCommit},
    work::{KeyCharge, Work},
};
use crate::{
    key_name::KeyName,
    link::Routes,
    value::{Stamps, Stored},
};

/// A value is read and written whole, so it takes no more tickets than this. Nodes that race may
/// each add as many.
const POCKET_SIZE: usize = 16;

/// The key that has a work's ticket.
pub(super) struct TicketKey {
    pub(super) name: KeyName,
    /// Its index in the work's group.
    pub(super) key: usize,
    /// Whether none of the work's charges is on it.
    pub(super) is_apart: bool,
}

impl TicketKey {
    pub(super) fn apart(name: KeyName) -> Self {
        Self { name, key: 0, is_apart: true }
    }

    /// The key that a release or a finish was told of, unless its lease is of no shared store.
    pub(super) fn named_by(op: &Op, charges: &[KeyCharge], prefix: &str) -> Option<Self> {
        let place = Some(op.ticket_place()).filter(|it| !it.is_empty())?;
        let mut corrected = charges.iter().filter(|it| !it.within(op).0.holds_lease(op.policy()));
        Some(match corrected.find(|it| it.name.without(prefix) == place) {
            Some(host) => Self { name: host.name.clone(), key: 0, is_apart: false },
            None => Self::apart(KeyName::of_text([prefix, place].concat())),
        })
    }
}

impl Group {
    /// Finds the key of each member's ticket, and chooses one for each that is yet to be issued.
    pub(super) fn place_tickets(&mut self, routes: &Routes) {
        for member in 0..self.members.len() {
            let Work { op, is_undo, .. } = &*self.members[member];
            if op.action() == Action::Decide && op.ticket().is_some() && !is_undo {
                let (ticket, work) = (self.choose_key(member, routes), &mut self.members[member]);
                work.op.set_ticket_place(ticket.name.without(&routes.context.settings.prefix));
                work.ticket = Some(ticket);
            }
            let Work { charges, ticket: Some(ticket), .. } = &mut *self.members[member] else {
                continue;
            };
            let host = charges.iter().find(|it| it.name == ticket.name);
            ticket.key = host.map_or(ticket.key, |it| it.key);
            self.keys[ticket.key].draws_on_reserve = false;
        }
    }

    fn choose_key(&mut self, member: usize, routes: &Routes) -> TicketKey {
        let Work { op, charges, .. } = &*self.members[member];
        let mut corrected = charges.iter().filter(|it| op.awaits_finish(it.within(op).0));
        let host = corrected.clone().find(|it| op.policy().rule(it.within(op).0.rule).reserve == 0);
        // Arrears carry only a state, so without Redis no ticket can go into one's pocket.
        if let Some(host) = host.filter(|_| !self.is_local) {
            let key = &mut self.keys[host.key];
            let has_room = |held| held + key.new_tickets < POCKET_SIZE;
            let good = || key.tickets(routes.now_ms().unwrap_or(0)).count();
            if has_room(key.tickets(0).count()) || has_room(good()) {
                key.new_tickets += 1;
                return TicketKey { name: host.name.clone(), key: host.key, is_apart: false };
            }
        }
        let (name, part) = match host.or_else(|| corrected.next()).or(charges.first()) {
            Some(beside) => (beside.name.of_ticket(), self.keys[beside.key].part),
            // With no key to share, it is alone in its group.
            None => {
                let name = KeyName::of_lone_ticket(&routes.context.settings.prefix);
                self.parts.push(SlotCommit::new(routes.slot_of(&name)));
                (name, self.parts.len() - 1)
            }
        };
        let key = self.keys.len();
        self.parts[part].keys.push(key);
        self.keys.push(Key::of_new_ticket(name.clone(), part));
        TicketKey { name, key, is_apart: true }
    }
}

/// The tickets of one key, while a group is decided.
#[derive(Default)]
pub(super) struct Pocket {
    tickets: Vec<Ticket>,
    pub(super) has_changed: bool,
}

impl Pocket {
    pub(super) fn fill(&mut self, key: &Key, now: u64) {
        self.tickets.clear();
        self.tickets.extend(key.tickets(now));
        self.has_changed = key.owed_ticket().is_some();
    }

    /// Ends a value that has a new state.
    pub(super) fn after_state(&self, bytes: &mut Vec<u8>, fresh_at: u64) -> Stored {
        match &self.tickets[..] {
            [] => Stored::new(bytes, fresh_at),
            tickets => Stored::with_pocket(bytes, fresh_at, tickets),
        }
    }

    /// The value that has these tickets, and the key's state as it is.
    pub(super) fn beside(
        &self,
        key: &Key,
        stamps: &mut Stamps,
        bytes: &mut Vec<u8>,
        now: u64,
    ) -> Stored {
        let seen = key.seen.as_ref();
        Stored::begin(stamps.next(), seen, bytes);
        bytes.extend_from_slice(seen.map_or(&[], Stored::state));
        let kept_until = match key.owed_ticket() {
            // Its commit may be sent again at any time, and must not find the key missing once it is redeemed.
            Some(owed) => owed.fresh_at,
            // Even an empty value lingers, so that its stamp can show that this commit landed.
            None => seen.map_or(0, Stored::state_fresh_at).max(now),
        };
        Stored::with_pocket(bytes, kept_until, &self.tickets)
    }
}

/// What one member runs on.
pub(super) struct WithPocket<'a>(pub(super) &'a mut States, pub(super) Option<&'a mut Pocket>);

impl Shards for WithPocket<'_> {
    #[inline(always)]
    fn shard(&mut self, _key_hash: u64) -> &mut States {
        self.0
    }

    fn issue(&mut self, ticket: Ticket, _now_ms: u64) {
        if let Some(pocket) = &mut self.1 {
            pocket.tickets.push(ticket);
            pocket.has_changed = true;
        }
    }

    fn redeem(&mut self, ticket: Ticket) -> bool {
        let Some(pocket) = &mut self.1 else { return false };
        // Across slots, a request may have been decided once more after its ticket was committed. Its
        // id then has a later expiry.
        let found = pocket.tickets.iter().position(|it| it.token() == ticket.token());
        pocket.has_changed |= found.is_some();
        found.map(|index| pocket.tickets.swap_remove(index)).is_some()
    }
}
