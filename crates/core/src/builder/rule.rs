use alloc::{string::String, vec::Vec};
use core::time::Duration;

use super::tree::{Object, duration, json, text, texts, yes};
use crate::{
    config::json::Node,
    kind::RuleKind,
    kinds::{
        CalendarWindow, Concurrency, FixedWindow, LeakyBucket, SlidingWindow, TokenBucketRule,
    },
};

/// A rule, keyed by client unless [`Self::key`] says otherwise.
#[derive(Clone, Debug)]
#[must_use]
pub struct Rule {
    fields: Object,
    overrides: Vec<Node<'static>>,
}

impl Rule {
    pub(super) fn into_node(mut self) -> Node<'static> {
        if !self.overrides.is_empty() {
            self.fields.add("overrides", Node::list(self.overrides));
        }
        self.fields.into()
    }

    fn named_kind(kind: &str) -> Self {
        Self { fields: Object::default().with("kind", text(kind)), overrides: Vec::new() }
    }

    fn with(self, name: &str, node: Node<'static>) -> Self {
        Self { fields: self.fields.with(name, node), ..self }
    }

    /// A rule of any kind, whose fields are then set by name.
    pub fn of_kind<K: RuleKind>() -> Self {
        Self::named_kind(K::NAME)
    }

    /// Holds up to `capacity` tokens, and gains `refill` a second, or each [`Self::per`].
    pub fn token_bucket(capacity: u64, refill: u64) -> Self {
        Self::of_kind::<TokenBucketRule>().amount("capacity", capacity).amount("refill", refill)
    }

    /// At most `limit` in a window, which opens with its first request unless it is
    /// [aligned](Self::aligned_to_clock).
    pub fn fixed_window(limit: u64, window: Duration) -> Self {
        Self::of_kind::<FixedWindow>().amount("limit", limit).duration("window", window)
    }

    /// At most `limit` in each `"day"`, `"week"`, `"month"` or `"year"`. Set `zone` and `startDay`
    /// with [`Self::text`].
    pub fn calendar_window(limit: u64, period: &str) -> Self {
        Self::of_kind::<CalendarWindow>().amount("limit", limit).text("period", period)
    }

    /// At most `limit` in any span of `window`.
    pub fn sliding_window(limit: u64, window: Duration) -> Self {
        Self::of_kind::<SlidingWindow>().amount("limit", limit).duration("window", window)
    }

    /// Spaces requests at `rate` a second, or each [`Self::per`], by delays of up to `max_delay`.
    pub fn leaky_bucket(rate: u64, max_delay: Duration) -> Self {
        Self::of_kind::<LeakyBucket>().amount("rate", rate).duration("maxDelay", max_delay)
    }

    /// At most `limit` tokens held at once.
    pub fn concurrency(limit: u64) -> Self {
        Self::of_kind::<Concurrency>().amount("limit", limit)
    }

    /// All of the rules named. Each mention charges.
    pub fn linked(rules: impl IntoIterator<Item: Into<String>>) -> Self {
        Self::named_kind("linked").with("rules", texts(rules))
    }

    /// Sets the period of a bucket's `refill` or `rate`.
    pub fn per(self, period: Duration) -> Self {
        self.duration("per", period)
    }

    /// Opens a fixed window on multiples of its length since the epoch.
    pub fn aligned_to_clock(self) -> Self {
        self.text("align", "clock")
    }

    /// Sets when a lease that nobody releases expires.
    pub fn lease_ttl(self, ttl: Duration) -> Self {
        self.duration("leaseTtl", ttl)
    }

    /// Sets the attributes that pick a state.
    pub fn key(self, attributes: impl IntoIterator<Item: Into<String>>) -> Self {
        self.with("key", texts(attributes))
    }

    /// Has all requests share one state.
    pub fn shared(self) -> Self {
        self.with("key", Node::list([]))
    }

    /// Has the rule only report what it would have denied.
    pub fn shadow(self) -> Self {
        self.with("shadow", yes())
    }

    /// Lets a proxy's calls go past a rule that holds leases. The service denies them otherwise.
    pub fn skip_behind_proxy(self) -> Self {
        self.with("skipBehindProxy", yes())
    }

    /// Lets a node on Redis take up to this many tokens ahead, for a key that is hot.
    pub fn reserve(self, tokens: u64) -> Self {
        self.amount("reserve", tokens)
    }

    /// Adds an override, after any others.
    pub fn with_override(mut self, new: Override) -> Self {
        let Override { mut entries, time, mut fields } = new;
        entries.add_unless_empty("time", time);
        fields.add_unless_empty("when", entries);
        if !fields.has("when") {
            fields.add("when", Object::default().into());
        }
        self.overrides.push(fields.into());
        self
    }

    /// Sets a field that is an amount.
    pub fn amount(self, field: &str, amount: u64) -> Self {
        self.with(field, Node::number(amount))
    }

    /// Sets a field that is a duration, in whole milliseconds.
    pub fn duration(self, field: &str, length: Duration) -> Self {
        self.with(field, duration(length))
    }

    /// Sets a field that is text.
    pub fn text(self, field: &str, value: impl Into<String>) -> Self {
        self.with(field, text(value))
    }

    /// Sets any field, written as in a policy, such as `{"from": "quota", "default": 100}` for `limit`.
    pub fn json(self, field: &str, value: &str) -> Self {
        self.with(field, json(value))
    }
}

/// Other amounts for a rule, while all of its conditions hold.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Override {
    entries: Object,
    time: Object,
    fields: Object,
}

impl Override {
    /// An override that always holds, and changes nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Holds only where the attribute has one of the values.
    pub fn when(self, attribute: &str, values: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { entries: self.entries.with(attribute, texts(values)), ..self }
    }

    /// Holds only from one time of day, such as `09:00`, until another.
    pub fn between(self, from: &str, to: &str) -> Self {
        Self { time: self.time.with("from", text(from)).with("to", text(to)), ..self }
    }

    /// Has [`Self::between`] hold only on these days, such as `mon`.
    pub fn on_days(self, days: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { time: self.time.with("days", texts(days)), ..self }
    }

    /// Has [`Self::between`] go by an IANA time zone, and not by UTC.
    pub fn in_zone(self, zone: &str) -> Self {
        Self { time: self.time.with("zone", text(zone)), ..self }
    }

    /// Replaces one of the rule's amounts.
    pub fn amount(self, field: &str, amount: u64) -> Self {
        Self { fields: self.fields.with(field, Node::number(amount)), ..self }
    }

    /// Sets any field, written as in a policy, such as a `when` with tests or alternatives.
    pub fn json(self, field: &str, value: &str) -> Self {
        Self { fields: self.fields.with(field, json(value)), ..self }
    }

    /// Lifts the rule.
    pub fn unlimited(self) -> Self {
        Self { fields: self.fields.with("unlimited", yes()), ..self }
    }
}
