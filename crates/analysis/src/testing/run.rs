//! Sends the requests of one test to the engine.

use tokenweir_core::{
    Gateway, ParseError, Policy,
    driver::{DecideOptions, Detail, Ending, Op, Operation, Query, Task, Time},
};

use super::{
    TestFailure, explain,
    read::{Source, Test},
};

/// For each rule whether it has denied a request, and for each resource whether one got it.
pub(super) struct Seen {
    pub(super) denials: Vec<bool>,
    pub(super) resources: Vec<bool>,
}

impl Seen {
    pub(super) fn nothing_of(policy: &Policy) -> Self {
        let [denials, resources] =
            [policy.rule_names().len(), policy.resource_names().len()].map(|it| vec![false; it]);
        Self { denials, resources }
    }
}

/// A request that cannot be decided is an error.
pub(super) fn run(
    test: &Test,
    policy: &Policy,
    source: &Source<'_>,
    seen: &mut Seen,
) -> Result<Option<TestFailure>, ParseError> {
    let mut expectations = test.steps.iter().flat_map(|step| &step.expectations);
    // Explaining takes most of the time, so only a test that fails is run again with that.
    if !expectations.any(|it| it.needs_explanation())
        && send(test, policy, source, seen, Detail::Levels)?.is_none()
    {
        return Ok(None);
    }
    send(test, policy, source, seen, Detail::Explanation)
}

fn send(
    test: &Test,
    policy: &Policy,
    source: &Source<'_>,
    seen: &mut Seen,
    detail: Detail,
) -> Result<Option<TestFailure>, ParseError> {
    let (mut gateway, mut op) = (Gateway::new(policy.clone()), Op::new(policy.clone()));
    let options = DecideOptions { ending: Ending::Timed, ..DecideOptions::default() };
    for step in &test.steps {
        let request = &step.request.as_request();
        for repeat in 0..step.repeat {
            let time = step.time + repeat * step.every_ms;
            op.prepare(Task::Decide(&[Query { request, options }], detail), time).map_err(
                |error| {
                    let place = source.error(
                        &step.span,
                        format!("this request cannot be decided: {}", error.message()),
                    );
                    error.hint().into_iter().fold(place, ParseError::with_hint)
                },
            )?;
            gateway.run(&mut op, Time::at(time));
            let (outcome, decision) = (op.outcome(0), op.decision(0));
            outcome.bill.resources.iter().for_each(|&index| seen.resources[index as usize] = true);
            for (charge, answer) in outcome.settled() {
                seen.denials[charge.rule as usize] |= !answer.verdict.allows();
            }
            let mut unmet =
                step.expectations.iter().filter_map(|it| Some((it, it.unmet_by(&decision)?)));
            if let Some((expectation, cause)) = unmet.next() {
                let mut explanation =
                    Vec::from_iter(unmet.map(|(_, cause)| format!("also {cause}")));
                explanation.push(explain::request(step, repeat, time));
                explanation.extend(explain::decision(&decision, policy));
                return Ok(Some(TestFailure {
                    error: source.error(&expectation.span, cause),
                    explanation,
                }));
            }
            if let (Some(lease), Some(outcome)) = (decision.lease_id(), &step.outcome) {
                gateway.finish(lease, &outcome.as_request().time(time));
            }
        }
    }
    Ok(None)
}
