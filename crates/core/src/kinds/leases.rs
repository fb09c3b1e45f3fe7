//! The leases that one key has out. No step of a decision goes through all of them.

use alloc::{
    collections::{BTreeMap, BinaryHeap},
    vec::Vec,
};
use core::cmp::Reverse;

use hashbrown::HashMap;

use super::{lease_pools::is_pool, read};
use crate::kind::LeaseToken;

#[derive(Clone, Debug, Default)]
pub struct Leases {
    used: u64,
    /// Each lease's cost, in the order in which they expire.
    costs: BTreeMap<(u64, LeaseToken), u64>,
    expiries: HashMap<LeaseToken, u64>,
    /// The ends that a replay knows ahead. Waits never count on them, since a live driver cannot.
    endings: BinaryHeap<Reverse<(u64, LeaseToken)>>,
}

impl Leases {
    pub(super) fn used(&self) -> u64 {
        self.used
    }

    /// Each lease's expiry, token and cost, in the order in which they expire.
    pub(super) fn iter(&self) -> impl Iterator<Item = (u64, LeaseToken, u64)> {
        self.costs.iter().map(|(&(expires_at, token), &cost)| (expires_at, token, cost))
    }

    pub(super) fn expiry_of(&self, token: LeaseToken) -> Option<u64> {
        self.expiries.get(&token).copied()
    }

    /// Adds a lease. If the token holds something already, the two become one.
    pub(super) fn hold(&mut self, token: LeaseToken, cost: u64, expires_at: u64) {
        let cost = cost + self.free(token).unwrap_or(0);
        self.used += cost;
        self.costs.insert((expires_at, token), cost);
        self.expiries.insert(token, expires_at);
    }

    pub(super) fn end_at(&mut self, token: LeaseToken, at: u64) {
        self.endings.push(Reverse((at, token)));
    }

    /// Removes a lease, and returns its cost.
    pub(super) fn free(&mut self, token: LeaseToken) -> Option<u64> {
        let cost = self.costs.remove(&(self.expiries.remove(&token)?, token))?;
        self.used -= cost;
        Some(cost)
    }

    /// Frees the leases that only `before` has, and holds those that only `after` has. Pools stay
    /// as they are, since they change only together with the records of their leases.
    pub(super) fn merge(&mut self, before: &Self, after: &Self) {
        let only_in = |one: &Self, other: &Self, token| {
            !is_pool(token) && one.expiry_of(token).is_some() && other.expiry_of(token).is_none()
        };
        for (_, token, _) in before.iter().filter(|it| only_in(before, after, it.1)) {
            self.free(token);
        }
        for (expires_at, token, cost) in after.iter() {
            if only_in(after, before, token) && self.expiry_of(token).is_none() {
                self.hold(token, cost, expires_at);
            }
        }
    }

    /// Frees the leases that have ended or expired by `now`.
    pub(super) fn expire(&mut self, now: u64) {
        while let Some(&Reverse((_, token))) = self.endings.peek().filter(|next| next.0.0 <= now) {
            self.endings.pop();
            self.free(token);
        }
        while let Some(&(_, token)) = self.costs.keys().next().filter(|first| first.0 <= now) {
            self.free(token);
        }
    }

    /// When expiry alone brings usage down to `most`, or 0 if it is there.
    ///
    /// It counts from the nearer end, so under a steady limit it looks at about one lease.
    pub(super) fn falls_to_at(&self, most: u64) -> u64 {
        let (excess, mut sum) = (self.used.saturating_sub(most), 0);
        let mut leases = self.costs.iter();
        let mut exceeds = |cost: u64, bound: u64| {
            sum += cost;
            sum > bound
        };
        let last_to_go = match excess {
            0 => None,
            _ if excess <= most => leases.find(|&(_, &cost)| exceeds(cost, excess - 1)),
            _ => leases.rfind(|&(_, &cost)| exceeds(cost, most)),
        };
        last_to_go.map_or(0, |(&(expires_at, _), _)| expires_at)
    }
}

/// The stored form is a head of two numbers: the tokens in use, and how many leases there are.
/// Then come the leases in the order in which they expire, and any endings.
///
/// Every part has a fixed size, so that a store can read or write one without the others.
const HEAD_BYTES: usize = 16;

/// A time, a cost and a token.
const ENTRY_BYTES: usize = 32;

impl Leases {
    pub(super) fn encode(&self, bytes: &mut Vec<u8>) {
        let held = self.costs.iter().map(|(&(expires_at, token), &cost)| (expires_at, cost, token));
        let endings = self.endings.iter().map(|&Reverse((at, token))| (at, 0, token));
        let mut endings: Vec<_> = endings.filter(|it| self.expiries.contains_key(&it.2)).collect();
        endings.sort_unstable();

        bytes.extend([self.used, self.costs.len() as u64].into_iter().flat_map(u64::to_le_bytes));
        for (time, cost, token) in held.chain(endings) {
            bytes.extend_from_slice([time, cost].map(u64::to_le_bytes).as_flattened());
            bytes.extend_from_slice(&token.to_bytes());
        }
    }

    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        let (head, entries) = bytes.split_first_chunk::<HEAD_BYTES>()?;
        let ([used, count], (entries, [])) =
            (two_numbers(head), entries.as_chunks::<ENTRY_BYTES>())
        else {
            return None;
        };
        let entry = |bytes: &[u8; ENTRY_BYTES]| {
            let [numbers, token] = [0, 1].map(|half| bytes.as_chunks().0[half]);
            let [time, cost] = two_numbers(&numbers);
            (time, cost, token)
        };
        let (held, endings) = entries.split_at_checked(count.try_into().ok()?)?;
        let leases = Self::from_entries(held.iter().map(entry), endings.iter().map(entry))?;
        (leases.used == used).then_some(leases)
    }

    pub(super) fn decode_v1(bytes: &[u8]) -> Option<Self> {
        let (held, endings): (Vec<_>, Vec<_>) = read(bytes)?;
        Self::from_entries(held, endings)
    }

    fn from_entries(
        held: impl IntoIterator<Item = (u64, u64, [u8; 16])>,
        endings: impl IntoIterator<Item = (u64, u64, [u8; 16])>,
    ) -> Option<Self> {
        let (mut leases, held) = (Self::default(), held.into_iter());
        leases.expiries.reserve(held.size_hint().0 + 1);
        for (expires_at, cost, token) in held {
            leases.used.checked_add(cost)?;
            leases.hold(LeaseToken::from_bytes(token), cost, expires_at);
        }
        for (at, _, token) in endings {
            leases.end_at(LeaseToken::from_bytes(token), at);
        }
        Some(leases)
    }
}

fn two_numbers(bytes: &[u8; 16]) -> [u64; 2] {
    let both = u128::from_le_bytes(*bytes);
    [both as u64, (both >> 64) as u64]
}
