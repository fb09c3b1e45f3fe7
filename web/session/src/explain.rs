//! A decision in plain words. The engine explains it when it is made again.

use tokenweir_analysis::Secrets;
use tokenweir_core::driver::{
    CompactSort, CostBasis, DecideOptions, Detail, Ending, Op, Query, Task,
};
use tokenweir_core::{
    Policy, Request, ResourceAction, ResourceExplanation, RuleExplanation, RuleVerdict,
};
use tokenweir_web_model::protocol::{Explanation, Outcome, Pick, Resource, Step};

use crate::run::Run;
use crate::sentences::{self, Charging};
use crate::shown::shown;

/// The attributes that a row of the table has already.
const IN_TABLE: [&str; 3] = ["client", "method", "path"];

pub(crate) fn explain(run: &Run, pick: &Pick) -> Option<Explanation> {
    let row = run.row(find(run, pick)?)?;
    let table = &run.log.table;
    let mut replayer = run.checkpoints.replayer_at(row.index, table);
    let logged = table.row(row.index);
    let outcome = replayer.decide(&logged, Detail::Explanation).ok()?.ok()?;
    let charging: Vec<_> = Charging::of_each(&outcome, &run.config.policy).collect();
    let decision = replayer.decision(&logged);
    let subject = if row.method.is_empty() { "The request" } else { &row.method };
    let client = run.clients.value(run.clients.of(row.index)?);
    let step = |(place, rule): (usize, &RuleExplanation)| {
        // Rules that are lifted come last, and have no charge.
        let charging = charging.get(place).copied();
        let sentence = sentences::of_rule(rule, subject, charging);
        let mark = charging.and_then(|it| it.mark(rule));
        Step { mark, ..rule_step(rule, sentence, row.time, client, &run.secrets) }
    };
    let actions = decision.resources().iter().filter_map(action_step);
    let mut steps: Vec<_> =
        actions.chain(decision.explanation().iter().enumerate().map(step)).collect();
    // A row of a decision log is not its own outcome.
    if decision.allowed() && logged.recorded().is_none() {
        steps.extend(finish_steps(&run.config.policy, &logged.request()));
    }
    steps.compact_sort_by_key(|step| step.verdict == Outcome::Allowed);
    // A plan file's resources are only its plans again.
    let got = if run.config.policy.is_plan_file() { &[] } else { decision.resources() };
    let resources = got.iter().filter(|it| it.action().is_none()).map(resource).collect();
    let is_decided_by_action = got.iter().any(|it| it.action().is_some() && !it.is_shadow());
    let remark = match row.outcome {
        Outcome::Unknown => {
            "The config does not list this client, so it is denied before any rule."
        }
        _ if is_decided_by_action => "",
        _ if decision.explanation().is_empty() => "No rule applies to this request, so it passes.",
        _ => "",
    };
    let remark = sentences::of_waits(decision.explanation()).unwrap_or_else(|| remark.into());
    let attributes = attributes(run, &logged.request(), client);
    Some(Explanation { row, remark, resources, steps, attributes })
}

/// Lists what the config's conditions, keys and costs had to go by.
fn attributes(run: &Run, request: &Request<'_>, client: &str) -> Vec<String> {
    let inputs = run.config.policy.inputs();
    let names = inputs.iter().map(|input| input.name).filter(|name| !IN_TABLE.contains(name));
    // The table has an IPv6 address as its network.
    let names = names.chain(request.get("client").filter(|&id| id != client).map(|_| "client"));
    let shown = |name| {
        let value = request.get(name).filter(|value| !value.is_empty())?;
        // An id that is a secret stays one under any other name.
        let secret_as = if value == client && run.has_secret_ids() { "client" } else { name };
        Some(format!("{name}={}", shown(&run.secrets, secret_as, value)))
    };
    names.filter_map(shown).collect()
}

fn resource(got: &ResourceExplanation) -> Resource {
    let hid = got.hid().map(Into::into).collect();
    Resource { name: got.name().into(), group: got.group().map(Into::into), hid }
}

fn action_step(got: &ResourceExplanation) -> Option<Step> {
    let (context, verdict, result) = match got.action()? {
        ResourceAction::Exempt => ("exempt", Outcome::Allowed, "passes and meets no rule"),
        _ if got.is_shadow() => {
            ("block, shadow", Outcome::ShadowDenied, "would be blocked if this were enforced")
        }
        _ => ("block", Outcome::Blocked, "is denied before any rule, and no retry helps"),
    };
    let sentence = format!("The request matches this resource, so it {result}.");
    Some(Step {
        rule: got.name().into(),
        context: context.into(),
        verdict,
        sentence,
        banned_until: None,
        mark: None,
    })
}

/// Says what each resource with `countIf` or `finalCost` cost in the end.
fn finish_steps(policy: &Policy, request: &Request<'_>) -> Vec<Step> {
    let options = DecideOptions { ending: Ending::OwnOutcome, ..DecideOptions::default() };
    let mut op = Op::new(policy.clone());
    // The request has been decided, so this cannot fail.
    _ = op.prepare(
        Task::Decide(&[Query { request, options }], Detail::Verdicts),
        request.timestamp_ms(),
    );
    let steps = op.final_costs().map(|cost| Step {
        rule: cost.resource.into(),
        context: if cost.basis == CostBasis::TooLate { "not finished" } else { "finished" }.into(),
        verdict: Outcome::Allowed,
        sentence: sentences::of_finish(&cost),
        banned_until: None,
        mark: None,
    });
    steps.collect()
}

fn find(run: &Run, pick: &Pick) -> Option<usize> {
    match pick {
        Pick::Row(row) => Some(*row),
        Pick::Listed(position) => {
            let listed = &run.listing.as_ref()?.rows;
            listed.get(*position).or(listed.last()).map(|&row| row as usize)
        }
        Pick::Near { client, lane, times } => {
            let of_client = client.as_deref().map(|name| (&run.clients, name));
            run.decision_near(of_client.or(lane.as_deref().map(|name| (run.lanes(), name))), *times)
        }
        Pick::FirstDenial(name) => {
            let rows = run.clients.rows_of(run.clients.find(name)?, &run.log);
            let first = |is_wanted: fn(Outcome) -> bool| {
                let mut rows = rows.iter().copied();
                rows.find(|&row| run.verdicts.outcomes[row].is_some_and(is_wanted))
            };
            first(|it| !it.passed()).or_else(|| first(|it| it == Outcome::ShadowDenied))
        }
    }
}

/// Names a state: "fixed window, org=acme". The client's own id goes without saying, but not its
/// network.
pub(crate) fn describe_state<'a>(
    kind: &str,
    key: impl Iterator<Item = (&'a str, &'a str)>,
    is_shadow: bool,
    client: &str,
    secrets: &Secrets,
) -> String {
    let spaced = |letter: char| {
        letter.is_uppercase().then_some(' ').into_iter().chain(letter.to_lowercase())
    };
    let key: Vec<_> = key.collect();
    let mut parts = vec![kind.chars().flat_map(spaced).collect::<String>()];
    parts.extend(is_shadow.then(|| "shadow".into()));
    parts.extend(key.is_empty().then(|| "shared by all".into()));
    parts.extend(
        key.iter()
            .filter(|&&part| part != ("client", client))
            .map(|(name, value)| format!("{name}={}", shown(secrets, name, value))),
    );
    parts.join(", ")
}

fn rule_step(
    rule: &RuleExplanation,
    sentence: String,
    time: u64,
    client: &str,
    secrets: &Secrets,
) -> Step {
    let state = rule.state();
    let in_force = state.override_index().map(|index| format!(", override {}", index + 1));
    Step {
        rule: state.rule().into(),
        context: describe_state(state.kind(), state.key(), state.is_shadow(), client, secrets)
            + &in_force.unwrap_or_default(),
        verdict: match rule.verdict() {
            RuleVerdict::Deny if state.is_shadow() => Outcome::ShadowDenied,
            RuleVerdict::Deny => Outcome::RateLimited,
            _ => Outcome::Allowed,
        },
        sentence,
        banned_until: rule.banned_for_ms().map(|left| time.saturating_add(left)),
        mark: None,
    }
}
