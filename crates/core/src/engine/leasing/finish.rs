//! Releasing a lease, and finishing it: from its id to the states that it names, and what they get.

use alloc::vec::Vec;

use smol_str::SmolStr;

use crate::{
    Attributes, LeaseId, Policy, Request,
    engine::{
        Action, Answer, Charge, Op, Shards, Time,
        bill::{Entry, Ledger, Span},
        prepare::{Preparer, Scratch},
    },
    lease::{Share, UnfinishedResource},
    policy::{Attribute, Context, Facts, Finishing, Path, Profile, Resource, Standing},
};

/// What a finish does to one state.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Correction {
    /// What was charged, and what should have been.
    pub(crate) first: u64,
    pub(crate) last: u64,
    /// The state's clock at the first charge.
    pub(crate) charged_at: u64,
    /// Whether the config has changed since. The state then stays under the amounts that it has.
    pub(crate) keeps_terms: bool,
}

impl Correction {
    /// Both together, for one state.
    pub(super) fn plus(self, other: Self) -> Self {
        let (first, last) =
            (self.first.saturating_add(other.first), self.last.saturating_add(other.last));
        Self { first, last, ..other }
    }
}

/// For each resource and state: the index of the charge, the resource's deadline, and its part.
pub(in crate::engine) type Corrections = Vec<(usize, u64, Correction)>;

impl Op {
    /// With an `outcome` it is a finish, and otherwise a release.
    pub(in crate::engine) fn prepare_lease(
        &mut self,
        lease: &LeaseId,
        outcome: Option<&Request<'_>>,
    ) {
        self.action = if outcome.is_some() { Action::Finish } else { Action::Release };
        (self.moment.lease, self.ticket) = (lease.token(), lease.ticket());
        if !lease.ticket_place.is_empty() {
            self.set_ticket_place(&lease.ticket_place);
        }
        let (policy, mut shares) = (&self.policy, lease.shares.iter());
        let Preparer { ledger: Ledger { charges, keys, corrections, .. }, scratch, .. } =
            &mut self.preparer;
        for holding in &lease.holdings {
            let Some(rule) = policy.rule_index(&holding.rule) else { continue };
            let charge = Charge::of_nothing(rule as u32, holding.key.get().store_in(keys));
            if charge.holds_lease(policy) {
                scratch.merger.add(charge, charges, 0, keys);
            }
        }
        for open in &lease.resources {
            let Some(outcome) = outcome else { break };
            let costs = [open.cost, scratch.final_cost(policy, open, outcome)];
            let keeps_terms = open.config != policy.id().0;
            for share in shares.by_ref().take(open.share_count as usize) {
                let Some((rule, variant)) = place_in(policy, share, keeps_terms) else { continue };
                let (key, supplied) = (share.key.get().store_in(keys), share.supplied);
                let charge = Charge { variant, supplied, ..Charge::of_nothing(rule, key) };
                let [first, last] = costs.map(|it| it.saturating_mul(share.times));
                let correction =
                    Correction { first, last, charged_at: share.charged_at, keeps_terms };
                let index = scratch.merger.add(charge, charges, 0, keys);
                corrections.push((index, open.deadline, correction));
            }
        }
        let charges = Span::since(0, charges);
        self.entries.push(Entry { charges, standing: Standing::Unlisted, ..Entry::EMPTY });
    }

    /// Releases all that the lease holds. If its ticket is still good, the corrections are made.
    pub(in crate::engine) fn run_finish(&mut self, shards: &mut impl Shards, time: Time) {
        let Ledger { charges, keys, corrections, .. } = &self.preparer.ledger;
        self.has_redeemed =
            self.ticket.is_some_and(|it| shards.redeem(it) && time.now_ms < it.expires_at);
        self.answers.clear();
        for (index, charge) in charges.iter().enumerate() {
            let (states, mut answer) = (shards.shard(charge.key.hash), Answer::NONE);
            if charge.holds_lease(&self.policy) {
                let slot = states.find(charge, charge.key.within(keys));
                let release =
                    |slot| states.column(charge.rule).release_by(slot, self.moment.lease, time);
                answer.has_changed = slot.is_some_and(release);
            } else if self.has_redeemed {
                let in_time = corrections.iter().filter(|it| it.0 == index && time.now_ms < it.1);
                let sum = in_time.map(|it| it.2).reduce(Correction::plus);
                answer.has_changed = sum.is_some_and(|sum| states.correct(charge, keys, sum, time));
            }
            self.answers.list.push(answer);
        }
    }

    /// Once a release or a finish has run: whether there was anything to do.
    pub fn has_ended_a_lease(&self) -> bool {
        self.has_redeemed || self.changed().next().is_some()
    }

    /// Once a release has run: whether it did not find its ticket.
    pub fn has_missed_a_ticket(&self) -> bool {
        self.ticket.is_some() && !self.has_redeemed
    }
}

/// The rule and the variant that a share has in `policy`, unless its rule is gone.
#[inline(always)]
fn place_in(policy: &Policy, share: &Share, is_other_config: bool) -> Option<(u32, u32)> {
    let has_moved = policy.rules().get(share.index as usize).is_none_or(|it| it.name != share.rule);
    let index = if has_moved { policy.rule_index(&share.rule)? as u32 } else { share.index };
    let (rule, variant) = (policy.rule(index), if is_other_config { 0 } else { share.variant });
    let fits = rule.fingerprint == share.fingerprint && (variant as usize) < rule.variants.len();
    (fits && !rule.holds_leases()).then_some((index, variant))
}

impl Scratch {
    /// What a resource costs under the config in force. If that has no such resource to finish,
    /// the first cost stands.
    fn final_cost(
        &mut self,
        policy: &Policy,
        open: &UnfinishedResource,
        outcome: &Request<'_>,
    ) -> u64 {
        let resources = policy.resources();
        let resource = (resources.get(open.index as usize).filter(|it| it.name == open.name))
            .or_else(|| Some(&resources[policy.resource_index(&open.name)? as usize]));
        let Some(resource @ Resource { finishing: Some(finishing), .. }) = resource else {
            return open.cost;
        };
        let known = Known { outcome, own: &open.attributes };
        let mut request = outcome.other_attributes(&known);
        for (name, value) in known.own().filter(|(name, _)| !outcome.has(name)) {
            request.set_well_known(name, value);
        }
        let profile = known.profile(policy, finishing);
        let cost = |facts: &Facts<'_>, readings: &[Path<'_>]| {
            let within = |path| Context { resource: Some(resource), ..Context::new(facts, path) };
            // The request's own path is the reading that got the resource, and is not cleaned further.
            let is_own = |it: &Context<'_>| it.value(Attribute::PATH) == request.path;
            let has_choice = readings.len() > 1 && !outcome.has("path");
            let own = has_choice.then(|| readings.iter().map(within).find(is_own)).flatten();
            finishing.cost(&own.unwrap_or(within(&readings[0])), open.cost).0
        };
        self.view.with_facts(policy, &request, &profile, (request.client, request.client), 0, cost)
    }
}

/// The outcome, and the request's own attributes where that has none.
struct Known<'a> {
    outcome: &'a Request<'a>,
    own: &'a [(SmolStr, SmolStr)],
}

impl<'a> Known<'a> {
    fn own(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        self.own.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// No outcome can change what the client's profile said.
    fn profile(&self, policy: &Policy, finishing: &Finishing) -> Profile {
        let (attributes, mut values) = (policy.attributes(), Vec::new());
        for (name, value) in self.own() {
            let is_it =
                |&&it: &&_| attributes.is_set_by_profiles(it) && attributes.name(it) == name;
            let of_profile = finishing.reads.iter().find(is_it);
            values.extend(of_profile.map(|&attribute| (attribute, value.into())));
        }
        Profile::new(values)
    }
}

impl Attributes for Known<'_> {
    fn attribute(&self, name: &str) -> Option<&str> {
        self.outcome.get(name).or_else(|| Some(self.own().find(|&(own, _)| own == name)?.1))
    }
}
