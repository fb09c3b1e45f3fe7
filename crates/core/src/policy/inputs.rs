//! What a policy asks of requests, for those who read them from a log or copy them into wasm.

use alloc::vec::Vec;

use hashbrown::HashSet;

use super::{Attribute, Cost, Policy, Resource};
use crate::ResourceAction;

/// An attribute that a policy reads from requests.
#[derive(Clone, Copy, Debug)]
pub struct Input<'p> {
    /// Its name.
    pub name: &'p str,
    /// Whether requests can do without it, since a path pattern or the policy itself may give it.
    pub is_optional: bool,
    /// Whether only rules' fields read it, which have defaults for it.
    pub has_default: bool,
    /// Whether its value picks a state. That holds for `path` if a parameter's does.
    pub is_key: bool,
    /// Whether a cost adds it up, or it may supply an amount.
    pub is_number: bool,
    /// Whether only a `countIf` or a `finalCost` reads it, so that it may come with the outcome.
    pub is_outcome: bool,
}

impl Policy {
    /// The index and the name of each resource that blocks, and whether it is a shadow.
    #[doc(hidden)]
    pub fn blocks(&self) -> impl Iterator<Item = (u32, &str, bool)> {
        let blocks = self.resources().iter().filter(|it| it.action == Some(ResourceAction::Block));
        blocks.map(|it| (it.index, it.name.as_str(), it.is_shadow))
    }

    /// Whether the policy may give an attribute its value, by itself, a profile or a path's parameter.
    #[doc(hidden)]
    pub fn gives(&self, name: &str) -> bool {
        let attributes = self.attributes();
        attributes.find(name).is_some_and(|it| {
            it == Attribute::RESOURCE
                || attributes.is_set_by_profiles(it)
                || attributes.is_captured(it)
                || attributes.derived_place(it).is_some()
        })
    }

    /// The attributes that keys, conditions and costs read, and that no profile sets.
    #[doc(hidden)]
    pub fn inputs(&self) -> Vec<Input<'_>> {
        let attributes = self.attributes();
        let mut keys: HashSet<_> =
            self.rules().iter().flat_map(|rule| &rule.key).map(|part| &part.attribute).collect();
        if keys.iter().any(|&&key| attributes.is_read_from_path(key)) {
            keys.insert(&Attribute::PATH);
        }
        let terms = self.resources().iter().flat_map(costs).flat_map(|cost| match cost {
            Cost::Sum(terms) => terms.as_slice(),
            _ => &[],
        });
        let supplies = self.rules().iter().flat_map(|rule| rule.supplies.iter().flatten());
        let supplied: HashSet<_> = supplies.map(|supply| &supply.attribute).collect();
        let terms: HashSet<_> = terms.map(|(attribute, _)| attribute).collect();
        let input = |attribute| Input {
            name: attributes.name(attribute),
            is_optional: attribute == Attribute::RESOURCE
                || attribute != Attribute::METHOD && !attributes.is_needed(attribute)
                || attributes.is_read_from_path(attribute),
            has_default: supplied.contains(&attribute)
                && !attributes.is_needed(attribute)
                && !attributes.is_read_from_path(attribute),
            is_outcome: attribute != Attribute::METHOD && !attributes.is_read_at_arrival(attribute),
            is_key: keys.contains(&attribute),
            is_number: terms.contains(&attribute)
                || supplied.contains(&attribute) && !attributes.is_needed(attribute),
        };
        let needs_method = |resource: &Resource| {
            costs(resource).any(|cost| matches!(cost, Cost::ByMethod(it) if !it.lists_missing()))
        };
        let is_method_only_in_costs = self.resources().iter().any(needs_method)
            && !attributes.is_read(Attribute::METHOD)
            && !attributes.is_set_by_profiles(Attribute::METHOD);
        let method = is_method_only_in_costs.then_some(Attribute::METHOD);
        attributes.read_from_requests().chain(method).map(input).collect()
    }
}

/// A resource's `finalCost`, if it has one, and its `cost`.
fn costs(resource: &Resource) -> impl Iterator<Item = &Cost> {
    let final_cost = resource.finishing.as_ref().and_then(|it| it.final_cost.as_ref());
    final_cost.into_iter().chain([&resource.cost])
}
