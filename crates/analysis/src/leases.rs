//! The leases that the requests of a decision log hold in a replay.
//!
//! A logged release or finish names the rules of the service's config. The config on trial may have
//! others, so it applies to whatever the same request got under that.

use std::collections::{BTreeMap, VecDeque};

use tokenweir_core::{
    LeaseId, Policy,
    driver::{Charge, Op, Operation},
    kind::LeaseToken,
};

#[derive(Clone, Debug, Default)]
pub(crate) struct Leases {
    held: BTreeMap<LeaseToken, LeaseId>,
    /// When each will have run out by itself, so that those that are never released are forgotten.
    ends: VecDeque<(u64, LeaseToken)>,
}

impl Leases {
    /// Notes what a request that has just been decided holds, under the token that the log has.
    pub(crate) fn note(&mut self, token: LeaseToken, op: &Op) {
        let now_ms = op.time().now_ms;
        while let Some((_, ended)) = self.ends.pop_front_if(|(end_ms, _)| *end_ms < now_ms) {
            self.held.remove(&ended);
        }
        let Some(lease) = op.decision(0).lease_id().cloned() else { return };
        let longest_ms = op.charges().iter().map(|it| longest_held_ms(it, op.policy())).max();
        let ticket_ends = op.ticket().map_or(0, |it| it.expires_at);
        self.ends
            .push_back((now_ms.saturating_add(longest_ms.unwrap_or(0)).max(ticket_ends), token));
        self.held.insert(token, lease);
    }

    pub(crate) fn take(&mut self, token: LeaseToken) -> Option<LeaseId> {
        self.held.remove(&token)
    }
}

fn longest_held_ms(charge: &Charge, policy: &Policy) -> u64 {
    match policy.rule(charge.rule) {
        // A kind from outside may hold its leases for good.
        rule if rule.holds_leases() => rule.variants[0].number("leaseTtl").unwrap_or(u64::MAX),
        _ => 0,
    }
}
