use alloc::{
    collections::{BinaryHeap, VecDeque},
    vec::Vec,
};
use core::cmp::Reverse;

use super::{read, write};
use crate::kind::{Field, FieldError, Fields, Grant, LeaseToken, Level, RuleKind, Verdict};

/// `concurrency`: at most `limit` tokens held at once, each until its lease is released or expires.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Concurrency {
    limit: u64,
    lease_ttl_ms: u64,
}

/// The leases that one key has out.
#[derive(Clone, Debug, Default)]
pub(crate) struct Leases {
    /// In the order in which they expire.
    held: VecDeque<Held>,
    used: u64,
    /// The ends that a replay knows ahead. Waits never count on them, since a live driver cannot.
    endings: BinaryHeap<Reverse<Ending>>,
}

#[derive(Clone, Copy, Debug)]
struct Held {
    expires_at: u64,
    cost: u64,
    token: LeaseToken,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Ending {
    at: u64,
    expires_at: u64,
    token: LeaseToken,
}

type Encoded = (Vec<(u64, u64, [u8; 16])>, Vec<(u64, u64, [u8; 16])>);

impl Leases {
    fn hold(&mut self, lease: Held) {
        let after = self.held.partition_point(|other| other.expires_at <= lease.expires_at);
        self.held.insert(after, lease);
        self.used += lease.cost;
    }

    fn free(&mut self, index: usize) {
        self.used -= self.held.remove(index).map_or(0, |lease| lease.cost);
    }

    fn end(&mut self, ending: Ending) {
        let first = self.held.partition_point(|lease| lease.expires_at < ending.expires_at);
        if let Some(offset) = self.held.range(first..).position(|l| l.token == ending.token) {
            self.free(first + offset);
        }
    }
}

impl RuleKind for Concurrency {
    const NAME: &'static str = "concurrency";
    const FIELDS: &'static [Field] = &[
        Field::amount("limit", "The most tokens held at once.").overridable(),
        Field::duration("leaseTtl", "When a lease that nobody releases expires.").or(r#""60s""#),
    ];
    const HOLDS_LEASES: bool = true;

    type State = Leases;

    fn parse(fields: &Fields) -> Result<Self, FieldError> {
        Ok(Self { limit: fields.number("limit")?, lease_ttl_ms: fields.number("leaseTtl")? })
    }

    fn advance(&self, leases: &mut Leases, _from: u64, now: u64) {
        while let Some(&Reverse(ending)) = leases.endings.peek().filter(|next| next.0.at <= now) {
            leases.endings.pop();
            leases.end(ending);
        }
        while leases.held.front().is_some_and(|oldest| oldest.expires_at <= now) {
            leases.free(0);
        }
    }

    fn check(&self, leases: &Leases, now: u64, cost: u64) -> Verdict {
        if cost > self.limit {
            return Verdict::Never;
        }
        let mut excess = leases.used.saturating_sub(self.limit - cost);
        let mut verdict = Verdict::Allow;
        for lease in &leases.held {
            if excess == 0 {
                break;
            }
            excess = excess.saturating_sub(lease.cost);
            verdict = Verdict::Wait(lease.expires_at.saturating_sub(now));
        }
        verdict
    }

    fn take(&self, leases: &mut Leases, now: u64, grant: &Grant) {
        let (expires_at, token) = (now.saturating_add(self.lease_ttl_ms), grant.lease());
        leases.hold(Held { expires_at, cost: grant.cost(), token });
        if let Some(at) = grant.ends_at().filter(|&at| at < expires_at) {
            leases.endings.push(Reverse(Ending { at, expires_at, token }));
        }
    }

    /// Only a release frees what a lease holds.
    fn give_back(&self, _leases: &mut Leases, _now: u64, _cost: u64) {}

    fn release(&self, leases: &mut Leases, token: LeaseToken) -> bool {
        let found = leases.held.iter().rposition(|lease| lease.token == token);
        found.map(|index| leases.free(index)).is_some()
    }

    fn level(&self, leases: &Leases, now: u64) -> Level {
        let reset_after_ms = leases.held.back().map_or(0, |l| l.expires_at.saturating_sub(now));
        Level::new(self.limit.saturating_sub(leases.used), self.limit, reset_after_ms)
    }

    fn encode(&self, leases: &Leases, bytes: &mut Vec<u8>) {
        let held = leases.held.iter().map(|l| (l.expires_at, l.cost, l.token.to_bytes()));
        let endings = leases.endings.iter().filter(|_| !leases.held.is_empty());
        let endings = endings.map(|Reverse(e)| (e.at, e.expires_at, e.token.to_bytes()));
        let mut encoded: Encoded = (held.collect(), endings.collect());
        encoded.1.sort_unstable();
        write(&encoded, bytes);
    }

    fn decode(&self, version: u8, bytes: &[u8]) -> Option<Leases> {
        let (held, endings): Encoded = read(version, bytes)?;
        let mut leases = Leases::default();
        for (expires_at, cost, token) in held {
            leases.used.checked_add(cost)?;
            leases.hold(Held { expires_at, cost, token: LeaseToken::from_bytes(token) });
        }
        leases.endings.extend(endings.into_iter().map(|(at, expires_at, token)| {
            Reverse(Ending { at, expires_at, token: LeaseToken::from_bytes(token) })
        }));
        Some(leases)
    }
}
