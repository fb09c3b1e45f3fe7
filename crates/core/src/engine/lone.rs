//! The commonest bill of all: one rule, under the client's own key.
//!
//! It is settled and reported by the same functions as any other. Given a list of one on the
//! stack, the compiler drops their loops, which halves the cost of a decision.

use core::array;

use super::{Charge, Detail, Figures, Moment, Standing, charge::StoredKey, settle::settle_charges};
use crate::{
    Decision, Policy, Reason, Request,
    state::{Key, States},
};

/// All that a request is charged, where that is one charge with no shadow or lease to report.
#[derive(Clone, Copy, Debug)]
pub struct LoneCharge<'k> {
    charge: Charge,
    long_key: &'k [u8],
    /// The client's index, if it is listed.
    listed: Option<usize>,
}

impl<'k> LoneCharge<'k> {
    /// The request's charge, if it is such a one. `client` is its client, hashed.
    #[inline(always)]
    pub fn of(policy: &Policy, request: &Request<'_>, client: Key<'k>) -> Option<Self> {
        let (standing, profile) = policy.standing(client);
        let (rule, variant, cost) = policy.standard_bills().find(profile?, request)?.lone?;
        let listed = if let Standing::Listed(index) = standing { Some(index) } else { None };
        let charge = Charge::new(rule, variant, StoredKey::alone(client), cost, false);
        Some(Self { charge, long_key: client.long, listed })
    }

    /// The client's index, if it is listed. Its stats are then the caller's to keep.
    #[inline]
    pub fn listed(&self) -> Option<usize> {
        self.listed
    }

    /// Says whether the request passes, and counts it for a client that is not listed.
    #[inline(always)]
    pub fn settle(&mut self, states: &mut States, moment: &Moment) -> bool {
        let charges = array::from_mut(&mut self.charge);
        let passes = settle_charges(charges, self.long_key, states, moment, true, Detail::Levels);
        if self.listed.is_none() {
            states.count_with(&self.charge, passes);
        }
        passes
    }

    /// The decision, once it was settled at `now`.
    #[inline(always)]
    pub fn decision(&self, policy: &Policy, now: u64) -> Decision {
        let reason = if self.charge.lets_pass() { Reason::Ok } else { Reason::RateLimited };
        let charge = Charge { shadow: false, ..self.charge };
        Figures::of(array::from_ref(&charge), reason, now).into_decision(policy, None)
    }
}
