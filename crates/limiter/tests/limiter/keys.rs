//! Forgetting idle keys, and the cap on keys.

use std::time::Duration;

use serde_json::json;
use tokenweir::{Limiter, ManualClock, OnStoreFailure, Policy, Reason};
use tokenweir_core::Gateway;

use crate::{HOUR, SECOND, bucket, builder, from, keyed, limiter, policy};

#[test]
fn an_endless_stream_of_new_keys_levels_off_and_spares_a_key_in_use() {
    let (limiter, clock) =
        limiter(json!({ "burst": bucket(9000, "1s"), "site": keyed(bucket(1, "1s"), &["ip"]) }));
    assert!(limiter.check(&from("heavy").ip("a")).unwrap().allowed());
    limiter.give_back(&from("heavy").ip("a")).unwrap();
    let mut most = 0;
    for n in 0..40_000 {
        clock.advance(Duration::from_millis(100));
        let name = format!("client-{n}");
        assert!(limiter.check(&from(&name).ip(&name)).unwrap().allowed());
        assert!(limiter.check(&from("heavy").ip(&name).cost(0)).unwrap().allowed());
        most = most.max(limiter.key_count());
    }
    assert!(most < 4000, "{most} keys");
    assert_eq!(
        (limiter.stats("heavy").unwrap().allowed(), limiter.stats("client-0")),
        (40_001, None)
    );

    clock.advance(HOUR);
    limiter.forget_idle();
    assert_eq!(limiter.key_count(), 0);
}

#[test]
fn at_the_cap_known_keys_go_on_and_new_ones_are_refused_until_one_is_idle() {
    let (builder, clock) = builder(json!({ "burst": bucket(2, "1s") }));
    let limiter = builder.max_keys(2).build();
    let reason = |client| limiter.check(&from(client)).unwrap().reason();
    assert_eq!(["a", "b", "c"].map(reason), [Reason::Ok, Reason::Ok, Reason::StoreUnavailable]);
    assert_eq!(["a", "a"].map(reason), [Reason::Ok, Reason::RateLimited]);

    clock.advance(SECOND);
    assert_eq!(["c", "d"].map(reason), [Reason::Ok, Reason::StoreUnavailable]);
    assert_eq!((limiter.client_levels("a")[0].remaining(), limiter.key_count()), (1, 2));
}

#[test]
fn at_the_cap_a_new_key_may_pass_as_degraded() {
    let (builder, _) = builder(json!({ "burst": bucket(1, "1s") }));
    let limiter = builder.max_keys(1).on_store_failure(OnStoreFailure::Allow).build();
    let outcome =
        |client| limiter.check(&from(client)).map(|d| (d.allowed(), d.degraded())).unwrap();
    assert_eq!(
        ["a", "b", "b", "a"].map(outcome),
        [(true, false), (true, true), (true, true), (false, false)]
    );
}

#[test]
fn at_the_cap_a_shadow_rule_still_changes_no_decision() {
    let mut trial = keyed(bucket(1, "1s"), &["ip"]);
    trial["shadow"] = json!(true);
    let limiter =
        builder(json!({ "burst": bucket(9, "1s"), "trial": trial })).0.max_keys(2).build();
    let left = ["x", "y", "z"].map(|ip| limiter.check(&from("a").ip(ip)).unwrap().remaining());
    assert_eq!((left, limiter.key_count()), ([8, 7, 6].map(Some), 2));
}

#[test]
fn a_shadow_rule_gives_up_its_states_before_any_request_is_refused() {
    let trial = json!({ "kind": "fixedWindow", "limit": 5, "window": "1d", "shadow": true });
    let (builder, clock) = builder(json!({ "burst": bucket(1, "1s"), "trial": trial }));
    let limiter = builder.max_keys(1000).build();
    for n in 0..4000 {
        clock.advance(Duration::from_millis(if n < 3000 { 5 } else { 1 }));
        assert!(limiter.check(&from(&format!("client-{n}"))).unwrap().allowed(), "{n}");
        assert!(limiter.key_count() <= 1000);
    }
    assert_eq!(limiter.check(&from("client-3001")).unwrap().reason(), Reason::RateLimited);
}

#[test]
fn a_removed_rules_states_count_and_are_given_up_for_new_keys() {
    let limiter = builder(json!({ "old": bucket(1, "1h") })).0.max_keys(2).build();
    let reason = |client| limiter.check(&from(client)).unwrap().reason();
    assert_eq!(["a", "b", "c"].map(reason), [Reason::Ok, Reason::Ok, Reason::StoreUnavailable]);

    limiter.set_policy(policy(json!({ "new": bucket(1, "1h") })));
    assert_eq!(limiter.key_count(), 2);
    assert_eq!(["c", "d", "e"].map(reason), [Reason::Ok, Reason::Ok, Reason::StoreUnavailable]);
    assert_eq!(limiter.key_count(), 2);
}

#[test]
fn listed_clients_have_room_at_the_cap_and_cannot_make_keys_without_end() {
    let config = json!({
        "rules": { "own": bucket(9000, "1h"), "site": keyed(bucket(9000, "1h"), &["ip"]) },
        "resources": { "api": { "rules": ["own", "site"] } },
        "clients": { "acme": {}, "zoe": {} },
    });
    let builder = Limiter::builder(Policy::parse(&config.to_string()).unwrap());
    let limiter = builder.clock(ManualClock::new(0)).max_keys(2).build();
    let passes = |client, ip: &str| limiter.check(&from(client).ip(ip)).unwrap().allowed();
    assert_eq!([passes("a", "x"), passes("b", "x"), passes("acme", "y")], [true, false, true]);

    let passed = (0..2000).filter(|n| passes("acme", &format!("host-{n}"))).count();
    assert_eq!((passed, limiter.key_count()), (1000, 1004));
    assert!(passes("zoe", "x"));
}

#[test]
fn very_long_ids_keep_their_own_usage_in_little_room() {
    let (limiter, _) = limiter(json!({ "once": keyed(bucket(1, "1h"), &["client", "target"]) }));
    let mut gateway = Gateway::new(limiter.policy());
    let mut passes = |n: usize| {
        let id = format!("{}{n}", "x".repeat(2000));
        let request = from(&id).target(&id);
        [limiter.check(&request).unwrap().allowed(), gateway.handle(&request).unwrap().allowed()]
    };
    let first = || assert!((0..300).all(|n| passes(n) == [true; 2]));
    let kept = allocation_counter::measure(first).bytes_current;
    assert!(kept < 2 * 300 * 500, "{kept} bytes");
    assert!((0..300).all(|n| passes(n) == [false; 2]));
}

#[test]
fn an_allowed_request_on_known_keys_allocates_nothing() {
    for key in [&["ip"][..], &["client"], &["client", "path"]] {
        let (limiter, _) = limiter(json!({ "burst": keyed(bucket(99, "1s"), key) }));
        for ip in ["192.0.2.1", "192.0.2.1:80", "2001:db8::1"] {
            let request = from("a-client-with-a-long-id").ip(ip).path("/A/%62/../c");
            let check = || assert!(limiter.check(&request).unwrap().allowed());
            check();
            assert_eq!(allocation_counter::measure(check).count_total, 0, "{key:?} {ip}");
        }
    }
}
