//! Finishes and bans on a live limiter.

use std::{pin::pin, thread, time::Duration};

use serde_json::{Value, json};
use tokenweir::{Limiter, LimiterBuilder, ManualClock, Policy, Reason, Request, Shared};
use tokenweir_core::driver::{Adjustment, StateKey};

use crate::{HOUR, SECOND, START_MS, bucket, from, limiter, poll};

/// A limiter whose one resource has `rule`, and costs its `used` if its status is 200.
pub(crate) fn metered(rule: Value) -> (LimiterBuilder, ManualClock) {
    let api =
        json!({ "countIf": { "status": 200 }, "finalCost": { "sum": ["used"] }, "rules": ["r"] });
    let config = json!({ "rules": { "r": rule }, "resources": { "api": api } });
    let clock = ManualClock::new(START_MS);
    (Limiter::builder(Policy::parse(&config.to_string()).unwrap()).clock(clock.clone()), clock)
}

const FAILED: &[(&str, &str); 1] = &[("status", "500")];

#[test]
fn racing_finishes_count_once_each() {
    let limiter = metered(bucket(10_000, "1d")).0.build();
    let decisions: Vec<_> = (0..500).map(|_| limiter.check(&from("a")).unwrap().detach()).collect();
    let finish_all = || {
        let outcome = Request::new().attributes(&[("status", "200"), ("used", "7")]);
        decisions
            .iter()
            .filter(|it| limiter.finish(it.lease_id().unwrap(), &outcome).unwrap())
            .count()
    };
    let counts = thread::scope(|all| [(); 4].map(|()| all.spawn(finish_all)).map(|it| it.join()));
    assert_eq!(counts.into_iter().flatten().sum::<usize>(), 500);
    assert_eq!(limiter.client_levels("a")[0].remaining(), 6500);
}

#[test]
fn the_id_of_another_limiter_is_an_error() {
    let [own, other] = [(); 2].map(|()| metered(bucket(9, "1d")).0.build());
    let decision = own.check(&from("a")).unwrap().detach();
    let finish = |limiter: &tokenweir::Limiter| {
        limiter.finish(decision.lease_id().unwrap(), &Request::new().attributes(FAILED))
    };
    assert_eq!(finish(&other), Err(tokenweir::Error::ForeignLease));
    assert_eq!([finish(&own), finish(&own)], [Ok(true), Ok(false)]);
}

#[tokio::test]
async fn a_finish_wakes_a_waiter() {
    let limiter = metered(bucket(1, "1d")).0.build();
    let (request, first) = (from("a"), limiter.check(&from("a")).unwrap());
    let mut waiter = pin!(limiter.acquire(&request, HOUR));
    assert!(poll(&mut waiter).is_none());
    first.finish(&Request::new().attributes(FAILED));
    assert!(poll(&mut waiter).is_some_and(|lease| lease.is_ok()));
}

#[tokio::test]
async fn waiting_begins_no_ban_is_not_counted_and_sits_out_a_ban() {
    let ban = json!({ "for": "1m" });
    let rule = json!({ "kind": "fixedWindow", "limit": 1, "window": "1s", "countDenied": true, "ban": ban });
    let ((limiter, clock), request) = (limiter(json!({ "r": rule })), from("a"));
    assert!(limiter.check(&request).unwrap().allowed());
    for (is_banned, seconds) in [(false, 1), (true, 60)] {
        assert!(!is_banned || limiter.check(&request).unwrap().banned());
        let mut waiter = pin!(limiter.acquire(&request, HOUR));
        for _ in 0..seconds {
            assert!(poll(&mut waiter).is_none());
            clock.advance(SECOND);
        }
        assert!(poll(&mut waiter).is_some_and(|lease| lease.is_ok()));
    }
}

#[test]
fn open_requests_count_against_the_cap_until_they_finish_or_run_out() {
    let (builder, clock) = metered(bucket(1_000_000, "1d"));
    let limiter = builder.max_keys(101).build();
    let ask = || limiter.check(&from("a")).unwrap().detach();
    for _ in 0..1000 {
        clock.advance(SECOND / 1000);
        assert!(limiter.finish(ask().lease_id().unwrap(), &Request::new()).unwrap());
    }
    for _ in 0..3 {
        clock.advance(600 * SECOND);
        assert_eq!((0..300).filter(|_| ask().allowed()).count(), 100);
        assert_eq!((ask().reason(), limiter.key_count()), (Reason::StoreUnavailable, 101));
    }
    clock.advance(HOUR);
    limiter.forget_idle();
    assert_eq!(limiter.key_count(), 1);
}

#[tokio::test]
async fn a_finish_after_a_reset_lowers_nothing_and_may_still_raise() {
    let sliding = json!({ "kind": "slidingWindow", "limit": 10, "window": "1d" });
    let fixed = json!({ "kind": "fixedWindow", "limit": 10, "window": "1d", "align": "clock" });
    for rule in [bucket(10, "1d"), sliding, fixed] {
        for pause in [Duration::ZERO, 120 * SECOND] {
            let (builder, clock) = metered(rule.clone());
            let limiter = builder.build();
            let check = || limiter.check(&from("a")).unwrap();
            let left = || limiter.client_levels("a")[0].remaining();
            let (failed, dear) = (check(), check());

            let key = StateKey { rule: "r".into(), key: b"a"[..].into() };
            let admin = Limiter::<Shared>::from(limiter.clone());
            assert_eq!(admin.adjust(&[key], Adjustment::Reset).await, Ok(1));
            clock.advance(pause);
            limiter.forget_idle();

            let later = check();
            failed.finish(&Request::new().attributes(FAILED));
            assert_eq!(left(), 9, "{rule}");
            later.finish(&Request::new().attributes(FAILED));
            assert_eq!(left(), 10, "{rule}");
            dear.finish(&Request::new().attributes(&[("status", "200"), ("used", "4")]));
            assert_eq!(left(), 7, "{rule}");
        }
    }
}
