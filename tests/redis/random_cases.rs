//! Random policies and traffic get the model's decisions, on two nodes in turn.

#[path = "../../crates/core/tests/engine/model/mod.rs"]
mod model;

use std::{collections::HashMap, time::Duration};

use model::{Ask, Case, Step, Surface, cases};
use serde_json::json;
use tokenweir::{Lease, ManualClock, Policy, Request};
use tokenweir_tests::RedisServer;

use crate::{node_on, patient};

#[tokio::test]
async fn redis_decides_as_the_model_does() {
    let redis = RedisServer::start();
    for case in cases(Surface::Redis, 100) {
        run(&case, &redis.url()).await;
    }
}

async fn run(case: &Case, url: &str) {
    let policy = |config: &str| Policy::parse(config).expect("a valid policy");
    let (clock, mut now) = (ManualClock::new(case.start_ms), case.start_ms);
    let store = || patient(url).prefix(format!("{}:", case.seed)).test_clock(clock.clone()).build();
    let nodes = [(); 2].map(|()| node_on(store().expect("a valid URL"), &policy(&case.config)));
    let mut leases = HashMap::new();
    for (index, step) in case.steps.iter().enumerate() {
        if let Some(time) = step.time() {
            clock.advance(Duration::from_millis(time - now));
            now = time;
        }
        let node = &nodes[index % 2];
        match step {
            Step::Handle(ask) => {
                let decision = node.check(&request(ask)).await.ok().map(Lease::detach);
                case.check(index, json!(decision));
                leases.extend(decision.and_then(|it| Some((index, it.lease_id()?.clone()))));
            }
            Step::GiveBack(ask) => node.give_back(&request(ask)).await.expect("Redis is up"),
            Step::Release(of) => {
                if let Some(lease) = leases.get(of) {
                    node.release(lease).await.expect("Redis is up");
                }
            }
            Step::Finish(of, outcome) => {
                if let Some(lease) = leases.get(of) {
                    let finished = node.finish(lease, &request(outcome)).await;
                    case.check(index, json!(finished.expect("Redis is up")));
                }
            }
            Step::Edit(config) => nodes.iter().for_each(|node| node.set_policy(policy(config))),
        }
    }
}

fn request(ask: &Ask) -> Request<'_> {
    Request::new().attributes(&ask.attributes)
}
