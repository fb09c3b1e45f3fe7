//! Says in sentences why a request was decided as it was.

use tokenweir_core::{
    Decision, Policy, Quoted, Reason, ResourceAction, ResourceExplanation, RuleExplanation,
    RuleVerdict,
};

use super::read::Step;
use crate::text;

pub(super) fn request(step: &Step, repeat: u64, time: u64) -> String {
    let which = match step.repeat {
        1 => "the request".to_owned(),
        all => format!("request {} of {all}", repeat + 1),
    };
    format!(
        "{which} came at {}, with {}",
        text::time(time),
        pairs(step.request.iter(), "no attributes")
    )
}

pub(super) fn decision(decision: &Decision, policy: &Policy) -> Vec<String> {
    let mut sentences = Vec::new();
    if decision.reason() == Reason::UnknownClient {
        sentences.push("the config does not list its client, and refuses such clients".to_owned());
    } else if decision.resources().is_empty() && !policy.is_plan_file() {
        sentences.push("it matches no resource, so no rule limits it".to_owned());
    }
    sentences.extend(decision.resources().iter().filter(|_| !policy.is_plan_file()).map(resource));
    sentences.extend(decision.explanation().iter().map(rule));

    sentences
}

fn resource(resource: &ResourceExplanation) -> String {
    let action = match resource.action() {
        Some(ResourceAction::Exempt) => ", which exempts it from all rules",
        Some(_) if resource.is_shadow() => ", which would block it",
        Some(_) => ", which blocks it",
        None => "",
    };
    let hidden = resource
        .hid()
        .map(|name| Quoted(name).to_string())
        .reduce(|list, name| format!("{list}, {name}"));
    let hidden = hidden.map(|names| format!(", ahead of {names} in its group")).unwrap_or_default();
    format!("it gets the resource {}{action}{hidden}", Quoted(resource.name()))
}

fn rule(part: &RuleExplanation) -> String {
    let state = part.state();
    let under = state
        .override_index()
        .map(|index| format!(" under override {}", index + 1))
        .unwrap_or_default();
    let shadow = if state.is_shadow() { "shadow " } else { "" };
    let name = format!(
        "the {shadow}rule {}{under}, for {},",
        Quoted(state.rule()),
        pairs(state.key(), "everyone")
    );
    let (Some(before), Some(limit)) = (part.before(), part.limit()) else {
        return format!("{name} is lifted");
    };
    let verdict =
        match (part.verdict(), part.banned_for_ms(), part.retry_after_ms(), part.delay_ms()) {
            (RuleVerdict::Deny, Some(ms), ..) => {
                format!("denies it, since the key is banned for {ms} ms more")
            }
            (RuleVerdict::Deny, _, Some(ms), _) => format!("denies it for {ms} ms more"),
            (RuleVerdict::Deny, ..) => "denies it, and always would".to_owned(),
            (.., 0) => "allows it".to_owned(),
            (.., ms) => format!("allows it after a delay of {ms} ms"),
        };
    // Rounding down never shows a token that was not there.
    let before = (before * 1000.0).floor() / 1000.0;
    format!("{name} had {before} of {limit} left for a cost of {}, and {verdict}", part.cost())
}

fn pairs<'a>(all: impl Iterator<Item = (&'a str, &'a str)>, if_none: &str) -> String {
    let all = all.map(|(name, value)| Quoted(&format!("{name}={value}")).to_string());
    all.reduce(|list, pair| format!("{list} {pair}")).unwrap_or(if_none.to_owned())
}
