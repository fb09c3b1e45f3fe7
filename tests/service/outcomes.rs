//! Finishes, bans and `countDenied`, on every route.

use serde_json::{Value, json};
use tokenweir_tests::{RedisServer, wait_until};

use crate::{
    decision_log::replay,
    support::{Folder, Service, descriptor, race},
};

/// Two failed logins a day, and a ban for the third try.
const LOGIN: &str = r#"{
    "rules": { "failures": { "kind": "fixedWindow", "limit": 2, "window": "1d", "ban": { "for": "2d" } } },
    "resources": { "login": { "countIf": { "status": 401 }, "rules": ["failures"] } }
}"#;

/// A hundred tokens a day, of which a request is first charged one.
const CHAT: &str = r#"{
    "rules": { "tokens": { "kind": "tokenBucket", "capacity": 100, "refill": 1, "per": "1d" } },
    "resources": { "chat": { "finalCost": { "sum": ["in", "out"] }, "rules": ["tokens"] } }
}"#;

#[track_caller]
fn begin(service: &Service, client: &str) -> Value {
    let decision = service.check(json!({ "client": client, "attributes": { "in": 10 } }));
    assert!(decision["leaseId"].is_string(), "{decision}");
    decision["leaseId"].clone()
}

#[track_caller]
fn finish(service: &Service, lease: &Value, attributes: Value) -> bool {
    let answer = service.post("/v1/finish", json!({ "leaseId": lease, "attributes": attributes }));
    let answer = answer.expect(200).json();
    assert_eq!(answer.as_object().map(|it| it.len()), Some(1), "{answer}");
    answer["finished"].as_bool().expect("it is true or false")
}

fn left(service: &Service, client: &str) -> Value {
    service.admin(&format!("GET /v1/clients/{client}"), "").json()["levels"][0]["remaining"].clone()
}

#[test]
fn only_failed_logins_count_and_the_guesser_is_banned() {
    let service = Service::of(LOGIN);
    for status in [200, 200, 401, 200, 401] {
        let lease = begin(&service, "a");
        assert!(finish(&service, &lease, json!({ "status": status })));
        assert!(!finish(&service, &lease, json!({ "status": 200 })));
    }
    let denied = service.check(json!({ "client": "a" }));
    assert_eq!([&denied["banned"], &denied["retryAfterMs"]], [&json!(true), &json!(172_800_000)]);
    let batch =
        service.post("/v1/check/batch", json!([{ "client": "a" }, { "client": "b" }])).json();
    assert_eq!([batch[0].get("banned"), batch[1].get("banned")], [Some(&json!(true)), None]);
    assert!(service.admin("GET /v1/clients/a", "").text.contains("bannedForMs"));

    let series = [
        r#"bans_total{rule="failures"}"#,
        "banned_decisions_total",
        r#"finishes_total{result="finished"}"#,
        r#"finishes_total{result="nothing"}"#,
    ];
    assert_eq!(series.map(|name| service.metric(name)), [1, 2, 5, 5]);
}

#[test]
fn a_bad_finish_is_refused_and_changes_nothing() {
    let folder = Folder::with(CHAT);
    let (service, other) = (folder.serve("--config config"), folder.serve("--config config"));
    let lease = begin(&service, "a");
    let id = lease.as_str().unwrap();
    let changed =
        format!("{}{}{}", &id[..30], if &id[30..31] == "A" { "B" } else { "A" }, &id[31..]);
    for damaged in ["", "nonsense", &id[..id.len() - 4], &changed] {
        let body = json!({ "leaseId": damaged, "attributes": { "out": 5 } });
        service.post("/v1/finish", body).expect_problem(404, "is not a lease id");
    }
    for (body, cause) in [
        (json!({}), "missing field `leaseId`"),
        (json!([]), "an object with `leaseId`"),
        (json!({ "leaseId": 5 }), "expected a string"),
        (json!({ "leaseID": id }), "`leaseId`"),
        (json!({ "leaseId": id, "status": 200 }), "goes under `attributes`"),
        (json!({ "leaseId": id, "attributes": { "out": [] } }), "`out` must be text or a number"),
    ] {
        service.post("/v1/finish", body).expect_problem(400, cause);
    }
    let body = json!({ "leaseId": id }).to_string();
    service.send("POST /v1/finish", &[("origin", "https://example.com")], &body).expect(403);
    let foreign = json!({ "leaseId": lease, "attributes": { "out": 5 } });
    other.post("/v1/finish", foreign).expect_problem(404, "is of another limiter or service");
    assert_eq!([left(&service, "a"), left(&other, "a")], [99, 100]);

    assert!(finish(&service, &lease, json!({ "out": "5" })));
    assert_eq!(left(&service, "a"), 85);
}

#[test]
fn the_api_token_guards_a_finish() {
    let folder = Folder::with(CHAT);
    let service =
        folder.start(folder.command("serve --config config").env("TOKENWEIR_API_TOKEN", "secret"));
    let token = [("x-tokenweir-token", "secret")];
    let decision = service.send("POST /v1/check", &token, "{}").json();
    let body = json!({ "leaseId": decision["leaseId"] }).to_string();
    service.post("/v1/finish", &body).expect(401);
    assert_eq!(service.send("POST /v1/finish", &token, &body).json(), json!({ "finished": true }));
}

#[test]
fn the_longest_key_does_not_escape_its_final_cost() {
    let rule = json!({ "kind": "fixedWindow", "limit": 100, "window": "1d" });
    let names: Vec<_> = (0..8).map(|n| format!("r{n}")).collect();
    let rules: Value = names.iter().map(|name| (name, rule.clone())).collect();
    let chat = json!({ "finalCost": 100, "rules": names });
    let service =
        Service::of(&json!({ "rules": rules, "resources": { "chat": chat } }).to_string());
    let client = "x".repeat(16_000);
    assert!(finish(&service, &begin(&service, &client), json!({})));
    assert_eq!(service.check(json!({ "client": client }))["reason"], "RATE_LIMITED");
}

#[test]
fn a_proxy_cannot_finish_so_it_is_refused_or_goes_past() {
    let service = Service::of(LOGIN);
    let call = json!({ "domain": "shop", "descriptors": [descriptor("a", json!({}))] });
    let refused = service.get("/v1/auth").expect_problem(403, "skipBehindProxy");
    assert_eq!(refused.header("x-tokenweir-reason"), "MISCONFIGURED");
    let said = service.should_rate_limit(&call).unwrap().to_string();
    assert!(
        ["OVER_LIMIT", "MISCONFIGURED", "`login`"].iter().all(|it| said.contains(it)),
        "{said}"
    );

    let skipping = LOGIN.replace(r#""countIf""#, r#""skipBehindProxy": true, "countIf""#);
    service.admin("PUT /v1/config", &skipping).expect(200);
    for _ in 0..3 {
        service.get("/v1/auth").expect(200);
        assert_eq!(service.should_rate_limit(&call).unwrap()["overallCode"], "OK");
    }
    assert_eq!(service.metric("keys"), 0);
}

#[test]
fn a_proxy_is_told_of_a_ban() {
    let service = Service::of(&LOGIN.replace(r#""countIf": { "status": 401 }, "#, ""));
    let call = json!({ "domain": "shop", "descriptors": [descriptor("a", json!({}))] });
    for is_banned in [false, false, true] {
        assert_eq!(service.get("/v1/auth").header("x-tokenweir-banned") == "true", is_banned);
        let said = service.should_rate_limit(&call).unwrap().to_string();
        assert_eq!(said.contains("x-tokenweir-banned"), is_banned, "{said}");
    }
}

#[test]
fn costs_that_envoy_reports_after_the_response_stop_the_client() {
    for (counts_denied, next) in [(true, "OVER_LIMIT"), (false, "OK")] {
        let rule = json!({ "kind": "fixedWindow", "limit": 100, "window": "1d", "countDenied": counts_denied });
        let config = json!({ "rules": { "r": rule }, "resources": { "api": { "rules": ["r"] } } });
        let service = Folder::with(&config.to_string()).serve("--config config --decision-log log");
        let ask = |hits: u64| {
            let descriptors = [descriptor("a", json!({ "hitsAddend": hits }))];
            let call = json!({ "domain": "llm", "descriptors": descriptors });
            service.should_rate_limit(&call).unwrap()["overallCode"].clone()
        };
        // Each request is a check, and its cost follows when its stream is done.
        assert_eq!([0, 70, 0, 500, 0].map(ask), ["OK", "OK", "OK", "OVER_LIMIT", next]);
        replay(service);
    }
}

#[test]
fn open_requests_debt_and_bans_last_over_a_restart() {
    let flags = "--config config --state-file usage";
    let mut service =
        Folder::with(&CHAT.replace(r#""1d""#, r#""1d", "ban": { "for": "366d" }"#)).serve(flags);
    let [open, done, dear] = ["a", "a", "b"].map(|client| begin(&service, client));
    assert!(finish(&service, &done, json!({ "out": 0 })));
    assert!(finish(&service, &dear, json!({ "out": 990 })));
    assert_eq!(service.check(json!({ "client": "b" }))["banned"], true);
    service.stop();

    let service = service.folder.serve(flags);
    assert!(!finish(&service, &done, json!({ "out": 50 })));
    assert!(finish(&service, &open, json!({ "out": 5 })));
    assert_eq!(left(&service, "a"), 75);
    let denied = service.check(json!({ "client": "b" }));
    assert_eq!(denied["banned"], true);
    assert!(denied["retryAfterMs"].as_u64() > Some(900 * 86_400_000), "{denied}");
}

#[test]
fn a_finish_fails_while_redis_is_down_and_can_be_sent_again_to_any_node() {
    let mut redis = RedisServer::start();
    let (folder, flags) = (Folder::with(CHAT), format!("--config config --store {}", redis.url()));
    let (one, other) =
        (folder.serve(&format!("{flags} --store-timeout 20s")), folder.serve(&flags));
    let lease = begin(&one, "a");
    assert_eq!(redis.cli(&["SAVE"]), "OK");
    redis.process.kill();
    let body = json!({ "leaseId": lease, "attributes": { "out": 5 } });
    other.post("/v1/finish", &body).expect(503);
    assert_eq!(other.metric(r#"finishes_total{result="failed"}"#), 1);

    redis.restart();
    wait_until("the first charge is read", || left(&one, "a") == 99);
    assert!(finish(&one, &lease, json!({ "out": 5 })));
    assert_eq!(left(&one, "a"), 85);
}

const MIXED: &str = r#"{
    "rules": {
        "tokens": { "kind": "tokenBucket", "capacity": 200, "refill": 2000 },
        "failures": { "kind": "slidingWindow", "limit": 6, "window": "50ms", "ban": { "for": ["5ms", "20ms"] } },
        "slots": { "kind": "concurrency", "limit": 6, "skipBehindProxy": true },
        "all": { "kind": "fixedWindow", "limit": 40, "window": "20ms", "countDenied": true }
    },
    "resources": {
        "chat": { "finalCost": { "sum": ["in", "out"] }, "skipBehindProxy": true, "rules": ["tokens", "slots"] },
        "login": { "countIf": { "status": 401, "client": ["0", "1"] }, "skipBehindProxy": true, "rules": ["failures"] },
        "api": { "rules": ["all"] }
    }
}"#;

#[test]
fn racing_finishes_replay_to_the_same_and_log_no_query() {
    let service = Folder::with(MIXED).serve("--config config --decision-log log");
    race(12, |caller| {
        for round in 0..20 {
            let decision =
                service.check(json!({ "client": caller % 3, "attributes": { "in": round } }));
            service.get("/v1/auth");
            let Some(lease) = decision.get("leaseId") else { continue };
            let status = [200, 401, 401][round % 3];
            let outcome = json!({ "status": status, "out": round * 3, "ip": "192.0.2.1", "path": "/p?key=hunter2" });
            if round % 7 == 6 {
                service.send(&format!("DELETE /v1/leases/{}", lease.as_str().unwrap()), &[], "");
            }
            assert_eq!(finish(&service, lease, outcome), round % 7 != 6);
        }
    });
    let folder = service.folder.clone();
    let report = replay(service);
    assert!(report["rateLimited"].as_u64() > Some(0));
    let log = folder.read("log");
    assert!(log.contains(r#""event":"finish""#) && !log.contains("hunter2"));
}

#[test]
fn a_config_on_trial_gets_the_logged_outcomes() {
    let mut service = Folder::with(CHAT).serve("--config config --decision-log log");
    for status in [200, 401, 200, 401, 200] {
        assert!(finish(&service, &begin(&service, "a"), json!({ "status": status, "out": 1 })));
    }
    service.stop();
    service.folder.write("trial", LOGIN);
    let output = service.folder.command("diff config trial log --format json").output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    assert_eq!([&report["newlyDenied"], &report["newlyAllowed"]], [1, 0], "{report}");
    assert_eq!(report["notices"], json!([]));
}
