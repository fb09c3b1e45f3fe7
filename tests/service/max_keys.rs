//! What `--max-keys` bounds, and who has room when it is reached.

use std::ops::Range;

use serde_json::{Value, json};

use crate::support::{Folder, Service, daily};

const CAPPED: &str = "--config config --max-keys 1000";

/// Asks once for each of some new clients, and counts those that are allowed.
fn flood(service: &Service, prefix: &str, clients: Range<usize>) -> usize {
    let requests: Vec<_> = clients.map(|n| format!(r#"{{"client":"{prefix}{n}"}}"#)).collect();
    let answers = service.post("/v1/check/batch", format!("[{}]", requests.join(",")));
    answers.expect(200).text.matches(r#""allowed":true"#).count()
}

fn policy(rules: Value) -> Value {
    let names: Vec<_> = rules.as_object().expect("it is an object").keys().collect();
    json!({ "rules": rules, "resources": { "api": { "rules": names } } })
}

#[test]
fn a_new_shadow_rule_changes_no_decision_at_the_cap() {
    let brief = json!({ "kind": "tokenBucket", "capacity": 5, "refill": 1, "per": "1ms" });
    let trial = json!({ "kind": "fixedWindow", "limit": 5, "window": "1d", "shadow": true });
    let service = Folder::with(&policy(json!({ "brief": brief })).to_string()).serve(CAPPED);
    let round = |n: usize| flood(&service, "visitor-", n * 200..(n + 1) * 200);
    assert_eq!((0..10).map(round).sum::<usize>(), 2000);

    let with_trial = policy(json!({ "brief": brief, "trial": trial }));
    service.admin("PUT /v1/config", &with_trial.to_string()).expect(200);
    assert_eq!((10..40).map(round).sum::<usize>(), 6000);
    assert!(service.metric("keys") <= 1000);
    assert_eq!(service.metric("keys_refused_total"), 0);
}

#[test]
fn a_listed_client_is_served_in_a_flood_which_is_logged_once_and_counted() {
    let day = json!({ "kind": "fixedWindow", "limit": 5, "window": "1d" });
    let mut config = policy(json!({ "daily": day }));
    config["clients"] = json!({ "acme": {} });
    config["rules"]["trial"] = day;
    config["rules"]["trial"]["shadow"] = json!(true);
    config["resources"]["api"]["rules"] = json!(["daily", "trial"]);
    let service = Folder::with(&config.to_string()).serve(CAPPED);
    assert_eq!(flood(&service, "visitor-", 0..3000), 1000);

    let reasons = [(); 6].map(|()| service.check(json!({ "client": "acme" }))["reason"].clone());
    assert_eq!(reasons, ["OK", "OK", "OK", "OK", "OK", "RATE_LIMITED"]);
    let metrics = ["keys", "max_keys", "keys_refused_total"].map(|name| service.metric(name));
    assert_eq!(metrics, [1001, 1000, 2000]);
    assert!(service.metric("keys_given_up_total") >= 500);
    let log = service.process.output();
    assert!(log.matches("max-keys").count() == 1 && !log.contains("visitor-"), "{log}");
}

#[cfg(target_os = "linux")]
#[test]
fn memory_does_not_grow_with_the_length_of_ids() {
    const IDS: usize = 2000;
    let prefix = "x".repeat(16_000);
    for (flags, allowed) in [(CAPPED, 1000), ("--config config", IDS)] {
        let service = Folder::with(&daily(1)).serve(flags);
        let held_kb = || {
            let status = std::fs::read_to_string(format!("/proc/{}/status", service.process.id()));
            let status = status.expect("the process runs");
            let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"));
            line.and_then(|it| it.trim_end_matches("kB").trim().parse::<usize>().ok())
                .expect("a size")
        };
        let (before, round) = (held_kb(), |n| flood(&service, &prefix, n..n + 10));
        assert_eq!((0..IDS).step_by(10).map(round).sum::<usize>(), allowed);
        // The ids have 32 MB.
        assert!(held_kb() < before + 8000, "{before} kB, and then {} kB", held_kb());
        assert_eq!(round(0), 0);
    }
}
