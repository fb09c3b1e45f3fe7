//! The fields of each object of a policy. The reader accepts these, and the schema is made of them.

use crate::{
    limits::{MAX_AMOUNT, MAX_REPORTED},
    zone::DAY_NAMES,
};

/// The type of a field's value, as far as the schema needs it.
#[derive(Clone, Copy)]
pub(super) enum Type {
    Text,
    Flag,
    Version,
    Choice(&'static [&'static str]),
    Names,
    Cost,
    Duration,
    TimeOfDay,
    /// An attribute's value: text, a number or a boolean.
    Scalar,
    /// One of those, or a list of them.
    Values,
    /// An entry of a condition.
    Entry,
    /// A whole number up to this.
    UpTo(u64),
    Match,
    When,
    Rule,
    Resource,
    /// An entry of `lists`, which may also be empty.
    List,
    AnyOf(&'static [Type]),
    /// A rule's overrides, whose fields depend on its kind.
    Overrides,
    ListOf(&'static Type),
    MapOf(&'static Type),
    Object(&'static [Property]),
}

#[derive(Clone, Copy)]
pub(super) struct Property {
    pub(super) name: &'static str,
    pub(super) of: Type,
    pub(super) is_required: bool,
    pub(super) description: &'static str,
}

const fn optional(name: &'static str, of: Type, description: &'static str) -> Property {
    Property { name, of, is_required: false, description }
}

const fn required(name: &'static str, of: Type, description: &'static str) -> Property {
    Property { name, of, is_required: true, description }
}

pub(super) const COST_NUMBER: Type = Type::UpTo(MAX_AMOUNT);

pub(super) const ACTIONS: &[&str] = &["exempt", "block"];
pub(super) const NOT_WITH_AN_ACTION: [&str; 7] =
    ["rules", "cost", "group", "countIf", "finalCost", "dryRun", "then"];
pub(super) const LINKED: &str = "linked";
pub(super) const UNKNOWN_CLIENTS: &[&str] = &["allow", "deny"];

pub(super) const POLICY: &[Property] = &[
    optional("$schema", Type::Text, "Where editors find this schema."),
    optional("version", Type::Version, "The version of the policy format."),
    optional(
        "clients",
        Type::MapOf(&Type::MapOf(&Type::Scalar)),
        "Each client's profile. An attribute that any profile sets is never taken from a request.",
    ),
    optional(
        "unknownClients",
        Type::Choice(UNKNOWN_CLIENTS),
        "Whether the rules apply to a client that is not listed (the default), or it is refused.",
    ),
    optional("paths", Type::Object(PATHS), "How paths are compared."),
    optional("lists", Type::MapOf(&Type::List), "Values that conditions share, by name."),
    optional(
        "attributes",
        Type::MapOf(&Type::AnyOf(&[Type::Scalar, Type::ListOf(&Type::Object(CASE))])),
        "Attributes that are worked out from others: a value, or cases of which the first that matches counts.",
    ),
    optional("rules", Type::MapOf(&Type::Rule), "The limits, by name."),
    optional(
        "resources",
        Type::MapOf(&Type::Resource),
        "What is limited, by name. A request gets every resource whose `match` holds.",
    ),
];

pub(super) const CASE: &[Property] = &[
    optional("match", Type::Match, "Entries that must all hold, or a list of such alternatives."),
    required("value", Type::Scalar, "Text, in which `{name}` stands for that attribute's value."),
];

const DRY_RUN: Property = optional(
    "dryRun",
    Type::Flag,
    "Charge these rules as if they were enforced, and deny nothing.",
);

pub(super) const THEN: &[Property] =
    &[required("rules", Type::Names, "The rules that must all allow."), DRY_RUN];

pub(super) const PATHS: &[Property] = &[optional(
    "caseSensitive",
    Type::Flag,
    "Tell `/login` from `/LOGIN`. Set it only if every server behind the limiter does.",
)];

/// What a rule has beside its `kind` and that kind's own fields.
pub(super) const RULE: &[Property] = &[
    optional(
        "key",
        Type::ListOf(&Type::AnyOf(&[Type::Text, Type::Object(KEY_PART)])),
        "The attributes that pick a state: `[\"client\"]` by default, and `[]` for one shared by all.",
    ),
    optional("shadow", Type::Flag, "Only report what the rule would have denied."),
    optional(
        "skipBehindProxy",
        Type::Flag,
        "For a rule that holds leases: let a proxy's calls go past it. They are denied otherwise.",
    ),
    optional("ban", Type::Object(BAN), "Ban a key for a while once the rule has no room for it."),
    optional(
        "countDenied",
        Type::Flag,
        "For a fixed or calendar window: charge denied requests too.",
    ),
    optional(
        "reserve",
        Type::UpTo(MAX_AMOUNT),
        "For a hot key on Redis: how many tokens a node may take ahead, and spend within 100 ms.",
    ),
    optional("overrides", Type::Overrides, "Other amounts. The first whose `when` holds is used."),
];

pub(super) const BAN: &[Property] = &[
    required(
        "for",
        Type::AnyOf(&[Type::Duration, Type::ListOf(&Type::Duration)]),
        "How long a ban lasts, or each in turn. The last repeats.",
    ),
    optional(
        "forgetAfter",
        Type::Duration,
        "How long after a ban the count starts again: 1d by default.",
    ),
];

pub(super) const KEY_PART: &[Property] = &[
    required("attribute", Type::Text, "The attribute's name."),
    optional("ignoreCase", Type::Flag, "Key by its value in lower case."),
    optional(
        "v4",
        Type::UpTo(32),
        "Key an IPv4 address by its network of this length: 32 by default.",
    ),
    optional("v6", Type::UpTo(128), "The same for IPv6: 64 by default."),
];

/// What a value from an attribute has beside its `default`, which has the field's own type.
pub(super) const SUPPLIED: &[Property] =
    &[required("from", Type::Text, "The attribute that has the value, unless it is empty.")];

pub(super) const LINKED_RULE: &[Property] =
    &[required("rules", Type::Names, "The rules that must all allow. Each mention charges.")];

/// What an override has beside the kind's amounts.
pub(super) const OVERRIDE: &[Property] = &[
    required("when", Type::When, "A `match`, which may also hold a `time`."),
    optional("unlimited", Type::Flag, "Lift the rule, and charge nothing to it."),
];

pub(super) const TIME: &[Property] = &[
    optional(
        "days",
        Type::ListOf(&Type::Choice(&DAY_NAMES)),
        "The days on which the request's own local day must fall. All by default.",
    ),
    required("from", Type::TimeOfDay, "The start of the span."),
    required("to", Type::TimeOfDay, "Its end, which is excluded. It may be past midnight."),
    optional("zone", Type::Text, "An IANA time zone, such as `Europe/Berlin`. UTC by default."),
];

pub(super) const RESOURCE: &[Property] = &[
    optional("match", Type::Match, "Entries that must all hold, or a list of such alternatives."),
    optional("cost", Type::Cost, "What a request costs. By default its own `cost`, else 1."),
    optional("rules", Type::Names, "The rules that must all allow. Each mention charges."),
    DRY_RUN,
    optional("then", Type::Object(THEN), "Rules that are asked once `rules` have been charged."),
    optional(
        "group",
        Type::Text,
        "Of the resources in a group, a request gets the first that matches.",
    ),
    optional("action", Type::Choice(ACTIONS), "Allow or deny every match, in place of any rules."),
    optional(
        "countIf",
        Type::Match,
        "A condition on the outcome. If it fails, the cost is refunded.",
    ),
    optional("finalCost", Type::Cost, "What a request costs once its outcome is known."),
    optional(
        "finishWithin",
        Type::Duration,
        "After this long, the first charge stands: 10m by default.",
    ),
    optional(
        "skipBehindProxy",
        Type::Flag,
        "With `countIf` or `finalCost`: let a proxy's calls go past it. They are denied otherwise.",
    ),
    optional("shadow", Type::Flag, "Only report what a `block` would have denied."),
];

/// An entry of a condition has one of these, or `min` and `max`, and may have `ignoreCase`.
pub(super) const TEST: &[Property] = &[
    optional("equals", Type::Values, "The value is this text, or one of these."),
    optional("prefix", Type::Values, "It begins with this text, or one of these."),
    optional("suffix", Type::Values, "It ends with this text, or one of these."),
    optional("contains", Type::Values, "It contains this text, or one of these."),
    optional("regex", Type::Values, "This regex, or one of these, matches somewhere in it."),
    optional("ignoreCase", Type::Flag, "Have a test on text ignore case."),
    optional("min", Type::UpTo(MAX_REPORTED), "It is a whole number, and at least this."),
    optional("max", Type::UpTo(MAX_REPORTED), "It is a whole number, and at most this."),
    optional("list", Type::Text, "It fits the entry of this name in `lists`."),
    optional("not", Type::Entry, "It does not fit this entry. `\"\"` asks for any value."),
];

pub(super) const METHOD_COST: &[Property] = &[
    required("methods", Type::MapOf(&COST_NUMBER), "Costs by method. `\"\"` is no method."),
    optional("default", COST_NUMBER, "The cost of any other method: 1 by default."),
];

pub(super) const SUM_COST: &[Property] = &[required(
    "sum",
    Type::AnyOf(&[Type::Names, Type::MapOf(&COST_NUMBER)]),
    "The attributes to add, or their weights. Each attribute must be a whole number.",
)];
