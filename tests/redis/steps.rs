//! What an nginx config needs of a policy gets the same decisions on Redis as on one thread.

use std::time::Duration;

use serde_json::json;
use tokenweir::{ManualClock, Policy, Request};
use tokenweir_core::Gateway;
use tokenweir_tests::RedisServer;

use crate::{access::Access, cluster::Cluster, node_on, patient};

const POLICY: &str = r#"{
    "attributes": { "writer": [{ "match": { "method": "POST" }, "value": "{client}" }] },
    "rules": {
        "site": { "kind": "nginxBucket", "rate": 400, "per": "1m", "burst": 3, "delay": 1 },
        "writes": { "kind": "nginxBucket", "rate": 3, "key": ["writer"] },
        "open": { "kind": "fixedWindow", "limit": 2, "window": "1s", "key": [] },
        "folder": { "kind": "nginxBucket", "rate": 8, "burst": 4, "delay": 4, "key": ["path"] }
    },
    "resources": {
        "trial": { "match": { "path": "/trial" }, "rules": ["site", "writes"], "dryRun": true },
        "files": { "match": { "path": "/files" }, "rules": ["site", "folder"], "then": { "rules": ["open"] } }
    }
}"#;

#[tokio::test]
async fn dry_runs_and_later_steps_are_charged_alike_on_two_nodes() {
    assert_steps_agree(&RedisServer::start().url()).await;
}

#[tokio::test]
async fn they_are_charged_alike_across_the_slots_of_a_cluster() {
    assert_steps_agree(&Cluster::start(Access::Open).url()).await;
}

async fn assert_steps_agree(url: &str) {
    let policy = Policy::parse(POLICY).expect("a valid policy");
    let mut now = 1_772_409_600_000;
    let clock = ManualClock::new(now);
    let store = || patient(url).test_clock(clock.clone()).build().expect("a valid URL");
    let nodes = [(); 2].map(|()| node_on(store(), &policy));
    let (mut gateway, mut seen) = (Gateway::new(policy), String::new());
    for step in 0..600_usize {
        let wait_ms = [0, 0, 1, 7, 50, 0, 133][step % 7];
        clock.advance(Duration::from_millis(wait_ms));
        now += wait_ms;
        let request = Request::at(now)
            .client(["a", "a", "b"][step % 3])
            .method(["GET", "POST"][step / 2 % 2])
            .path(["/trial", "/files"][step % 5 % 2]);
        let expected = json!(gateway.handle(&request).expect("a valid request"));
        let decision = nodes[step % 11 % 2].check(&request).await.expect("Redis answers").detach();
        assert_eq!(json!(decision), expected, "step {step}");
        seen += &expected.to_string();
    }
    for sign in [r#""rule":"site""#, r#""rule":"open""#, r#""shadowDenied":["site"#] {
        assert!(seen.contains(sign), "no decision has {sign}");
    }
}
