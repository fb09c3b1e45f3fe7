//! `tune` for every kind that it sizes, and for each of its goals.

use proptest::{collection::vec, prelude::*};
use serde_json::{Value, json};
use tokenweir_analysis::{TuneOptions, TuneReport, tune_config};

use crate::{json, one_rule, policy, replayed, rows, seeded};

fn tuned(config: &str, options: Value, log: &str) -> TuneReport {
    let options: TuneOptions = serde_json::from_value(options).unwrap();
    tune_config(&policy(config), config, &options, &mut rows(log)).unwrap()
}

/// A rule of each kind with this amount. The first is a burst of one period.
fn rules(amount: u64) -> [Value; 8] {
    [
        json!({ "kind": "tokenBucket", "capacity": amount, "refill": amount, "per": "4s" }),
        json!({ "kind": "tokenBucket", "capacity": amount, "refill": 1 }),
        json!({ "kind": "fixedWindow", "limit": amount, "window": "2s" }),
        json!({ "kind": "fixedWindow", "limit": amount, "window": "3s", "align": "clock", "countDenied": true }),
        json!({ "kind": "slidingWindow", "limit": amount, "window": "2s" }),
        json!({ "kind": "slidingWindow", "limit": amount, "window": "1s", "ban": { "for": "2s" } }),
        json!({ "kind": "calendarWindow", "limit": amount, "period": "day" }),
        json!({ "kind": "concurrency", "limit": amount, "leaseTtl": "1500ms" }),
    ]
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn the_answer_is_the_least_that_a_replay_accepts(
        log in vec((0..6000u64, 0..5u8, 0..4u8, 0..2000u64, 0..5u8), 5..30),
        kind in 0..8usize,
        is_finished: bool,
        (spare, budget) in prop_oneof![Just((None, None)), Just((Some(60), None)), Just((None, Some(3))), Just((Some(80), Some(2)))],
    ) {
        let lines = log.iter().map(|(time, client, cost, ms, used)| format!("{time},c{client},{cost},{ms},{used}\n"));
        let log = "timestampMs,client,cost,durationMs,used\n".to_owned() + &String::from_iter(lines);
        let config = |amount| {
            let finishing = if is_finished { r#""all":{"finalCost":{"sum":["used"]},"# } else { r#""all":{"# };
            one_rule(rules(amount)[kind].clone()).replace(r#""all":{"#, finishing)
        };
        let mut options = json!({ "spare": spare.map(|it| format!("{it}%")), "maxDenied": budget });
        (options["burstOfOnePeriod"], options["refill"]) = if kind == 0 { (json!(true), json!([])) } else { (json!(false), json!([1])) };
        let report = tuned(&config(1), options, &log);
        let option = &report.options[0];

        let denied_at = |amount| {
            let report = replayed(&config(amount), &log);
            (report.rate_limited, report.clients.values().filter(|it| it.denied > 0).count() as u64)
        };
        let unspared = spare.map_or(option.keys, |percent| option.keys - (percent * option.keys).div_ceil(100));
        let budget = budget.unwrap_or(if spare.is_some() { u64::MAX } else { 0 });
        let fits = |&amount: &u64| matches!(denied_at(amount), (denied, keys) if denied <= budget && keys <= unspared);
        prop_assert_eq!(Some(option.amount()), (1..).find(fits));
        prop_assert_eq!((option.denied, option.keys_denied), denied_at(option.amount()));
        prop_assert_eq!(option.keys_above.len() as u64, option.keys_denied);
        prop_assert_eq!(report.config, Some(config(option.amount())));
    }
}

/// A hundred clients that send from 1 to 10 requests at once, and one that sends 276.
fn people_and_an_attacker() -> String {
    let people = (0..100).map(|it| format!("0,p{it},GET,/\n").repeat(it % 10 + 1));
    String::from_iter(people) + &"0,attacker,GET,/\n".repeat(276)
}

#[test]
fn spare_names_the_keys_above_and_headroom_rounds_up() {
    let (config, log) = (one_rule(rules(1)[2].clone()), people_and_an_attacker());
    let option =
        json(&tuned(&config, json!({ "spare": "99%", "headroom": "21%" }), &log).options[0]);
    assert_eq!(
        [&option["limit"], &option["denied"], &option["capacity"]],
        [&json!(13), &json!(263), &Value::Null]
    );
    let above = json!({ "key": { "client": "attacker" }, "client": "attacker", "needs": 276, "denied": 263, "requests": 276 });
    assert_eq!(option["keysAbove"], json!([above]));
    assert_eq!(
        option["worstClient"],
        json!({ "client": "attacker", "denied": 263, "requests": 276 })
    );

    let notices = json(tuned(&config, json!({}), &log).reading.notices).to_string();
    assert!(notices.contains("as large as 276, where 99% of them need at most 10"), "{notices}");
}

#[test]
fn the_worst_share_is_of_one_client_also_under_a_shared_key() {
    let config = one_rule(json!({ "kind": "fixedWindow", "limit": 1, "window": "1m", "key": [] }));
    let log = "0,a,GET,/\n".repeat(8) + "0,b,GET,/\n0,a,GET,/\n";
    let option = &tuned(&config, json!({ "maxDenied": "20%" }), &log).options[0];
    assert_eq!(
        (option.limit, json(&option.worst_client)),
        (Some(8), json!({ "client": "b", "denied": 1, "requests": 1 }))
    );
}

#[test]
fn each_resource_is_answered_from_its_own_requests_and_costs() {
    let config = r#"{
        "rules": {
            "route": { "kind": "fixedWindow", "limit": 1, "window": "1m", "key": ["client", "resource"] },
            "shared": { "kind": "slidingWindow", "limit": 99, "window": "1m" },
            "even": { "kind": "leakyBucket", "rate": 99, "maxDelay": "1m" }
        },
        "resources": {
            "orders": { "match": { "path": "/orders" }, "cost": 5, "rules": ["route", "shared"] },
            "all": { "cost": 1, "rules": ["route", "shared", "even"] }
        }
    }"#;
    let log = "0,a,GET,/orders\n0,a,GET,/orders\n0,a,GET,/";
    let report = tuned(config, json!({ "by": "resource" }), log);
    let answers = json(&report.options)
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["rule"], it["resource"], it["limit"]]))
        .collect::<Value>();
    assert_eq!(
        answers,
        json!([
            ["route", "orders", 10],
            ["route", "all", 3],
            ["shared", "orders", 10],
            ["shared", "all", 3]
        ])
    );
    assert_eq!(replayed(&report.config.unwrap(), log).rate_limited, 0);
    let notices = json(report.reading.notices).to_string();
    assert!(
        notices.contains("`even` cannot be sized") && notices.contains("`shared` is left as it is"),
        "{notices}"
    );
    assert_eq!(
        tuned(config, json!({ "rule": "shared" }), log)
            .options
            .iter()
            .map(|it| it.limit)
            .collect::<Vec<_>>(),
        [Some(13)]
    );
}

#[test]
fn the_suggestion_fills_in_a_usable_time_however_low_the_configs_refill() {
    let config =
        one_rule(json!({ "kind": "tokenBucket", "capacity": 10, "refill": 10, "per": "1m" }));
    let log = String::from_iter(
        (0..3600).map(|second| format!("{second}000,a,GET,/\n{second}500,a,GET,/\n")),
    );
    let report = tuned(&config, json!({}), &log);
    let suggested = report.options.iter().find(|it| it.suggested).unwrap();
    assert_eq!((suggested.refill, suggested.capacity), (200, 1));
    let notices = json(tuned(&config, json!({ "refill": [10] }), &log).reading.notices).to_string();
    assert!(notices.contains("would lock a client out"), "{notices}");
}

#[test]
fn a_tape_of_many_blocks_gives_the_same_as_a_replay() {
    let config = one_rule(rules(1)[1].clone());
    let log = String::from_iter(
        (0..30_000u64).map(|it| format!("{},c{},GET,/\n", it * 7, it * it % 501)),
    );
    let report = tuned(&config, json!({ "refill": [1], "maxDenied": "1%" }), &log);
    let (option, config) = (&report.options[0], report.config.as_ref().unwrap());
    assert_eq!(replayed(config, &log).rate_limited, option.denied);
    assert!(
        option.denied <= 300
            && replayed(&one_rule(rules(option.capacity - 1)[1].clone()), &log).rate_limited > 300
    );
}
