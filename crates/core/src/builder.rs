//! A policy written in Rust.
//!
//! The builder writes JSON and has that read, so it is checked exactly as a file is.
//!
//! ```
//! use core::time::Duration;
//! use tokenweir_core::builder::{Override, PolicyBuilder, Resource, Rule};
//!
//! let policy = PolicyBuilder::new()
//!     .client("acme", [("plan", "pro"), ("org", "acme-group")])
//!     .rule(
//!         "burst",
//!         Rule::token_bucket(10, 5)
//!             .with_override(Override::new().when("plan", ["pro"]).amount("capacity", 100)),
//!     )
//!     .rule("daily", Rule::fixed_window(10_000, Duration::from_secs(86_400)).key(["org"]))
//!     .resource("orders", Resource::new(["burst", "daily"]).matching("path", ["/v1/orders"]).cost(2))
//!     .build()?;
//! assert_eq!(policy.rule_names().collect::<Vec<_>>(), ["burst", "daily"]);
//! # Ok::<(), tokenweir_core::ConfigError>(())
//! ```

use alloc::{format, string::String, vec::Vec};
use core::time::Duration;

use crate::{
    ConfigError, ConfigReader, Policy,
    config::json::{Member, Node, Value},
    kind::{Registry, RuleKind},
    kinds::{Concurrency, FixedWindow, LeakyBucket, SlidingWindow, TokenBucketRule},
};

/// An object's members. A name that is added twice is an error, as it is in JSON.
#[derive(Clone, Debug, Default)]
struct Object(Vec<Member<'static>>);

impl Object {
    fn add(&mut self, name: impl Into<String>, node: Node<'static>) {
        self.0.push(Member::new(name.into(), node));
    }

    /// Replaces any earlier value, as a setter should.
    fn with(mut self, name: &str, node: Node<'static>) -> Self {
        self.0.retain(|member| member.name != name);
        self.add(name, node);
        self
    }

    fn with_unless_empty(self, name: &str, inner: Self) -> Self {
        if inner.0.is_empty() { self } else { self.with(name, inner.into()) }
    }
}

impl From<Object> for Node<'static> {
    fn from(object: Object) -> Self {
        Node::new(Value::Object(object.0))
    }
}

fn text(text: impl Into<String>) -> Node<'static> {
    Node::text(text.into())
}

fn texts(texts: impl IntoIterator<Item: Into<String>>) -> Node<'static> {
    Node::list(texts.into_iter().map(text))
}

fn yes() -> Node<'static> {
    Node::new(Value::Bool(true))
}

/// Spells a duration in its largest whole unit. A part of a millisecond is left to be refused.
fn duration(duration: Duration) -> Node<'static> {
    let units = [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)];
    let nanos = duration.as_nanos();
    let whole = units.iter().find(|(_, ms)| nanos.is_multiple_of(ms * 1_000_000));
    text(
        whole
            .map_or(format!("{nanos}ns"), |(unit, ms)| format!("{}{unit}", nanos / 1_000_000 / ms)),
    )
}

/// Builds a [`Policy`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct PolicyBuilder {
    settings: Object,
    clients: Object,
    rules: Object,
    resources: Object,
    registry: Registry,
}

impl PolicyBuilder {
    /// A policy with nothing in it, which allows every request.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets rules be of the kinds of `registry`.
    pub fn registry(self, registry: Registry) -> Self {
        Self { registry, ..self }
    }

    /// Lists a client, with the attributes of its profile.
    pub fn client<N: Into<String>, V: Into<String>>(
        mut self,
        id: impl Into<String>,
        profile: impl IntoIterator<Item = (N, V)>,
    ) -> Self {
        self.clients.add(id, Node::object(profile.into_iter().map(|(n, v)| (n.into(), text(v)))));
        self
    }

    /// Refuses every client that is not listed.
    pub fn deny_unknown_clients(self) -> Self {
        Self { settings: self.settings.with("unknownClients", text("deny")), ..self }
    }

    /// Defines a rule.
    pub fn rule(mut self, name: impl Into<String>, rule: Rule) -> Self {
        let Rule { mut fields, overrides } = rule;
        if !overrides.is_empty() {
            fields.add("overrides", Node::list(overrides));
        }
        self.rules.add(name, fields.into());
        self
    }

    /// Defines a resource.
    pub fn resource(mut self, name: impl Into<String>, resource: Resource) -> Self {
        self.resources
            .add(name, resource.fields.with_unless_empty("match", resource.entries).into());
        self
    }

    /// The policy as JSON, to be saved or tried in the playground.
    pub fn to_json(&self) -> String {
        let policy = (self.settings.clone())
            .with_unless_empty("clients", self.clients.clone())
            .with("rules", self.rules.clone().into())
            .with("resources", self.resources.clone().into());
        format!("{:#}\n", Node::from(policy))
    }

    /// Checks and compiles the policy. Errors point into [`Self::to_json`].
    pub fn build(&self) -> Result<Policy, ConfigError> {
        ConfigReader::new().registry(self.registry.clone()).parse(&self.to_json())
    }
}

/// A rule, keyed by client unless [`Self::key`] says otherwise.
#[derive(Clone, Debug)]
#[must_use]
pub struct Rule {
    fields: Object,
    overrides: Vec<Node<'static>>,
}

impl Rule {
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

    /// Adds an override, after any others.
    pub fn with_override(mut self, new: Override) -> Self {
        let when = new.entries.with_unless_empty("time", new.time);
        self.overrides.push(new.fields.with("when", when.into()).into());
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

    /// Lifts the rule.
    pub fn unlimited(self) -> Self {
        Self { fields: self.fields.with("unlimited", yes()), ..self }
    }
}

/// What is limited: which requests, at what cost, by which rules.
#[derive(Clone, Debug)]
#[must_use]
pub struct Resource {
    entries: Object,
    fields: Object,
}

impl Resource {
    /// A resource that every request gets, charged to the rules named.
    pub fn new(rules: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { entries: Object::default(), fields: Object::default().with("rules", texts(rules)) }
    }

    /// Narrows it to requests whose attribute has one of the values: patterns for `path`, and
    /// addresses or CIDR blocks for `ip`.
    pub fn matching(self, attribute: &str, values: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { entries: self.entries.with(attribute, texts(values)), ..self }
    }

    fn with_cost(self, cost: Node<'static>) -> Self {
        Self { fields: self.fields.with("cost", cost), ..self }
    }

    /// Sets one cost for every request.
    pub fn cost(self, cost: u64) -> Self {
        self.with_cost(Node::number(cost))
    }

    /// Sets a cost for each method, and for all others.
    pub fn cost_by_method<M: Into<String>>(
        self,
        costs: impl IntoIterator<Item = (M, u64)>,
        default: u64,
    ) -> Self {
        let methods =
            Node::object(costs.into_iter().map(|(m, cost)| (m.into(), Node::number(cost))));
        self.with_cost(Node::object([("methods", methods), ("default", Node::number(default))]))
    }

    /// Has a request cost the sum of these attributes.
    pub fn cost_sum(self, attributes: impl IntoIterator<Item: Into<String>>) -> Self {
        self.with_cost(Node::object([("sum", texts(attributes))]))
    }
}
