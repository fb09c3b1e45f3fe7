//! From the resources that a request gets to its charges.

use alloc::{format, vec::Vec};

use super::{
    Charge, Ending,
    bill::{Ledger, Merger},
    prepare::Purpose,
};
use crate::{
    Policy, RequestError,
    policy::{Attribute, Context, Facts, KeyPart, Mention, Path, Resource, Rule, Supplied},
    state::{Key, StoredKey},
    text::{Quoted, did_you_mean},
};

/// Writes one bill.
pub(super) struct Biller<'a> {
    pub(super) policy: &'a Policy,
    pub(super) purpose: Purpose,
    pub(super) client_key: StoredKey,
    pub(super) first_charge: usize,
    pub(super) ledger: &'a mut Ledger,
    pub(super) merger: &'a mut Merger,
    pub(super) overrides: &'a mut Vec<u32>,
}

impl Biller<'_> {
    /// Charges a resource whether or not it matches, with the parameters of a pattern that fits.
    #[inline(never)]
    pub(super) fn charge_named(
        &mut self,
        name: &str,
        facts: &Facts<'_>,
        readings: &[Path<'_>],
    ) -> Result<(), RequestError> {
        let resource = named(self.policy, name)?;
        self.charge(resource, &resource.context_when_named(facts, readings), false)
    }

    /// Charges the rules whose keys follow from what the request has, of each resource that its
    /// client can get.
    #[cold]
    pub(super) fn charge_reachable(&mut self, facts: &Facts<'_>) -> Result<(), RequestError> {
        let (policy, no_path) = (self.policy, Path::default());
        let context = Context::new(facts, &no_path);
        let mut certain: Vec<&Resource> = Vec::new();
        for resource in policy.resources().iter().filter(|it| it.action.is_none()) {
            let is_hidden = certain.iter().any(|earlier| earlier.shares_group_with(resource));
            if !is_hidden && resource.condition.may_hold_for_client(&context) {
                self.charge(resource, &Context { resource: Some(resource), ..context }, true)?;
                if resource.group.is_some() && resource.condition.holds_for_client(&context) {
                    certain.push(resource);
                }
            }
        }
        let follows_from_client = |&KeyPart { attribute, .. }: &KeyPart| {
            matches!(attribute, Attribute::CLIENT | Attribute::RESOURCE)
                || policy.attributes().is_set_by_profiles(attribute)
                || facts.request.has(policy.attributes().name(attribute))
        };
        let needs_more = |charge: &mut Charge| {
            !policy.rules()[charge.rule as usize].key.iter().all(follows_from_client)
        };
        self.ledger.charges.extract_if(self.first_charge.., needs_more).for_each(drop);
        Ok(())
    }

    /// Charges one resource's rules. They are distinct, so only several resources need `merges`.
    #[inline(always)]
    pub(super) fn charge(
        &mut self,
        resource: &Resource,
        context: &Context<'_>,
        merges: bool,
    ) -> Result<(), RequestError> {
        let finishing = match (&resource.finishing, self.purpose) {
            (Some(finishing), Purpose::Decide(ending) | Purpose::Explain(ending)) => match ending {
                Ending::Untold | Ending::WasUntold if finishing.skips_behind_proxy => return Ok(()),
                Ending::Untold => return Err(RequestError::never_finished(&resource.name)),
                _ => Some((finishing, ending)),
            },
            _ => None,
        };
        self.ledger.resources.push(resource.index);
        let cost = match self.purpose {
            Purpose::Decide(_) | Purpose::Explain(_) => resource.cost.of(context)?,
            Purpose::GiveBack => {
                context.own_cost()?.map_or_else(|| resource.cost.of(context), Ok)?
            }
            Purpose::Levels | Purpose::ClientLevels => 0,
        };
        let mut judged = cost;
        if let Some((finishing, ending)) = finishing {
            self.ledger.unfinished.open((resource.index, finishing), cost, context, ending);
            // A request whose whole cost comes later must still find something left.
            judged = cost.max(finishing.final_cost.is_some().into());
        }
        for &Mention { rule: index, times, step } in &*resource.mentions {
            let rule = &self.policy.rules()[index];
            // In wasm, a product that may overflow takes a library call.
            let [cost, spend] = match times {
                1 => [judged, cost],
                _ => [judged, cost].map(|it| it.saturating_mul(times)),
            };
            let (mut variant, mut supplied) = (0, Supplied::NONE);
            if rule.amounts_vary {
                variant = rule.variant_in_force(context, self.overrides);
                supplied = rule.supplied(variant as usize, context)?;
            }
            let (key, is_shadow) = (self.key(rule, context), rule.is_shadow | step.is_dry);
            let rule_index = index as u32;
            let charge = || Charge {
                key,
                cost,
                spend,
                supplied,
                rule: rule_index,
                variant,
                is_shadow,
                step,
            };
            let Ledger { charges, lifted, keys, unfinished, .. } = self.ledger;
            if rule.is_lifted(variant as usize) {
                lifted.push(charge());
                continue;
            }
            if finishing.is_some() && !rule.holds_leases() {
                unfinished.add_share(charge(), times);
            }
            if merges {
                self.merger.add(charge(), charges, self.first_charge, keys);
            } else {
                // It is written in place, since a copy of what has just been written would stall.
                *charges.push_mut(Charge::of_nothing(0, StoredKey::EMPTY)) = charge();
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn key(&mut self, rule: &Rule, context: &Context<'_>) -> StoredKey {
        let (hasher, keys) = (self.policy.hasher(), &mut self.ledger.keys);
        match &rule.key[..] {
            [only] if only.is_plain() => match only.attribute {
                Attribute::CLIENT if context.parameter(Attribute::CLIENT).is_none() => {
                    self.client_key
                }
                attribute => hasher.key(context.key_value(attribute).as_bytes()).store_in(keys),
            },
            parts => {
                let start = keys.len();
                for (index, part) in parts.iter().enumerate() {
                    if index > 0 {
                        keys.push(Key::SEPARATOR);
                    }
                    part.write(context, keys);
                }
                hasher.stored_key(keys, start)
            }
        }
    }
}

fn named<'p>(policy: &'p Policy, name: &str) -> Result<&'p Resource, RequestError> {
    let can_be_named = |resource: &&Resource| resource.action.is_none();
    let found = policy.resource_index(name).map(|index| &policy.resources()[index as usize]);
    found.filter(can_be_named).ok_or_else(|| {
        let (fault, hint) = match found {
            Some(_) => ("has an `action`, so it applies by its `match` and cannot be named", None),
            None => {
                let others = policy.resources().iter().filter(can_be_named);
                ("is not defined", did_you_mean(name, others.map(|it| it.name.as_str())))
            }
        };
        RequestError::new("resource", format!("the resource {} {fault}", Quoted(name)), hint)
    })
}
