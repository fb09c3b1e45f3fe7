//! Random policies: against the naive model, and against what must hold of any policy.

use std::collections::HashMap;

use proptest::prelude::*;
use tokenweir_core::{Gateway, Policy};

use crate::{
    gateway,
    model::{Ask, Model, Spec, Step, spec, steps},
    seeded,
};

/// The requests among the steps, with no release scheduled by a duration.
fn asks(steps: &[Step]) -> Vec<Ask> {
    let ask = |step: &Step| match *step {
        Step::Handle(ask) => Some(Ask { duration: None, ..ask }),
        _ => None,
    };
    steps.iter().filter_map(ask).collect()
}

fn after(policy: &Policy, asks: &[Ask]) -> Gateway {
    let mut gateway = Gateway::new(policy.clone());
    gateway.replay(asks.iter().map(Ask::request)).unwrap();
    gateway
}

fn policy(spec: &Spec) -> Policy {
    Policy::parse(&spec.to_json()).unwrap()
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn the_engine_decides_as_the_model_does(first in spec(), other in spec(), steps in steps()) {
        let (mut gateway, mut model) = (gateway(&first.to_json()), Model::new(first.clone()));
        let mut leases = HashMap::new();
        for (index, step) in steps.into_iter().enumerate() {
            if index == 35 {
                gateway.set_policy(policy(&first.revised(&other)));
                model.reconfigure(first.revised(&other));
            }
            match step {
                Step::Handle(ask) => {
                    let decision = gateway.handle(&ask.request()).unwrap();
                    leases.extend(decision.lease_id().map(|id| (index, id.to_string())));
                    let mut got = serde_json::to_value(decision).unwrap();
                    got.as_object_mut().unwrap().remove("leaseId");
                    prop_assert_eq!(got, model.handle(&ask, index), "step {}", index);
                }
                Step::GiveBack(ask) => {
                    gateway.give_back(&ask.request()).unwrap();
                    model.give_back(&ask);
                }
                Step::Release(back) => {
                    if let Some(id) = leases.get(&index.wrapping_sub(back)) {
                        gateway.release(&id.parse().unwrap());
                        model.release(index - back);
                    }
                }
            }
        }
    }

    #[test]
    fn a_denial_leaves_every_level_as_a_cost_of_zero_would(spec in spec(), steps in steps()) {
        let mut json: serde_json::Value = serde_json::from_str(&spec.to_json()).unwrap();
        for resource in json["resources"].as_object_mut().unwrap().values_mut() {
            resource.as_object_mut().unwrap().remove("cost");
        }
        let (mut denied, mut free) = (gateway(&json.to_string()), gateway(&json.to_string()));
        for ask in asks(&steps) {
            let passed = denied.handle(&ask.request()).unwrap().allowed();
            let twin = if passed { ask } else { Ask { cost: Some(0), ..ask } };
            prop_assert!(free.handle(&twin.request()).unwrap().allowed());
            for time in [ask.time, ask.time + 7] {
                let request = ask.request().time(time);
                prop_assert_eq!(denied.levels(&request), free.levels(&request));
            }
        }
    }

    #[test]
    fn a_retry_passes_on_time_and_not_a_millisecond_sooner(spec in spec(), steps in steps()) {
        let (policy, asks) = (policy(&spec), asks(&steps));
        let mut gateway = Gateway::new(policy.clone());
        for (index, ask) in asks.iter().enumerate() {
            let decision = gateway.handle(&ask.request()).unwrap();
            let passes_after = |wait: u64| {
                let retry = ask.request().time(ask.time + wait);
                after(&policy, &asks[..=index]).handle(&retry).unwrap().allowed()
            };
            match decision.retry_after_ms() {
                Some(wait) => prop_assert!(passes_after(wait) && !passes_after(wait - 1)),
                None => prop_assert!(decision.allowed() || !passes_after(1 << 40)),
            }
        }
    }
}
