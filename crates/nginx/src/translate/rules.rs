//! A rule for each zone, with an override for each use that has other amounts.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{
    Translator,
    json::{self, Entry},
};
use crate::model::Zone;

/// nginx holds a connection's place for as long as it lasts, and a lease must end some time.
const LEASE_TTL: &str = "1d";

impl Translator<'_> {
    pub(super) fn rules(&mut self) -> Vec<Entry> {
        // By zone, and then by amount and delay: the resources.
        let mut uses = BTreeMap::<usize, BTreeMap<(u64, u64), Vec<&str>>>::new();
        for route in &self.routes {
            for limit in self.limits(route).iter().flat_map(|it| &*it.uses) {
                uses.entry(limit.zone)
                    .or_default()
                    .entry((limit.amount, limit.delay))
                    .or_default()
                    .push(&route.name);
            }
        }
        let mut rules = Vec::new();
        for (index, uses) in uses {
            let zone = &self.variables.http.zones[index];
            let key = self.variables.value(zone.directive.word(0), zone.directive.span);
            let mut uses = Vec::from_iter(uses);
            uses.sort_by_key(|(_, resources)| Reverse(resources.len()));

            let is_empty = json::clause(&[json::entry(&key.attribute, r#""""#)]);
            let lifted = (!key.is_never_empty)
                .then(|| format!(r#"{{ "when": {is_empty}, "unlimited": true }}"#));
            let others = uses[1..].iter().map(|(own, resources)| {
                format!(
                    r#"{{ "when": {{ "resource": {} }}, {} }}"#,
                    json::texts(resources),
                    amounts(zone, *own)
                )
            });
            let overrides = match Vec::from_iter(lifted.into_iter().chain(others)) {
                none if none.is_empty() => String::new(),
                all => format!(r#", "overrides": {}"#, json::lines(all.into_iter(), ['[', ']'], 2)),
            };
            let kind = match zone.rate {
                Some((rate, per)) => format!(r#""nginxBucket", "rate": {rate}, "per": "{per}""#),
                None => {
                    format!(r#""concurrency", "leaseTtl": "{LEASE_TTL}", "skipBehindProxy": true"#)
                }
            };
            let part = match &*key.attribute {
                "ip" => r#"{ "attribute": "ip", "v6": 128 }"#.to_owned(),
                attribute => json::quoted(attribute),
            };
            let own = amounts(zone, uses[0].0);
            rules.push(json::entry(
                zone.name,
                format!(r#"{{ "kind": {kind}, {own}, "key": [{part}]{overrides} }}"#),
            ));
            self.keys.insert(index, key);
        }
        rules
    }
}

fn amounts(zone: &Zone<'_>, (amount, delay): (u64, u64)) -> String {
    match zone.rate {
        Some(_) => format!(r#""burst": {amount}, "delay": {delay}"#),
        None => format!(r#""limit": {amount}"#),
    }
}
