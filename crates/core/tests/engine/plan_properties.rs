//! Random plan files and logs, against a naive bucket in exact fractions.

use std::{collections::HashMap, fmt::Write};

use proptest::{collection::vec, prelude::*, sample::select};
use tokenweir_core::{ConfigReader, Reason, RequestLog};

use crate::{gateway, model::Fraction, seeded};

const LATEST: u64 = 999_999_999_999_999;

fn amount() -> impl Strategy<Value = u64> {
    prop_oneof![4 => 1..6u64, 1 => 1..=1_000_000u64, 1 => Just(1_000_000)]
}

/// Time, client and method. Times run in any order, and clients 3 and 4 may be unknown.
fn rows() -> impl Strategy<Value = Vec<(u64, usize, &'static str)>> {
    let time = prop_oneof![8 => 0..3000u64, 1 => LATEST - 2000..=LATEST, 1 => 0..=LATEST];
    let method = select(["GET", "head", "POST", "Put", "DELETE"].as_slice());
    (vec((time, 0..5usize, method), 0..120), any::<bool>()).prop_map(|(mut rows, in_order)| {
        if in_order {
            rows.sort_by_key(|row| row.0);
        }
        rows
    })
}

fn files(plans: &[(u64, u64)], rows: &[(u64, usize, &str)]) -> (String, String) {
    let (mut config, mut log) = (String::new(), String::new());
    for (n, (capacity, refill)) in plans.iter().enumerate() {
        writeln!(config, "client=c{n} plan=P{n}\nplan=p{n} capacity={capacity} refill={refill}")
            .unwrap();
    }
    for (time, client, method) in rows {
        writeln!(log, "{time},c{client},{method},/x").unwrap();
    }
    (config, log)
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn the_gateway_decides_as_exact_fractions_do(plans in vec((amount(), amount()), 3..6), rows in rows()) {
        let (config, log) = files(&plans, &rows);
        let mut decisions = Vec::new();
        gateway(&config).replay_into(&RequestLog::parse(&log).unwrap(), &mut decisions).unwrap();
        prop_assert_eq!(decisions.len(), rows.len());

        let mut buckets: HashMap<usize, (Fraction, u64)> = HashMap::new();
        for (&(time, client, method), decision) in rows.iter().zip(decisions) {
            let got = (decision.reason(), decision.remaining(), decision.retry_after_ms());
            let Some(&(capacity, refill)) = plans.get(client) else {
                prop_assert_eq!(got, (Reason::UnknownClient, Some(0), None));
                continue;
            };
            let rate = Fraction::new(refill, 1000);
            let (tokens, clock) = buckets.entry(client).or_insert((capacity.into(), time));
            *tokens = (*tokens + rate * time.saturating_sub(*clock).into()).min(capacity.into());
            *clock = time.max(*clock);
            let cost = if ["GET", "head"].contains(&method) { 1 } else { 2 };
            let want = if *tokens >= cost.into() {
                *tokens = *tokens - cost.into();
                (Reason::Ok, Some(tokens.floor()), None)
            } else {
                let wait = *clock - time + ((Fraction::from(cost) - *tokens) / rate).ceil();
                (Reason::RateLimited, Some(tokens.floor()), (cost <= capacity).then_some(wait))
            };
            prop_assert_eq!(got, want);
        }
    }

    #[test]
    fn a_converted_plan_file_decides_as_the_original(plans in vec((amount(), amount()), 0..6), rows in rows()) {
        let (config, log) = files(&plans, &rows);
        let converted = ConfigReader::new().convert(&config).unwrap();
        prop_assert!(serde_json::from_str::<serde_json::Value>(&converted).is_ok());
        let (mut original, mut converted) = (gateway(&config), gateway(&converted));
        for request in &RequestLog::parse(&log).unwrap() {
            prop_assert_eq!(original.handle_explained(request), converted.handle_explained(request));
        }
    }
}
