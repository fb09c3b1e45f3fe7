//! What differs between the rules of two policies, and between their overrides.

use alloc::{vec, vec::Vec};

use hashbrown::HashMap;

use super::{
    ConfigEdit, ConfigPart, Difference, Sign, at,
    meaning::{Amounts, Digests, RuleMeaning},
    order, paired,
};
use crate::Policy;

/// An override's index in the old rule and in the new one.
type Places = [Option<usize>; 2];

pub(super) fn compare(policies: [&Policy; 2], found: &mut Vec<Difference>) {
    let rule = |side: usize, index: usize| &policies[side].rules()[index];
    let find = |side: usize, index| policies[1 - side].rule_index(&rule(side, index).name);
    let mut digests = Digests::new();
    for places in paired(policies.map(|it| it.rules().len()), find) {
        let rules = at(places, |side, index| RuleMeaning::of(index, policies[side], &mut digests));
        let rules = rules.each_ref().map(Option::as_ref);
        let is_plan = policies[usize::from(places[1].is_some())].is_plan_file();
        let part = if is_plan { ConfigPart::Plan } else { ConfigPart::Rule };
        let Some(name) = rules[1].or(rules[0]).map(|it| it.name) else { continue };
        let overrides = paired_overrides(rules);

        let variants = variants_changed_by_rule(rules, &overrides);
        if variants.iter().any(|it| !it.is_empty()) {
            let places = at(places, |side, index| (index, &variants[side]));
            found.push(Difference::new(part, name, places, |(index, variants): (_, &Vec<_>)| {
                variants.iter().map(move |&variant| Sign::Variant(index, variant))
            }));
        }
        compare_overrides(name, rules, &overrides, found);
    }
}

/// An override is known by its `when`. A second with the same one is never reached.
fn paired_overrides(rules: [Option<&RuleMeaning<'_>>; 2]) -> Vec<Places> {
    let conditions = rules.map(|rule| rule.map_or(&[][..], |it| &it.conditions));
    let first: [HashMap<_, _>; 2] =
        conditions.map(|all| all.iter().enumerate().rev().map(|(at, it)| (it, at)).collect());
    let find_in = |other: usize, side: usize, index: usize| {
        first[other].get(&conditions[side][index]).copied()
    };
    let is_repeated = |side, index| find_in(side, side, index) != Some(index);
    paired(conditions.map(<[_]>::len), |side, index| find_in(1 - side, side, index))
        .filter(|&places| !at(places, is_repeated).contains(&Some(true)))
        .collect()
}

/// The variants of each rule under which a change to the rule itself shows. An override that
/// replaces an edited amount hides it.
fn variants_changed_by_rule(
    rules: [Option<&RuleMeaning<'_>>; 2],
    overrides: &[Places],
) -> [Vec<usize>; 2] {
    let [Some(old), Some(new)] = rules else { return rules.map(enforced_variants) };
    if old.frame != new.frame {
        return rules.map(enforced_variants);
    }
    let own = [&old.amounts[0], &new.amounts[0]];
    if own[0] == own[1] {
        return Default::default();
    }
    let mut variants = [vec![0], vec![0]];
    for &places in overrides {
        let [Some(before), Some(after)] = places.map(|it| it.map(|at| at + 1)) else { continue };
        let under = [&old.amounts[before], &new.amounts[after]];
        if edited_fields(own).all(|field| inherits(field, under, own)) {
            variants[0].push(before);
            variants[1].push(after);
        }
    }
    variants
}

fn enforced_variants(rule: Option<&RuleMeaning<'_>>) -> Vec<usize> {
    let all = rule.into_iter().flat_map(|it| it.amounts.iter().enumerate());
    all.filter(|(_, amounts)| !amounts.is_empty()).map(|(variant, _)| variant).collect()
}

fn edited_fields([old, new]: [&Amounts<'_>; 2]) -> impl Iterator<Item = usize> {
    (0..old.len().max(new.len())).filter(|&field| old.get(field) != new.get(field))
}

/// Whether an override leaves a field as its rule has it, in both policies.
fn inherits(field: usize, under: [&Amounts<'_>; 2], own: [&Amounts<'_>; 2]) -> bool {
    (0..2).all(|side| under[side].get(field) == own[side].get(field))
}

fn compare_overrides(
    name: &str,
    rules: [Option<&RuleMeaning<'_>>; 2],
    overrides: &[Places],
    found: &mut Vec<Difference>,
) {
    let kept: Vec<_> = overrides.iter().filter_map(|&[old, new]| old.zip(new)).collect();
    let moved = rules[1].map_or_else(Vec::new, |RuleMeaning { conditions, amounts, .. }| {
        order::moved_ahead(conditions, &kept, |one, other| amounts[one + 1] != amounts[other + 1])
    });
    for &places in overrides {
        let is_edited = match (rules, places) {
            ([Some(old), Some(new)], [Some(before), Some(after)]) => {
                let under = [&old.amounts[before + 1], &new.amounts[after + 1]];
                let own = [&old.amounts[0], &new.amounts[0]];
                edited_fields(under).any(|field| !inherits(field, under, own))
            }
            _ => true,
        };
        let signs = [0, 1].map(|side| Some(Sign::Variant(rules[side]?.index, places[side]? + 1)));
        let difference = |signs| Difference {
            override_index: places[1].or(places[0]),
            ..Difference::new(ConfigPart::Override, name, signs, |sign| [sign])
        };
        if is_edited {
            found.push(difference(signs));
        } else if places[1].is_some_and(|index| moved[index]) {
            found.push(Difference { edit: ConfigEdit::Moved, ..difference([None, signs[1]]) });
        }
    }
}
