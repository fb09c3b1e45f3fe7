//! Rows that are their own outcomes, and bans.

use std::collections::BTreeSet;

use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};
use tokenweir_analysis::{
    DecisionFormat, DecisionWriter, TuneOptions, check, diff, replay, replay_into, tune_config,
};
use tokenweir_core::ConfigReader;
use tokenweir_logs::{Needs, RowSource};

use crate::{json, policy, replayed, rows};

/// Each scenario's config, its requests as CSV with times that `scale` multiplies, and its answers.
fn scenarios(scale: u64) -> impl Iterator<Item = (String, String, Vec<Value>)> {
    let text = include_str!("../../../core/tests/engine/outcome_scenarios.json");
    serde_json::from_str::<Vec<Value>>(text).unwrap().into_iter().map(move |scenario| {
        let steps = scenario["steps"].as_array().unwrap();
        let mut names: BTreeSet<_> = ["status"].into();
        names.extend(
            steps
                .iter()
                .flat_map(|it| it["request"].as_object().unwrap().keys())
                .map(String::as_str),
        );
        let line = |step: &Value| {
            let cell = |&name: &&str| match &step["request"][name] {
                Value::Null => String::new(),
                Value::String(text) => text.clone(),
                time if name == "timestampMs" => (time.as_u64().unwrap() * scale).to_string(),
                number => number.to_string(),
            };
            Vec::from_iter(names.iter().map(cell)).join(",") + "\n"
        };
        let log = Vec::from_iter(names.clone()).join(",")
            + "\n"
            + &String::from_iter(steps.iter().map(line));
        (scenario["policy"].to_string(), log, steps.iter().map(|it| it["want"].clone()).collect())
    })
}

#[test]
fn every_scenario_gets_its_answers_row_by_row_and_streamed() {
    for (config, log, wants) in scenarios(1) {
        let mut writer = DecisionWriter::new(Vec::new(), DecisionFormat::JsonLines).unwrap();
        let report = replay_into(&policy(&config), &mut rows(&log), &mut writer).unwrap();
        let written = String::from_utf8(writer.finish().unwrap()).unwrap();
        assert_eq!(written.lines().count(), wants.len());
        for (line, want) in written.lines().zip(&wants) {
            let decision: Value = serde_json::from_str(line).unwrap();
            for (field, value) in want.as_object().unwrap() {
                assert_eq!(decision[field], *value, "{config}: {line}");
            }
        }
        let streamed = replayed(&config, &log);
        assert_eq!(
            streamed.allowed as usize,
            wants.iter().filter(|it| it["allowed"] == true).count()
        );
        assert_eq!(
            (&streamed.clients, &streamed.rules, &streamed.banned_keys),
            (&report.clients, &report.rules, &report.banned_keys)
        );
    }
}

#[test]
fn the_second_total_finishes_and_bans_as_the_first_does() {
    let mut tried = 0;
    for (config, log, wants) in scenarios(1000) {
        // Rows of one second would be spread, and a ban that one of them began would end later.
        let mut times = BTreeSet::new();
        _ = rows(&log).scan(&Needs::new(), |row| Ok(_ = times.insert(row.timestamp_ms())));
        if times.len() < wants.len() && config.contains("ban") {
            continue;
        }
        tried += 1;
        // With the policy's times and the durations a thousand times as long too, the answers stand.
        let mut config: Value = serde_json::from_str(&config).unwrap();
        for resource in config["resources"].as_object_mut().unwrap().values_mut() {
            if resource.get("countIf").or(resource.get("finalCost")).is_some()
                && resource.get("finishWithin").is_none()
            {
                resource["finishWithin"] = "10m".into();
            }
        }
        let times = slowed(&config).to_string();
        let log = log.replacen("durationMs", "durationSeconds", 1);
        let denied = wants.iter().filter(|it| it["allowed"] == false).count() as u64;
        let report = replayed(&times, &log);
        assert_eq!(
            (report.rate_limited, report.rate_limited_if_spread),
            (denied, Some(denied)),
            "{times}"
        );
    }
    assert!(tried >= 5);
}

/// A config with each duration a thousand times as long.
fn slowed(config: &Value) -> Value {
    match config {
        Value::String(text) if text.starts_with(|it: char| it.is_ascii_digit()) => {
            let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap());
            format!("{number}000{unit}").into()
        }
        Value::Array(items) => items.iter().map(slowed).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(name, it)| (name.clone(), slowed(it))).collect()
        }
        other => other.clone(),
    }
}

const LOGINS: &str = r#"{
    "rules": { "failures": { "kind": "fixedWindow", "limit": 1, "window": "1s", "key": ["target", "ip"], "ban": { "for": ["10s", "1m"] } },
               "trial": { "kind": "fixedWindow", "limit": 1, "window": "1h", "shadow": true, "ban": { "for": "1d" } } },
    "resources": { "login": { "countIf": { "status": 401 }, "rules": ["failures", "trial"] } } }"#;

#[test]
fn a_report_names_who_was_banned() {
    let tries = [0, 100, 200, 20_000, 20_100].map(|time| format!("{time},192.0.2.1,kim,401\n"));
    let log = format!("timestampMs,ip,target,status\n{}30000,192.0.2.2,kim,200\n", tries.concat());
    let report = json(replayed(LOGINS, &log));
    let banned = json!([{ "rule": "failures", "key": { "target": "kim", "ip": "192.0.2.1" }, "client": "192.0.2.1",
        "bans": 2, "bannedMs": 70_000, "longestMs": 60_000, "firstBanMs": 100, "denied": 3 }]);
    assert_eq!((&report["bans"], &report["bannedKeys"]), (&json!(2), &banned));
    assert_eq!(
        report["shadowBannedKeys"],
        json!([{ "rule": "trial", "key": { "client": "192.0.2.1" }, "client": "192.0.2.1",
        "bans": 1, "bannedMs": 86_400_000, "longestMs": 86_400_000, "firstBanMs": 100, "denied": 4 }])
    );

    let lenient = policy(&LOGINS.replace("\"limit\": 1", "\"limit\": 9"));
    let changes = json(diff(&lenient, &policy(LOGINS), &mut rows(&log)).unwrap());
    assert_eq!((&changes["oldBannedKeys"], &changes["newBannedKeys"]), (&json!([]), &banned));
}

#[test]
fn a_log_that_cannot_tell_an_outcome_stops_the_run() {
    let error = |log| replay(&policy(LOGINS), &mut rows(log)).unwrap_err().to_string();
    assert!(
        error("timestampMs,ip,target\n0,a,kim")
            .contains("reads `status`, and the log has no column")
    );
    assert!(error("timestampMs,ip,target,status,elapsed\n0,a,kim,200,5").contains("no known unit"));
}

#[test]
fn a_response_that_was_never_sent_keeps_its_charge() {
    for (status, allowed) in [("", 1), ("-", 1), ("0", 1), ("000", 1), ("-1", 1), ("200", 2)] {
        let log = format!("timestampMs,ip,target,status_code\n0,a,kim,{status}\n1,a,kim,200");
        assert_eq!(replayed(LOGINS, &log).allowed, allowed, "{status}");
    }
}

#[test]
fn sizes_are_final_costs() {
    let config = r#"{ "rules": { "traffic": { "kind": "fixedWindow", "limit": 1000, "window": "1h" } },
        "resources": { "all": { "cost": 600, "finalCost": { "sum": ["bytes"] }, "rules": ["traffic"] } } }"#;
    let line = |size| {
        format!("192.0.2.1 - - [13/Jan/2026:10:00:00 +0000] \"GET / HTTP/1.1\" 200 {size}\n")
    };
    assert_eq!(replayed(config, &["-", "400", "1", "1"].map(line).concat()).allowed, 3);
    assert_eq!(replayed(config, "timestampMs,client,size\n0,a,4.0E+02\n1,a,1.0\n2,a,1").allowed, 2);
}

#[test]
fn check_names_the_resources_that_proxies_cannot_finish() {
    let notes = |config: &str| check(&ConfigReader::new().check(config)).notes.join("\n");
    assert!(notes(LOGINS).ends_with("their calls are denied by the resource `login`"));
    let skipping = LOGINS.replace("\"countIf\"", "\"skipBehindProxy\": true, \"countIf\"");
    assert!(notes(&skipping).ends_with("pass over, the resource `login`"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_tuned_bucket_denies_what_it_says_and_one_token_less_denies_too_much(
        requests in vec((0..9000_u64, 0..2_u8, 0..12_u8, 0..30_u8, any::<bool>(), 0..5_u64), 1..40),
        cost in prop_oneof![Just("0"), Just("5"), Just(r#"{ "sum": ["guess"] }"#)],
        ban in prop_oneof![Just(""), Just(r#", "ban": { "for": ["700ms", "2s"], "forgetAfter": "1s" }"#)],
        budget in 0..5_u64,
    ) {
        let config = |capacity: u64| format!(r#"{{
            "rules": {{ "r": {{ "kind": "tokenBucket", "capacity": {capacity}, "refill": 7{ban} }} }},
            "resources": {{
                "a": {{ "cost": {cost}, "finalCost": {{ "sum": ["used"] }}, "countIf": {{ "status": 200 }}, "finishWithin": "2s", "rules": ["r"] }},
                "b": {{ "match": {{ "client": "1" }}, "cost": 2, "countIf": {{ "status": 500 }}, "rules": ["r"] }} }} }}"#);
        let lines = requests.iter().map(|(time, client, guess, used, is_ok, duration)| {
            format!("{time},{client},{guess},{used},{},{}\n", if *is_ok { 200 } else { 500 }, duration * 500)
        });
        let log = "timestampMs,client,guess,used,status,durationMs\n".to_owned() + &String::from_iter(lines);
        let mut options = TuneOptions::default();
        (options.refill, options.max_denied) = (vec![7], Some(budget.to_string().parse().unwrap()));
        let report = tune_config(&policy(&config(12)), &config(12), &options, &mut rows(&log)).unwrap();
        let tuned = &report.options[0];
        prop_assert!(tuned.denied <= budget);
        prop_assert_eq!(replayed(report.config.as_ref().unwrap(), &log).rate_limited, tuned.denied);
        // A policy is refused if one of its own costs could never pass.
        prop_assert!(tuned.capacity <= 7 || replayed(&config(tuned.capacity - 1), &log).rate_limited > budget);
    }
}
