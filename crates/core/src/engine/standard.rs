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

/// Something for each method that has a class of its own.
type ByMethod<T> = [Option<T>; MethodClass::NAMES.len()];

#[derive(Clone)]
pub(super) struct StandardBill {
    resources: Box<[u32]>,
    /// Each charge, and whether its key is the client, which is yet to be filled in.
    charges: Box<[(Charge, bool)]>,
}

#[derive(Clone, Default)]
pub(crate) struct StandardBills {
    /// The bills of each profile.
    bills: Vec<ByMethod<StandardBill>>,
    /// The same again, for those that are one charge.
    lone: Vec<ByMethod<LoneTerms>>,
    pub(crate) any_is_lone: bool,
}

impl StandardBills {
    pub(crate) fn of(policy: &Policy) -> Self {
        let (mut standard, mut bill, mut entries) = (Self::default(), Bill::new(), 0);
        let profiles = if follows_from_profile_and_method(policy) {
            policy.clients().profiles().len()
        } else {
            0
        };
        for profile in 0..profiles {
            let bills = MethodClass::NAMES.map(|method| {
                bill.clear();
                let request = Request::new().method(method);
                bill.work_out(Purpose::Decide, policy, profile, &request, 0).ok()?;
                entries += 1 + bill.candidates.len() + bill.lifted.len() + bill.charges().len();
                bill.to_standard(policy)
            });
            let lone = core::array::from_fn(|at| {
                let method = MethodClass::of(MethodClass::NAMES[at].as_bytes());
                bills[at].as_ref()?.lone_terms(policy, method, profile > 0)
            });
            standard.any_is_lone |= lone.iter().any(Option::is_some);
            standard.bills.push(bills);
            standard.lone.push(lone);
            if entries >= MOST_ENTRIES {
                break;
            }
        }
        standard
    }

    #[inline(always)]
    pub(super) fn find(&self, profile: usize, request: &Request<'_>) -> Option<&StandardBill> {
        let bill = self.bills.get(profile)?.get(request.method_class as usize)?;
        bill.as_ref().filter(|_| is_standard(request))
    }

    /// The one charge of a request that [`is_standard`], if it has one alone.
    #[inline(always)]
    pub(super) fn lone(&self, profile: usize, method: MethodClass) -> Option<&LoneTerms> {
        self.lone.get(profile)?.get(method as usize)?.as_ref()
    }
}

/// Whether a request leaves its resources and its cost to the policy.
#[inline(always)]
pub(crate) fn is_standard(request: &Request<'_>) -> bool {
    request.resource.is_empty() && matches!(request.cost, Number::Missing)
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
    let is_fixed_rule = |rule: &Rule| {
        (rule.is_keyed_by_client || rule.key.iter().all(is_fixed))
            && rule.overrides.iter().all(has_fixed_reach)
    };
    policy.rules().iter().all(is_fixed_rule)
        && policy.resources().iter().all(|resource| {
            !matches!(resource.cost, Cost::Sum(_))
                && resource.condition.reads_only_profile_and_method(attributes)
        })
}

impl StandardBill {
    fn lone_terms(
        &self,
        policy: &Policy,
        method: MethodClass,
        is_listed: bool,
    ) -> Option<LoneTerms> {
        let (&[(Charge { rule, variant, cost, shadow, .. }, true)], &[resource]) =
            (&*self.charges, &*self.resources)
        else {
            return None;
        };
        let has_stats = is_listed || policy.stats_host() == Some(rule);
        let is_lone = !shadow && !policy.rules()[rule].holds_leases() && has_stats;
        is_lone.then_some(LoneTerms {
            cost,
            rule: rule as u32,
            variant: variant as u32,
            resource,
            method,
        })
    }
}

impl Bill {
    /// `None` if the bill has parts that a standard one cannot hold.
    fn to_standard(&self, policy: &Policy) -> Option<StandardBill> {
        let with_keying =
            |charge: &Charge| (*charge, policy.rules()[charge.rule].is_keyed_by_client);
        (self.lifted.is_empty() && self.charges.long_keys.is_empty()).then(|| StandardBill {
            resources: self.resources.as_slice().into(),
            charges: self.charges().iter().map(with_keying).collect(),
        })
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
