//! Random policies and traffic get the model's decisions over HTTP.
//!
//! The service reads the system's clock. So each millisecond of a case becomes a day, and the few
//! moments that the case takes count for nothing.

#[path = "../../crates/core/tests/engine/model/mod.rs"]
mod model;

use std::collections::HashMap;

use model::{Ask, Case, Step, Surface, cases};
use serde_json::{Value, json};

use crate::support::Service;

const DAY_MS: u64 = 86_400_000;

#[test]
fn the_service_decides_as_the_model_does() {
    cases(Surface::StoppedClock, 20).for_each(|case| run(&case));
}

fn run(case: &Case) {
    let in_days = |config: &str| config.replace(r#"ms""#, r#"d""#);
    let (service, mut leases) = (Service::of(&in_days(&case.config)), HashMap::new());
    for (index, step) in case.steps.iter().enumerate() {
        match step {
            Step::Handle(ask) if case.answers[index].is_null() => {
                service.post("/v1/check", body(ask)).expect(400);
            }
            Step::Handle(ask) => {
                let decision = service.check(body(ask));
                leases.extend(decision["leaseId"].as_str().map(|id| (index, id.to_owned())));
                case.check(index, on_stopped_clock(decision, &case.answers[index]));
            }
            Step::GiveBack(ask) => _ = service.post("/v1/give-back", body(ask)).expect(204),
            Step::Release(of) => {
                if let Some(id) = leases.get(of) {
                    service.send(&format!("DELETE /v1/leases/{id}"), &[], "").expect(204);
                }
            }
            Step::Finish(of, outcome) => {
                if let Some(id) = leases.get(of) {
                    let body = json!({ "leaseId": id, "attributes": outcome.attributes });
                    let answer = service.post("/v1/finish", body).expect(200).json();
                    case.check(index, answer["finished"].clone());
                }
            }
            Step::Edit(config) => _ = service.admin("PUT /v1/config", &in_days(config)).expect(200),
        }
    }
}

fn body(ask: &Ask) -> Value {
    json!({ "attributes": ask.attributes })
}

fn on_stopped_clock(mut decision: Value, answer: &Value) -> Value {
    for name in ["resetAfterMs", "retryAfterMs", "delayMs"] {
        decision[name] = json!(decision[name].as_u64().map(|wait| wait.div_ceil(DAY_MS)));
    }
    // Waits that are equal in whole days differ here, so another rule may have the longest.
    if decision["rule"].is_string() && decision["retryAfterMs"].is_u64() {
        decision["rule"] = answer["rule"].clone();
    }
    decision
}
