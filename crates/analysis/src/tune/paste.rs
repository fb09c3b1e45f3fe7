//! Writes the suggested options as a config.

use std::ops::Range;

use serde_json::json;
use tokenweir_core::{
    Policy, Quoted,
    driver::{Rule, json},
    limits::MAX_PLAN_AMOUNT,
};

use super::{
    Answer, TunedLimit,
    nginx::is_nginx_bucket,
    recorder::{Scope, Target},
    refills::{Current, amount},
    sizer::is_bucket,
};
use crate::text::policy_duration;

/// Text to put in place of some bytes of a config.
type Edits = Vec<(Range<usize>, String)>;

/// A policy that gives every client the suggested bucket, at the costs of a plan file.
pub(super) fn new_policy(answer: &Answer) -> String {
    let TunedLimit { capacity, refill, per, .. } = answer.suggested();
    let as_plan = plan_line("tuned", answer).map(|line| format!("// As a plan: {line}"));
    as_plan.unwrap_or_default() + &policy_text(*capacity, *refill, per)
}

pub(super) fn policy_text(capacity: u64, refill: u64, per: &str) -> String {
    format!(
        r#"{{
  "rules": {{
    "tuned": {{ "kind": "tokenBucket", "capacity": {capacity}, "refill": {refill}, "per": "{per}" }}
  }},
  "resources": {{
    "all": {{
      "cost": {{ "methods": {{ "GET": 1, "HEAD": 1, "OPTIONS": 1, "": 1 }}, "default": 2 }},
      "rules": ["tuned"]
    }}
  }}
}}
"#
    )
}

/// The lines of the plans that were tuned, or the policy's `text` with the suggested amounts and
/// with its comments and layout as they were.
pub(super) fn config(
    text: &str,
    policy: &Policy,
    answers: &[Answer],
    notices: &mut Vec<String>,
) -> Option<String> {
    if answers.is_empty() {
        return None;
    } else if policy.is_plan_file() {
        let lines = answers.iter().map(|it| plan_line(&policy.rule(it.target.rule).name, it));
        return lines.collect::<Option<_>>().or_else(|| {
            let notice = "a plan file has whole refills a second and amounts up to a million, which \
                          these are not: `tokenweir convert` turns it into a policy that takes them";
            notices.push(notice.to_owned());
            None
        });
    }
    let mut edits = Edits::new();
    for answers in answers.chunk_by(|a, b| a.target.rule == b.target.rule) {
        let rule = policy.rule(answers[0].target.rule);
        if is_nginx_bucket(rule) {
            let fix = "write its `rate` and `burst` yourself, with a `delay` to suit them";
            notices.push(format!("{} is left as it is in the config: {fix}", Quoted(&rule.name)));
        } else if answers.iter().all(|it| it.target.resource == answers[0].target.resource) {
            edit_amounts(rule, answers, answers[0].per_ms, &mut edits)?;
        } else if rule.variants.len() == 1 && rule.key_names.iter().any(|it| it == "resource") {
            edit_amounts(rule, &[], answers[0].per_ms, &mut edits)?;
            add_overrides(rule, answers, &mut edits)?;
        } else {
            notices.push(format!(
                "{} is left as it is in the config, since its resources share its amounts: to apply \
                 their answers, give each a rule of its own",
                Quoted(&rule.name)
            ));
        }
    }
    edited(text, edits)
}

/// The `text` of a JSON policy with one option of a report on it. No other request gets other amounts
/// than before. An option for one resource needs a rule whose key has `resource`.
pub fn apply(text: &str, policy: &Policy, option: &TunedLimit) -> Option<String> {
    let index = policy.rule_index(option.rule.as_deref()?)? as u32;
    let (rule, mut edits) = (policy.rule(index), Edits::new());
    let per_ms = if is_bucket(rule) { amount(rule, None, "per") } else { 1 };
    let answer = |scope| {
        let target = Target { rule: index, resource: None, scope };
        [Answer { target, per_ms, options: vec![option.clone()], suggested: 0 }]
    };
    let is_its_own = |&at: &usize| text[rule.when_span(at)] == when(option);
    let is_apart = rule.key_names.iter().any(|it| it == "resource");
    match (&option.resource, (0..rule.variants.len() - 1).find(is_its_own)) {
        _ if is_nginx_bucket(rule) => None,
        (None, _) if option.covers_overrides || rule.variants.len() == 1 => {
            edit_amounts(rule, &answer(Scope::Whole), per_ms, &mut edits)
        }
        (None, _) => {
            edit_amounts(rule, &answer(Scope::Under(option.override_index)), per_ms, &mut edits)
        }
        _ if !is_apart => None,
        (_, own @ Some(_)) => edit_amounts(rule, &answer(Scope::Under(own)), per_ms, &mut edits),
        _ if rule.variants.len() == 1 => add_overrides(rule, &answer(Scope::Whole), &mut edits),
        // It goes before the override that these requests get now, or else last.
        _ => {
            let tree = json::parse(text).ok()?;
            let path = ["rules", &rule.name, "overrides"];
            let list = path.into_iter().try_fold(&tree, |it, name| Some(&it.member(name)?.node))?;
            let json::Value::List(items) = &list.value else { return None };
            let line = override_line(rule, option);
            edits.push(match option.override_index.or(option.covers_overrides.then_some(0)) {
                Some(at) => (
                    items[at].span.start..items[at].span.start,
                    line + ",
      ",
                ),
                None => (
                    items.last()?.span.end..items.last()?.span.end,
                    format!(
                        ",
      {line}"
                    ),
                ),
            });
            Some(())
        }
    }?;
    edited(text, edits)
}

fn edited(text: &str, mut edits: Edits) -> Option<String> {
    edits.sort_by_key(|(span, _)| (span.start, span.end));
    let (mut config, mut at) = (String::new(), 0);
    for (span, replacement) in &edits {
        config.extend([text.get(at..span.start)?, replacement]);
        at = span.end;
    }
    (!edits.is_empty()).then_some(config + text.get(at..)?)
}

fn plan_line(name: &str, answer: &Answer) -> Option<String> {
    let (option, per_ms) = (answer.suggested(), answer.per_ms);
    let (capacity, refill) = (option.capacity, option.refill * 1000 / per_ms);
    let fits =
        (option.refill * 1000).is_multiple_of(per_ms) && capacity.max(refill) <= MAX_PLAN_AMOUNT;
    fits.then(|| format!("plan={name} capacity={capacity} refill={refill}\n"))
}

/// The fields that are tuned. Others are added after the last.
fn fields(rule: &Rule) -> &'static [&'static str] {
    if is_bucket(rule) { &["capacity", "refill"] } else { &["limit"] }
}

fn end_of_fields(rule: &Rule) -> Option<Range<usize>> {
    rule.span(fields(rule).last()?, None).map(|span| span.end..span.end)
}

fn edit_amounts(rule: &Rule, answers: &[Answer], per_ms: u64, edits: &mut Edits) -> Option<()> {
    // An override that no request met keeps its amount and its rate.
    let amounts = |variant| {
        let covers =
            |it: &&Answer| [Scope::Whole, Scope::Under(variant)].contains(&it.target.scope);
        match answers.iter().find(covers).map(Answer::suggested) {
            Some(option) => [option.amount(), option.refill],
            None if is_bucket(rule) => {
                [amount(rule, variant, "capacity"), Current::of(rule, variant, per_ms).refill]
            }
            None => [amount(rule, variant, "limit"), 0],
        }
    };
    let mut set = |field: &str, variant: Option<usize>, value: String, is_implied: bool| {
        let after_when = |index| Some(rule.when_span(index).end..rule.when_span(index).end);
        match rule.span(field, variant) {
            Some(span) => edits.push((span, value)),
            None if is_implied => {}
            None => edits.push((
                variant.map_or(end_of_fields(rule), after_when)?,
                format!(", \"{field}\": {value}"),
            )),
        }
        Some(())
    };
    if is_bucket(rule) && per_ms != amount(rule, None, "per") {
        set("per", None, format!("\"{}\"", policy_duration(per_ms)), false)?;
    }
    let overrides =
        (1..rule.variants.len()).filter(|&it| !rule.is_lifted(it)).map(|it| Some(it - 1));
    for variant in [None].into_iter().chain(overrides) {
        for (at, field) in fields(rule).iter().enumerate() {
            let value = amounts(variant)[at];
            set(field, variant, value.to_string(), value == amounts(None)[at])?;
        }
    }
    Some(())
}

/// Gives a rule that keeps its resources apart an override for each.
fn add_overrides(rule: &Rule, answers: &[Answer], edits: &mut Edits) -> Option<()> {
    let line = |answer: &Answer| format!("\n      {}", override_line(rule, answer.suggested()));
    let lines = Vec::from_iter(answers.iter().map(line)).join(",");
    edits.push((end_of_fields(rule)?, format!(", \"overrides\": [{lines}\n    ]")));
    Some(())
}

fn override_line(rule: &Rule, option: &TunedLimit) -> String {
    let amounts = fields(rule).iter().zip([option.amount(), option.refill]);
    let amounts: String = amounts.map(|(field, value)| format!(", \"{field}\": {value}")).collect();
    format!("{{ \"when\": {}{amounts} }}", when(option))
}

fn when(option: &TunedLimit) -> String {
    format!("{{ \"resource\": {} }}", json!(option.resource))
}
