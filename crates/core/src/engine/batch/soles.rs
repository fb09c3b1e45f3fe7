//! A batch of requests that each come to one standard charge, as under a plan file.
//!
//! It keeps only what picks that charge, which is a third of a whole bill.

use alloc::vec::Vec;
use core::{ops::Range, slice};

use crate::{
    Policy, Reason, Request,
    engine::{
        Answer, Bill, Moment, Outcome, StandardBills, settle::Settlement, standard::SoleCharge,
    },
    policy::Standing,
    request::MethodClass,
    state::{Key, States, StoredKey},
};

#[derive(Debug, Default)]
pub(super) struct Soles {
    rows: Vec<Row>,
    /// The bytes of long ids.
    keys: Vec<u8>,
}

#[derive(Clone, Copy, Debug)]
struct Row {
    client: StoredKey,
    now_ms: u64,
    method: MethodClass,
    /// These are found when it is located.
    standing: Standing,
    profile: u32,
    slot: u32,
}

impl Row {
    /// Its standard bill, unless its client is refused or has not been looked up.
    #[inline(always)]
    fn bill<'p>(&self, policy: &'p Policy) -> Option<&'p SoleCharge> {
        let bills = Some(policy.standard_bills()).filter(|_| self.standing != Standing::Unknown)?;
        bills.sole_charge(self.profile as usize, self.method)
    }
}

impl Soles {
    pub(super) fn clear(&mut self) {
        self.rows.clear();
        self.keys.clear();
    }

    /// Adds a request if it is such a one, and says whether it is.
    #[inline(always)]
    pub(super) fn push(&mut self, policy: &Policy, request: &Request<'_>) -> bool {
        let is_sole = policy.standard_bills().are_all_sole()
            && StandardBills::apply_to(request)
            && policy.knows_as_written(request.asker());
        if is_sole {
            self.rows.push(Row {
                client: policy.hasher().key(request.asker().as_bytes()).store_in(&mut self.keys),
                now_ms: request.timestamp_ms,
                method: request.method_class,
                standing: Standing::Unknown,
                profile: 0,
                slot: Answer::NO_SLOT,
            });
        }
        is_sole
    }

    /// Hands over each request, with all of it that its bill depends on.
    #[cold]
    pub(super) fn drain<E>(
        &mut self,
        mut take: impl FnMut(&Request<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.rows.drain(..).try_for_each(|Row { client, now_ms, method, .. }| {
            client.within(&self.keys).with_bytes(|id| {
                let (id, method) = (str::from_utf8(id), method.name());
                take(
                    &Request::at(now_ms)
                        .client(id.unwrap_or_default())
                        .method(method.unwrap_or_default()),
                )
            })
        })
    }

    #[inline]
    pub(super) fn client(&self, index: usize) -> Key<'_> {
        self.rows[index].client.within(&self.keys)
    }

    #[inline]
    pub(super) fn time(&self, index: usize) -> u64 {
        self.rows[index].now_ms
    }

    /// Gives some requests their clients' standing, and their slots, which are made if need be.
    pub(super) fn locate(&mut self, policy: &Policy, group: Range<usize>, states: &mut States) {
        let (rows, keys) = (&mut self.rows[group], &self.keys);
        // Each step waits for memory, and in a loop of its own those waits overlap.
        rows.iter().for_each(|row| policy.clients().prefetch(&row.client));
        for row in &mut *rows {
            row.standing = policy.standing_of(row.client.within(keys));
            row.profile = policy.clients().profile_of(row.standing).unwrap_or(0) as u32;
            if let Some(bill) = row.bill(policy) {
                states.prefetch(&bill.charge.of(row.client));
            }
        }
        for row in rows {
            if let Some(bill) = row.bill(policy) {
                let charge = bill.charge.of(row.client);
                row.slot = states.find_or_add(&charge, keys, row.now_ms) as u32;
            }
        }
    }

    /// Gives other states the keys that were new when these requests were located.
    pub(super) fn add_new_keys(&self, policy: &Policy, states: &mut States) {
        for row in &self.rows {
            if let Some(charge) = row.bill(policy).map(|it| it.charge.of(row.client))
                && states.is_next_slot(&charge, row.slot)
            {
                states.add(&charge, &self.keys, row.now_ms);
            }
        }
    }

    #[inline(always)]
    pub(super) fn settle(
        &self,
        policy: &Policy,
        index: usize,
        later_ms: u64,
        states: &mut States,
        visit: &mut impl FnMut(&Outcome<'_>),
    ) {
        let (row, keys) = (&self.rows[index], &self.keys[..]);
        let now_ms = row.now_ms + later_ms;
        let refused = Bill {
            unfinished: None,
            client: row.client.within(keys),
            standing: row.standing,
            admission: Reason::UnknownClient,
            resources: &[],
            charges: &[],
            lifted: &[],
            keys,
        };
        let Some(SoleCharge { resource, charge }) = row.bill(policy) else {
            return visit(&Outcome::new(refused, &[], now_ms));
        };
        let charge = &charge.of(row.client);
        let (resources, charges) = (slice::from_ref(resource), slice::from_ref(charge));
        let (slots, moment) = (slice::from_ref(&row.slot), &Moment::of_replay(now_ms));
        let answer = Settlement { charges, keys, slots, moment }.run_sole(charge, states, true);
        let bill = Bill { admission: Reason::Ok, resources, charges, ..refused };
        visit(&Outcome::new(bill, slice::from_ref(&answer), now_ms));
    }
}
