//! What a step expects of one field of a decision.

use std::ops::Range;

use serde_json::{Value as Json, json};
use tokenweir_core::{
    Decision, Quoted, Reason, did_you_mean,
    driver::json::{Member, Node, Value},
};

use super::read::Reader;

/// The form of a field's value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Flag,
    Number,
    Reason,
    Name,
    Names,
    Text,
    /// A list of objects, of which only the fields that are written must agree.
    Parts(&'static [&'static str]),
}

/// A field of a decision: its name, its form, what it says, and how it is read.
pub(super) type Field = (&'static str, Form, &'static str, fn(&Decision) -> Json);

pub(super) const FIELDS: [Field; 14] = [
    ("allowed", Form::Flag, "Whether the request may go ahead.", |it| it.allowed().into()),
    ("reason", Form::Reason, "Why, or why not.", |it| it.reason().as_str().into()),
    ("remaining", Form::Number, "The whole tokens left in the tightest rule.", |it| {
        it.remaining().into()
    }),
    ("limit", Form::Number, "That rule's capacity or limit.", |it| it.limit().into()),
    ("resetAfterMs", Form::Number, "The time until that rule is unused again.", |it| {
        it.reset_after_ms().into()
    }),
    (
        "retryAfterMs",
        Form::Number,
        "The least wait after which a denied request would pass.",
        |it| it.retry_after_ms().into(),
    ),
    ("rule", Form::Name, "The rule that denies, or the resource that blocks.", |it| {
        it.rule().into()
    }),
    ("delayMs", Form::Number, "How long an allowed request is held.", |it| it.delay_ms().into()),
    ("shadowDenied", Form::Names, "The shadow rules and blocks that would have denied it.", |it| {
        sorted(it.shadow_denied())
    }),
    (
        "degraded",
        Form::Flag,
        "Whether it was decided without the store, which in a test it never is.",
        |it| it.degraded().into(),
    ),
    ("banned", Form::Flag, "Whether its key is banned.", |it| it.banned().into()),
    ("leaseId", Form::Text, "`null` if there is nothing to release or finish.", |it| {
        json!(it.lease_id())
    }),
    (
        "explanation",
        Form::Parts(RULE_FIELDS),
        "Each rule's part, by the fields that you write.",
        |it| json!(it.explanation()),
    ),
    (
        "resources",
        Form::Parts(RESOURCE_FIELDS),
        "The resources that it gets, by the fields that you write.",
        |it| json!(it.resources()),
    ),
];

const RULE_FIELDS: &[&str] = &[
    "rule",
    "kind",
    "key",
    "override",
    "shadow",
    "cost",
    "limit",
    "before",
    "after",
    "verdict",
    "retryAfterMs",
    "delayMs",
    "bannedForMs",
];
const RESOURCE_FIELDS: &[&str] = &["name", "action", "shadow", "group", "hid"];

pub(super) const REASONS: [Reason; 4] =
    [Reason::Ok, Reason::RateLimited, Reason::Blocked, Reason::UnknownClient];

pub(super) struct Expectation {
    pub(super) span: Range<usize>,
    field: &'static Field,
    wanted: Json,
}

impl Expectation {
    /// Whether only an explained decision has its field.
    pub(super) fn needs_explanation(&self) -> bool {
        matches!(self.field.1, Form::Parts(_))
    }

    /// What was expected and what came, unless they agree.
    pub(super) fn unmet_by(&self, decision: &Decision) -> Option<String> {
        let (name, _, _, read) = self.field;
        let found = read(decision);
        (!agrees(&found, &self.wanted))
            .then(|| format!("expected `{name}` to be {}, but it is {found}", self.wanted))
    }
}

fn agrees(found: &Json, wanted: &Json) -> bool {
    match (found, wanted) {
        (Json::Object(found), Json::Object(wanted)) => wanted
            .iter()
            .all(|(name, wanted)| agrees(found.get(name).unwrap_or(&Json::Null), wanted)),
        (Json::Array(found), Json::Array(wanted)) => {
            found.len() == wanted.len() && found.iter().zip(wanted).all(|(a, b)| agrees(a, b))
        }
        (Json::Number(found), Json::Number(wanted)) => found.as_f64() == wanted.as_f64(),
        _ => found == wanted,
    }
}

fn sorted<'a>(names: impl Iterator<Item = &'a str>) -> Json {
    let mut names = Vec::from_iter(names);
    names.sort_unstable();
    names.into()
}

fn to_json(node: &Node<'_>) -> Json {
    match &node.value {
        Value::Null => Json::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(digits) => digits.parse().unwrap_or_default(),
        Value::Text(text) => (**text).into(),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Object(members) => members.iter().map(|it| (&*it.name, to_json(&it.node))).collect(),
    }
}

impl Reader<'_> {
    pub(super) fn expectations(&mut self, node: &Node<'_>) -> Vec<Expectation> {
        let members = self.fields(node, "a decision", &FIELDS.map(|field| field.0));
        let expectation = |Member { name, name_span, node }: &Member<'_>| {
            let field = FIELDS.iter().find(|field| field.0 == name)?;
            let wanted = self.wanted(field, node)?;
            Some(Expectation { span: name_span.start..node.span.end, field, wanted })
        };
        members.into_iter().filter_map(expectation).collect()
    }

    fn wanted(&mut self, &(field, form, ..): &Field, node: &Node<'_>) -> Option<Json> {
        let wanted = to_json(node);
        let hint = match (form, &wanted) {
            (Form::Flag, Json::Bool(_))
            | (Form::Number | Form::Name | Form::Text, Json::Null)
            | (Form::Text, Json::String(_)) => return Some(wanted),
            (Form::Parts(known), _) if let Value::List(items) = &node.value => {
                items.iter().for_each(|item| {
                    _ = self.fields(item, &format!("an entry of `{field}`"), known)
                });
                return Some(wanted);
            }
            (Form::Number, _) if wanted.is_u64() => return Some(wanted),
            (Form::Reason, _) if REASONS.iter().any(|it| wanted == it.as_str()) => {
                return Some(wanted);
            }
            (Form::Name, Json::String(name)) => {
                return self.expect_denier(name, node).then_some(wanted);
            }
            (Form::Names, Json::Array(items)) if items.iter().all(Json::is_string) => {
                let names = items.iter().filter_map(Json::as_str);
                return names
                    .clone()
                    .all(|name| self.expect_denier(name, node))
                    .then(|| sorted(names));
            }
            (Form::Flag, _) => "write `true` or `false`, without quotes",
            (Form::Number, _) => "write a whole number without quotes, or `null`",
            (Form::Reason, _) => r#"write "OK", "RATE_LIMITED", "BLOCKED" or "UNKNOWN_CLIENT""#,
            (Form::Name | Form::Text, _) => "write it in quotes, or `null`",
            (Form::Names, _) => r#"write a list of names, such as ["proposed"]"#,
            (Form::Parts(_), _) => r#"write a list of objects, such as [{"name": "login"}]"#,
        };
        self.fail(
            &node.span,
            format!("the `{field}` of a decision is never {}", Quoted(&wanted.to_string())),
            hint,
        );
        None
    }

    /// Whether a decision can name it.
    fn expect_denier(&mut self, name: &str, node: &Node<'_>) -> bool {
        let policy = self.policy;
        let deniers = || policy.rule_names().chain(policy.blocks().map(|(_, name, _)| name));
        let is_known =
            !name.is_empty() && policy.rule_index(name).is_some() || deniers().any(|it| it == name);
        if !is_known {
            let hint = did_you_mean(name, deniers());
            let hint = hint
                .as_deref()
                .unwrap_or("name a rule that is not `linked`, a plan, or a resource that blocks");
            self.fail(&node.span, format!("the config has no rule {}", Quoted(name)), hint);
        }
        is_known
    }
}
