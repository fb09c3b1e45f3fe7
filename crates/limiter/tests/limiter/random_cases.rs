//! Random policies and traffic get the model's decisions.

#[path = "../../../core/tests/engine/model/mod.rs"]
mod model;

use std::{collections::HashMap, time::Duration};

use model::{Ask, Step, Surface, cases};
use serde_json::json;
use tokenweir::{Lease, Limiter, ManualClock, Policy, Request};

#[test]
fn the_limiter_decides_as_the_model_does() {
    for case in cases(Surface::Live, 200) {
        let (clock, mut now) = (ManualClock::new(case.start_ms), case.start_ms);
        let limiter =
            Limiter::builder(Policy::parse(&case.config).unwrap()).clock(clock.clone()).build();
        let mut leases = HashMap::new();
        for (index, step) in case.steps.iter().enumerate() {
            if let Some(time) = step.time() {
                clock.advance(Duration::from_millis(time - now));
                now = time;
            }
            match step {
                Step::Handle(ask) => {
                    let decision = limiter.check(&request(ask)).ok().map(Lease::detach);
                    case.check(index, json!(decision));
                    leases.extend(decision.and_then(|it| Some((index, it.lease_id()?.clone()))));
                }
                Step::GiveBack(ask) => limiter.give_back(&request(ask)).unwrap(),
                Step::Release(of) => _ = leases.get(of).map(|lease| limiter.release(lease)),
                Step::Finish(of, outcome) => {
                    let finish = |lease| limiter.finish(lease, &request(outcome)).unwrap();
                    case.check(index, json!(leases.get(of).is_some_and(finish)));
                }
                Step::Edit(config) => limiter.set_policy(Policy::parse(config).unwrap()),
            }
        }
    }
}

fn request(ask: &Ask) -> Request<'_> {
    Request::new().attributes(&ask.attributes)
}
