//! From a request to its charges. This reads the policy alone, and no state.

use alloc::{format, vec::Vec};

use super::{
    bill::{Bill, KEY_SEPARATOR},
    charge::{Charge, Charges, StoredKey},
};
use crate::{
    Policy, Request, RequestError,
    policy::{Attribute, Facts, Mention, Place, Rule},
    state::Key,
    text::{Quoted, did_you_mean},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Decide,
    GiveBack,
    /// The rules that the request meets, whatever it costs.
    Levels,
    /// The rules whose key follows from the client, on any resource that it can get.
    ClientLevels,
}

impl Bill {
    /// Works out what `request` is charged under `policy`, in place of what the bill held.
    #[inline(always)]
    pub fn resolve(&mut self, policy: &Policy, request: &Request<'_>) -> Result<(), RequestError> {
        self.resolve_at(policy, request, request.timestamp_ms)
    }

    /// Like [`Self::resolve`], with a time of day other than the request's own.
    #[inline(always)]
    pub fn resolve_at(
        &mut self,
        policy: &Policy,
        request: &Request<'_>,
        wall_ms: u64,
    ) -> Result<(), RequestError> {
        self.resolve_hashed(
            policy,
            request,
            policy.hasher().key(request.client.as_bytes()),
            wall_ms,
        )
    }

    /// Like [`Self::resolve_at`], for a caller that has hashed the request's client.
    #[inline(always)]
    pub fn resolve_hashed(
        &mut self,
        policy: &Policy,
        request: &Request<'_>,
        client: Key<'_>,
        wall_ms: u64,
    ) -> Result<(), RequestError> {
        let Some(profile) = self.identify(policy, client) else { return Ok(()) };
        match policy.standard_bills().find(profile, request) {
            Some(standard) => {
                // The client is the first of the long keys, and so far the only one.
                self.copy_standard(standard, StoredKey::alone(client));
                Ok(())
            }
            None => self.work_out(Purpose::Decide, policy, profile, request, wall_ms),
        }
    }

    /// Like [`Self::resolve`], for [`Self::give_back`]: the request's own cost comes first.
    pub fn resolve_give_back(
        &mut self,
        policy: &Policy,
        request: &Request<'_>,
    ) -> Result<(), RequestError> {
        self.resolve_for(Purpose::GiveBack, policy, request, request.timestamp_ms)
    }

    /// Lists the states that `request` meets, for [`Self::levels`].
    pub fn resolve_levels(
        &mut self,
        policy: &Policy,
        request: &Request<'_>,
    ) -> Result<(), RequestError> {
        self.resolve_for(Purpose::Levels, policy, request, request.timestamp_ms)
    }

    /// Lists the states whose keys follow from the client alone, for [`Self::levels`].
    pub fn resolve_client_levels(&mut self, policy: &Policy, client: &str, wall_ms: u64) {
        // With no cost to read and no resource to name, nothing can be at fault.
        let _ = self.resolve_for(
            Purpose::ClientLevels,
            policy,
            &Request::new().client(client),
            wall_ms,
        );
    }

    /// Empties the bill, and finds the client's standing alone.
    pub fn resolve_client(&mut self, policy: &Policy, client: &str) {
        self.identify(policy, policy.hasher().key(client.as_bytes()));
    }

    /// Empties the bill for a client, and gives the index of its profile unless it is refused.
    #[inline(always)]
    fn identify(&mut self, policy: &Policy, client: Key<'_>) -> Option<usize> {
        self.clear();
        self.client = self.charges.store(client);
        let profile;
        (self.standing, profile) = policy.standing(client);
        profile
    }

    fn resolve_for(
        &mut self,
        purpose: Purpose,
        policy: &Policy,
        request: &Request<'_>,
        wall_ms: u64,
    ) -> Result<(), RequestError> {
        let profile = self.identify(policy, policy.hasher().key(request.client.as_bytes()));
        profile.map_or(Ok(()), |profile| self.work_out(purpose, policy, profile, request, wall_ms))
    }

    /// Adds the charges of a request, from a client with this profile, to an empty bill.
    pub(super) fn work_out(
        &mut self,
        purpose: Purpose,
        policy: &Policy,
        profile: usize,
        request: &Request<'_>,
        wall_ms: u64,
    ) -> Result<(), RequestError> {
        let (attributes, profile) = (policy.attributes(), &policy.clients().profiles()[profile]);
        let overlaid;
        let request = if attributes.profiles_set_well_known() {
            overlaid = attributes.overlay(request, profile);
            &overlaid
        } else {
            request
        };
        self.cleaned.fill(attributes, request);
        let facts = Facts { attributes, request, profile, cleaned: &self.cleaned, wall_ms };
        let mut biller = Biller {
            purpose,
            policy,
            facts: &facts,
            client: &self.client,
            charges: &mut self.charges,
            lifted: &mut self.lifted,
            resources: &mut self.resources,
            key_buffer: &mut self.key_buffer,
        };

        if purpose == Purpose::ClientLevels {
            biller.charge_reachable()
        } else if !request.resource.is_empty() && !policy.is_plan_file() {
            biller.charge_named(request.resource)
        } else {
            policy.router().candidates(&facts, &mut self.candidates);
            biller.charge_matching(&self.candidates)
        }
    }
}

struct Biller<'a> {
    purpose: Purpose,
    policy: &'a Policy,
    facts: &'a Facts<'a>,
    client: &'a StoredKey,
    charges: &'a mut Charges,
    lifted: &'a mut Vec<Charge>,
    resources: &'a mut Vec<u32>,
    key_buffer: &'a mut Vec<u8>,
}

impl<'a> Biller<'a> {
    fn charge_matching(&mut self, candidates: &[u32]) -> Result<(), RequestError> {
        for &index in candidates {
            if let Some(place) = self.policy.place(index).if_matched(self.facts) {
                self.charge(place, candidates.len() > 1)?;
            }
        }
        Ok(())
    }

    fn charge_named(&mut self, name: &str) -> Result<(), RequestError> {
        let Some(index) = self.policy.resource_index(name) else {
            let message = format!("the resource {} is not defined", Quoted(name));
            let hint = did_you_mean(name, self.policy.resource_names());
            return Err(RequestError::new("resource", message, hint));
        };
        self.charge(self.policy.place(index).with_parameters(self.facts), false)
    }

    #[cold]
    fn charge_reachable(&mut self) -> Result<(), RequestError> {
        let places = (0..self.policy.resource_names().len() as u32).map(|i| self.policy.place(i));
        let facts = self.facts;
        for place in places.filter(|place| place.resource.condition.admits_profile(facts)) {
            self.charge(place, true)?;
        }
        let follows_from_client = |&attribute: &Attribute| {
            matches!(attribute, Attribute::CLIENT | Attribute::RESOURCE)
                || facts.attributes.is_set_by_profiles(attribute)
        };
        let rules = self.policy.rules();
        self.charges.list.retain(|charge| rules[charge.rule].key.iter().all(follows_from_client));
        Ok(())
    }

    /// Charges one resource's rules. They are distinct, so only several resources need `merges`.
    #[inline(always)]
    fn charge(&mut self, place: Place<'a>, merges: bool) -> Result<(), RequestError> {
        self.resources.push(place.resource.index);
        let cost = match self.purpose {
            Purpose::Decide => place.resource.cost.of(self.facts, &place)?,
            Purpose::GiveBack => match self.facts.own_cost(&place)? {
                Some(cost) => cost,
                None => place.resource.cost.of(self.facts, &place)?,
            },
            Purpose::Levels | Purpose::ClientLevels => 0,
        };
        for &Mention { rule: index, times } in &place.resource.mentions {
            let rule = &self.policy.rules()[index];
            let variant = rule.variant_in_force(self.facts, &place);
            let key = if rule.is_keyed_by_client && !place.captures(Attribute::CLIENT) {
                *self.client
            } else {
                self.key(rule, &place)
            };
            let charge = Charge::new(index, variant, key, cost.saturating_mul(times), rule.shadow);
            if rule.is_lifted(variant) {
                self.lifted.push(charge);
            } else if merges {
                self.charges.merge(charge);
            } else {
                self.charges.list.push(charge);
            }
        }
        Ok(())
    }

    fn key(&mut self, rule: &Rule, place: &Place<'a>) -> StoredKey {
        let value = |attribute| self.facts.value(attribute, place).as_bytes();
        if let [only] = rule.key[..] {
            return self.charges.store(self.policy.hasher().key(value(only)));
        }
        self.key_buffer.clear();
        for &attribute in &rule.key {
            self.key_buffer.extend_from_slice(value(attribute));
            self.key_buffer.push(KEY_SEPARATOR);
        }
        self.key_buffer.pop();
        self.charges.store(self.policy.hasher().key(self.key_buffer))
    }
}
