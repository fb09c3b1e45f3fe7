//! Random policies and traffic, small enough that every limit is met.

use proptest::{collection::vec, option, prelude::*, sample::select};
use serde_json::{Map, Value, json};
use tokenweir_core::Request;

use super::Fraction;

const RULES: usize = 4;
const CLIENTS: &[&str] = &["a", "b", "vip", "a-guest-with-a-long-name"];
const KEYS: &[&[&str]] = &[&["client"], &["client"], &["org"], &[], &["client", "resource"]];

pub(super) fn org_of(client: &str) -> &'static str {
    if matches!(client, "a" | "vip") { "x" } else { "" }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Bucket { refill: u64 },
    Fixed { on_clock: bool },
    Sliding,
    Leaky { max_delay: u64 },
    Concurrency,
}

impl Kind {
    /// The kind's name, and those of its amount and its span.
    fn names(self) -> [&'static str; 3] {
        match self {
            Self::Bucket { .. } => ["tokenBucket", "capacity", "per"],
            Self::Fixed { .. } => ["fixedWindow", "limit", "window"],
            Self::Sliding => ["slidingWindow", "limit", "window"],
            Self::Leaky { .. } => ["leakyBucket", "rate", "per"],
            Self::Concurrency => ["concurrency", "limit", "leaseTtl"],
        }
    }

    pub(super) fn name(self) -> &'static str {
        self.names()[0]
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct RuleSpec {
    pub(super) kind: Kind,
    pub(super) amount: u64,
    pub(super) span: u64,
    pub(super) key: &'static [&'static str],
    pub(super) shadow: bool,
    /// The amount for the client `vip`, where 0 lifts the rule.
    vip_amount: Option<u64>,
}

impl RuleSpec {
    pub(super) fn rate(&self) -> Fraction {
        Fraction::new(self.amount, self.span)
    }

    pub(super) fn in_force_for(self, client: &str) -> Option<Self> {
        let amount = self.vip_amount.filter(|_| client == "vip").unwrap_or(self.amount);
        (amount > 0).then_some(Self { amount, ..self })
    }

    fn to_json(self) -> Value {
        let [kind, amount, span] = self.kind.names();
        let mut rule = json!({
            "kind": kind, amount: self.amount, span: format!("{}ms", self.span),
            "key": self.key, "shadow": self.shadow,
        });
        match self.kind {
            Kind::Bucket { refill } => rule["refill"] = json!(refill),
            Kind::Fixed { on_clock: true } => rule["align"] = json!("clock"),
            Kind::Leaky { max_delay } => rule["maxDelay"] = json!(format!("{max_delay}ms")),
            _ => {}
        }
        rule["overrides"] = match self.vip_amount {
            Some(0) => json!([{ "when": { "plan": "gold" }, "unlimited": true }]),
            Some(other) => json!([{ "when": { "plan": "gold" }, amount: other }]),
            None => json!([]),
        };
        rule
    }
}

#[derive(Clone, Debug)]
pub(super) struct ResourceSpec {
    pub(super) method: Option<&'static str>,
    pub(super) cost: Option<u64>,
    pub(super) rules: Vec<usize>,
}

/// Rules are numbered from 0, and linked rules after them.
#[derive(Clone, Debug)]
pub(crate) struct Spec {
    pub(super) rules: Vec<RuleSpec>,
    pub(super) links: Vec<Vec<usize>>,
    pub(super) resources: Vec<ResourceSpec>,
}

impl Spec {
    pub(crate) fn to_json(&self) -> String {
        let names = |numbers: &[usize]| numbers.iter().map(|n| format!("r{n}")).collect::<Vec<_>>();
        let links = self.links.iter().map(|link| json!({ "kind": "linked", "rules": names(link) }));
        let rules = self.rules.iter().map(|rule| rule.to_json()).chain(links);
        let resources = self.resources.iter().map(|spec| {
            let mut resource = json!({ "rules": names(&spec.rules) });
            spec.method.inspect(|method| resource["match"] = json!({ "method": method }));
            spec.cost.inspect(|cost| resource["cost"] = json!(cost));
            resource
        });
        let numbered = |prefix: &str, items: Vec<Value>| -> Map<_, _> {
            items.into_iter().enumerate().map(|(n, item)| (format!("{prefix}{n}"), item)).collect()
        };
        json!({
            "clients": { "a": { "org": "x" }, "vip": { "org": "x", "plan": "gold" } },
            "rules": numbered("r", rules.collect()),
            "resources": numbered("s", resources.collect()),
        })
        .to_string()
    }

    /// The same policy with other amounts and spans, and the kind and key of one rule changed too.
    pub(crate) fn revised(&self, other: &Self) -> Self {
        let revise =
            |(old, new): (&RuleSpec, &RuleSpec)| RuleSpec { kind: old.kind, key: old.key, ..*new };
        let mut rules: Vec<_> = self.rules.iter().zip(&other.rules).map(revise).collect();
        rules[0] = other.rules[0];
        Self { rules, ..other.clone() }
    }
}

fn rule() -> impl Strategy<Value = RuleSpec> {
    let kind = prop_oneof![
        (1..4u64).prop_map(|refill| Kind::Bucket { refill }),
        any::<bool>().prop_map(|on_clock| Kind::Fixed { on_clock }),
        Just(Kind::Sliding),
        (0..25u64).prop_map(|max_delay| Kind::Leaky { max_delay }),
        Just(Kind::Concurrency),
    ];
    let shadow = proptest::bool::weighted(0.2);
    (kind, 1..12u64, 1..20u64, select(KEYS), shadow, option::weighted(0.4, 0..12u64)).prop_map(
        |(kind, amount, span, key, shadow, vip_amount)| RuleSpec {
            kind,
            amount,
            span,
            key,
            shadow,
            vip_amount,
        },
    )
}

pub(crate) fn spec() -> impl Strategy<Value = Spec> {
    let method = option::of(select(["GET", "POST"].as_slice()));
    let resource = (method, option::weighted(0.3, 0..3u64), vec(0..RULES + 2, 0..3))
        .prop_map(|(method, cost, rules)| ResourceSpec { method, cost, rules });
    (vec(rule(), RULES), vec(0..RULES, 1..3), vec(0..=RULES, 1..3), vec(resource, 1..4)).prop_map(
        |(rules, inner, outer, resources)| Spec { rules, links: vec![inner, outer], resources },
    )
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Ask {
    pub(crate) time: u64,
    pub(crate) client: &'static str,
    pub(crate) method: &'static str,
    pub(crate) cost: Option<u64>,
    pub(crate) duration: Option<u64>,
}

impl Ask {
    pub(crate) fn request(&self) -> Request<'static> {
        let request = Request::at(self.time).client(self.client).method(self.method);
        let request = self.cost.map_or(request, |cost| request.cost(cost));
        self.duration.map_or(request, |duration| request.duration_ms(duration))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    Handle(Ask),
    GiveBack(Ask),
    /// Releases the lease of the step so many before.
    Release(usize),
}

/// Time mostly runs forward, and one request in eight comes late.
pub(crate) fn steps() -> impl Strategy<Value = Vec<Step>> {
    let who = (select(CLIENTS), select(["GET", "POST"].as_slice()));
    let numbers = (option::weighted(0.3, 0..4u64), option::of(0..10u64));
    let times = (0..3u64, option::weighted(0.125, 1..15u64));
    vec((0..12usize, times, who, numbers), 1..60).prop_map(|drawn| {
        let mut now = 100;
        let step = |(sort, (elapsed, late), (client, method), (cost, duration)): (
            _,
            (u64, Option<u64>),
            _,
            _,
        )| {
            now += elapsed;
            let ask = Ask { time: now - late.unwrap_or(0), client, method, cost, duration };
            match sort {
                0 => Step::GiveBack(ask),
                1 | 2 => Step::Release(sort),
                _ => Step::Handle(ask),
            }
        };
        drawn.into_iter().map(step).collect()
    })
}
