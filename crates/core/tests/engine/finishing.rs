//! Finishing a live request by its lease id.

use tokenweir_core::{Gateway, LeaseId, Policy, Request};

use crate::gateway;

fn budget(rule: &str) -> String {
    let resource = r#"{ "cost": 2, "finalCost": { "sum": ["in", "out"] }, "finishWithin": "1m", "rules": ["r"] }"#;
    format!(r#"{{ "rules": {{ "r": {rule} }}, "resources": {{ "chat": {resource} }} }}"#)
}

const WINDOW: &str = r#"{ "kind": "fixedWindow", "limit": 100, "window": "1h" }"#;

/// A request that has 3 as its `in`, and the id of its lease as another node would read it.
fn begin(gateway: &mut Gateway, time: u64) -> LeaseId {
    let decision = gateway.handle(&Request::at(time).client("a").attributes(&[("in", "3")]));
    decision.unwrap().lease_id().unwrap().to_string().parse().unwrap()
}

fn finish(gateway: &mut Gateway, lease: &LeaseId, time: u64, out: &str) -> bool {
    gateway.finish(lease, &Request::at(time).attributes(&[("out", out)]))
}

fn left(gateway: &mut Gateway, time: u64) -> f64 {
    gateway.levels(&Request::at(time).client("a")).unwrap()[0].tokens()
}

#[test]
fn a_finish_adds_the_requests_own_attributes_to_the_outcome_and_counts_once() {
    let gateway = &mut gateway(&budget(WINDOW));
    let lease = &begin(gateway, 0);
    assert_eq!(left(gateway, 0), 98.0);
    assert!(finish(gateway, lease, 5, "7"));
    assert!(!finish(gateway, lease, 6, "7"));
    assert_eq!(left(gateway, 6), 90.0);
}

#[test]
fn the_first_charge_stands_after_a_release_the_deadline_or_an_unreadable_outcome() {
    let gateway = &mut gateway(&budget(WINDOW));
    let [released, late, unreadable] = &[0; 3].map(|time| begin(gateway, time));
    gateway.release(released);
    assert!(!finish(gateway, released, 1, "7"));
    assert!(finish(gateway, unreadable, 1, "many"));
    assert!(!finish(gateway, late, 60_000, "7"));
    assert_eq!(left(gateway, 60_000), 94.0);
}

#[test]
fn a_finish_reaches_its_state_under_a_new_config_unless_the_rule_is_another() {
    let other_key = WINDOW.replace('}', r#", "key": ["client", "ip"] }"#);
    for (rule, want) in [(WINDOW.replace("100", "50"), 40.0), (other_key, 100.0)] {
        let gateway = &mut gateway(&budget(WINDOW));
        let lease = &begin(gateway, 0);
        gateway.set_policy(Policy::parse(&budget(&rule)).unwrap());
        finish(gateway, lease, 1, "7");
        assert!(!finish(gateway, lease, 1, "7"));
        assert_eq!(left(gateway, 1), want, "{rule}");
    }
}

#[test]
fn a_lower_capacity_cuts_usage_and_no_debt() {
    let bucket = |capacity| {
        budget(&format!(r#"{{ "kind": "tokenBucket", "capacity": {capacity}, "refill": 1 }}"#))
    };
    let gateway = &mut gateway(&bucket(100));
    let lease = &begin(gateway, 0);
    finish(gateway, lease, 0, "112");
    assert_eq!(left(gateway, 0), -15.0);
    gateway.set_policy(Policy::parse(&bucket(10)).unwrap());
    assert_eq!((left(gateway, 0), left(gateway, 20_000)), (-15.0, 5.0));
}

#[test]
fn any_damage_to_an_id_is_noticed() {
    let id = begin(&mut gateway(&budget(WINDOW)), 0).to_string();
    for at in 0..id.len() {
        let other = if &id[at..=at] == "A" { "B" } else { "A" };
        assert!([&id[..at], other, &id[at + 1..]].concat().parse::<LeaseId>().is_err(), "{at}");
        assert!(id[..at].parse::<LeaseId>().is_err(), "cut at {at}");
    }
}

#[test]
fn requests_hold_memory_only_until_they_finish_or_no_longer_can() {
    let gateway = &mut gateway(&budget(r#"{ "kind": "tokenBucket", "capacity": 9, "refill": 9 }"#));
    for second in 0..2000 {
        let lease = &begin(gateway, second * 1000);
        if second % 2 == 0 {
            finish(gateway, lease, second * 1000, "1");
        }
        assert!(gateway.key_count() < 60, "{} keys", gateway.key_count());
    }
}
