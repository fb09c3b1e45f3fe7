//! A decision in plain words. The engine explains it when it is made again.

use tokenweir_analysis::{Replayer, Secrets};
use tokenweir_core::driver::{CostBasis, DecideOptions, Detail, Ending, Op, Query, Task};
use tokenweir_core::{
    Gateway, Policy, Request, ResourceAction, ResourceExplanation, RuleExplanation, RuleVerdict,
};
use tokenweir_web_model::protocol::{Explanation, Outcome, Pick, Resource, Step};

use crate::run::Run;
use crate::sentences::{self, Charging};

/// The attributes that a row of the table has already.
const IN_TABLE: [&str; 3] = ["client", "method", "path"];

pub(crate) fn explain(run: &Run, pick: &Pick) -> Option<Explanation> {
    let row = run.row(find(run, pick)?)?;
    let table = &run.log.table;
    let mut replayer = Replayer::new(Gateway::new(run.config.policy.clone()));
    for earlier in
        run.rows_that_bear_on(table.client_index(row.index)).take_while(|&at| at < row.index)
    {
        // A row that fails here was skipped in the replay too.
        _ = replayer.decide(&table.row(earlier), Detail::Verdicts);
    }
    let logged = table.row(row.index);
    let outcome = replayer.decide(&logged, Detail::Explanation).ok()?.ok()?;
    let charging: Vec<_> = Charging::of_each(&outcome, &run.config.policy).collect();
    let decision = replayer.decision(&logged);
    let subject = if row.method.is_empty() { "The request" } else { &row.method };
    let client = table.client(table.client_index(row.index));
    let step = |(place, rule): (usize, &RuleExplanation)| {
        // Rules that are lifted come last, and have no charge.
        let sentence = sentences::of_rule(rule, subject, charging.get(place).copied());
        rule_step(rule, sentence, row.time, client, &run.secrets)
    };
    let actions = decision.resources().iter().filter_map(action_step);
    let mut steps: Vec<_> =
        actions.chain(decision.explanation().iter().enumerate().map(step)).collect();
    // A row of a decision log is not its own outcome.
    if decision.allowed() && logged.recorded().is_none() {
        steps.extend(finish_steps(&run.config.policy, &logged.request()));
    }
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
    let attributes = attributes(run, &logged.request(), client);
    Some(Explanation { row, remark: remark.into(), resources, steps, attributes })
}

/// Lists what the config's conditions, keys and costs had to go by.
fn attributes(run: &Run, request: &Request<'_>, client: &str) -> Vec<String> {
    let inputs = run.config.policy.inputs();
    let names = inputs.iter().map(|input| input.name).filter(|name| !IN_TABLE.contains(name));
    let shown = |name| {
        let value = request.get(name).filter(|value| !value.is_empty())?;
        // An id that is a secret stays one under any other name.
        let secret_as = if value == client && run.has_secret_ids() { "client" } else { name };
        Some(format!("{name}={}", run.secrets.shown(secret_as, value)))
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
        Pick::Near { client: None, times } => run.decision_near(None, *times),
        Pick::Near { client: Some(id), times } => {
            run.decision_near(Some(run.find_client(id)?), *times)
        }
        Pick::FirstDenial(id) => {
            let rows = run.log.rows_of(run.find_client(id)?);
            let first = |is_wanted: fn(Outcome) -> bool| {
                let mut rows = rows.iter().map(|&row| row as usize);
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
            .map(|(name, value)| format!("{name}={}", secrets.shown(name, value))),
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
    }
}
