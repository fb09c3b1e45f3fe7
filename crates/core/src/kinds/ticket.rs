use alloc::vec::Vec;

use super::{read_v1, write};
use crate::kind::{Field, FieldError, Fields, Grant, LeaseToken, Level, RuleKind, Verdict};

/// The engine's own kind, which no policy can name. Each request that is yet to be finished has
/// one such state. The finish that releases it is the one that counts, on whichever node.
///
/// A ticket is taken at a cost of the milliseconds for which it is good.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ticket;

impl RuleKind for Ticket {
    const NAME: &'static str = "ticket";
    const FIELDS: &'static [Field] = &[];
    const HOLDS_LEASES: bool = true;

    /// When it expires, or 0 if it is not held.
    type State = u64;

    fn parse(_fields: &Fields) -> Result<Self, FieldError> {
        Ok(Self)
    }

    fn advance(&self, expires_at: &mut u64, _from: u64, now: u64) {
        if now >= *expires_at {
            *expires_at = 0;
        }
    }

    fn check(&self, _expires_at: &u64, _now: u64, _cost: u64) -> Verdict {
        Verdict::Allow
    }

    fn take(&self, expires_at: &mut u64, now: u64, grant: &Grant) {
        *expires_at = now.saturating_add(grant.cost());
    }

    fn give_back(&self, _expires_at: &mut u64, _now: u64, _cost: u64) {}

    fn release(&self, expires_at: &mut u64, _lease: LeaseToken) -> bool {
        core::mem::take(expires_at) > 0
    }

    fn merge(&self, expires_at: &mut u64, _now: u64, before: &u64, after: &u64) {
        if before != after {
            *expires_at = *after;
        }
    }

    fn level(&self, expires_at: &u64, now: u64) -> Level {
        Level::new((*expires_at == 0).into(), 1, expires_at.saturating_sub(now))
    }

    fn encode(&self, expires_at: &u64, bytes: &mut Vec<u8>) {
        write(expires_at, bytes);
    }

    fn decode(&self, version: u8, bytes: &[u8]) -> Option<u64> {
        read_v1(version, bytes)
    }
}
