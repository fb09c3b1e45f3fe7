//! Operations on states that are named by their keys, and by no request.

use alloc::vec::Vec;

use super::{
    Action, Answer, Charge, Op, Operation, Shards, Time,
    bill::{Entry, Ledger, Span},
};
use crate::{
    OwnedRequest, Policy,
    policy::{AddressSpellings, Context, Facts, Path, Profile, StateKey, View},
    state::{Adjustment, StoredKey, show_value, values_of},
};

impl Charge {
    /// One that names a state, under the amounts of a request that has only its key's attributes.
    pub(crate) fn of_key(
        policy: &Policy,
        index: u32,
        bytes: &[u8],
        key: StoredKey,
        wall_ms: u64,
    ) -> Self {
        let (rule, plain) = (policy.rule(index), Self::of_nothing(index, key));
        let plain = Self { is_shadow: rule.is_shadow, ..plain };
        if rule.overrides.is_empty() && !rule.has_supplied_fields() {
            return plain;
        }
        let values =
            || rule.key.iter().map(|it| it.attribute).zip(values_of(bytes).map(show_value));
        let known: OwnedRequest =
            values().map(|(it, value)| (policy.attributes().name(it), value)).collect();
        let (request, mut spellings) = (&known.as_request(), AddressSpellings::default());
        let client = policy.identify(request.client, &mut spellings);
        let of_key = Profile::new(values().map(|(it, value)| (it, value.into())).collect());
        let listed = policy.clients().profile_of(client.standing).filter(|_| request.has("client"));
        let profile = listed.map_or(&of_key, |index| &policy.clients().profiles()[index]);
        let amounts = |facts: &Facts<'_>, readings: &[Path<'_>]| {
            let resource = policy.resource_index(request.resource);
            let resource = resource.map(|index| &policy.resources()[index as usize]);
            let context = &Context { resource, ..Context::new(facts, &readings[0]) };
            let variant = rule.variant_in_force(context, &mut Vec::new());
            let supplied = rule.supplied(variant as usize, context).unwrap_or_default();
            Self { variant, supplied, ..plain }
        };
        let names = (client.name, client.name);
        View::default().with_facts(policy, request, profile, names, wall_ms, amounts)
    }
}

impl Op {
    /// A reading of one state, for a store that has to visit it and has no request for it.
    pub fn reading(policy: Policy, rule: u32, key: &[u8]) -> Self {
        let mut op = Self::new(policy);
        op.name_states([(rule, key)].into_iter(), 0);
        op
    }

    /// A state whose rule the policy no longer has is left out.
    pub(super) fn prepare_adjustment(
        &mut self,
        states: &[StateKey],
        adjustment: Adjustment,
        wall_ms: u64,
    ) {
        let policy = self.policy.clone();
        let known = states.iter().filter_map(|it| Some((policy.rule_index(&it.rule)?, &*it.key)));
        self.name_states(known.map(|(rule, key)| (rule as u32, key)), wall_ms);
        (self.action, self.adjustment) = (Action::Adjust, adjustment);
    }

    fn name_states<'k>(&mut self, states: impl Iterator<Item = (u32, &'k [u8])>, wall_ms: u64) {
        let Ledger { charges, keys, .. } = &mut self.preparer.ledger;
        for (rule, bytes) in states {
            let key = self.policy.hasher().key(bytes).store_in(keys);
            charges.push(Charge::of_key(&self.policy, rule, bytes, key, wall_ms));
        }
        self.entries.push(Entry { charges: Span::since(0, charges), ..Entry::EMPTY });
    }

    pub(super) fn run_adjustment(&mut self, shards: &mut impl Shards, time: Time) {
        let (Ledger { charges, keys, .. }, adjustment) = (&self.preparer.ledger, self.adjustment);
        self.answers.clear();
        for charge in charges {
            let states = shards.shard(charge.key.hash);
            let slot = states.find(charge, charge.key.within(keys)).or_else(|| {
                (adjustment != Adjustment::Reset).then(|| states.add(charge, keys, time.now_ms))
            });
            let adjust = |slot| {
                let column = states.column(charge.rule);
                let has_changed = column.adjust(slot, charge, adjustment, time);
                let for_ms = self.policy.rule(charge.rule).takes_back_within_ms;
                if adjustment == Adjustment::Reset && for_ms > 0 {
                    // Redis would stall if all the keys of a large reset expired at once.
                    column.note_reset(slot, for_ms + charge.key.hash % for_ms);
                }
                has_changed
            };
            self.answers
                .list
                .push(Answer { has_changed: slot.is_some_and(adjust), ..Answer::NONE });
        }
    }

    /// Whether it resets its states.
    pub fn is_reset(&self) -> bool {
        self.action == Action::Adjust && self.adjustment == Adjustment::Reset
    }

    /// Once run: the charges whose states differ by more than the passing of time.
    pub fn changed(&self) -> impl Iterator<Item = &Charge> {
        let settled = self.charges().iter().zip(self.answers());
        settled.filter(|(_, answer)| answer.has_changed).map(|(charge, _)| charge)
    }
}
