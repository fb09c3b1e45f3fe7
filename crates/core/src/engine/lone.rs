//! The commonest bill of all: one rule, under the client's own key.
//!
//! It is settled and reported by the same functions as any other. Given a list of one on the
//! stack, the compiler drops their loops, which halves the cost of a decision.

use alloc::string::String;
use core::array;

use super::{
    Charge, Detail, Figures, Moment, Standing, charge::StoredKey, settle::settle_charges,
    standard::StandardBill,
};
use crate::{
    Decision, Policy, Reason, Request,
    request::MethodClass,
    state::{Key, States},
};

/// All that a request is charged, where that is one charge with no shadow or lease to report.
#[derive(Clone, Copy, Debug)]
pub struct LoneCharge<'k> {
    client: Key<'k>,
    terms: LoneTerms,
    /// The client's index, if it is listed.
    listed: Option<u32>,
    method: MethodClass,
}

/// The part of a lone charge that a standard bill gives.
#[derive(Clone, Copy, Debug)]
pub(super) struct LoneTerms {
    pub(super) cost: u64,
    pub(super) rule: u32,
    pub(super) variant: u32,
    pub(super) resource: u32,
}

impl<'k> LoneCharge<'k> {
    /// The request's charge, if it is such a one. `client` is its client, hashed.
    #[inline(always)]
    pub fn of(policy: &Policy, request: &Request<'_>, client: Key<'k>) -> Option<Self> {
        Self::from_bill(policy, client, request.method_class, |profile| {
            policy.standard_bills().find(profile, request)
        })
    }

    /// Like [`Self::of`], for a request that names no resource and no cost, from a client whose id
    /// is short enough for the charge to hold it.
    #[inline(always)]
    pub fn owned(policy: &Policy, client: &[u8], method: MethodClass) -> Option<Self> {
        let client = policy.hasher().short_key(client)?;
        Self::from_bill(policy, client, method, |profile| {
            policy.standard_bills().get(profile, method)
        })
    }

    /// The same request's charge under another policy, if it is a lone one there too.
    #[inline(always)]
    pub fn under(&self, policy: &Policy) -> Option<Self> {
        let Self { client, method, .. } = *self;
        Self::from_bill(policy, client, method, |profile| {
            policy.standard_bills().get(profile, method)
        })
    }

    #[inline(always)]
    fn from_bill<'p>(
        policy: &Policy,
        client: Key<'k>,
        method: MethodClass,
        bill: impl FnOnce(usize) -> Option<&'p StandardBill>,
    ) -> Option<Self> {
        let (standing, profile) = policy.standing(client);
        let listed = if let Standing::Listed(index) = standing { Some(index as u32) } else { None };
        Some(Self { client, terms: bill(profile?)?.lone?, listed, method })
    }

    /// The client's id.
    pub fn client(&self) -> String {
        String::from_utf8_lossy(&self.client.to_bytes()).into_owned()
    }

    /// The client's index, if it is listed. Its stats are then the caller's to keep.
    #[inline]
    pub fn listed(&self) -> Option<usize> {
        self.listed.map(|index| index as usize)
    }

    /// The index of the request's one resource.
    #[inline]
    pub fn resource(&self) -> u32 {
        self.terms.resource
    }

    /// Decides the request, and counts it for a client that is not listed.
    #[inline(always)]
    pub fn settle(&self, states: &mut States, moment: &Moment, detail: Detail) -> Charge {
        let LoneTerms { cost, rule, variant, .. } = self.terms;
        let key = StoredKey::alone(self.client);
        let mut charges = [Charge::new(rule as usize, variant as usize, key, cost, false)];
        let passes = settle_charges(&mut charges, self.client.long, states, moment, true, detail);
        if self.listed.is_none() {
            states.count_with(&charges[0], passes);
        }
        Charge { shadow: false, ..charges[0] }
    }
}

impl Charge {
    /// Whether a request passed whose lone charge this is, or why not.
    #[inline(always)]
    pub fn lone_reason(&self) -> Reason {
        if self.lets_pass() { Reason::Ok } else { Reason::RateLimited }
    }

    /// The figures for a request of time `now`, whose lone charge was settled with levels as this.
    #[inline(always)]
    pub fn lone_figures(&self, now: u64) -> Figures<'_> {
        Figures::of(array::from_ref(self), self.lone_reason(), now)
    }

    /// The decision that [`Self::lone_figures`] make.
    #[inline(always)]
    pub fn lone_decision(&self, policy: &Policy, now: u64) -> Decision {
        self.lone_figures(now).into_decision(policy, None)
    }
}
