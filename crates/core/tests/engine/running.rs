//! A running gateway: explanations, levels, stats, leases, new configs and forgetting.

use serde_json::{Value, json};
use tokenweir_core::{LeaseId, Policy, Request};

use crate::{gateway, one_rule};

fn bucket(capacity: u64, per: &str) -> Value {
    json!({ "kind": "tokenBucket", "capacity": capacity, "refill": 1, "per": per })
}

fn policy(rule: Value) -> Policy {
    Policy::parse(&one_rule(rule)).unwrap()
}

#[test]
fn an_explanation_has_every_rule() {
    let mut lifted = bucket(1, "1s");
    lifted["overrides"] = json!([{ "when": {}, "unlimited": true }]);
    let config = json!({
        "rules": {
            "burst": bucket(3, "1s"), "lifted": lifted,
            "trial": { "kind": "slidingWindow", "limit": 9, "window": "1m", "key": [], "shadow": true },
        },
        "resources": { "api": { "cost": 2, "rules": ["burst", "lifted", "trial"] } },
    });
    let mut gateway = gateway(&config.to_string());
    assert!(gateway.handle(&Request::at(0).client("a")).unwrap().explanation().is_empty());
    let decision = gateway.handle_explained(&Request::at(100).client("a")).unwrap();
    insta::assert_snapshot!(serde_json::to_string_pretty(&decision).unwrap());
}

#[test]
fn headers_round_up_and_keep_a_name_as_text() {
    let name = "a\"\r\nß";
    let config = json!({ "rules": { name: bucket(1, "1500ms") }, "resources": { "api": { "rules": [name] } } });
    let mut gateway = gateway(&config.to_string());
    let decisions = [0, 1].map(|time| gateway.handle(&Request::at(time)).unwrap());
    let headers =
        decisions[1].headers().into_iter().map(|(name, value)| format!("{name}: {value}"));
    assert_eq!(
        headers.collect::<Vec<_>>(),
        [
            "retry-after: 2",
            r#"ratelimit-policy: "a\"%0D%0A%C3%9F";q=1;w=2"#,
            r#"ratelimit: "a\"%0D%0A%C3%9F";r=0;t=2;a=0;w=2"#,
        ]
    );
}

#[test]
fn usage_survives_a_change_of_amounts_and_of_period() {
    for (new, left) in [(bucket(20, "1h"), 12), (bucket(5, "1h"), 0), (bucket(10, "7ms"), 2)] {
        let mut gateway = gateway(&one_rule(bucket(10, "1h")));
        gateway.handle(&Request::at(0).client("a").cost(8)).unwrap();
        gateway.set_policy(policy(new));
        assert_eq!(gateway.client_levels("a", 0)[0].remaining(), left);
    }
}

#[test]
fn levels_change_nothing() {
    let mut gateway = gateway(&one_rule(bucket(3, "1s")));
    let request = Request::at(0).client("a").cost(3);
    gateway.handle(&request).unwrap();
    let tokens = [2500, 500].map(|time| gateway.levels(&request.time(time)).unwrap()[0].tokens());
    assert_eq!((tokens, gateway.client_levels("b", 0)[0].remaining()), ([2.5, 0.5], 3));
    assert_eq!((gateway.key_count(), gateway.stats("b")), (1, None));
}

#[test]
fn stats_follow_a_client_through_any_change_of_config() {
    let mut shared = bucket(9, "1h");
    shared["key"] = json!([]);
    let configs = [
        one_rule(bucket(9, "1h")),
        one_rule(shared),
        one_rule(bucket(8, "1h")),
        one_rule(bucket(8, "1h")).replace("\"r\"", "\"renamed\""),
        "plan=p capacity=9 refill=1\nclient=a plan=p".into(),
        "plan=p capacity=9 refill=1\nclient=b plan=p\nclient=a plan=p".into(),
    ];
    let mut gateway = gateway("{}");
    for (config, count) in configs.iter().zip(1..) {
        gateway.set_policy(Policy::parse(config).unwrap());
        gateway.handle(&Request::at(0).client("a")).unwrap();
        assert_eq!(gateway.stats("a").unwrap().allowed(), count, "{config}");
    }
}

#[test]
fn a_lease_id_of_the_first_format_still_releases() {
    let mut gateway = gateway(&one_rule(json!({ "kind": "concurrency", "limit": 1 })));
    let request = Request::at(0).client("acme");
    let id = "AQEAAAAAAAAAAAAAAAAAAAABAXIEYWNtZQ";
    assert_eq!(gateway.handle(&request).unwrap().lease_id(), Some(&id.parse().unwrap()));
    assert!(gateway.handle(&request).unwrap().lease_id().is_none());
    gateway.release(&id.parse().unwrap());
    assert!(gateway.handle(&request).unwrap().allowed());
    for damaged in ["", "!", &id[..id.len() - 2], &format!("{id}AA"), &id.replacen('Q', "g", 1)] {
        assert!(damaged.parse::<LeaseId>().is_err(), "{damaged}");
    }
}

#[test]
fn forgetting_keeps_memory_level_and_spares_what_is_in_use() {
    let mut rule = bucket(2, "1s");
    rule["overrides"] = json!([{ "when": { "target": "slow" }, "capacity": 1000 }]);
    let mut gateway = gateway(&one_rule(rule));
    let heavy = Request::at(0).client("a-heavy-client-with-a-long-id").target("slow");
    gateway.handle(&heavy.cost(1000)).unwrap();
    for n in 0..9000 {
        let client = format!("{}{n}", "x".repeat(n as usize % 30));
        assert_eq!(
            gateway.handle(&Request::at(n * 100).client(&client)).unwrap().remaining(),
            Some(1)
        );
        gateway.forget_idle(n * 100);
        assert!(gateway.key_count() < 1000);
    }
    assert_eq!(gateway.handle(&heavy.time(900_000)).unwrap().remaining(), Some(899));
    assert_eq!(gateway.stats("a-heavy-client-with-a-long-id").unwrap().allowed(), 1);
    assert_eq!(gateway.stats("0"), None);
}

#[test]
fn giving_back_under_a_smaller_override_wipes_no_usage() {
    let mut rule = bucket(10, "1h");
    rule["overrides"] = json!([{ "when": { "target": "pro" }, "capacity": 100 }]);
    let mut gateway = gateway(&one_rule(rule));
    let (plain, pro) = (Request::at(0).client("a"), Request::at(0).client("a").target("pro"));
    gateway.handle(&pro.cost(90)).unwrap();
    gateway.give_back(&plain.cost(1)).unwrap();
    assert_eq!(gateway.levels(&pro).unwrap()[0].remaining(), 11);
}

#[test]
fn an_edit_that_is_undone_wipes_no_usage() {
    let quota = one_rule(json!({ "kind": "fixedWindow", "limit": 5, "window": "1d" }));
    let edits = [
        quota.replace("\"r\"", "\"renamed\""),
        quota.replace("fixedWindow", "slidingWindow"),
        quota.replace("1d", "1ms"),
        quota.replace('5', "1"),
        "{}".to_owned(),
    ];
    for edit in edits {
        let mut gateway = gateway(&quota);
        gateway.handle(&Request::at(0).client("a").cost(5)).unwrap();
        gateway.set_policy(Policy::parse(&edit).unwrap());
        gateway.handle(&Request::at(10).client("a")).unwrap();
        gateway.forget_idle(10);
        gateway.set_policy(Policy::parse(&quota).unwrap());
        assert_eq!(gateway.client_levels("a", 20)[0].remaining(), 0, "{edit}");
    }
}

#[test]
fn the_headers_of_a_denial_agree_on_the_wait() {
    let mut gateway = gateway(&one_rule(bucket(3, "20s")));
    gateway.handle(&Request::at(0).cost(3)).unwrap();
    let headers = gateway.handle(&Request::at(0)).unwrap().headers();
    assert_eq!(headers[0], ("retry-after", "20".to_owned()));
    assert!(headers[2].1.contains(";r=0;t=20;"), "{headers:?}");
}
