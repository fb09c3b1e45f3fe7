//! Bills that are worked out once, when the policy is compiled.
//!
//! Under a plan file and many policies, what a request is charged follows from its client's
//! profile and its method alone. Copying such a bill is several times as quick as working it out.

use alloc::{boxed::Box, vec::Vec};

use super::{
    Charge, Ending,
    bill::Ledger,
    prepare::{Purpose, Scratch, Subject},
};
use crate::{
    Policy, Request,
    policy::{Attribute, Condition, Cost, Identity, Rule, Standing},
    request::{MethodClass, Number},
    state::StoredKey,
};

/// Beyond this many bills and charges, further profiles are worked out for each request.
const MOST_ENTRIES: usize = 100_000;

/// How many methods have a class of their own.
const METHODS: usize = MethodClass::NAMES.len();

#[derive(Clone)]
struct StandardBill {
    resources: Box<[u32]>,
    charges: Box<[StandardCharge]>,
}

/// A charge whose key, if that is the client, is yet to be filled in.
#[derive(Clone, Copy)]
pub(super) struct StandardCharge {
    charge: Charge,
    is_keyed_by_client: bool,
}

/// A bill of one resource and one charge, on an enforced rule without leases.
#[derive(Clone, Copy)]
pub(super) struct SoleCharge {
    pub(super) resource: u32,
    pub(super) charge: StandardCharge,
}

/// Each list has an entry for each profile and method.
#[derive(Clone, Default)]
pub(crate) struct StandardBills {
    bills: Vec<Option<StandardBill>>,
    /// Empty if it would hold none.
    sole_charges: Vec<Option<SoleCharge>>,
    are_all_sole: bool,
}

impl StandardBills {
    pub(crate) fn of(policy: &Policy) -> Self {
        let (mut bills, mut scratch, mut entries) = (Vec::new(), Scratch::default(), 0);
        let id = policy.hasher().key(b"");
        let identity = Identity { id, standing: Standing::Unlisted, name: "", network: None };
        let (profiles, applies) =
            (policy.clients().profiles().len(), follows_from_profile_and_method(policy));
        for profile in (0..profiles).take_while(|_| applies) {
            bills.extend(MethodClass::NAMES.map(|method| {
                let (request, client_key) = (&Request::new().method(method), StoredKey::default());
                let subject =
                    Subject { request, identity, profile: Some(profile), client_key, wall_ms: 0 };
                let mut ledger = Ledger::default();
                scratch
                    .work_out(policy, Purpose::Decide(Ending::Told), &subject, &mut ledger)
                    .ok()?;
                entries +=
                    1 + scratch.selection.tried() + ledger.lifted.len() + ledger.charges.len();
                let is_whole = ledger.lifted.is_empty() && ledger.keys.is_empty();
                is_whole.then(|| StandardBill::new(ledger, policy))
            }));
            if entries >= MOST_ENTRIES {
                break;
            }
        }
        let mut sole_charges: Vec<_> = bills.iter().map(|it| it.as_ref()?.sole(policy)).collect();
        // No request has the first profile where only listed clients are let in.
        let unused = if policy.denies_unknown_clients() { METHODS } else { 0 };
        let are_all_sole =
            bills.len() == profiles * METHODS && sole_charges[unused..].iter().all(Option::is_some);
        if sole_charges.iter().all(Option::is_none) {
            sole_charges.clear();
        }
        Self { bills, sole_charges, are_all_sole }
    }

    /// Whether the profile and the method are all that a request's standard bill depends on.
    #[inline(always)]
    pub(super) fn apply_to(request: &Request<'_>) -> bool {
        request.resource.is_empty()
            && request.cost == Number::Missing
            && request.method_class != MethodClass::Other
    }

    /// Whether it is worth asking for [`Self::sole_charge`].
    #[inline(always)]
    pub(super) fn have_sole_charges(&self) -> bool {
        !self.sole_charges.is_empty()
    }

    /// Whether every client that is let in has a [`Self::sole_charge`] for each method.
    #[inline(always)]
    pub(super) fn are_all_sole(&self) -> bool {
        self.are_all_sole
    }

    /// The bill of a request that these [apply to](Self::apply_to), if it is as simple as can be.
    #[inline(always)]
    pub(super) fn sole_charge(&self, profile: usize, method: MethodClass) -> Option<&SoleCharge> {
        self.sole_charges.get(profile * METHODS + method as usize)?.as_ref()
    }

    /// Adds the request's resources and charges if it has a standard bill, and says whether it has.
    #[inline(always)]
    pub(super) fn copy(
        &self,
        profile: usize,
        request: &Request<'_>,
        client: StoredKey,
        ledger: &mut Ledger,
    ) -> bool {
        let bill = self.bills.get(profile * METHODS + request.method_class as usize);
        let Some(Some(bill)) = bill.filter(|_| Self::apply_to(request)) else { return false };
        for &resource in &bill.resources {
            ledger.resources.push(resource);
        }
        for charge in &bill.charges {
            ledger.charges.push(charge.of(client));
        }
        true
    }
}

impl StandardBill {
    fn new(Ledger { resources, charges, .. }: Ledger, policy: &Policy) -> Self {
        let standard = |charge: Charge| StandardCharge {
            charge,
            is_keyed_by_client: policy.rules()[charge.rule as usize].is_keyed_by_client(),
        };
        Self { resources: resources.into(), charges: charges.into_iter().map(standard).collect() }
    }

    fn sole(&self, policy: &Policy) -> Option<SoleCharge> {
        let (&[resource], &[charge]) = (&*self.resources, &*self.charges) else { return None };
        let is_plain = !charge.charge.is_shadow && !charge.charge.holds_lease(policy);
        is_plain.then_some(SoleCharge { resource, charge })
    }
}

impl StandardCharge {
    #[inline(always)]
    pub(super) fn of(&self, client: StoredKey) -> Charge {
        Charge {
            key: if self.is_keyed_by_client { client } else { self.charge.key },
            ..self.charge
        }
    }
}

fn follows_from_profile_and_method(policy: &Policy) -> bool {
    let is_fixed = |attribute: Attribute| {
        matches!(attribute, Attribute::METHOD | Attribute::RESOURCE)
            || policy.attributes().is_profile_only(attribute)
    };
    let is_fixed_condition =
        |condition: &Condition| condition.predicates().all(|it| it.reads.is_some_and(is_fixed));
    let is_fixed_rule = |rule: &Rule| {
        (rule.is_keyed_by_client() || rule.key.iter().all(|part| is_fixed(part.attribute)))
            && rule.overrides.iter().all(|each| is_fixed_condition(&each.condition))
            && rule.supplies.iter().flatten().all(|supply| is_fixed(supply.attribute))
    };
    !policy.has_actions()
        && !policy.has_finishes()
        && policy.rules().iter().all(is_fixed_rule)
        && policy.resources().iter().all(|resource| {
            !matches!(resource.cost, Cost::Sum(_)) && is_fixed_condition(&resource.condition)
        })
}
