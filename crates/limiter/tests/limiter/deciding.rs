//! One caller: decisions, leases, new configs and clocks.

use std::time::Duration;

use serde_json::{Value, json};
use tokenweir::{LeaseId, Limiter, ManualClock, OwnedRequest, Policy, Reason};
use tokenweir_core::Gateway;

use crate::{HOUR, SECOND, START_MS, bucket, from, limiter, policy};

#[test]
fn the_scenarios_get_the_decisions_of_a_replay() {
    let scenarios = include_str!("../../../core/tests/engine/scenarios.json");
    let time_of = |step: &Value| step["request"]["timestampMs"].as_u64().unwrap();
    let mut compared = 0;
    for scenario in serde_json::from_str::<Vec<Value>>(scenarios).unwrap() {
        let steps = scenario["steps"].as_array().unwrap();
        if !steps.is_sorted_by_key(time_of) {
            continue;
        }
        let policy = Policy::parse(&scenario["policy"].to_string()).unwrap();
        let (clock, mut now) = (ManualClock::new(0), 0);
        let limiter = Limiter::builder(policy.clone()).clock(clock.clone()).build();
        let (mut gateway, mut held) = (Gateway::new(policy), Vec::new());
        for step in steps {
            clock.advance(Duration::from_millis(time_of(step) - now));
            now = time_of(step);
            held.retain(|(ends, _)| *ends > now);
            let owned: OwnedRequest = (step["request"].as_object().unwrap().iter())
                .map(|(name, value)| (name, value.as_str().map_or(value.to_string(), Into::into)))
                .collect();
            let request = owned.as_request().time(now);
            let lease = limiter.check_explained(&request).unwrap();
            let [live, replayed] =
                [lease.decision().clone(), gateway.handle_explained(&request).unwrap()].map(
                    |decision| {
                        let mut fields = serde_json::to_value(&decision).unwrap();
                        fields["leaseId"] = json!(decision.lease_id().is_some());
                        fields
                    },
                );
            assert_eq!(live, replayed, "{}", scenario["name"]);
            held.push((request.get_number("durationMs").map_or(u64::MAX, |ms| now + ms), lease));
            compared += 1;
        }
    }
    assert!(compared > 50);
}

/// A plain `check` takes the shortest way through the engine, and an explained one the longest.
#[test]
fn asking_for_an_explanation_changes_no_decision() {
    let plans =
        "plan=p capacity=3 refill=1\nclient=a plan=p\nclient=a-client-with-a-long-id plan=p";
    let paced = json!({ "paced": { "kind": "leakyBucket", "rate": 1, "maxDelay": "2s" } });
    for policy in
        [Policy::parse(plans).unwrap(), policy(paced), policy(json!({ "one": bucket(2, "1s") }))]
    {
        let clock = ManualClock::new(START_MS);
        let [plain, explained] =
            [(); 2].map(|()| Limiter::builder(policy.clone()).clock(clock.clone()).build());
        for step in 0..120 {
            clock.advance(Duration::from_millis(70));
            let client = ["a", "b", "a-client-with-a-long-id", ""][step % 4];
            let request = from(client).method(["GET", "put", "PATCH"][step % 3]);
            let leases = [plain.check(&request), explained.check_explained(&request)];
            let [short, long] = leases.map(|lease| {
                let decision = lease.unwrap().detach();
                let mut fields = serde_json::to_value(&decision).unwrap();
                fields["explanation"] = json!(decision.headers());
                fields["resources"] = json!(null);
                fields
            });
            assert_eq!(short, long);
        }
        assert_eq!(["a", "b"].map(|c| plain.stats(c)), ["a", "b"].map(|c| explained.stats(c)));
    }
}

#[test]
fn a_detached_lease_is_released_by_its_id_once_or_else_expires() {
    let (limiter, clock) =
        limiter(json!({ "held": { "kind": "concurrency", "limit": 2, "leaseTtl": "1h" } }));
    let left = || limiter.client_levels("a")[0].remaining();
    let ids = [(); 2].map(|()| {
        let decision = limiter.check(&from("a").duration_ms(0)).unwrap().detach();
        decision.lease_id().unwrap().to_string()
    });
    assert_eq!(left(), 0);
    assert_ne!(ids[0][2..12], ids[1][2..12]);

    let id: LeaseId = ids[0].parse().unwrap();
    limiter.release(&id);
    limiter.release(&id);
    assert_eq!(left(), 1);
    clock.advance(HOUR);
    assert_eq!(left(), 2);
}

#[test]
fn usage_leases_and_stats_survive_a_new_config() {
    let rules = |limit| json!({ "burst": bucket(limit, "1h"), "held": { "kind": "concurrency", "limit": limit } });
    let (limiter, _) = limiter(rules(10));
    let lease = limiter.check(&from("a").cost(8)).unwrap();
    limiter.set_policy(policy(rules(20)));
    let left =
        || limiter.levels(&from("a")).unwrap().iter().map(|l| l.remaining()).collect::<Vec<_>>();
    assert_eq!(left(), [12, 12]);
    lease.release();
    limiter.give_back(&from("a").cost(3)).unwrap();
    assert_eq!((left(), limiter.stats("a").unwrap().allowed()), (vec![15, 20], 1));

    limiter.set_policy(Policy::parse("plan=p capacity=1 refill=1\nclient=b plan=p").unwrap());
    assert_eq!(limiter.check(&from("a")).unwrap().reason(), Reason::UnknownClient);
    assert_eq!([(); 2].map(|()| limiter.check(&from("b")).unwrap().allowed()), [true, false]);
    limiter.set_policy(
        Policy::parse("plan=p capacity=9 refill=1\nclient=c plan=p\nclient=b plan=p").unwrap(),
    );
    let stats = limiter.stats("b").unwrap();
    assert_eq!((stats.allowed(), stats.denied(), limiter.key_count()), (1, 1, 3));
}

#[test]
fn a_step_in_the_wall_clock_moves_times_of_day_and_no_tokens() {
    let mut burst = bucket(2, "1s");
    burst["overrides"] =
        json!([{ "when": { "time": { "from": "09:00", "to": "10:00" } }, "capacity": 5 }]);
    let (limiter, clock) = limiter(json!({ "burst": burst }));
    assert!(limiter.check(&from("a").cost(2)).unwrap().allowed());
    for (wall_ms, left) in [(START_MS + 8 * 3_600_000, 0), (START_MS + 9 * 3_600_000, 3), (0, 0)] {
        clock.set_wall_ms(wall_ms);
        assert_eq!(limiter.check(&from("a").cost(0)).unwrap().remaining(), Some(left));
    }
    clock.advance(SECOND);
    assert!(limiter.check(&from("a")).unwrap().allowed());
}

#[test]
fn a_window_on_the_clock_opens_by_the_corrected_wall_clock() {
    let (limiter, clock) = limiter(
        json!({ "hourly": { "kind": "fixedWindow", "limit": 1, "window": "1h", "align": "clock" } }),
    );
    clock.set_wall_ms(START_MS + 45 * 60_000);
    assert_eq!(limiter.check(&from("a")).unwrap().reset_after_ms(), Some(15 * 60_000));
}

#[test]
fn a_step_of_the_wall_clock_reopens_no_window() {
    let daily = json!({ "kind": "fixedWindow", "limit": 1, "window": "1d", "align": "clock" });
    let (limiter, clock) = limiter(json!({ "daily": daily }));
    clock.advance(24 * HOUR - 6 * SECOND);
    assert!(limiter.check(&from("a")).unwrap().allowed());
    clock.set_wall_ms(START_MS + 24 * 3_600_000 - 8000);
    let allowed_each_second = (0..10).map(|_| {
        clock.advance(SECOND);
        limiter.check(&from("a")).unwrap().allowed()
    });
    let mut want = [false; 10];
    want[7] = true;
    assert_eq!(allowed_each_second.collect::<Vec<_>>(), want);
}

#[test]
fn a_request_with_no_client_and_no_address_is_in_no_stats() {
    let (limiter, _) = limiter(json!({ "burst": bucket(1, "1s") }));
    assert!(limiter.check(&from("")).unwrap().allowed());
    assert!(limiter.check(&from("").ip("192.0.2.1:80")).unwrap().allowed());
    assert_eq!((limiter.stats(""), limiter.stats("192.0.2.1").unwrap().allowed()), (None, 1));
}
