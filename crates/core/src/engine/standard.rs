//! Bills that are resolved once, when the policy is compiled.
//!
//! Under a plan file and many policies, what a request is charged follows from its client's
//! profile and its method alone. Copying such a bill is several times as quick as working it out.

use alloc::{boxed::Box, vec::Vec};

use super::{Bill, Charge, charge::StoredKey, lone::LoneTerms, resolve::Purpose};
use crate::{
    Policy, Request,
    policy::{Attribute, Cost, Override, Rule, is_profile_only},
    request::{MethodClass, Number},
};

/// Beyond this many bills and charges, further profiles are worked out for each request.
const MOST_ENTRIES: usize = 100_000;

#[derive(Clone)]
pub(super) struct StandardBill {
    resources: Box<[u32]>,
    /// Each charge, and whether its key is the client, which is yet to be filled in.
    charges: Box<[(Charge, bool)]>,
    pub(super) lone: Option<LoneTerms>,
}

#[derive(Clone, Default)]
pub(crate) struct StandardBills {
    /// For each profile, a bill for each method that has a class of its own.
    bills: Vec<[Option<StandardBill>; MethodClass::NAMES.len()]>,
    pub(crate) any_is_lone: bool,
}

impl StandardBills {
    pub(crate) fn of(policy: &Policy) -> Self {
        let (mut bills, mut bill, mut entries) = (Vec::new(), Bill::new(), 0);
        let profiles = if follows_from_profile_and_method(policy) {
            policy.clients().profiles().len()
        } else {
            0
        };
        while bills.len() < profiles && entries < MOST_ENTRIES {
            bills.push(MethodClass::NAMES.map(|method| {
                bill.clear();
                bill.work_out(
                    Purpose::Decide,
                    policy,
                    bills.len(),
                    &Request::new().method(method),
                    0,
                )
                .ok()?;
                entries += 1 + bill.candidates.len() + bill.lifted.len() + bill.charges().len();
                bill.to_standard(policy, !bills.is_empty())
            }));
        }
        let any_is_lone = bills.iter().flatten().flatten().any(|bill| bill.lone.is_some());
        Self { bills, any_is_lone }
    }

    #[inline(always)]
    pub(super) fn find(&self, profile: usize, request: &Request<'_>) -> Option<&StandardBill> {
        if !request.resource.is_empty() || !matches!(request.cost, Number::Missing) {
            return None;
        }
        self.get(profile, request.method_class)
    }

    /// The bill of a request that names no resource and no cost.
    #[inline(always)]
    pub(super) fn get(&self, profile: usize, method: MethodClass) -> Option<&StandardBill> {
        self.bills.get(profile)?.get(method as usize)?.as_ref()
    }
}

fn follows_from_profile_and_method(policy: &Policy) -> bool {
    let attributes = policy.attributes();
    let is_fixed = |&attribute: &Attribute| {
        matches!(attribute, Attribute::METHOD | Attribute::RESOURCE)
            || is_profile_only(attribute, attributes)
    };
    let has_fixed_reach = |o: &Override| {
        o.schedule.is_none() && o.condition.reads_only_profile_and_method(attributes)
    };
    let is_standard = |rule: &Rule| {
        (rule.is_keyed_by_client || rule.key.iter().all(is_fixed))
            && rule.overrides.iter().all(has_fixed_reach)
    };
    policy.rules().iter().all(is_standard)
        && policy.resources().iter().all(|resource| {
            !matches!(resource.cost, Cost::Sum(_))
                && resource.condition.reads_only_profile_and_method(attributes)
        })
}

impl Bill {
    /// `None` if the bill has parts that a standard one cannot hold.
    fn to_standard(&self, policy: &Policy, is_listed: bool) -> Option<StandardBill> {
        let with_keying =
            |charge: &Charge| (*charge, policy.rules()[charge.rule].is_keyed_by_client);
        (self.lifted.is_empty() && self.charges.long_keys.is_empty()).then(|| StandardBill {
            lone: self.lone_terms(policy, is_listed),
            resources: self.resources.as_slice().into(),
            charges: self.charges().iter().map(with_keying).collect(),
        })
    }

    fn lone_terms(&self, policy: &Policy, is_listed: bool) -> Option<LoneTerms> {
        let (&[Charge { rule: index, variant, cost, .. }], &[resource]) =
            (self.charges(), self.resources())
        else {
            return None;
        };
        let (rule, has_stats) =
            (&policy.rules()[index], is_listed || policy.stats_host() == Some(index));
        let is_lone = rule.is_keyed_by_client && !rule.shadow && !rule.holds_leases() && has_stats;
        is_lone.then_some(LoneTerms { cost, rule: index as u32, variant: variant as u32, resource })
    }

    #[inline(always)]
    pub(super) fn copy_standard(&mut self, standard: &StandardBill, client: StoredKey) {
        standard.resources.iter().for_each(|&resource| self.resources.push(resource));
        for (charge, is_keyed_by_client) in &standard.charges {
            let key = if *is_keyed_by_client { client } else { charge.key };
            self.charges.list.push(Charge::new(
                charge.rule,
                charge.variant,
                key,
                charge.cost,
                charge.shadow,
            ));
        }
    }
}
