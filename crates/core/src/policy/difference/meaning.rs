//! The parts of a policy with their spelling taken away, so that equal ones compare as equal.
//! Attributes and rules go by their names, since each policy numbers them in its own way.

use alloc::{boxed::Box, string::String, sync::Arc, vec::Vec};
use core::{hash::BuildHasher, hash::BuildHasherDefault, ops::RangeInclusive};

use fnv::FnvHasher;
use hashbrown::HashMap;
use ipnet::IpNet;
use smol_str::SmolStr;

use crate::{
    Policy, ResourceAction,
    engine::Step,
    kind::{Fields, RuleKind, SettingValue},
    kinds::{CalendarWindow, LeakyBucket, NginxBucket, TokenBucketRule},
    policy::{
        Attribute, Clause, Comparison, Condition, Cost, Derived, Filter, Networks, Pattern, Piece,
        Predicate, Resource, Rule, Schedule, Test as Compiled,
        address::PrefixLengths,
        clients::Profile,
        path::{Position, Segment},
    },
    state::Penalties,
};

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.collect();
    items.sort_unstable();
    items
}

/// The entries of a clause, each with the name of its attribute, and sorted by that.
pub(super) type Tests<'p> = Vec<(&'p str, Test<'p>)>;

/// The clauses of a condition.
pub(super) type Alternatives<'p> = Vec<Tests<'p>>;

#[derive(PartialEq, Eq, Hash)]
pub(super) enum Test<'p> {
    /// The flag says whether a request with no path fits too.
    Path(Vec<Route<'p>>, bool),
    OneOf(&'p [SmolStr]),
    Address(Vec<IpNet>, &'p [SmolStr]),
    Text(Comparison, bool, &'p [SmolStr]),
    Range(&'p RangeInclusive<u64>),
    Time(&'p Schedule),
    Not(Box<Self>),
    /// The digest of a test with very many values.
    Long(u64),
}

/// The digest of each long test that has been met, since many conditions may share one list.
pub(super) type Digests = HashMap<*const Compiled, u64>;

#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Route<'p> {
    pub(super) head: &'p [Segment],
    /// What follows `{*rest}`, if it has that.
    pub(super) tail: Option<&'p [Segment]>,
    parameters: Vec<(&'p str, Position)>,
}

/// `counts` says whether a path parameter's name is part of the meaning.
fn alternatives<'p>(
    condition: &'p Condition,
    policy: &'p Policy,
    counts: &dyn Fn(&str) -> bool,
    digests: &mut Digests,
) -> Alternatives<'p> {
    let name = |attribute: Attribute| policy.attributes().name(attribute);
    let route = |pattern: &'p Pattern| {
        let parameters = pattern
            .parameters
            .iter()
            .filter(|(it, _)| policy.attributes().is_read_from_path(*it))
            .map(|&(it, position)| (name(it), position));
        Route {
            head: &pattern.head,
            tail: pattern.has_rest.then_some(&pattern.tail),
            parameters: parameters.filter(|(name, _)| counts(name)).collect(),
        }
    };
    let in_full = |test: &'p Compiled| match test {
        Compiled::Path(patterns) => {
            let mut routes = sorted(patterns.list.iter().map(route));
            routes.dedup();
            Test::Path(routes, patterns.admit_no_path)
        }
        Compiled::OneOf(values) => Test::OneOf(values),
        Compiled::Address(networks, host_names) => Test::Address(joined(networks), host_names),
        Compiled::Text(it) => Test::Text(it.comparison, it.ignores_case, &it.texts),
        Compiled::Range(range) => Test::Range(range),
        Compiled::Time(schedule) => Test::Time(schedule),
    };
    let mut named = |predicate: &'p Predicate| {
        let test = match predicate.test.is_long() {
            true => Test::Long(*digests.entry(Arc::as_ptr(&predicate.test)).or_insert_with(|| {
                BuildHasherDefault::<FnvHasher>::new().hash_one(in_full(&predicate.test))
            })),
            false => in_full(&predicate.test),
        };
        let test = if predicate.is_negated { Test::Not(test.into()) } else { test };
        (predicate.reads.map_or("time", name), test)
    };
    let tests = |clause: &'p Clause| {
        let mut tests: Vec<_> = clause.predicates.iter().map(&mut named).collect();
        tests.sort_unstable_by_key(|&(name, _)| name);
        tests
    };
    condition.clauses.iter().map(tests).collect()
}

/// The networks, with the two halves of any block joined into it.
fn joined(networks: &Networks) -> Vec<IpNet> {
    let mut blocks = Vec::new();
    for mut block in networks.iter() {
        while let Some(whole) = block.supernet()
            && blocks.pop_if(|half: &mut IpNet| half.supernet() == Some(whole)).is_some()
        {
            block = whole;
        }
        blocks.push(block);
    }
    blocks
}

/// The values of a rule's fields. There are none where an override lifts it.
pub(super) type Amounts<'p> = Vec<Value<'p>>;

#[derive(PartialEq, Eq)]
pub(super) enum Value<'p> {
    /// With the attribute that may supply another.
    Plain(&'p SettingValue, Option<&'p str>),
    /// Likewise, for a zone or a start day, in its one spelling.
    Name(String, Option<&'p str>),
    /// Tokens and milliseconds in lowest terms, since 60 a minute is 1 a second.
    Rate(u64, u64),
    /// Ends the list, so that a kind with no fields differs from a lifted rule.
    Enforced,
}

/// An attribute, whether its case is ignored, and the networks that it is keyed by.
type KeyPart<'p> = (&'p SmolStr, bool, Option<PrefixLengths>);

/// What no override replaces.
#[derive(PartialEq, Eq)]
pub(super) struct Frame<'p> {
    kind: &'p str,
    key: Vec<KeyPart<'p>>,
    is_shadow: bool,
    penalties: &'p Penalties,
}

pub(super) struct RuleMeaning<'p> {
    pub(super) index: usize,
    pub(super) name: &'p str,
    pub(super) frame: Frame<'p>,
    /// For each variant.
    pub(super) amounts: Vec<Amounts<'p>>,
    /// For each override.
    pub(super) conditions: Vec<Alternatives<'p>>,
}

impl<'p> RuleMeaning<'p> {
    pub(super) fn of(index: usize, policy: &'p Policy, digests: &mut Digests) -> Self {
        let rule = &policy.rules()[index];
        let under = |(variant, fields)| match rule.is_lifted(variant) {
            true => Vec::new(),
            false => amounts(rule, fields),
        };
        let key = rule.key_names.iter().zip(&rule.key);
        let conditions = rule
            .overrides
            .iter()
            .map(|it| alternatives(&it.condition, policy, &|_| false, digests));
        Self {
            index,
            name: &rule.name,
            frame: Frame {
                kind: rule.kind(),
                key: sorted(key.map(|(name, it)| (name, it.ignores_case, it.networks))),
                is_shadow: rule.is_shadow,
                penalties: &rule.penalties,
            },
            amounts: rule.variants.iter().enumerate().map(under).collect(),
            conditions: conditions.collect(),
        }
    }
}

fn amounts<'p>(rule: &Rule, fields: &'p Fields) -> Amounts<'p> {
    let has_rate =
        [TokenBucketRule::NAME, LeakyBucket::NAME, NginxBucket::NAME].contains(&rule.kind());
    let per_ms = has_rate.then(|| fields.number("per").ok()).flatten();
    let values = fields.settings.iter().filter_map(|setting| {
        Some(match (setting.field.name, setting.value.number(), per_ms) {
            ("per", _, Some(_)) => return None,
            ("refill" | "rate", Some(tokens), Some(per_ms)) => {
                let divisor = greatest_common_divisor(tokens, per_ms);
                Value::Rate(tokens / divisor, per_ms / divisor)
            }
            (field @ ("zone" | "startDay"), ..) if rule.kind() == CalendarWindow::NAME => {
                let name = fields.text(field).ok()?.trim_start_matches('0').to_ascii_lowercase();
                let is_default = name == "1" || name == "mon";
                Value::Name(
                    if is_default { String::new() } else { name },
                    setting.source.as_deref(),
                )
            }
            _ => Value::Plain(&setting.value, setting.source.as_deref()),
        })
    });
    values.chain([Value::Enforced]).collect()
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

#[derive(PartialEq, Eq)]
pub(super) struct ResourceMeaning<'p> {
    pub(super) name: &'p str,
    pub(super) condition: Alternatives<'p>,
    group: Option<&'p str>,
    /// With whether it is only reported.
    action: (Option<ResourceAction>, bool),
    cost: Price<'p>,
    ending: Option<Ending<'p>>,
    mentions: Vec<(&'p str, u64, Step)>,
}

#[derive(PartialEq, Eq)]
struct Ending<'p> {
    count_if: Option<Alternatives<'p>>,
    final_cost: Option<Price<'p>>,
    within_ms: u64,
    skips_behind_proxy: bool,
}

#[derive(PartialEq, Eq)]
enum Price<'p> {
    Requested,
    /// The default, and the methods that cost something else.
    Stated(u64, Vec<(&'p str, u64)>),
    Sum(Vec<(&'p str, u64)>),
}

impl<'p> ResourceMeaning<'p> {
    pub(super) fn of(
        resource: &'p Resource,
        policy: &'p Policy,
        counts: &dyn Fn(&str) -> bool,
        digests: &mut Digests,
    ) -> Self {
        let price = |cost: &'p Cost| match cost {
            Cost::Requested => Price::Requested,
            Cost::Fixed(cost) => Price::Stated(*cost, Vec::new()),
            Cost::ByMethod(costs) => Price::Stated(costs.default, costs.exceptions()),
            Cost::Sum(terms) => Price::Sum(sorted(
                terms.iter().map(|&(term, weight)| (policy.attributes().name(term), weight)),
            )),
        };
        let ending = resource.finishing.as_ref().map(|it| Ending {
            count_if: it.count_if.as_ref().map(|it| alternatives(it, policy, &|_| false, digests)),
            final_cost: it.final_cost.as_ref().map(price),
            within_ms: it.within_ms,
            skips_behind_proxy: it.skips_behind_proxy,
        });
        let mentions = resource.mentions.iter();
        Self {
            name: &resource.name,
            condition: alternatives(&resource.condition, policy, counts, digests),
            group: resource.group.as_ref().map(|group| group.name.as_str()),
            action: (resource.action, resource.is_shadow),
            cost: price(&resource.cost),
            ending,
            mentions: sorted(
                mentions.map(|it| (&*policy.rules()[it.rule].name, it.times, it.step)),
            ),
        }
    }
}

/// Text, or the name of an attribute with any filter.
type Spelt<'p> = Result<&'p str, (&'p str, &'p Option<Filter>)>;

pub(super) fn derived_meaning<'p>(
    derived: &'p Derived,
    policy: &'p Policy,
    digests: &mut Digests,
) -> Vec<(Alternatives<'p>, Vec<Spelt<'p>>)> {
    let spelt = |piece: &'p Piece| match piece {
        Piece::Text(text) => Ok(&**text),
        Piece::Value(attribute, filter) => Err((policy.attributes().name(*attribute), filter)),
    };
    let case = |(when, value): &'p (Condition, Vec<Piece>)| {
        (alternatives(when, policy, &|_| false, digests), value.iter().map(spelt).collect())
    };
    derived.cases.iter().map(case).collect()
}

/// An empty value is the same as a missing one.
pub(super) fn profile_meaning<'p>(
    profile: &'p Profile,
    policy: &'p Policy,
) -> Vec<(&'p str, &'p str)> {
    let values = profile.values().filter(|(_, value)| !value.is_empty());
    sorted(values.map(|(attribute, value)| (policy.attributes().name(attribute), value)))
}
