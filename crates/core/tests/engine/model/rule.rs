//! A rule, with the amounts that are in force for one request.

use serde_json::{Value, json};

use super::{
    Fraction, address,
    calendar::{Period, WEEKDAYS, Zone},
    entries, items, milliseconds, one_or_more, spelled,
    view::{View, attribute_of, is_set_by_profiles},
    whole_number,
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Bucket { refill: u64, ceiling: u64 },
    Fixed { on_clock: bool },
    Calendar { period: Period, zone: Zone },
    Sliding,
    Leaky { max_delay: u64 },
    Concurrency,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Rule {
    pub(super) kind: Kind,
    /// The `capacity`, `limit` or `rate`.
    pub(super) amount: u64,
    /// The `per`, `window` or `leaseTtl`. A calendar window has none, and this is 1.
    pub(super) span: u64,
    pub(super) shadow: bool,
}

impl Rule {
    /// `replaced` is the override in force, or null. `None` if the request supplies a bad value.
    pub(super) fn read(view: &View, rule: &Value, replaced: &Value) -> Option<Self> {
        let amount = |name: &str| {
            let number = whole_number(&supplied(view, replaced.get(name).unwrap_or(&rule[name])))?;
            (1..=1_000_000_000_000).contains(&number).then_some(number as u64)
        };
        let span = |name: &str| milliseconds(&rule[name]).unwrap();
        let (kind, amount, span) = match rule["kind"].as_str().unwrap() {
            "tokenBucket" => {
                let capacity = amount("capacity")?;
                let all = items(&rule["overrides"]).chain([rule]);
                let largest = all.filter_map(|each| each["capacity"].as_u64()).max().unwrap();
                let ceiling =
                    if overrides_share_keys(view.policy, rule) { largest } else { capacity };
                (Kind::Bucket { refill: amount("refill")?, ceiling }, capacity, span("per"))
            }
            "fixedWindow" => {
                let on_clock = rule["align"] == "clock";
                (Kind::Fixed { on_clock }, amount("limit")?, span("window"))
            }
            "calendarWindow" => {
                let period = period(&rule["period"], &supplied(view, &rule["startDay"]))?;
                let zone = Zone::named(rule["zone"].as_str());
                (Kind::Calendar { period, zone }, amount("limit")?, 1)
            }
            "slidingWindow" => (Kind::Sliding, amount("limit")?, span("window")),
            "leakyBucket" => {
                (Kind::Leaky { max_delay: span("maxDelay") }, amount("rate")?, span("per"))
            }
            _ => (Kind::Concurrency, amount("limit")?, span("leaseTtl")),
        };
        Some(Self { kind, amount, span, shadow: rule["shadow"] == true })
    }

    pub(super) fn rate(&self) -> Fraction {
        Fraction::new(self.amount, self.span)
    }

    /// The ceiling, the window or the time for which a token counts. Lowering it hides usage.
    pub(super) fn reach(&self) -> Fraction {
        match self.kind {
            Kind::Bucket { ceiling, .. } => ceiling.into(),
            Kind::Fixed { .. } | Kind::Sliding => self.span.into(),
            Kind::Leaky { .. } => Fraction::new(self.span, self.amount),
            Kind::Calendar { .. } | Kind::Concurrency => Fraction::ZERO,
        }
    }
}

/// A field's value, which may come from an attribute.
fn supplied(view: &View, field: &Value) -> String {
    match field["from"].as_str().map(|name| view.get(name)) {
        Some(value) if value.is_empty() => spelled(&field["default"]),
        Some(value) => value,
        None => spelled(field),
    }
}

fn period(name: &Value, start_day: &str) -> Option<Period> {
    Some(match (name.as_str().unwrap(), start_day) {
        ("day", _) => Period::Day,
        ("week", "") => Period::Week(0),
        ("week", _) => Period::Week(WEEKDAYS.iter().position(|&day| day == start_day)?),
        ("month", "") => Period::Month(1),
        ("month", _) => Period::Month(start_day.parse().ok().filter(|it| (1..=31).contains(it))?),
        _ => Period::Year,
    })
}

pub(super) fn key_parts(rule: &Value) -> Vec<Value> {
    rule["key"].as_array().cloned().unwrap_or(vec![json!("client")])
}

/// Whether two requests on one key can get different overrides at one instant.
fn overrides_share_keys(policy: &Value, rule: &Value) -> bool {
    let joins_values =
        |part: &Value| part["ignoreCase"] == true || part["v4"].is_u64() || part["v6"].is_u64();
    let parts = key_parts(rule);
    let key: Vec<_> = parts.iter().filter(|it| !joins_values(it)).map(attribute_of).collect();
    let follows_from_key = |(name, entry): (&str, &Value)| match name {
        "time" => true,
        "ip" => false,
        "client" if gives_v6_address(policy, entry) => false,
        _ => key.contains(&name) || key.contains(&"client") && is_set_by_profiles(policy, name),
    };
    let alternatives = items(&rule["overrides"]).flat_map(|each| one_or_more(&each["when"]));
    !alternatives.flat_map(entries).all(follows_from_key)
}

fn gives_v6_address(policy: &Value, entry: &Value) -> bool {
    match entry["list"].as_str() {
        Some(list) => gives_v6_address(policy, &policy["lists"][list]),
        None => {
            let mut inner = items(entry).chain(entries(entry).map(|(_, operand)| operand));
            entry.as_str().is_some_and(address::is_v6)
                || inner.any(|it| gives_v6_address(policy, it))
        }
    }
}
