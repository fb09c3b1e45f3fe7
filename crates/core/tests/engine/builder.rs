//! A policy written in Rust.

use std::time::Duration;

use serde_json::{Value, json};
use tokenweir_core::{
    Gateway, Request,
    builder::{Override, PolicyBuilder, Resource, Rule},
};

#[test]
fn the_builder_writes_every_part_of_a_policy() {
    let (second, minute) = (Duration::from_secs(1), Duration::from_secs(60));
    let peak = Override::new().between("09:00", "17:00").on_days(["mon"]).in_zone("Asia/Tokyo");
    let builder = PolicyBuilder::new()
        .deny_unknown_clients()
        .case_sensitive_paths()
        .client("acme \"inc\"", [("plan", "pro")])
        .rule(
            "burst",
            Rule::token_bucket(10, 5).per(minute).with_override(peak.amount("capacity", 3)),
        )
        .rule("daily", Rule::fixed_window(100, 1440 * minute).aligned_to_clock().key(["org"]))
        .rule("trial", Rule::sliding_window(5, 90 * second).shadow().shared())
        .rule("paced", Rule::leaky_bucket(2, second / 4))
        .rule(
            "held",
            Rule::concurrency(4)
                .lease_ttl(second)
                .skip_behind_proxy()
                .with_override(Override::new().when("plan", ["pro"]).unlimited()),
        )
        .rule("all", Rule::linked(["burst", "daily", "trial"]))
        .resource("read", Resource::new(["all"]).matching("method", ["GET"]).cost(1))
        .resource("write", Resource::new(["paced"]).cost_by_method([("POST", 2)], 1))
        .resource("tokens", Resource::new(["held"]).cost_sum(["in", "out"]));
    assert_eq!(builder.build().unwrap().rule_names().len(), 5);
    insta::assert_snapshot!(builder.to_json());
}

#[test]
fn the_builder_writes_lists_actions_and_calendars_and_takes_the_rest_as_json() {
    let lifted = Override::new().json("when", r#"[{ "a": { "min": 1 } }]"#).unlimited();
    let monthly = Rule::calendar_window(1, "month")
        .text("zone", "Asia/Tokyo")
        .json("limit", r#"{ "from": "quota", "default": 5, /* as in a file */ }"#)
        .with_override(lifted);
    let builder = PolicyBuilder::new()
        .list("bad", ["203.0.113.0/24"])
        .rule("monthly", monthly)
        .resource("health", Resource::exempt().matching("path", ["/health"]))
        .resource("abuse", Resource::block().json("match", r#"{ "ip": { "list": "bad" } }"#))
        .resource("api", Resource::new(["monthly"]).json("group", r#""site""#));
    builder.build().unwrap();
    let want = json!({
        "lists": { "bad": ["203.0.113.0/24"] },
        "rules": { "monthly": {
            "kind": "calendarWindow", "period": "month", "zone": "Asia/Tokyo",
            "limit": { "from": "quota", "default": 5 },
            "overrides": [{ "when": [{ "a": { "min": 1 } }], "unlimited": true }],
        } },
        "resources": {
            "health": { "action": "exempt", "match": { "path": ["/health"] } },
            "abuse": { "action": "block", "match": { "ip": { "list": "bad" } } },
            "api": { "rules": ["monthly"], "group": "site" },
        },
    });
    assert_eq!(serde_json::from_str::<Value>(&builder.to_json()).unwrap(), want);
}

#[test]
fn a_built_policy_counts_failures_and_bans() {
    let failures =
        Rule::sliding_window(1, Duration::from_secs(60)).json("ban", r#"{ "for": "1h" }"#);
    let login = Resource::new(["failures"]).json("countIf", r#"{ "status": 401 }"#);
    let builder = PolicyBuilder::new().rule("failures", failures).resource("login", login);
    let statuses = ["200", "200", "401", "200"].map(|status| [("status", status)]);
    let mut decisions = Vec::new();
    let rows = statuses.iter().map(|status| Request::at(0).attributes(status));
    Gateway::new(builder.build().unwrap()).replay_into(rows, &mut decisions).unwrap();
    let waits: Vec<_> = decisions.iter().map(|it| it.retry_after_ms()).collect();
    assert_eq!(waits, [None, None, None, Some(3_600_000)]);
}

#[test]
fn a_field_that_is_not_one_json_value_is_refused_at_its_line() {
    for written in ["{ from: 1 }", "", "5 5"] {
        let builder = PolicyBuilder::new().rule("r", Rule::concurrency(1).json("limit", written));
        let error = builder.build().unwrap_err();
        assert!(error.first().excerpt().contains("limit"), "{error}");
    }
}

#[test]
fn an_action_needs_a_match_and_has_just_one() {
    let twice = Resource::block().matching("a", ["b"]).json("match", r#"{ "c": "d" }"#);
    for (resource, cause) in [(Resource::exempt(), "needs `match`"), (twice, "twice")] {
        let error = PolicyBuilder::new().resource("s", resource).build().unwrap_err();
        assert!(error.first().message().contains(cause), "{error}");
    }
}

#[test]
fn the_builder_is_checked_as_json_is() {
    let error = PolicyBuilder::new()
        .rule("a", Rule::token_bucket(0, 1).per(Duration::from_micros(1500)))
        .rule("a", Rule::linked(["a"]))
        .resource("api", Resource::new(["b"]))
        .build()
        .unwrap_err();
    insta::assert_snapshot!(error);
}
