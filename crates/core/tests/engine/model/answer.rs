//! What each enforced rule reports, and the decision that they come to.

use serde_json::{Value, json};

use super::{
    charges::Charge,
    state::State,
    usage::{NEVER_MS, Usage},
};

pub(super) struct Answer<'a> {
    rule: &'a str,
    objects: bool,
    is_banned: bool,
    /// Until it would allow the request again.
    wait: u64,
    remaining: u64,
    limit: u64,
    reset: u64,
}

impl<'a> Answer<'a> {
    /// `state` has had all that the request does to it, and `fields` are its rule's.
    pub(super) fn of(
        charge: &'a Charge,
        state: &State,
        fields: &Value,
        objects: bool,
        time: u64,
    ) -> Self {
        let (Charge { id, rule, judged, .. }, usage) = (charge, &state.usage);
        let ban = state.ban.as_ref().filter(|it| !fields["ban"].is_null() && usage.clock < it.ends);
        let banned_for = ban.map_or(0, |ban| ban.ends - time);
        Self {
            rule: &id.rule,
            objects,
            is_banned: ban.is_some(),
            wait: usage.first_wait(rule, time, |later| later.allows(rule, *judged)).max(banned_for),
            remaining: if ban.is_some() { 0 } else { usage.remaining(rule) },
            limit: Usage::new(0).remaining(rule),
            reset: usage.first_wait(rule, time, Usage::is_unused).max(banned_for),
        }
    }
}

pub(super) fn decision(answers: &[Answer], delay: u64, shadow_denied: &[&str]) -> Value {
    let tightest = answers.iter().min_by_key(|it| it.remaining);
    let denial = answers.iter().filter(|it| it.objects).rev().max_by_key(|it| it.wait);
    let longest_wait = denial.and(answers.iter().map(|it| it.wait).max());
    let mut decision = json!({
        "allowed": denial.is_none(),
        "reason": if denial.is_none() { "OK" } else { "RATE_LIMITED" },
        "remaining": tightest.map(|it| it.remaining),
        "limit": tightest.map(|it| it.limit),
        "resetAfterMs": tightest.map(|it| it.reset),
        "retryAfterMs": longest_wait.filter(|&wait| wait < NEVER_MS),
        "rule": denial.map(|it| it.rule),
        "delayMs": delay,
        "shadowDenied": shadow_denied,
        "degraded": false,
    });
    if answers.iter().any(|it| it.is_banned) {
        decision["banned"] = json!(true);
    }
    decision
}
