//! `--decision-log`, and its replay.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};
use tokenweir_tests::{Signal, tool, wait_until};

use crate::support::{Folder, Service, daily, descriptor, race};

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).expect("each line is JSON")).collect()
}

/// Stops the service, replays its log, and returns the report. Each decision must be the same.
#[track_caller]
pub(crate) fn replay(mut service: Service) -> Value {
    service.stop();
    let command = "replay config log --decisions replayed.jsonl --format json";
    let output = service.folder.command(command).output().expect("it starts");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let mut logged = lines(&service.folder.read("log"));
    logged.retain(|line| line["event"].is_null());
    let replayed = lines(&service.folder.read("replayed.jsonl"));
    assert_eq!(logged.len(), replayed.len());
    for (logged, replayed) in logged.iter().zip(&replayed) {
        let mut fields = replayed.as_object().into_iter().flatten();
        assert!(fields.all(|(name, value)| logged[name] == *value), "{logged}\n{replayed}");
    }
    serde_json::from_slice(&output.stdout).expect("the report is JSON")
}

#[test]
fn racing_callers_on_linked_rules_get_exactly_the_limit_and_replay_to_the_same() {
    let policy = r#"{
        "rules": {
            "each": { "kind": "tokenBucket", "capacity": 40, "refill": 1, "per": "1d" },
            "all": { "kind": "slidingWindow", "limit": 200, "window": "1d", "key": [] },
            "both": { "kind": "linked", "rules": ["each", "all"] }
        },
        "resources": { "api": { "rules": ["both"] } }
    }"#;
    let service = Folder::with(policy).serve("--config config --decision-log log");
    let allowed = race(32, |caller| {
        let is_allowed = |_: &_| service.check(json!({ "client": caller % 8 }))["allowed"] == true;
        (0..20).filter(is_allowed).count()
    });
    assert_eq!(allowed.iter().sum::<usize>(), 200);
    let report = replay(service);
    assert_eq!([&report["allowed"], &report["rateLimited"]], [200, 440]);
    assert_eq!(report["notices"], json!([]));
}

#[test]
fn every_way_of_asking_replays_to_the_same_after_a_race() {
    let policy = r#"{
        "rules": {
            "fast": { "kind": "tokenBucket", "capacity": 6, "refill": 100, "key": ["shop"] },
            "window": { "kind": "fixedWindow", "limit": 12, "window": "40ms" },
            "slots": { "kind": "concurrency", "limit": 2, "leaseTtl": "30ms", "skipBehindProxy": true },
            "trial": { "kind": "slidingWindow", "limit": 3, "window": "20ms", "key": ["ip"], "shadow": true }
        },
        "resources": { "api": { "rules": ["fast", "window", "slots", "trial"] } }
    }"#;
    let service =
        Folder::with(policy).serve("--config config --decision-log log --attr-query shop");
    race(32, |caller| {
        let client = ["", "-", " padded ", "a\n\"b\"", "192.0.2.1"][caller % 5];
        let request =
            json!({ "client": client, "attributes": { "shop": caller % 3, "durationMs": 1 } });
        if caller < 3 {
            let (check, back) = (json!({ "hitsAddend": 0 }), json!({ "isNegativeHits": true }));
            let descriptors = [json!({ "hitsAddend": 3 }), check, back, json!({})]
                .map(|it| descriptor(client, it));
            for _ in 0..4 {
                service
                    .should_rate_limit(&json!({ "domain": "d", "descriptors": descriptors }))
                    .unwrap();
            }
        }
        for round in 0..12 {
            if let Some(lease) = service.check(request.clone())["leaseId"].as_str() {
                service.send(&format!("DELETE /v1/leases/{lease}"), &[], "").expect(204);
            }
            match round % 3 {
                0 => service.post("/v1/give-back", &request),
                1 => service.post("/v1/check/batch", json!([request, request])),
                _ => service.get(&format!("/v1/auth?attr.shop={}", caller % 3)),
            };
        }
    });
    let report = replay(service);
    assert!(report["allowed"].as_u64() > Some(0) && report["rateLimited"].as_u64() > Some(0));
}

#[test]
fn rows_with_no_state_behind_them_are_counted_and_not_decided() {
    for (mode, count) in [("deny", "storeUnavailable"), ("allow", "degraded")] {
        let flags =
            format!("--config config --decision-log log --max-keys 1 --on-store-failure {mode}");
        let service = Folder::with(&daily(1)).serve(&flags);
        ["a", "b", "b", "a"]
            .iter()
            .for_each(|client| drop(service.check(json!({ "client": client }))));
        let report = replay(service);
        assert_eq!([&report["allowed"], &report["rateLimited"], &report[count]], [1, 1, 2]);
    }
}

#[test]
fn a_stalled_disk_stops_no_decision_and_the_gap_is_marked() {
    let folder = Folder::with(&daily(1));
    assert!(tool("mkfifo").arg(folder.path("log")).status().unwrap().success());
    let mut service = folder.serve("--config config --decision-log log");
    let batch = json!(vec![json!({ "path": "/".repeat(10_000) }); 500]).to_string();
    let mut sent = 0;
    while service.metric("decision_log_lost_rows_total") == 0 {
        service.post("/v1/check/batch", &batch).expect(200);
        sent += 500;
    }
    let lost = service.metric("decision_log_lost_rows_total");

    let reader = std::thread::spawn(move || folder.read("log"));
    service.process.wait_for_output("the decision log is losing rows");
    service.stop();
    let log = reader.join().unwrap();
    let gap = &lines(log.lines().last().unwrap())[0];
    assert_eq!((&gap["event"], &gap["lostRows"]), (&json!("gap"), &json!(lost)));
    assert_eq!(log.lines().count() as u64 - 1 + lost, sent);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_stops_no_decision() {
    let mut service = Folder::with(&daily(9)).serve("--config config --decision-log /dev/full");
    (0..3).for_each(|_| drop(service.check(json!({}))));
    wait_until("the rows are counted", || service.metric("decision_log_lost_rows_total") == 3);
    service.process.wait_for_output("No space left");
    service.stop();
}

#[test]
fn the_log_is_private_and_replay_does_not_replace_it_even_while_it_is_empty() {
    let folder = Folder::with(&daily(9));
    folder.write("requests", "0,acme,GET,/");
    let overwrite = || folder.command("replay config requests --decisions log").output().unwrap();
    let mut service = folder.serve("--config config --decision-log log");
    assert_eq!(overwrite().status.code(), Some(2));
    service.check(json!({}));
    service.stop();
    assert_eq!(overwrite().status.code(), Some(2));
    assert_eq!(lines(&folder.read("log"))[0]["remaining"], 8);
    assert_eq!(folder.path("log").metadata().unwrap().permissions().mode() & 0o737, 0o600);
}

#[test]
fn no_query_is_logged() {
    let service = Folder::with(&daily(9)).serve("--config config --decision-log log");
    let folder = service.folder.clone();
    for path in ["/reset?token=SECRET", "/reset#SECRET", "?SECRET"] {
        service.check(json!({ "path": path }));
        service.post("/v1/give-back", json!({ "attributes": { "path": path } })).expect(204);
        service.send("GET /v1/auth", &[("x-forwarded-uri", path)], "").expect(200);
    }
    replay(service);
    let log = folder.read("log");
    assert!(lines(&log)[0]["path"] == "/reset" && !log.contains("SECRET"), "{log}");
}

#[test]
fn only_a_decision_log_is_appended_to() {
    let folder = Folder::with(&daily(9));
    folder.write("requests", "0,acme,GET,/");
    folder.write("versioned", "{\"version\":1,\n\"rules\":{}}");
    folder.command("replay config requests --decisions replayed.jsonl").output().unwrap();
    for name in ["config", "requests", "versioned", "replayed.jsonl"] {
        let before = folder.read(name);
        let refusal = folder.refusal(&format!("--config config --decision-log {name}"));
        assert!(refusal.contains("not a decision log"), "{refusal}");
        assert_eq!(folder.read(name), before);
    }
    folder.write("cut", r#"{"version":1,"timestampMs":17"#);
    folder.serve("--config config --decision-log cut").stop();
    assert!(folder.read("cut").contains("restart"));
}

#[test]
fn sighup_follows_a_rotation_and_a_restart_appends() {
    let folder = Folder::with(&daily(9));
    let mut service = folder.serve("--config config --decision-log log");
    service.check(json!({}));
    wait_until("the row is written", || !folder.read("log").is_empty());
    fs::rename(folder.path("log"), folder.path("log.1")).unwrap();
    service.process.signal(Signal::HUP);
    service.process.wait_for_output("reading the config again");
    service.check(json!({}));
    service.stop();
    folder.serve("--config config --decision-log log").stop();

    assert_eq!(lines(&folder.read("log.1")).len(), 1);
    let log = lines(&folder.read("log"));
    assert_eq!([&log[0]["remaining"], &log[1]["event"]], [&json!(7), &json!("restart")]);
}

#[test]
fn a_denied_envoy_call_wipes_no_usage_live_or_in_its_replay() {
    let policy = r#"{
        "rules": { "r": { "kind": "tokenBucket", "capacity": 10, "refill": 1, "per": "1d",
                          "overrides": [{ "when": { "plan": "pro" }, "capacity": 100 }] } },
        "resources": { "api": { "rules": ["r"] } }
    }"#;
    let service = Folder::with(policy).serve("--config config --decision-log log");
    let left_after = |cost: u64| {
        let request = json!({ "client": "a", "cost": cost, "attributes": { "plan": "pro" } });
        service.check(request)["remaining"].clone()
    };
    assert_eq!(left_after(99), 1);
    let descriptors = [descriptor("a", json!({})), descriptor("b", json!({ "hitsAddend": 11 }))];
    let answer = service.should_rate_limit(&json!({ "domain": "d", "descriptors": descriptors }));
    assert_eq!(answer.unwrap()["overallCode"], "OVER_LIMIT");
    assert_eq!(left_after(0), 1);
    replay(service);
}
