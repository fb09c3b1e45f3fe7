//! Overrides and resources that no request can get.

use alloc::{format, string::String, vec, vec::Vec};
use core::cell::Cell;

use hashbrown::{HashMap, HashSet};

use crate::{
    Policy,
    config::Findings,
    policy::{Attribute, Clause, Condition, Predicate, Resource, Test},
    text::Quoted,
};

/// A condition is compared with this many earlier ones, which keeps a long list quick to check.
const MOST_COMPARED: usize = 200;

/// How many values are compared among all overrides, or all resources. The rest get no warning.
const MOST_VALUES_COMPARED: usize = 5_000_000;

pub(super) fn overrides(policy: &Policy, findings: &mut Findings) {
    let (known, budget) = (KnownValues::of(policy), Cell::new(MOST_VALUES_COMPARED));
    for (rule_index, rule) in policy.rules().iter().enumerate() {
        let conditions: Vec<_> = rule.overrides.iter().map(|each| &each.condition).collect();
        for (index, each) in rule.overrides.iter().enumerate() {
            let why = match hiding(&each.condition, &conditions[..index], &budget) {
                Some(Hiding::One(at)) => {
                    Some(format!("override {} holds whenever it does, and comes first", at + 1))
                }
                Some(Hiding::Several) => {
                    Some("for each of its values, an earlier override comes first".into())
                }
                None => None,
            };
            let clauses = each.condition.clauses.iter();
            let contradictions: Option<Vec<_>> =
                clauses.map(|clause| known.contradiction(rule_index, clause)).collect();
            if let Some(why) = contradictions.and_then(|mut all| all.pop()).or(why) {
                findings.warn(each.span.clone(), format!("this override is never reached: {why}"));
            }
        }
    }
}

pub(super) fn resources(policy: &Policy, findings: &mut Findings) {
    let mut groups = HashMap::<u32, (Vec<&Resource>, Vec<&Condition>)>::new();
    let budget = Cell::new(MOST_VALUES_COMPARED);
    for resource in policy.resources() {
        let Some(group) = &resource.group else { continue };
        let (earlier, conditions) = groups.entry(group.first).or_default();
        if let Some(hiding) = hiding(&resource.condition, conditions, &budget) {
            let (who, where_to) = match hiding {
                Hiding::One(at) => {
                    let name = Quoted(&earlier[at].name);
                    (format!("{name} comes earlier"), format!("move it above {name}"))
                }
                Hiding::Several => ("another resource comes earlier".into(), "move it up".into()),
            };
            let (name, group) = (Quoted(&resource.name), Quoted(&group.name));
            let cause = format!(
                "no request gets the resource {name}: whenever it matches, {who} in the group {group}"
            );
            findings.warn(resource.name_span.clone(), cause).hint(where_to);
        }
        earlier.push(resource);
        conditions.push(&resource.condition);
    }
}

enum Hiding {
    /// By the earlier condition of this index.
    One(usize),
    Several,
}

/// How earlier conditions leave nothing for a later one, if they do.
fn hiding(later: &Condition, earlier: &[&Condition], budget: &Cell<usize>) -> Option<Hiding> {
    let all =
        earlier.iter().enumerate().flat_map(|(at, it)| it.clauses.iter().map(move |it| (at, it)));
    let covering = |part: &Clause| {
        let tests = part.predicates.iter().map(|it| &it.test).filter(|it| !it.is_long());
        let cost = 1 + tests.map(|it| it.value_count()).sum::<usize>();
        let is_paid = |_: &_| budget.replace(budget.get().saturating_sub(cost)) >= cost;
        let mut compared = all.clone().take(MOST_COMPARED).take_while(is_paid);
        compared.find(|(_, first)| first.covers(part)).map(|(at, _)| at)
    };
    let mut hiders = Vec::new();
    for clause in &later.clauses {
        // It is no mistake that a named list is empty for now.
        let mut required = clause.predicates.iter().filter_map(Predicate::required);
        if budget.get() == 0 || required.any(|test| test.value_count() == 0) {
            return None;
        }
        let by_values = || {
            let covered = |parts: Vec<Clause>| parts.iter().map(covering).collect::<Option<_>>();
            (0..clause.predicates.len()).filter_map(|at| split(clause, at)).find_map(covered)
        };
        hiders.extend(covering(clause).map(|at| vec![at]).or_else(by_values)?);
    }
    hiders.dedup();
    Some(if let [only] = hiders[..] { Hiding::One(only) } else { Hiding::Several })
}

/// A clause for each value of one of its predicates, if that has a few.
fn split(clause: &Clause, at: usize) -> Option<Vec<Clause>> {
    let Predicate { reads, .. } = clause.predicates[at];
    let Test::OneOf(values) = clause.predicates[at].required()? else { return None };
    let with_only = |value: &_| {
        let mut part = clause.clone();
        part.predicates[at] = Predicate::new(reads, Test::OneOf(vec![Clone::clone(value)]));
        part
    };
    (2..=MOST_COMPARED).contains(&values.len()).then(|| values.iter().map(with_only).collect())
}

/// The values that profiles give their attributes, which are the only ones that those can have.
struct KnownValues<'p> {
    policy: &'p Policy,
    of_profiles: HashSet<(Attribute, &'p str)>,
    captures_resource: bool,
    /// Each resource's name, with each rule of it that has overrides.
    uses: HashSet<(&'p str, usize)>,
}

impl<'p> KnownValues<'p> {
    fn of(policy: &'p Policy) -> Self {
        let profiles = policy.clients().profiles().iter();
        let mut resources = policy.resources().iter();
        let uses = resources.clone().flat_map(|resource| {
            resource.mentions.iter().map(|mention| (&*resource.name, mention.rule))
        });
        Self {
            policy,
            uses: uses.filter(|&(_, rule)| !policy.rules()[rule].overrides.is_empty()).collect(),
            of_profiles: profiles.flat_map(|profile| profile.values()).collect(),
            captures_resource: resources.any(|r| r.condition.captures(Attribute::RESOURCE)),
        }
    }

    /// Why no request meets the clause, if that is plain.
    fn contradiction(&self, rule: usize, clause: &Clause) -> Option<String> {
        let attributes = self.policy.attributes();
        let mut short = clause.listed_values().filter(|(_, all)| all.len() <= MOST_COMPARED);
        short.find_map(|(attribute, values)| {
            let (name, first) = (Quoted(attributes.name(attribute)), Quoted(values.first()?));
            if attribute == Attribute::RESOURCE {
                let is_met = values.iter().any(|v| self.uses.contains(&(&**v, rule)));
                let why = match self.policy.resource_index(&values[0]) {
                    Some(_) => "does not use this rule",
                    None => "is not defined",
                };
                return (!is_met && !self.captures_resource)
                    .then(|| format!("the resource {first} {why}"));
            }
            let is_possible = !attributes.is_set_by_profiles(attribute)
                || attribute == Attribute::METHOD
                || values
                    .iter()
                    .any(|v| v.is_empty() || self.of_profiles.contains(&(attribute, &**v)));
            (!is_possible).then(|| format!("profiles set {name}, and none sets it to {first}"))
        })
    }
}
