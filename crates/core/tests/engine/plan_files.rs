//! The plan file, the request log, the bucket and the gateway.

use tokenweir_core::{ConfigReader, Gateway, Policy, Reason, Request, RequestLog, TokenBucket};

use crate::gateway;

const PLANS: &str = "plan=starter capacity=3 refill=1\nplan=pro capacity=10 refill=5\n\
                     client=small plan=starter\nclient=big plan=pro\n";

/// The reason, `remaining` and `retryAfterMs` of each row.
fn outcomes(gateway: &mut Gateway, log: &str) -> Vec<(Reason, u64, Option<u64>)> {
    let mut decisions = Vec::new();
    gateway.replay_into(&RequestLog::parse(log).unwrap(), &mut decisions).unwrap();
    decisions.iter().map(|d| (d.reason(), d.remaining().unwrap(), d.retry_after_ms())).collect()
}

fn stats(gateway: &Gateway, client: &str) -> Option<(u64, u64)> {
    gateway.stats(client).map(|stats| (stats.allowed(), stats.denied()))
}

#[test]
fn a_write_costs_two_and_fractions_count_towards_it() {
    let log = "0,small,POST,/\n100,small,POST,/\n1100,small,PUT,/";
    assert_eq!(
        outcomes(&mut gateway(PLANS), log),
        [(Reason::Ok, 1, None), (Reason::RateLimited, 1, Some(900)), (Reason::Ok, 0, None)]
    );
}

#[test]
fn an_empty_bucket_does_not_refill_within_milliseconds() {
    let log = "0,small,PUT,/\n0,small,GET,/\n3,small,GET,/\n999,small,GET,/\n1000,small,GET,/";
    let reasons: Vec<_> = outcomes(&mut gateway(PLANS), log).iter().map(|o| o.0.allows()).collect();
    assert_eq!(reasons, [true, true, false, false, true]);
}

#[test]
fn a_burst_stops_at_the_capacity_and_its_denials_are_counted() {
    let mut gateway = gateway(PLANS);
    let totals = gateway.replay([Request::at(5).client("big").method("GET"); 100]).unwrap();
    assert_eq!((totals.allowed(), totals.rate_limited()), (10, 90));
    assert_eq!(stats(&gateway, "big"), Some((10, 90)));
}

#[test]
fn an_unknown_client_gets_no_bucket_and_no_stats() {
    let mut gateway = gateway(PLANS);
    assert_eq!(outcomes(&mut gateway, "0,SMALL,GET,/"), [(Reason::UnknownClient, 0, None)]);
    assert_eq!((stats(&gateway, "SMALL"), stats(&gateway, "small")), (None, Some((0, 0))));
    assert_eq!(gateway.key_count(), 0);
}

#[test]
fn state_and_decisions_carry_on_from_call_to_call() {
    let (mut gateway, mut decisions) = (gateway(PLANS), Vec::new());
    let log = RequestLog::parse("0,small,DELETE,/").unwrap();
    assert_eq!(gateway.replay_into(&log, &mut decisions).unwrap().allowed(), 1);
    assert_eq!(gateway.replay_into(&log, &mut decisions).unwrap().allowed(), 0);
    assert_eq!(decisions.iter().map(|d| d.rule()).collect::<Vec<_>>(), [None, Some("starter")]);
}

#[test]
fn a_request_cannot_claim_a_cost_a_resource_or_a_plan() {
    let claims = [("cost", "none"), ("resource", "pro"), ("plan", "pro"), ("durationMs", "x")];
    for config in [PLANS.into(), ConfigReader::new().convert(PLANS).unwrap()] {
        let decision = gateway(&config).handle(&Request::at(0).client("small").attributes(&claims));
        assert_eq!(decision.unwrap().remaining(), Some(2));
    }
}

#[test]
fn other_methods_cost_as_the_nearest_listed_ones() {
    for (method, left) in [("", 9), ("options", 9), ("hEaD", 9), ("PATCH", 8), ("PURGE", 8)] {
        let decision = gateway(PLANS).handle(&Request::at(0).client("big").method(method)).unwrap();
        assert_eq!(decision.remaining(), Some(left), "{method}");
    }
}

#[test]
fn files_as_people_save_them_read_as_clean_ones() {
    let plans = "\u{feff}# plans\r\n\r\n  CLIENT=Żółw\tPlan=ÉTÉ note=a=b\r\n\t# indented\r\n\
                 plan=été refill=9 capacity=002   Refill=1";
    let log =
        "\u{feff}# log\r\n \r\n TimeStamp,who\r\n 000 , Żółw ,\tpost , /é \r\n#\r\n1,Żółw,get,/";
    let mut gateway = gateway(plans);
    assert_eq!(
        outcomes(&mut gateway, log),
        [(Reason::Ok, 0, None), (Reason::RateLimited, 0, Some(999))]
    );
    assert_eq!(gateway.policy().rule_names().collect::<Vec<_>>(), ["été"]);
}

#[test]
fn a_line_of_64_kib_is_the_longest() {
    let line = |start: &str, len: usize| format!("{start}{}\r\n", "x".repeat(len - start.len()));
    assert!(RequestLog::parse(&line("0,a,GET,/", 65_536)).is_ok());
    assert!(RequestLog::parse(&line("0,a,GET,/", 65_537)).is_err());
    assert!(Policy::parse(&line("#", 65_536)).is_ok());
    assert!(Policy::parse(&line("#", 65_537)).is_err());
}

#[test]
fn a_default_plan_takes_in_unlisted_clients() {
    let policy = Policy::parse(PLANS).unwrap();
    let error = policy.clone().with_default_plan("startr").unwrap_err();
    assert_eq!(error.to_string(), "the config has no plan `startr` (did you mean `starter`?)");
    let mut gateway = Gateway::new(policy.with_default_plan("STARTER").unwrap());
    let left: Vec<_> =
        outcomes(&mut gateway, "0,x,GET,/\n0,y,PUT,/\n0,big,GET,/").iter().map(|o| o.1).collect();
    assert_eq!((left, stats(&gateway, "y")), (vec![2, 1, 9], Some((1, 0))));
}

#[test]
fn an_unlisted_clients_stats_outlive_a_change_of_default_plan() {
    let plans =
        Policy::parse("plan=one capacity=1 refill=1\nplan=two capacity=2 refill=1").unwrap();
    let mut gateway = Gateway::new(plans.clone());
    for (plan, counts) in [("one", (1, 2)), ("two", (3, 3)), ("one", (3, 6))] {
        gateway.set_policy(plans.clone().with_default_plan(plan).unwrap());
        outcomes(&mut gateway, "0,x,GET,/\n0,x,GET,/\n0,x,GET,/");
        assert_eq!(stats(&gateway, "x"), Some(counts));
    }
}

#[test]
fn a_bucket_never_goes_back_and_reading_it_changes_nothing() {
    let mut bucket = TokenBucket::new(3, 2, 1000).unwrap();
    assert!(bucket.consume(3) && bucket.consume(0) && !bucket.consume(u64::MAX));
    assert_eq!([0, 1499, 1500, 999_999_999_999_999].map(|t| bucket.tokens_at(t)), [0, 0, 1, 3]);
    bucket.refill(1250);
    bucket.refill(0);
    assert!(!bucket.consume(1));
    bucket.refill(1500);
    assert!(bucket.consume(1));
    assert_eq!((TokenBucket::new(0, 1, 0), TokenBucket::new(1, 0, 0)), (None, None));
}
