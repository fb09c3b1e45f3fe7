//! What lets a finish count once. Each request that is yet to be finished has a ticket, and only
//! the finish that redeems it corrects anything.

use alloc::{collections::BTreeSet, vec::Vec};
use core::ops::Bound;

use serde::{Deserialize, Serialize};

use super::{DamagedState, page::MOST_STATES};
use crate::{
    kind::LeaseToken,
    kinds::{read, write},
};

/// Begins a page of tickets, where a page of states has the name and the kind of its rule.
const PAGE_MARK: [u8; 2] = [0; 2];

/// The right to finish one request. Tickets are ordered by their expiry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ticket {
    /// From this time on, its request's first charge stands.
    pub expires_at: u64,
    /// As words, which compare in two steps.
    token: [u64; 2],
}

impl Ticket {
    /// The ticket of the lease with this token.
    #[inline]
    pub fn new(token: LeaseToken, expires_at: u64) -> Self {
        Self { expires_at, token: token.to_words() }
    }

    /// The token of its lease.
    #[inline]
    pub fn token(self) -> LeaseToken {
        LeaseToken::from_words(self.token)
    }

    /// Chooses its shard, as a key's hash does. It is the first eight bytes of its token.
    #[inline]
    pub fn hash(self) -> u64 {
        self.token[0]
    }
}

/// The tickets that one shard holds.
#[derive(Clone, Default)]
pub(super) struct Tickets(BTreeSet<Ticket>);

impl Tickets {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// Says whether it is new.
    #[inline]
    pub(super) fn add(&mut self, ticket: Ticket) -> bool {
        self.0.insert(ticket)
    }

    /// Says whether it was there.
    #[inline]
    pub(super) fn remove(&mut self, ticket: Ticket) -> bool {
        self.0.remove(&ticket)
    }

    /// Forgets up to `most` that have expired, and says how many.
    #[inline]
    pub(super) fn forget_expired(&mut self, now_ms: u64, most: usize) -> usize {
        let mut forgotten = 0;
        while forgotten < most
            && let Some(&oldest) = self.0.first().filter(|it| it.expires_at <= now_ms)
        {
            self.remove(oldest);
            forgotten += 1;
        }
        forgotten
    }

    /// Appends a page of those that follow `after`, and returns its last. If none do, it appends nothing.
    pub(super) fn save_page(&self, after: Ticket, page: &mut Vec<u8>) -> Option<Ticket> {
        let next = self.0.range((Bound::Excluded(after), Bound::Unbounded));
        let tickets: Vec<_> = next.take(MOST_STATES).collect();
        let last = **tickets.last()?;
        write(&(PAGE_MARK, tickets), page);
        Some(last)
    }
}

/// The tickets of a page, unless it is one of states.
pub(super) fn of_page(page: &[u8]) -> Option<Result<Vec<Ticket>, DamagedState>> {
    page.strip_prefix(&PAGE_MARK).map(|tickets| read(tickets).ok_or(DamagedState))
}
