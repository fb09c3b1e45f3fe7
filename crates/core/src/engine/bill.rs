//! All that a request is charged.

use alloc::vec::Vec;
use core::ops::Range;

use super::{
    Charge, Ending,
    leasing::{Corrections, Unfinished},
};
use crate::{
    Policy, Reason, Request, RequestError,
    policy::Standing,
    state::{Key, StoredKey},
};

/// One request's client, resources and charges.
#[derive(Clone, Copy, Debug)]
pub struct Bill<'a> {
    /// The client's id, which is empty if the request has neither a client nor an address.
    pub client: Key<'a>,
    /// Whether the client is listed.
    pub standing: Standing,
    /// `Ok` if its rules decide. Otherwise it is blocked or from an unknown client, and has no charges.
    pub admission: Reason,
    /// The indices of the resources that the request got, in the policy's order.
    pub resources: &'a [u32],
    /// The charges, in the order of their first mention. No two are on one state.
    pub charges: &'a [Charge],
    /// The charges that an `unlimited` override lifted. No state sees them.
    pub lifted: &'a [Charge],
    pub(super) keys: &'a [u8],
    pub(super) unfinished: Option<(&'a Unfinished, Span)>,
}

impl<'a> Bill<'a> {
    /// The key of one of its charges.
    #[inline(always)]
    pub fn key(&self, charge: &Charge) -> Key<'a> {
        charge.key.within(self.keys)
    }
}

/// A bill, as places in a [`Ledger`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub(super) client: StoredKey,
    pub(super) standing: Standing,
    pub(super) admission: Reason,
    pub(super) resources: Span,
    pub(super) charges: Span,
    pub(super) lifted: Span,
    pub(super) unfinished: Span,
}

impl Entry {
    pub(super) const EMPTY: Self = {
        let none = Span { start: 0, end: 0 };
        Self {
            client: StoredKey::EMPTY,
            standing: Standing::Listed(0),
            admission: Reason::Ok,
            resources: none,
            charges: none,
            lifted: none,
            unfinished: none,
        }
    };
}

/// A range that is small, and can be copied.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// What has been added to `list` since its length was `start`.
    #[inline(always)]
    pub(super) fn since<T>(start: usize, list: &[T]) -> Self {
        Self { start: start as u32, end: list.len() as u32 }
    }

    #[inline(always)]
    pub(super) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// The parts of some bills, one bill after another. Reusing it saves every allocation.
#[derive(Clone, Debug, Default)]
pub(super) struct Ledger {
    pub(super) resources: Vec<u32>,
    pub(super) charges: Vec<Charge>,
    pub(super) lifted: Vec<Charge>,
    /// For explanations: a place in `resources`, and a later resource of that one's group that it hid.
    pub(super) hidden: Vec<(usize, u32)>,
    pub(super) unfinished: Unfinished,
    /// For a finish.
    pub(super) corrections: Corrections,
    /// The bytes of long keys.
    pub(super) keys: Vec<u8>,
}

impl Ledger {
    #[inline(always)]
    pub(super) fn clear(&mut self) {
        self.resources.clear();
        self.charges.clear();
        self.lifted.clear();
        self.hidden.clear();
        self.unfinished.clear();
        self.corrections.clear();
        self.keys.clear();
    }

    /// After how long the lease of a bill ends by itself, if it has one that does.
    pub(super) fn lease_duration_ms(
        &self,
        policy: &Policy,
        entry: &Entry,
        request: &Request<'_>,
        ending: Ending,
    ) -> Result<Option<u64>, RequestError> {
        let holds_lease = || self.bill(entry).charges.iter().any(|it| it.holds_lease(policy));
        match ending {
            Ending::OwnOutcome if !entry.unfinished.range().is_empty() => {
                Ok(request.whole_duration_ms()?.or(Some(0)))
            }
            Ending::OwnOutcome | Ending::Timed if holds_lease() => request.whole_duration_ms(),
            _ => Ok(None),
        }
    }

    /// Adds a bill with nothing lifted to an empty ledger.
    pub(super) fn copy_first(&mut self, bill: Bill<'_>) -> Entry {
        self.keys.extend_from_slice(bill.keys);
        self.resources.extend_from_slice(bill.resources);
        self.charges.extend_from_slice(bill.charges);
        Entry {
            client: bill.client.store_in(&mut self.keys),
            standing: bill.standing,
            admission: bill.admission,
            resources: Span::since(0, &self.resources),
            charges: Span::since(0, &self.charges),
            ..Entry::EMPTY
        }
    }

    #[inline(always)]
    pub(super) fn bill(&self, entry: &Entry) -> Bill<'_> {
        Bill {
            client: entry.client.within(&self.keys),
            standing: entry.standing,
            admission: entry.admission,
            // With no check that can fail, these cost nothing where nobody reads them.
            resources: self.resources.get(entry.resources.range()).unwrap_or_default(),
            lifted: self.lifted.get(entry.lifted.range()).unwrap_or_default(),
            charges: &self.charges[entry.charges.range()],
            keys: &self.keys,
            unfinished: Some((&self.unfinished, entry.unfinished)),
        }
    }
}

/// Joins charges that fall on one state.
#[derive(Clone, Debug, Default)]
pub(super) struct Merger {
    /// For each rule, where in a list it was last put. That may have been an earlier list.
    placed: Vec<usize>,
}

impl Merger {
    /// Adds a charge to `list`, or its cost to one on the same state from `start` on.
    /// Returns its index.
    #[inline]
    pub(super) fn add(
        &mut self,
        charge: Charge,
        list: &mut Vec<Charge>,
        start: usize,
        keys: &[u8],
    ) -> usize {
        let rule = charge.rule as usize;
        if self.placed.len() <= rule {
            self.placed.resize(rule + 1, 0);
        }
        let is_twin =
            |other: &Charge| other.rule == charge.rule && other.key.equals(charge.key, keys);
        let last_placed = list.get(self.placed[rule]).filter(|_| self.placed[rule] >= start);
        if last_placed.is_some_and(|other| other.rule == charge.rule)
            && let Some(offset) = list[start..].iter().position(is_twin)
        {
            let twin = &mut list[start + offset];
            twin.cost = twin.cost.saturating_add(charge.cost);
            twin.spend = twin.spend.saturating_add(charge.spend);
            return start + offset;
        }
        self.placed[rule] = list.len();
        list.push(charge);
        list.len() - 1
    }
}
