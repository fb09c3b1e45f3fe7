use proptest::{collection::vec, prelude::*};
use serde_json::{Value, json};
use tokenweir_analysis::{
    DecisionFormat, DecisionWriter, Gate, ReplayOptions, diff, diff_with, replay_into_with,
    replay_with,
};
use tokenweir_core::{Gateway, Policy, Reason, Request};

use crate::{json, one_rule, policy, rows, seeded};

fn retrying(waits: &str) -> ReplayOptions {
    serde_json::from_value(json!({ "retry": waits })).unwrap()
}

/// Each try's time and whether it passed, and each row's last answer, by a plain list of what is due.
fn by_hand(policy: &Policy, log: &[(u64, u8)], waits: &str) -> (Vec<(u64, bool)>, Vec<bool>) {
    let (mut gateway, waits) = (Gateway::new(policy.clone()), Vec::from_iter(waits.split(',')));
    // The time, whether it is a first try, its place in line, its row, and the retries so far.
    let mut due: Vec<_> =
        log.iter().enumerate().map(|(row, it)| (it.0, true, row, row, 0)).collect();
    let (mut tries, mut passed) = (Vec::new(), vec![false; log.len()]);
    while let Some(&next @ (time, _, _, row, made)) = due.iter().min() {
        due.retain(|it| *it != next);
        let decision = gateway.handle(&Request::at(time).client(&log[row].1.to_string())).unwrap();
        passed[row] = decision.allowed();
        tries.push((time, decision.allowed()));
        let wait = match waits.get(made).filter(|_| decision.reason() == Reason::RateLimited) {
            Some(&"after") => decision.retry_after_ms().map(|it| it.div_ceil(1000) * 1000),
            Some(wait) => tokenweir_core::parse_duration_ms(wait),
            None => None,
        };
        due.extend(wait.map(|wait| (time + wait, false, tries.len(), row, made + 1)));
    }
    (tries, passed)
}

fn rules() -> [Value; 4] {
    [
        json!({ "kind": "tokenBucket", "capacity": 2, "refill": 1 }),
        json!({ "kind": "fixedWindow", "limit": 3, "window": "2s", "key": [], "ban": { "for": ["1s", "3s"] } }),
        json!({ "kind": "leakyBucket", "rate": 2, "maxDelay": "600ms", "key": [] }),
        json!({ "kind": "concurrency", "limit": 1, "leaseTtl": "1500ms" }),
    ]
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn retries_come_in_order_and_each_row_counts_by_its_last_try(
        mut log in vec(((0..12u64).prop_map(|it| it * 500), 0..3u8), 1..40),
        (old, new) in (0..4usize, 0..4usize),
        waits in prop_oneof![Just("1s,2s"), Just("after,after,after"), Just("0ms,500ms,after")],
    ) {
        log.sort_by_key(|row| row.0);
        let text: String = log.iter().map(|(time, client)| format!("{time},{client},86400000\n")).collect();
        let text = format!("timestampMs,client,durationMs\n{text}");
        let [old, new] = [old, new].map(|it| policy(&one_rule(rules()[it].clone())));
        let ((tries, passed), (_, passed_now)) = (by_hand(&old, &log, waits), by_hand(&new, &log, waits));

        let mut writer = DecisionWriter::new(Vec::new(), DecisionFormat::JsonLines)?;
        let report = replay_into_with(&old, &retrying(waits), &mut rows(&text), &mut writer)?;
        let written = String::from_utf8(writer.finish()?)?;
        let written = written.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let written: Vec<_> = written.map(|it| (it["timestampMs"].as_u64().unwrap(), it["allowed"] == true)).collect();
        prop_assert_eq!(&written, &tries);
        let (allowed, retries) = (passed.iter().filter(|it| **it).count() as u64, report.retries.unwrap());
        prop_assert_eq!((report.allowed, report.rate_limited), (allowed, log.len() as u64 - allowed));
        prop_assert_eq!((retries.sent, retries.denied), ((tries.len() - log.len()) as u64, tries.len() as u64 - allowed));

        let changes = diff_with(&old, &new, &retrying(waits), &mut rows(&text))?;
        let count = |pair| passed.iter().zip(&passed_now).filter(|it| *it == pair).count() as u64;
        prop_assert_eq!((changes.newly_denied, changes.newly_allowed), (count((&true, &false)), count((&false, &true))));
    }
}

#[test]
fn the_report_has_the_waits_and_the_busiest_seconds() {
    let config = policy(&one_rule(json!({ "kind": "fixedWindow", "limit": 2, "window": "1s" })));
    let log = "100,a,GET,/\n".repeat(4) + &"1500,a,GET,/\n".repeat(3);
    let retries = json(replay_with(&config, &retrying("after"), &mut rows(&log)).unwrap().retries);
    assert_eq!([&retries["sent"], &retries["denied"], &retries["rescued"]], [5, 6, 4]);
    assert_eq!(
        retries["waits"],
        json!({ "count": 4, "medianMs": 1000, "p99Ms": 1000, "maxMs": 1000 })
    );
    assert_eq!(retries["busiestSecond"], json!({ "startMs": 1000, "requests": 5 }));
    assert_eq!(retries["busiestSecondWithoutRetries"], json!({ "startMs": 0, "requests": 4 }));
    assert_eq!(retries["load"]["counts"], json!({ "first": [4, 3, 0], "retries": [0, 2, 3] }));
}

#[test]
fn a_request_that_can_never_pass_gives_up_and_bad_waits_are_refused() {
    let config = policy(&one_rule(json!({ "kind": "tokenBucket", "capacity": 1, "refill": 1 })));
    let replayed = |waits: &str| {
        replay_with(&config, &retrying(waits), &mut rows("timestampMs,client,cost\n0,a,2"))
    };
    assert_eq!(
        ["after,1s", "1s,after,1s"].map(|it| replayed(it).unwrap().retries.unwrap().sent),
        [0, 1]
    );
    for bad in ["", "1", "1s,,2s", "soon", "400d", &vec!["1s"; 101].join(",")] {
        assert!(replayed(bad).unwrap_err().to_string().contains("--retry"), "{bad}");
    }
}

#[test]
fn delays_are_in_the_totals_the_clients_the_diff_and_the_gate() {
    let leak =
        |rate| policy(&one_rule(json!({ "kind": "leakyBucket", "rate": rate, "maxDelay": "1h" })));
    let log = "0,a,GET,/\n".repeat(102) + "0,b,GET,/";
    let report = replay_with(&leak(1), &ReplayOptions::default(), &mut rows(&log)).unwrap();
    let delays = report.delays.unwrap();
    assert_eq!((delays.count, delays.max_ms), (101, 101_000));
    assert!(
        delays.median_ms.abs_diff(51_000) < 510 && delays.p99_ms.abs_diff(100_000) < 1000,
        "{delays:?}"
    );
    assert_eq!((report.clients["a"].delayed, report.clients["b"].delayed), (Some(101), None));

    let mut report = diff(&leak(100), &leak(1), &mut rows(&log)).unwrap();
    assert_eq!(
        [report.old_delays, report.new_delays].map(|it| it.unwrap().max_ms),
        [1010, 101_000]
    );
    assert_eq!(Vec::from_iter(report.delayed_clients.keys()), ["a"]);
    for (most, passes) in [("101s", true), ("100999ms", false)] {
        serde_json::from_value::<Gate>(json!({ "maxDelay": most }))
            .unwrap()
            .judge(&mut report)
            .unwrap();
        assert_eq!(report.gate.as_ref().unwrap().passed, passes);
    }
}
