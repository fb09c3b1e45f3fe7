//! The leases that the requests of a decision log hold in a replay.
//!
//! A logged release names the rules of the service's config. The config on trial may have others,
//! so the release frees whatever the same request holds under that.

use std::collections::{BTreeMap, VecDeque};

use tokenweir_core::{
    LeaseId,
    driver::{Op, Operation, Rule},
    kind::LeaseToken,
};

#[derive(Debug, Default)]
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
        let rules = op.charges().iter().map(|charge| op.policy().rule(charge.rule));
        let longest_ms = rules.filter(|rule| rule.holds_leases()).map(longest_lease_ms).max();
        self.ends.push_back((now_ms.saturating_add(longest_ms.unwrap_or(0)), token));
        self.held.insert(token, lease);
    }

    pub(crate) fn take(&mut self, token: LeaseToken) -> Option<LeaseId> {
        self.held.remove(&token)
    }
}

/// A kind from outside may hold its leases for good.
fn longest_lease_ms(rule: &Rule) -> u64 {
    rule.variants[0].number("leaseTtl").unwrap_or(u64::MAX)
}
