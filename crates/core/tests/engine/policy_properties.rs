//! Random policies: against the plain model, and against what must hold of any policy.

use std::collections::HashMap;

use proptest::{collection::vec, prelude::*};
use serde_json::{Value, json};
use tokenweir_core::{Decision, Gateway, Policy, Request, RequestError};

use crate::{
    gateway,
    model::{Ask, Case, Step, Surface, cases},
    one_rule, seeded,
};

fn request(ask: &Ask) -> Request<'_> {
    Request::at(ask.time).attributes(&ask.attributes)
}

fn run(case: &Case, handle: fn(&mut Gateway, &Request<'_>) -> Result<Decision, RequestError>) {
    let (mut gateway, mut leases) = (gateway(&case.config), HashMap::new());
    for (index, step) in case.steps.iter().enumerate() {
        match step {
            Step::Handle(ask) => {
                let decision = handle(&mut gateway, &request(ask)).ok();
                case.check(index, json!(decision));
                let lease = decision.as_ref().and_then(Decision::lease_id);
                leases.extend(lease.map(|id| (index, id.to_string())));
            }
            Step::GiveBack(ask) => gateway.give_back(&request(ask)).unwrap(),
            Step::Release(of) => {
                leases.get(of).inspect(|id| gateway.release(&id.parse().unwrap()));
            }
            Step::Finish(of, outcome) => {
                let finish = |id: &String| gateway.finish(&id.parse().unwrap(), &request(outcome));
                case.check(index, json!(leases.get(of).is_some_and(finish)));
            }
            Step::Edit(config) => gateway.set_policy(Policy::parse(config).unwrap()),
        }
    }
}

#[test]
fn the_gateway_decides_as_the_model_does() {
    for case in cases(Surface::Gateway, 250) {
        run(&case, Gateway::handle);
        // An explanation takes the general way, also where there is a quicker one.
        run(&case, Gateway::handle_explained);
    }
}

#[test]
fn rows_that_are_their_own_outcomes_replay_as_the_model_does() {
    for case in cases(Surface::Log, 100) {
        let rows = case.steps.iter().map(|step| match step {
            Step::Handle(row) => request(row),
            other => panic!("a log cannot hold {other:?}"),
        });
        let mut decisions = Vec::new();
        gateway(&case.config).replay_into(rows, &mut decisions).unwrap();
        assert_eq!(decisions.len(), case.steps.len());
        decisions.iter().enumerate().for_each(|(index, it)| case.check(index, json!(it)));
    }
}

/// A generator that drifted to empty bills or short cases would prove nothing.
#[test]
fn the_cases_are_long_and_have_every_sort_of_answer() {
    let answers: Vec<_> = cases(Surface::Gateway, 100).flat_map(|case| case.answers).collect();
    assert!(answers.len() > 5500, "only {} steps", answers.len());
    let expect = |least: usize, is_one: fn(&Value) -> bool| {
        let count = answers.iter().filter(|answer| is_one(answer)).count();
        assert!(count >= least, "only {count} of {least}");
    };
    expect(1000, |answer| answer["allowed"] == true && answer["remaining"].is_u64());
    expect(400, |answer| answer["retryAfterMs"].is_u64());
    expect(50, |answer| answer["rule"].is_string() && answer["retryAfterMs"].is_null());
    expect(50, |answer| answer["reason"] == "UNKNOWN_CLIENT");
    expect(50, |answer| answer["shadowDenied"][0].is_string());
    expect(20, |answer| answer["delayMs"].as_u64() > Some(0));
    expect(100, |answer| answer["reason"] == "BLOCKED");
    expect(50, |answer| answer["banned"] == true);
    expect(150, |answer| answer == true);
    expect(150, |answer| answer == false);
    expect(100, |answer| answer["retryAfterMs"].as_u64() > Some(3_600_000));
}

#[test]
fn the_cases_have_every_sort_of_resource() {
    let all: Vec<_> = cases(Surface::Gateway, 100).flat_map(|case| case.resources).collect();
    let count = |is_one: fn(&Value) -> bool| {
        all.iter().filter_map(Value::as_array).flatten().filter(|it| is_one(it)).count()
    };
    assert!(count(|resource| resource["action"] == "exempt") > 100);
    assert!(count(|resource| resource["shadow"] == true) > 100);
    assert!(count(|resource| resource["hid"][0].is_string()) > 100);
}

/// The requests among the steps, with no release scheduled by a duration.
fn asks(case: &Case) -> Vec<Ask> {
    let ask = |step: &Step| {
        let Step::Handle(mut ask) = step.clone() else { return None };
        ask.attributes.remove("durationMs");
        Some(ask)
    };
    case.steps.iter().filter_map(ask).collect()
}

fn passes(gateway: &mut Gateway, request: &Request<'_>) -> bool {
    gateway.handle(request).is_ok_and(|decision| decision.allowed())
}

#[test]
fn a_denial_leaves_every_level_as_a_cost_of_zero_would() {
    for case in cases(Surface::Gateway, 100) {
        let mut config: Value = serde_json::from_str(&case.config).unwrap();
        // With these, a denial or a cost of 0 is meant to count for something.
        let left_out = ["cost", "countIf", "finalCost", "finishWithin", "ban", "countDenied"];
        for section in ["resources", "rules"] {
            for fields in config[section].as_object_mut().unwrap().values_mut() {
                fields.as_object_mut().unwrap().retain(|name, _| !left_out.contains(&&**name));
            }
        }
        let [mut denied, mut free] = [(); 2].map(|()| gateway(&config.to_string()));
        for ask in &asks(&case) {
            let request = request(ask);
            let twin = if passes(&mut denied, &request) { request } else { request.cost(0) };
            passes(&mut free, &twin);
            for request in [request, request.time(ask.time + 7)] {
                assert_eq!(denied.levels(&request), free.levels(&request), "seed {}", case.seed);
            }
        }
    }
}

#[test]
fn a_retry_passes_on_time_and_not_a_millisecond_sooner() {
    // A wait does not foresee that a schedule changes the amounts.
    for case in cases(Surface::Gateway, 150).filter(|case| !case.config.contains(r#""time""#)) {
        let (policy, asks) = (Policy::parse(&case.config).unwrap(), asks(&case));
        let mut gateway = Gateway::new(policy.clone());
        for (index, ask) in asks.iter().enumerate() {
            let Ok(decision) = gateway.handle(&request(ask)) else { continue };
            let passes_after = |wait: u64| {
                let mut again = Gateway::new(policy.clone());
                asks[..=index].iter().for_each(|ask| _ = passes(&mut again, &request(ask)));
                passes(&mut again, &request(ask).time(ask.time + wait))
            };
            let is_right = match decision.retry_after_ms() {
                Some(wait) => passes_after(wait) && !passes_after(wait - 1),
                None => decision.allowed() || !passes_after(1 << 40),
            };
            assert!(is_right, "seed {}, request {index}", case.seed);
        }
    }
}

fn rule(kind: usize, (amount, span): (u64, u64)) -> Policy {
    let span = format!("{span}ms");
    let rule = match kind {
        0 => json!({ "kind": "tokenBucket", "capacity": amount, "refill": 1, "per": span }),
        1 => json!({ "kind": "slidingWindow", "limit": amount, "window": span }),
        2 => json!({ "kind": "concurrency", "limit": amount, "leaseTtl": span }),
        _ => {
            let max_delay = format!("{}ms", (amount - 1) * 20);
            json!({ "kind": "leakyBucket", "rate": 1, "per": span, "maxDelay": max_delay })
        }
    };
    Policy::parse(&one_rule(rule)).unwrap()
}

#[test]
fn undoing_an_edit_to_a_faster_leak_gives_nobody_a_new_burst() {
    let leak = |rate: u64| {
        one_rule(json!({ "kind": "leakyBucket", "rate": rate, "per": "1m", "maxDelay": "9m" }))
    };
    let mut gateway = gateway(&leak(1));
    assert!(passes(&mut gateway, &Request::at(0).cost(10)));
    gateway.set_policy(Policy::parse(&leak(600)).unwrap());
    assert!(passes(&mut gateway, &Request::at(1000)));
    gateway.set_policy(Policy::parse(&leak(1)).unwrap());
    assert_eq!(gateway.handle(&Request::at(1000)).unwrap().retry_after_ms(), Some(59_000));
}

proptest! {
    #![proptest_config(seeded(600))]

    /// This bounds the runs of edits for which the model has no exact answer.
    ///
    /// A known gap: fixed windows of two lengths can exceed it, and are left out. The longer one
    /// takes over the shorter one's open window, and so ends sooner than its own would have.
    #[test]
    fn two_configs_in_turn_admit_no_more_than_both_would(
        kind in 0..4usize,
        amounts in [(1..10u64, 1..60u64), (1..10u64, 1..60u64)],
        traffic in vec((prop_oneof![5 => Just(0), 1 => 0..20u64], 0..2usize), 1..150),
    ) {
        let policies = amounts.map(|amounts| rule(kind, amounts));
        let mut apart = policies.clone().map(Gateway::new);
        let mut edited = Gateway::new(policies[0].clone());
        let (mut now, mut admitted, mut allowance) = (0, 0, 0);
        for (elapsed, config) in traffic {
            now += elapsed;
            let request = Request::at(now);
            edited.set_policy(policies[config].clone());
            admitted += usize::from(passes(&mut edited, &request));
            apart.iter_mut().for_each(|one| allowance += usize::from(passes(one, &request)));
        }
        prop_assert!(admitted <= allowance, "{admitted} pass, of {allowance}");
    }
}
