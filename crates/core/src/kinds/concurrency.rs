use alloc::vec::Vec;

use super::leases::Leases;
use crate::kind::{Field, FieldError, Fields, Grant, LeaseToken, Level, RuleKind, Verdict};

/// `concurrency`: at most `limit` tokens held at once, each until its lease is released or expires.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Concurrency {
    limit: u64,
    lease_ttl_ms: u64,
}

impl RuleKind for Concurrency {
    const NAME: &'static str = "concurrency";
    const FIELDS: &'static [Field] = &[
        Field::amount("limit", "The most tokens held at once.").overridable().suppliable(),
        Field::duration("leaseTtl", "When a lease that nobody releases expires.").or(r#""60s""#),
    ];
    const HOLDS_LEASES: bool = true;
    const STATE_VERSION: u8 = 2;

    type State = Leases;

    fn parse(fields: &Fields) -> Result<Self, FieldError> {
        Ok(Self { limit: fields.number("limit")?, lease_ttl_ms: fields.number("leaseTtl")? })
    }

    fn with_supplied(&self, _field: &str, limit: u64) -> Option<Self> {
        Some(Self { limit, ..*self })
    }

    fn advance(&self, leases: &mut Leases, _from: u64, now: u64) {
        leases.expire(now);
    }

    fn check(&self, leases: &Leases, now: u64, cost: u64) -> Verdict {
        match self.limit.checked_sub(cost) {
            None => Verdict::Never,
            Some(most) if leases.used() <= most => Verdict::Allow,
            Some(most) => Verdict::Wait(leases.falls_to_at(most).saturating_sub(now)),
        }
    }

    fn take(&self, leases: &mut Leases, now: u64, grant: &Grant) {
        let expires_at = now.saturating_add(self.lease_ttl_ms);
        leases.hold(grant.lease(), grant.cost(), expires_at);
        if let Some(at) = grant.ends_at().filter(|&at| at < expires_at) {
            leases.end_at(grant.lease(), at);
        }
    }

    /// Only a release frees what a lease holds.
    fn give_back(&self, _leases: &mut Leases, _now: u64, _cost: u64) {}

    fn release(&self, leases: &mut Leases, token: LeaseToken) -> bool {
        leases.free(token).is_some()
    }

    fn set_apart(&self, leases: &mut Leases, token: LeaseToken) -> Option<(u64, u64)> {
        leases.pool(token)
    }

    fn rejoin(&self, leases: &mut Leases, token: LeaseToken, cost: u64, expires_at: u64) {
        leases.unpool(token, cost, expires_at);
    }

    fn merge(&self, leases: &mut Leases, _now: u64, before: &Leases, after: &Leases) {
        leases.merge(before, after);
    }

    fn level(&self, leases: &Leases, now: u64) -> Level {
        let reset_after_ms = leases.falls_to_at(0).saturating_sub(now);
        Level::new(self.limit.saturating_sub(leases.used()), self.limit, reset_after_ms)
    }

    fn encode(&self, leases: &Leases, bytes: &mut Vec<u8>) {
        leases.encode(bytes);
    }

    fn decode(&self, version: u8, bytes: &[u8]) -> Option<Leases> {
        match version {
            1 => Leases::decode_v1(bytes),
            2 => Leases::decode(bytes),
            _ => None,
        }
    }
}
