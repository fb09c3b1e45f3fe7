use proptest::{collection::vec, prelude::*};
use tokenweir_analysis::{Bound, TuneOptions, TuneReport, tune, tune_config};

use crate::{policy, replayed, rows, seeded};

fn options(refills: &[u64], per: Option<&str>, max_denied: Option<&str>) -> TuneOptions {
    let mut options = TuneOptions::default();
    options.refill = refills.to_vec();
    options.per = per.map(str::to_owned);
    options.max_denied = max_denied.map(|text| text.parse().expect("the budget is valid"));
    options
}

fn tuned(config: &str, options: &TuneOptions, log: &str) -> TuneReport {
    tune_config(&policy(config), config, options, &mut rows(log)).expect("the log is tuned")
}

fn answers(report: &TuneReport) -> Vec<(&str, Option<usize>, u64)> {
    let options = report.options.iter();
    options.map(|it| (it.rule.as_deref().unwrap_or(""), it.override_index, it.capacity)).collect()
}

fn denials(capacity: u64, refill: u64, log: &str) -> u64 {
    let plans =
        format!("plan=p capacity={capacity} refill={refill}\nclient=0 plan=p\nclient=1 plan=p");
    replayed(&plans, log).rate_limited
}

/// Two clients, with rows out of order.
fn logs() -> impl Strategy<Value = String> {
    let row = (0..4000u64, 0..2u8, prop_oneof![Just("GET"), Just("PUT")]);
    (vec(row, 1..40), 1..40usize).prop_map(|(mut rows, sorted)| {
        let sorted = sorted.min(rows.len());
        rows[..sorted].sort_unstable();
        rows.iter().map(|(time, client, method)| format!("{time},{client},{method},/\n")).collect()
    })
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn the_answer_is_the_least_capacity_that_a_replay_accepts(log in logs(), budget in 0..6u64) {
        let options = options(&[7, 1], None, Some(&budget.to_string()));
        let report = tune(&options, &mut rows(&log))?;
        for (option, refill) in report.options.iter().zip([7, 1]) {
            let least = (1..).find(|&capacity| denials(capacity, refill, &log) <= budget);
            prop_assert_eq!((option.refill, Some(option.capacity)), (refill, least));
            prop_assert_eq!(option.denied, denials(option.capacity, refill, &log));
        }
        let suggested = report.options.iter().find(|option| option.suggested).unwrap();
        prop_assert_eq!(replayed(&report.config.clone().unwrap(), &log).rate_limited, suggested.denied);
    }
}

#[test]
fn names_the_client_that_sets_the_capacity() {
    let log = "0,a,PUT,/\n5,b,PUT,/\n6,b,GET,/\n9000,a,GET,/";
    let report = tune(&options(&[1], Some("1m"), None), &mut rows(log)).unwrap();
    let option = &report.options[0];
    assert_eq!(
        (option.capacity, option.client.as_deref(), option.peak_ms),
        (3, Some("b"), Some(6))
    );
}

#[test]
fn picks_refills_up_to_where_more_no_longer_helps() {
    let log: String = (0..2000).map(|n| format!("{},a,GET,/\n", n * 25)).collect();
    let report = tune(&TuneOptions::default(), &mut rows(&log)).unwrap();
    let refills: Vec<_> = report.options.iter().map(|it| (it.refill, it.suggested)).collect();
    assert_eq!(refills, [1, 2, 5, 10, 20, 50].map(|refill| (refill, refill == 50)));
}

const COSTED: &str = r#"{
    "rules": { "r": { "kind": "tokenBucket", "capacity": 1, "refill": 1, "per": "1d" } },
    "resources": { "all": { "rules": ["r"] } }
}"#;

#[test]
fn the_search_is_not_misled_where_more_capacity_denies_more() {
    // 3 and 4 deny the first request alone. 5 lets it in, and then denies the other three.
    let log = "timestampMs,client,cost\n0,a,5\n0,a,1\n0,a,1\n0,a,1";
    let option = &tuned(COSTED, &options(&[1], None, Some("25%")), log).options[0];
    assert_eq!((option.capacity, option.denied), (3, 1));
}

#[test]
fn a_wide_range_takes_several_passes() {
    let log = "timestampMs,client,cost\n0,a,123456\n0,a,900000000";
    let option = &tuned(COSTED, &options(&[1], None, Some("1")), log).options[0];
    assert_eq!((option.capacity, option.denied), (123_456, 1));
}

#[test]
fn says_so_where_no_capacity_is_enough() {
    let report =
        tuned(COSTED, &options(&[1], None, None), "timestampMs,client,cost\n0,a,999999999999");
    assert_eq!(report.options[0].denied, 1);
    assert!(report.reading.notices.iter().any(|it| it.message.contains("need more than `r`")));
}

#[test]
fn each_plan_is_tuned_on_its_own_clients() {
    let plans = "plan=p capacity=1 refill=1\nplan=q capacity=1 refill=1\nplan=idle capacity=1 refill=1\n\
                 client=a plan=p\nclient=b plan=q";
    let log = "1,a,PUT,/\n1,a,PUT,/\n1,b,GET,/\n1,x,PUT,/\n1,x,PUT,/\n1,x,PUT,/";
    let report = tuned(plans, &options(&[1], None, None), log);
    assert_eq!(answers(&report), [("p", None, 4), ("q", None, 1)]);
    assert_eq!(report.config.unwrap(), "plan=p capacity=4 refill=1\nplan=q capacity=1 refill=1\n");
    assert_eq!(report.reading.notices.len(), 2);
    assert_eq!(tuned(plans, &options(&[1], Some("1m"), None), log).config, None);
}

#[test]
fn tiers_get_an_answer_each_and_the_config_keeps_its_layout() {
    let config = r#"{
        "clients": { "a": { "plan": "pro" }, "b": { "plan": "staff" } },
        "rules": { "r": { "kind": "tokenBucket", "capacity": 1, /* keep */ "refill": 1, "overrides": [
            { "when": { "plan": "staff" }, "unlimited": true },
            { "when": { "plan": "pro" }, "refill": 2 },
            { "when": { "plan": "idle" }, "refill": 3 }
        ] } },
        "resources": { "all": { "rules": ["r", "r"] } }
    }"#;
    let log =
        ["a", "a", "a", "b", "b", "b", "b", "c", "c"].map(|id| format!("1,{id},GET,/\n")).concat();
    let report = tuned(config, &options(&[30], Some("1m"), None), &log);
    assert_eq!(answers(&report), [("r", None, 4), ("r", Some(1), 6)]);
    let want = config
        .replace(r#"1, /* keep */ "refill": 1"#, r#"4, /* keep */ "refill": 30, "per": "1m""#)
        .replace(r#""refill": 2 "#, r#""capacity": 6, "refill": 30 "#)
        .replace(r#""refill": 3 "#, r#""capacity": 1, "refill": 180 "#);
    assert_eq!(report.config.as_ref(), Some(&want));
    assert_eq!(replayed(&want, &log).rate_limited, 0);
}

#[test]
fn a_rule_whose_keys_cross_overrides_gets_one_answer() {
    let config = r#"{
        "rules": { "r": { "kind": "tokenBucket", "capacity": 1, "refill": 1, "key": ["org"],
                          "overrides": [{ "when": { "method": "PUT" }, "capacity": 2 }] } },
        "resources": { "all": { "rules": ["r"] } }
    }"#;
    let log = "timestampMs,client,org,method\n1,a,x,PUT\n1,b,x,GET\n1,b,y,GET\n1,c,x,PUT";
    let report = tuned(config, &options(&[1], None, None), log);
    assert_eq!(answers(&report), [("r", None, 3)]);
    assert_eq!(report.options[0].key["org"], "x");
    assert_eq!(replayed(&report.config.unwrap(), log).rate_limited, 0);
}

#[test]
fn options_out_of_range_are_refused() {
    for bad in
        [options(&[0], None, None), options(&[1], Some("0s"), None), options(&[1], Some("1"), None)]
    {
        assert!(tune(&bad, &mut rows("")).is_err());
    }
    for text in ["0.001", "-1", "101%", "NaN%", ""] {
        assert!(text.parse::<Bound>().is_err(), "{text}");
    }
    assert_eq!("29%".parse::<Bound>().unwrap().of(100), 29);
}

#[test]
fn a_log_with_no_requests_gives_no_config_to_paste() {
    assert_eq!(tune(&TuneOptions::default(), &mut rows("")).unwrap().config, None);
}

#[test]
fn the_suggested_policy_denies_nothing_of_a_network_that_it_keys_as_one() {
    let log = "0,2001:db8::1,GET,/\n0,2001:db8::2,GET,/";
    let report = tokenweir_analysis::tune(&TuneOptions::default(), &mut rows(log)).unwrap();
    assert_eq!(crate::replayed(&report.config.unwrap(), log).rate_limited, 0);
}
