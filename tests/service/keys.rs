//! Dry runs, usage, and listing, resetting, crediting and banning keys.

use serde_json::{Value, json};
use tokenweir_tests::RedisServer;

use crate::support::{Folder, SHOP, Service, daily, item, login};

/// Runs `test` with a node that decides and one that is asked: the same in memory, and two on one
/// Redis or on a Cluster.
fn on_each_store(config: &str, test: impl Fn(&Service, &Service)) {
    let alone = Service::of(config);
    test(&alone, &alone);

    let shard = RedisServer::start_with("redis-server", "cluster-enabled yes", &[]);
    shard.cli(&["CLUSTER", "ADDSLOTSRANGE", "0", "16383"]);
    shard.wait_for(&["CLUSTER", "INFO"], "cluster_state:ok");
    for (redis, scheme) in [(RedisServer::start(), "redis"), (shard, "redis+cluster")] {
        let store = format!("--store {scheme}://127.0.0.1:{} --store-timeout 60s", redis.port());
        let [one, other] =
            [(); 2].map(|()| Folder::with(config).serve(&format!("--config config {store}")));
        test(&one, &other);
    }
}

fn listed(node: &Service, query: &str) -> Vec<Value> {
    let (mut levels, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = node.admin(&format!("GET /v1/keys?{query}{cursor}"), "").expect(200).json();
        levels.extend(page["keys"].as_array().unwrap().iter().cloned());
        let Some(next) = page["cursor"].as_str() else { return levels };
        cursor = format!("&cursor={next}");
    }
}

/// Each as `RULE KEY REMAINING`.
fn names(levels: &[Value]) -> Vec<String> {
    let name =
        |it: &Value| format!("{} {} {}", it["rule"], it["key"], it["remaining"]).replace('"', "");
    let mut names = Vec::from_iter(levels.iter().map(name));
    names.sort();
    names.dedup();
    names
}

fn change(node: &Service, verb: &str, body: Value) -> Value {
    let answer = node.admin(&format!("POST /v1/keys/{verb}"), &body.to_string());
    answer.expect(200).json()["changed"].take()
}

#[test]
fn a_dry_run_and_usage_change_nothing() {
    on_each_store(SHOP, |one, other| {
        let dry = |request| other.post("/v1/check?dryRun=true", request).expect(200).json();
        assert_eq!(dry(login("192.0.2.1"))["remaining"], 1);
        assert_eq!(listed(other, ""), [Value::Null; 0]);
        assert_eq!(one.admitted(login("192.0.2.1"), 2), 2);
        assert_eq!(dry(login("192.0.2.1"))["reason"], "RATE_LIMITED");
        assert_eq!(listed(other, "state=banned"), [Value::Null; 0]);
        assert_eq!(other.metric(r#"decisions_total{interface="check",reason="RATE_LIMITED"}"#), 0);
        assert_eq!(other.admin("GET /v1/clients/zoe", "").json()["stats"]["denied"], 0);

        one.check(item("a"));
        let usage = other.post("/v1/usage", item("a")).expect(200).json();
        let expected = ["daily {client:a} 2", "trial {client:a,org:o} 1"];
        assert_eq!(names(usage["levels"].as_array().unwrap()), expected);
    });
}

#[test]
fn one_who_is_banned_by_address_is_found_and_freed() {
    on_each_store(SHOP, |one, other| {
        assert_eq!(one.admitted(login("2001:db8::7"), 4) + one.admitted(item("a"), 1), 3);
        let banned = listed(other, "state=banned");
        assert!(banned.len() == 1 && banned[0]["bannedForMs"].as_u64() > Some(3_000_000));
        assert_eq!(names(&listed(other, "state=exhausted")), names(&banned));
        assert_eq!(names(&listed(other, "attr.ip=2001:DB8::9")), names(&banned));
        let client = other.admin("GET /v1/clients/zoe?attr.ip=2001:db8::7", "").json();
        assert!(names(client["levels"].as_array().unwrap()).contains(&names(&banned)[0]));

        assert_eq!(change(other, "reset", json!({ "key": banned[0]["key"] })), 1);
        assert_eq!(one.admitted(login("2001:db8::7"), 3), 2);
    });
}

#[test]
fn a_reset_clears_every_state_with_those_values_and_no_other() {
    on_each_store(SHOP, |one, other| {
        for client in ["a", "b", "a*", "{a}:b,c"] {
            one.admitted(item(client), 3);
        }
        assert_eq!(listed(other, "rule=trial&attr.org=o").len(), 4);
        assert_eq!(change(other, "reset", json!({ "key": { "client": "a*" } })), 2);
        assert_eq!(
            change(other, "reset", json!({ "key": { "client": "{a}:b,c" }, "rule": "daily" })),
            1
        );
        assert_eq!(change(other, "reset", json!({ "key": { "org": "o", "client": "" } })), 0);
        assert_eq!(change(other, "reset", json!({ "key": { "org": "o" } })), 3);
        assert_eq!(names(&listed(other, "")), ["daily {client:a} 0", "daily {client:b} 0"]);
        assert_eq!((one.admitted(item("a*"), 4), one.admitted(item("a"), 1)), (3, 0));
        assert_eq!(change(other, "reset", json!({ "key": {}, "all": true })), 4);
        assert_eq!(one.admitted(item("a"), 4), 3);
    });
}

#[test]
fn a_credit_raises_the_limit_and_a_ban_denies() {
    on_each_store(SHOP, |one, other| {
        let credit =
            |client: Value| json!({ "rule": "daily", "key": { "client": client }, "amount": 2 });
        assert_eq!(one.admitted(item("a"), 5), 3);
        assert_eq!([json!("a"), json!(7)].map(|it| change(other, "credit", credit(it))), [1, 1]);
        assert_eq!((one.admitted(item("a"), 5), one.admitted(item("7"), 9)), (2, 5));
        assert_eq!(listed(other, "rule=daily&attr.client=a")[0]["limit"], 5);
        change(other, "reset", json!({ "key": { "client": "a" } }));
        assert_eq!(one.admitted(item("a"), 5), 3);

        let ban = json!({ "rule": "logins", "key": { "ip": "192.0.2.9" }, "for": "2d" });
        assert_eq!(change(other, "ban", ban), 1);
        let denied = one.check(login("192.0.2.9"));
        assert!(denied["banned"] == true && denied["retryAfterMs"].as_u64() > Some(86_400_000));
    });
}

#[test]
fn a_key_is_listed_under_the_limit_that_its_requests_have_also_after_an_edit() {
    let config = |gold: u64| {
        let gold = json!({ "when": { "tier": "gold" }, "limit": gold });
        let rule = json!({
            "kind": "fixedWindow", "window": "1d", "limit": { "from": "quota", "default": 10 },
            "overrides": [gold],
        });
        json!({ "rules": { "r": rule }, "resources": { "api": { "rules": ["r"] } } }).to_string()
    };
    on_each_store(&config(20), |one, other| {
        one.check(json!({ "client": "small", "cost": 2, "attributes": { "quota": 2 } }));
        one.check(json!({ "client": "large", "cost": 15, "attributes": { "quota": 100 } }));
        one.check(json!({ "client": "gold", "cost": 20, "attributes": { "tier": "gold" } }));
        let rest = ["r {client:large} 85", "r {client:small} 0"];
        assert_eq!(names(&listed(other, "")), [&["r {client:gold} 0"], &rest[..]].concat());
        other.admin("PUT /v1/config", &config(50)).expect(200);
        assert_eq!(names(&listed(other, "")), [&["r {client:gold} 30"], &rest[..]].concat());
        one.check(json!({ "client": "denied", "cost": 9, "attributes": { "quota": 3 } }));
        assert_eq!(listed(other, "").len(), 3);
    });
}

#[test]
fn a_reserve_from_before_a_reset_does_not_clear_later_usage() {
    let redis = RedisServer::start();
    let rule = json!({ "kind": "tokenBucket", "capacity": 1000, "refill": 1, "per": "1d", "reserve": 500 });
    let config = json!({ "rules": { "r": rule }, "resources": { "api": { "rules": ["r"] } } });
    let flags = format!("--config config --store {} --store-timeout 60s", redis.url());
    let [mut holder, other] = [(); 2].map(|()| Folder::with(&config.to_string()).serve(&flags));
    let costing = |cost: u64| json!({ "client": "a", "cost": cost });
    holder.post("/v1/check/batch", json!([costing(100), costing(100), costing(100)])).expect(200);
    change(&other, "reset", json!({ "key": { "client": "a" } }));
    assert_eq!(other.admitted(costing(1000), 1), 1);
    holder.stop();
    assert_eq!(names(&listed(&other, "")), ["r {client:a} 0"]);
}

#[test]
fn pages_hold_every_key() {
    on_each_store(&daily(5), |one, other| {
        let batch = Vec::from_iter((0..5000).map(|n| json!({ "client": format!("c{n}") })));
        one.post("/v1/check/batch", json!(batch)).expect(200);
        assert!(other.admin("GET /v1/keys", "").json()["cursor"].is_string());
        assert_eq!(names(&listed(other, "")).len(), 5000);
        assert_eq!(change(other, "reset", json!({ "rule": "daily", "all": true })), 5000);
        assert_eq!(listed(other, ""), [Value::Null; 0]);
    });
}

#[test]
fn a_bad_call_names_its_cause_and_changes_nothing() {
    let node = Service::of(SHOP);
    node.check(item("a"));
    for (call, body, cause) in [
        ("GET /v1/keys?rule=dayly", "", "did you mean `daily`?"),
        ("GET /v1/keys?state=empty", "", "`banned` or `exhausted`"),
        ("GET /v1/keys?attr.client=a&attr.client=b", "", "twice"),
        ("GET /v1/keys?cursor=junk", "", "`cursor`"),
        ("POST /v1/keys/reset", r#"{"key": {}}"#, r#""all": true"#),
        ("POST /v1/keys/reset", r#"{"rule": "daily"}"#, r#""all": true"#),
        ("POST /v1/keys/reset", r#"{"keys": {"client": "a"}}"#, "unknown field `keys`"),
        ("POST /v1/keys/reset", r#"{"key": {"client": ["a"]}}"#, "text or a number"),
        (
            "POST /v1/keys/credit",
            r#"{"rule": "trial", "key": {"client": "a"}, "amount": 1}"#,
            "takes no credit",
        ),
        (
            "POST /v1/keys/credit",
            r#"{"rule": "daily", "key": {"ip": "a"}, "amount": 1}"#,
            "is [client]",
        ),
        (
            "POST /v1/keys/credit",
            r#"{"rule": "daily", "key": {"client": "a"}, "amount": -1}"#,
            "from 1 to",
        ),
        (
            "POST /v1/keys/ban",
            r#"{"rule": "daily", "key": {"client": "a"}, "for": "1m"}"#,
            "has no `ban`",
        ),
        (
            "POST /v1/keys/ban",
            r#"{"rule": "logins", "key": {"ip": "a"}, "for": "60"}"#,
            "a duration",
        ),
    ] {
        node.admin(call, body).expect_problem(400, cause);
    }
    assert_eq!(names(&listed(&node, "rule=daily")), ["daily {client:a} 2"]);
}

#[test]
fn a_missing_right_is_named_and_an_outage_is_no_empty_answer() {
    let mut redis =
        RedisServer::start_with("redis-server", "user default on nopass ~* +@all -scan", &[]);
    let node = Folder::with(SHOP).serve(&format!("--config config --store {}", redis.url()));
    node.admin("GET /v1/keys", "").expect_problem(503, "+scan");

    redis.process.kill();
    node.admin("GET /v1/keys", "").expect(503);
    let credit = r#"{"rule": "daily", "key": {"client": "a"}, "amount": 1}"#;
    node.admin("POST /v1/keys/credit", credit).expect(503);
}

#[test]
fn a_replay_of_the_decision_log_agrees_after_changes_by_hand() {
    let mut node = Folder::with(SHOP).serve("--config config --decision-log log");
    let mut allowed = node.admitted(item("a"), 5) + node.admitted(login("192.0.2.1"), 3);
    node.post("/v1/check?dryRun=true", item("b"));
    change(&node, "credit", json!({ "rule": "daily", "key": { "client": "a" }, "amount": 1 }));
    change(&node, "reset", json!({ "key": { "ip": "192.0.2.1" } }));
    change(&node, "ban", json!({ "rule": "logins", "key": { "ip": "192.0.2.2" }, "for": "1m" }));
    for request in [item("a"), login("192.0.2.1"), login("192.0.2.2")] {
        allowed += node.admitted(request, 3);
    }
    node.stop();

    let replay = node.folder.command("replay config log --format json").output().unwrap();
    let report: Value = serde_json::from_slice(&replay.stdout).unwrap();
    assert_eq!((allowed, &report["allowed"], &report["rateLimited"]), (8, &json!(8), &json!(9)));
}
