//! Keeps a key with many leases small, so that a lease costs the same however many there are.
//!
//! Once a key's value is large, each new lease gets a *record*: a key of its own in the same slot,
//! while the value counts it in a pool. A release puts the lease back from its record first. Record
//! and value are committed together, so a lease is released only once.

use tokenweir_core::driver::{Action, Operation, States};

use super::{cache::Cache, group::Group, numbering::Numbering, slot::Key, work::Work};
use crate::value::{Stamps, Stored};

/// A value may grow to this size with leases of its own.
const MOST_VALUE_BYTES: usize = 1024;
const LEASE_BYTES: usize = 32;

/// What a record holds for a moment after its release.
const RELEASED: [u8; 1] = [0];

impl Group {
    /// Adds the key of each record that a member may have to read or write.
    pub(super) fn add_lease_records(&mut self, cache: &Cache) {
        let (mut records, first) = (Numbering::new(), self.keys.len());
        for work in &mut self.members {
            let ends_a_lease = work.ends_a_lease();
            let Work { op, charges, .. } = &mut **work;
            for charge in charges {
                let key = &self.keys[charge.key];
                let bytes = key.seen.as_ref().map_or(0, |it| it.bytes().len());
                let is_large = bytes + key.uses * LEASE_BYTES > MOST_VALUE_BYTES;
                let is_needed = (ends_a_lease || is_large && op.action() == Action::Decide)
                    && !self.is_local
                    && charge.within(op).0.holds_lease(op.policy());
                let (name, part) = (is_needed.then(|| key.name.of_lease(op.lease())), key.part);
                charge.record = name.map(|name| {
                    let index = first + records.number_of(name.fingerprint());
                    if index == self.keys.len() {
                        self.parts[part].keys.push(index);
                        self.keys.push(Key::new(name.clone(), part, cache.get(&name), None));
                    }
                    self.keys[index].uses += 1;
                    index
                });
            }
        }
    }
}

impl Work {
    fn ends_a_lease(&self) -> bool {
        self.is_undo || matches!(self.op.action(), Action::Release | Action::Finish)
    }

    /// Before it runs, puts back the leases that it ends. `claim` is given each lease's key and
    /// record, and says whether no earlier member has put that one back.
    pub(super) fn rejoin_leases(
        &self,
        keys: &[Key],
        states: &mut States,
        mut claim: impl FnMut(usize, usize) -> bool,
    ) {
        for charge in self.charges.iter().filter(|_| self.ends_a_lease()) {
            let Some(index) = charge.record else { continue };
            let record = keys[index].seen.as_ref().map(Stored::state);
            if let Some(record) = record.filter(|&it| it != RELEASED)
                && claim(charge.key, index)
            {
                states.rejoin(charge.within(&self.op), self.op.lease(), record);
            }
        }
    }

    /// Once the whole group has run, gives the leases that it has taken their records.
    pub(super) fn set_leases_apart(
        &self,
        keys: &mut [Key],
        is_open: impl Fn(usize) -> bool,
        states: &mut States,
        (stamps, bytes): (&mut Stamps, &mut Vec<u8>),
    ) {
        for charge in self.charges.iter().filter(|it| !self.ends_a_lease() && is_open(it.key)) {
            let Some(record) = charge.record else { continue };
            Stored::begin(stamps.next(), None, bytes);
            if let Some(expiry) = states.set_apart(charge.within(&self.op), self.op.lease(), bytes)
            {
                keys[record].new = Some(Stored::new(bytes, expiry));
            }
        }
    }
}

/// The value of a record whose lease has been put back.
pub(super) fn released(stamps: &mut Stamps, bytes: &mut Vec<u8>, now: u64) -> Stored {
    Stored::begin(stamps.next(), None, bytes);
    bytes.extend(RELEASED);
    Stored::new(bytes, now)
}
