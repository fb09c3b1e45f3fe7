//! Finds the rule with whose states the stats of unlisted clients can ride.

use alloc::vec::Vec;

use super::{Attribute, Parts, Resource, is_profile_only};

/// A rule that every request of an unlisted client is charged to under the client's own key,
/// whichever resources it gets.
pub(super) fn find(parts: &Parts) -> Option<usize> {
    let Parts { rules, resources, attributes, clients, is_plan_file, .. } = parts;
    let unlisted = &clients.profiles()[0];
    let is_sure_to_match = |resource: &&Resource| {
        let condition = &resource.condition;
        let holds = |(attribute, values): &(Attribute, Vec<_>)| {
            is_profile_only(*attribute, attributes)
                && values.contains(&unlisted.get(*attribute).into())
        };
        condition.patterns.is_empty()
            && condition.addresses.is_none()
            && condition.values.iter().all(holds)
    };
    let is_sure_to_charge = |&index: &usize| {
        let rule = &rules[index];
        let is_never_skipped = !(rule.shadow || rule.holds_leases() || rule.can_be_lifted());
        rule.is_keyed_by_client && is_never_skipped
    };
    let mentions = &resources.iter().find(is_sure_to_match)?.mentions;
    let rule = mentions.iter().map(|mention| mention.rule).find(is_sure_to_charge)?;
    let charges_it = |resource: &Resource| {
        resource.mentions.iter().any(|mention| mention.rule == rule)
            && !resource.condition.captures(Attribute::CLIENT)
    };
    // Under a policy, though not under a plan file, a request may name any resource.
    (*is_plan_file || resources.iter().all(charges_it)).then_some(rule)
}
