//! A request as a policy sees it, for reports that choose or group rows by that.

use super::{Bill, Op};
use crate::{
    Request,
    policy::{Context, Facts, Path},
};

/// A request within one of the resources that it got, or within none.
pub struct Sight<'a>(Context<'a>);

impl<'a> Sight<'a> {
    /// What the policy gives an attribute: the resource's name, a profile's value, or a parameter.
    pub fn given(&self, name: &str) -> Option<&'a str> {
        let attributes = self.0.facts.attributes;
        match attributes.find(name)? {
            it if name == "resource" || attributes.is_set_by_profiles(it) => Some(self.0.value(it)),
            it => self.0.parameter(it),
        }
    }

    /// What the resource costs a request that is its own outcome, in the end.
    pub fn cost(&self) -> u64 {
        let Some(resource) = self.0.resource.filter(|it| it.action.is_none()) else { return 0 };
        let first = resource.cost.of(&self.0).unwrap_or(0);
        resource.finishing.as_ref().map_or(first, |it| it.cost(&self.0, first).0)
    }
}

impl Op {
    /// Once prepared: the bill of its first request.
    pub fn first_bill(&self) -> Bill<'_> {
        self.bill(&self.entries[0])
    }

    /// Once prepared for `request`: shows it within each resource that it got, or else within none.
    pub fn sight(&mut self, request: &Request<'_>, mut visit: impl FnMut(&Sight<'_>)) {
        let (policy, entry) = (&self.policy, &self.entries[0]);
        let got = &self.preparer.ledger.resources[entry.resources.range()];
        let clients = policy.clients();
        let profile = &clients.profiles()[clients.profile_of(entry.standing).unwrap_or(0)];
        let show = |facts: &Facts<'_>, readings: &[Path<'_>]| {
            if got.is_empty() {
                visit(&Sight(Context::new(facts, &readings[0])));
            }
            for resource in got.iter().map(|&index| &policy.resources()[index as usize]) {
                visit(&Sight(resource.context_when_named(facts, readings)));
            }
        };
        let (client, view) = ((request.asker(), request.asker()), &mut self.preparer.scratch.view);
        view.with_facts(policy, request, profile, client, request.timestamp_ms, show);
    }
}
