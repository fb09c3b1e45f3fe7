//! Values in profiles that the rest of the policy does not take as they were meant.

use alloc::{format, vec::Vec};
use core::ops::Range;

use hashbrown::{HashMap, HashSet};
use smol_str::SmolStr;

use crate::{
    Policy,
    compact_sort::CompactSort,
    config::{Findings, json::Node},
    policy::{Attribute, Condition, Test},
    text::Quoted,
};

/// Each value that any profile gives an attribute, in order.
fn profile_values(policy: &Policy) -> Vec<(Attribute, &str)> {
    let all = policy.clients().profiles().iter().flat_map(|profile| profile.values());
    let mut values: Vec<_> = all.filter(|(_, value)| !value.is_empty()).collect();
    values.compact_sort();
    values.dedup();
    values
}

pub(super) fn check(policy: &Policy, findings: &mut Findings) {
    let values = profile_values(policy);
    other_cases(policy, &values, findings);
    unfit_supplies(policy, &values, findings);
}

/// Warns where a condition asks for `pro`, some profile has `Pro`, and no condition asks for that.
fn other_cases(policy: &Policy, values: &[(Attribute, &str)], findings: &mut Findings) {
    let of_overrides = policy.rules().iter().flat_map(|rule| &rule.overrides);
    let conditions = (of_overrides.map(|it| (&it.condition, &it.span)))
        .chain(policy.resources().iter().map(|it| (&it.condition, &it.name_span)));
    let (mut exact, mut folded, mut seen) = (HashSet::new(), HashMap::new(), HashSet::new());
    for (condition, span) in conditions {
        for (attribute, asked) in asked_of_profiles(policy, condition) {
            // Many conditions may share one long list.
            for value in asked.iter().filter(|_| !seen.contains(&asked.as_ptr())) {
                exact.insert((attribute, value.as_str()));
                folded.entry((attribute, value.to_lowercase())).or_insert((value, span));
            }
            seen.insert(asked.as_ptr());
        }
    }
    for &(attribute, value) in values.iter().filter(|it| !folded.is_empty() && !exact.contains(*it))
    {
        let Some(&(asked, span)) = folded.get(&(attribute, value.to_lowercase())) else { continue };
        let name = Quoted(policy.attributes().name(attribute));
        let test = format!("{{\"equals\": {}, \"ignoreCase\": true}}", Node::text(asked.as_str()));
        let (value, asked) = (Quoted(value), Quoted(asked));
        let cause =
            format!("a profile sets {name} to {value}, which is not the {asked} asked for here");
        let hint = format!("spell the two alike, or write {}", Quoted(&test));
        findings.warn(Range::clone(span), cause).hint(hint);
    }
}

fn asked_of_profiles<'p>(
    policy: &'p Policy,
    condition: &'p Condition,
) -> impl Iterator<Item = (Attribute, &'p [SmolStr])> {
    condition.predicates().filter_map(|predicate| {
        let attribute = predicate.reads.filter(|&it| policy.attributes().is_profile_only(it))?;
        if let Test::OneOf(values) = &*predicate.test {
            Some((attribute, &values[..]))
        } else {
            None
        }
    })
}

/// Warns where a profile's value would make each of its client's requests an error.
fn unfit_supplies(policy: &Policy, values: &[(Attribute, &str)], findings: &mut Findings) {
    for rule in policy.rules() {
        for supply in rule.supplies.first().into_iter().flatten() {
            // An override may be there to deal with such a value.
            if rule.overrides.iter().any(|it| it.condition.reads(supply.attribute)) {
                continue;
            }
            let name = policy.attributes().name(supply.attribute);
            let mut given = values.iter().filter(|&&(attribute, _)| attribute == supply.attribute);
            let error =
                given.find_map(|(_, value)| rule.read_supplied(0, supply, name, value).err());
            if let Some((error, span)) = error.zip(rule.span(supply.field, None)) {
                let cause = format!("in a profile, {}", error.message());
                findings.warn(span, cause).hint_with(|| error.hint().map(Into::into));
            }
        }
    }
}
