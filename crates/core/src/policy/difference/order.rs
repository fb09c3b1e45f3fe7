//! Which overrides, or resources of a group, were reordered to some effect. The first that holds
//! counts, so the order of two matters only if one request can meet both.

use alloc::{collections::BTreeMap, vec, vec::Vec};
use core::net::IpAddr;

use ipnet::IpNet;
use smol_str::SmolStr;

use super::meaning::{Alternatives, Route, Test, Tests};
use crate::policy::{
    Comparison::{Prefix, Suffix},
    path::Segment,
};

/// For each of the new `conditions`, whether it has overtaken one that it can take requests from.
/// `kept` has the old index and the new of those that both policies have, in the new order.
/// `differ` says whether it matters which of two a request gets.
pub(super) fn moved_ahead(
    conditions: &[Alternatives<'_>],
    kept: &[(usize, usize)],
    differ: impl Fn(usize, usize) -> bool,
) -> Vec<bool> {
    let mut moved = vec![false; conditions.len()];
    if kept.is_sorted() {
        return moved;
    }
    // Thousands cannot all be compared with each other. Sorted by their stems, each is compared
    // only with those whose stem its own begins with.
    let attribute = most_telling(conditions);
    let mut filed = Vec::new();
    for &(old, new) in kept {
        let stems = conditions[new].iter().flat_map(|tests| stems(tests, attribute));
        filed.extend(stems.map(|stem| (stem, old, new)));
    }
    filed.sort_unstable();
    let mut open: Vec<&(Vec<u8>, usize, usize)> = Vec::new();
    for entry @ &(ref stem, old, new) in &filed {
        while open.pop_if(|(outer, ..)| !stem.starts_with(outer)).is_some() {}
        for &&(_, other_old, other_new) in &open {
            let first = new.min(other_new);
            moved[first] = moved[first]
                || (old < other_old) != (new < other_new)
                    && differ(new, other_new)
                    && any_pair(&conditions[new], &conditions[other_new], may_overlap);
        }
        open.push(entry);
    }
    moved
}

/// The attribute for which the conditions have the most different stems.
fn most_telling<'p>(conditions: &[Alternatives<'p>]) -> &'p str {
    let mut all = BTreeMap::<_, hashbrown::HashSet<_>>::new();
    for tests in conditions.iter().flatten() {
        for &(name, _) in tests {
            all.entry(name).or_default().extend(stems(tests, name));
        }
    }
    all.into_iter().max_by_key(|(_, stems)| stems.len()).map_or("", |(name, _)| name)
}

/// Bytes for each value that a condition takes for `attribute`. Two conditions can both hold only
/// if a stem of one begins with a stem of the other.
fn stems(tests: &Tests<'_>, attribute: &str) -> Vec<Vec<u8>> {
    // No text has this byte, and no network's stem begins with it.
    const MARK: &[u8] = &[0xFF];
    let of_text = |text: &SmolStr| [MARK, text.as_bytes(), MARK].concat();
    let of_route = |route: &Route<'_>| {
        let literals = route.head.iter().map_while(|segment| match segment {
            Segment::Literal(literal) => Some([literal.as_bytes(), MARK].concat()),
            Segment::Any => None,
        });
        literals.flatten().collect()
    };
    let of_network = |network: &IpNet| {
        let (version, bits) = match network.addr() {
            IpAddr::V4(address) => (4, u128::from(address.to_bits()) << 96),
            IpAddr::V6(address) => (6, address.to_bits()),
        };
        let bits = (0..network.prefix_len()).map(|at| (bits >> (127 - at)) as u8 & 1);
        [version].into_iter().chain(bits).collect()
    };
    match tests.iter().find(|(name, _)| *name == attribute).map(|(_, test)| test) {
        Some(Test::OneOf(values)) => values.iter().map(of_text).collect(),
        Some(Test::Path(routes, false)) => routes.iter().map(of_route).collect(),
        Some(Test::Address(networks, names)) => {
            networks.iter().map(of_network).chain(names.iter().map(of_text)).collect()
        }
        _ => vec![Vec::new()],
    }
}

/// Whether one request can meet both. It may say so wrongly, but misses no case.
fn may_overlap<'p>(one: &Tests<'p>, other: &Tests<'p>) -> bool {
    let shares =
        |one: &[SmolStr], other: &[SmolStr]| one.iter().any(|it| other.binary_search(it).is_ok());
    let agree = |one: &Test<'p>, other: &Test<'p>| match (one, other) {
        (Test::OneOf(one), Test::OneOf(other)) => shares(one, other),
        (Test::Path(one, false), Test::Path(other, false)) => any_pair(one, other, routes_overlap),
        (Test::Address(one, names), Test::Address(other, other_names)) => {
            any_pair(one, other, |a, b| a.contains(b) || b.contains(a))
                || shares(names, other_names)
        }
        (Test::Range(one), Test::Range(other)) => {
            one.start() <= other.end() && other.start() <= one.end()
        }
        (Test::Text(Prefix, false, one), Test::Text(Prefix, false, other)) => {
            any_pair(one, other, |a, b| a.starts_with(&**b) || b.starts_with(&**a))
        }
        (Test::Text(Suffix, false, one), Test::Text(Suffix, false, other)) => {
            any_pair(one, other, |a, b| a.ends_with(&**b) || b.ends_with(&**a))
        }
        (Test::Not(refused), asked) | (asked, Test::Not(refused)) => **refused != *asked,
        (Test::Time(one), Test::Time(other)) => one.may_overlap(other),
        _ => true,
    };
    !any_pair(one, other, |(name, a), (other_name, b)| name == other_name && !agree(a, b))
}

fn any_pair<T>(one: &[T], other: &[T], holds: impl Fn(&T, &T) -> bool) -> bool {
    one.iter().any(|a| other.iter().any(|b| holds(a, b)))
}

fn routes_overlap(one: &Route<'_>, other: &Route<'_>) -> bool {
    let agree = |(a, b): (&Segment, &Segment)| a == b || [a, b].contains(&&Segment::Any);
    let least = |it: &Route<'_>| it.head.len() + it.tail.map_or(0, <[_]>::len);
    let has_room = |a: &Route<'_>, b: &Route<'_>| a.tail.is_some() || least(a) >= least(b);
    let [end, other_end] = [one, other].map(|it| it.tail.unwrap_or(it.head).iter().rev());
    has_room(one, other)
        && has_room(other, one)
        && one.head.iter().zip(other.head).all(agree)
        && end.zip(other_end).all(agree)
}
