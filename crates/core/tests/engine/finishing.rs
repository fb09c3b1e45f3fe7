//! Finishing a live request by its lease id.

use std::hash::Hasher;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde_json::json;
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

#[test]
fn a_lease_id_of_the_second_format_still_finishes() {
    let gateway = &mut gateway(&budget(WINDOW));
    let id =
        "AgEAAAAAAAAAAAAAAAAAAAAAAAEEY2hhdADOjJUXAuDUAwECaW4BMwEBAXIAs-XmKQFhAAAAAQDNB7j7cGEDUA";
    assert_eq!(begin(gateway, 0).to_string(), id);
    assert!(finish(gateway, &id.parse().unwrap(), 1, "7"));
    assert_eq!(left(gateway, 1), 90.0);
}

#[test]
fn the_id_of_another_gateway_changes_nothing() {
    let [own, other] = &mut [1 << 64, 2 << 64].map(|start| {
        let mut gateway = gateway(&budget(WINDOW));
        gateway.count_leases_from(start);
        gateway
    });
    let (lease, foreign) = (&begin(own, 0), &begin(other, 0));
    assert!(!finish(own, foreign, 1, "50"));
    assert!(finish(own, lease, 1, "7"));
    assert_eq!(left(own, 1), 90.0);
}

#[test]
fn an_outcome_is_tested_on_the_reading_of_the_path_that_got_the_resource() {
    let resource = json!({
        "match": { "path": "/files/{*rest}" }, "rules": ["r"],
        "countIf": { "path": { "prefix": "/files/", }, "status": 404 },
    });
    let rule = json!({ "kind": "fixedWindow", "limit": 9, "window": "1h" });
    let config = json!({ "rules": { "r": rule }, "resources": { "files": resource } });
    let gateway = &mut gateway(&config.to_string());
    let decision = gateway.handle(&Request::at(0).client("a").path("/files/../x")).unwrap();
    let outcome = Request::at(0).attributes(&[("status", "404")]);
    assert!(gateway.finish(decision.lease_id().unwrap(), &outcome));
    assert_eq!(gateway.client_levels("a", 0)[0].remaining(), 8);
}

/// A week cannot start on the 31st, which a request has supplied for a month.
#[test]
fn a_start_day_that_a_new_period_does_not_have_is_left_aside() {
    let calendar = |fields| {
        budget(&format!(r#"{{ "kind": "calendarWindow", "limit": 100, {fields} }}"#))
            .replace(r#""cost": 2"#, r#""cost": 0"#)
    };
    let gateway = &mut gateway(&calendar(r#""period": "month", "startDay": { "from": "day" }"#));
    let request = Request::at(0).client("a").attributes(&[("in", "3"), ("day", "31")]);
    let decision = gateway.handle(&request).unwrap();
    gateway.set_policy(Policy::parse(&calendar(r#""period": "week""#)).unwrap());
    gateway.handle(&request).unwrap();
    assert!(finish(gateway, decision.lease_id().unwrap(), 0, "7"));
    // The first day of 1970 was a Thursday.
    assert_eq!(gateway.levels(&request).unwrap()[0].reset_after_ms(), 4 * 86_400_000);
}

/// The checksum is no secret, so whoever has an id can write another that passes for one.
#[test]
fn no_byte_of_a_rewritten_id_makes_a_finish_panic() {
    let supplied = |from, default| json!({ "from": from, "default": default });
    let config = json!({
        "rules": {
            "b": { "kind": "tokenBucket", "capacity": 9, "refill": 1 },
            "c": { "kind": "calendarWindow", "period": "week", "limit": supplied("in", json!(9)),
                   "startDay": supplied("day", json!("mon")) },
            "h": { "kind": "concurrency", "limit": 9 },
            "l": { "kind": "leakyBucket", "rate": 1, "maxDelay": "9s" },
            "s": { "kind": "slidingWindow", "limit": 9, "window": "1m" },
        },
        "resources": { "api": {
            "cost": 0, "finalCost": { "sum": ["in"] }, "rules": ["b", "c", "h", "l", "s"],
            "countIf": { "path": "/a/{*rest}", "ip": "192.0.2.0/24", "method": "GET" },
        } },
    });
    let policy = Policy::parse(&config.to_string()).unwrap();
    let request = Request::at(0).path("/a/é").ip("192.0.2.1").method("GET");
    let request = request.attributes(&[("in", "3"), ("day", "sun")]);
    let begin = || {
        let mut gateway = Gateway::new(policy.clone());
        let id = gateway.handle(&request).unwrap().lease_id().unwrap().to_string();
        (gateway, URL_SAFE_NO_PAD.decode(id).unwrap())
    };
    let (id, mut finished) = (begin().1, 0);
    let body = &id[..id.len() - 8];
    let widest = [&[0xff; 9][..], &[1]].concat();
    for at in 0..body.len() {
        for other in [&[0][..], &[1], b"/", &[0x7f], &[0x80, 1], &widest] {
            let body = [&body[..at], other, &body[at + 1..]].concat();
            let mut checksum = fnv::FnvHasher::default();
            checksum.write(&body);
            let id = URL_SAFE_NO_PAD.encode([&body[..], &checksum.finish().to_le_bytes()].concat());
            let (Ok(id), (mut gateway, _)) = (id.parse(), begin()) else { continue };
            finished += usize::from(gateway.finish(&id, &Request::at(1)));
            gateway.handle_explained(&request).unwrap();
        }
    }
    assert!(finished > 200, "only {finished} were finished");
}
