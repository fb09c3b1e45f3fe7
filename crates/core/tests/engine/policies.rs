//! What a request gets under a policy: resources, keys, costs and overrides.

use serde_json::{Value, json};
use tokenweir_core::{Decision, Gateway, Policy, Request};

use crate::{gateway, one_rule};

fn explained(gateway: &mut Gateway, time: u64, attributes: &[(&str, &str)]) -> Decision {
    gateway.handle_explained(&Request::at(time).attributes(&attributes.to_vec())).unwrap()
}

/// The key of each state that a request meets, with its values joined by `|`.
fn keys(gateway: &mut Gateway, attributes: &[(&str, &str)]) -> Vec<String> {
    let decision = explained(gateway, 0, attributes);
    let values = decision.explanation().iter().map(|e| e.state().key().map(|(_, value)| value));
    values.map(|values| values.collect::<Vec<_>>().join("|")).collect()
}

fn window(limit: u64, key: &[&str]) -> Value {
    json!({ "kind": "fixedWindow", "limit": limit, "window": "1d", "key": key })
}

/// A gateway whose one rule is keyed by `key`, with a resource for each match.
fn routed(key: &[&str], matches: &[(&str, Value)]) -> Gateway {
    let resource = |(name, entries): &(&str, Value)| {
        format!(r#""{name}": {{ "match": {entries}, "rules": ["r"] }}"#)
    };
    let resources = matches.iter().map(resource).collect::<Vec<_>>().join(",");
    gateway(&format!(
        r#"{{ "rules": {{ "r": {} }}, "resources": {{ {resources} }} }}"#,
        window(99, key)
    ))
}

#[test]
fn a_request_gets_every_resource_whose_match_holds_in_order() {
    let mut gateway = routed(
        &["resource"],
        &[
            ("item", json!({ "path": "/v1/items/{id}", "method": ["get", "HEAD"] })),
            ("all", json!({})),
            ("tree", json!({ "path": ["/v1/{*rest}", "/v1/items/{*rest}"] })),
            ("seven", json!({ "path": "/v1//items/{id}/", "id": 7 })),
            ("office", json!({ "ip": ["10.0.0.0/8", "2001:db8::/32", "gate.example"] })),
            ("v6", json!({ "ip": "::/0", "tier": "gold" })),
        ],
    );
    for (attributes, want) in [
        (vec![], "all"),
        (vec![("method", "Get"), ("path", "/v1/items/7?x")], "item all tree seven"),
        (vec![("method", "PUT"), ("path", "/v1/items/8"), ("id", "7")], "all tree"),
        (vec![("path", "/v1")], "all tree"),
        (vec![("path", "/v2/items/7")], "all"),
        (vec![("ip", "::ffff:10.1.2.3"), ("tier", "gold")], "all office"),
        (vec![("ip", "2001:DB8::1"), ("tier", "gold")], "all office v6"),
        (vec![("ip", "gate.example")], "all office"),
        (vec![("ip", "11.0.0.1")], "all"),
        (vec![("resource", "office"), ("path", "/v1/items/7")], "office"),
    ] {
        assert_eq!(keys(&mut gateway, &attributes).join(" "), want, "{attributes:?}");
    }
}

#[test]
fn a_named_resource_has_its_parameters_only_if_the_pattern_fits() {
    let mut gateway = routed(&["id"], &[("item", json!({ "path": "/items/{id}" }))]);
    assert_eq!(keys(&mut gateway, &[("resource", "item"), ("path", "/items/%37")]), ["7"]);
    assert_eq!(keys(&mut gateway, &[("resource", "item"), ("path", "/other/7")]), [""]);
    let error = gateway.handle(&Request::at(0).resource("itme")).unwrap_err();
    assert_eq!(error.to_string(), "the resource `itme` is not defined (did you mean `item`?)");
}

#[test]
fn keys_have_one_spelling() {
    let mut gateway = gateway(&one_rule(window(99, &["ip", "method", "path"])));
    for (ip, want) in [
        ("::FFFF:192.0.2.1", "192.0.2.1"),
        ("2001:db8:0:1:aaaa::1", "2001:db8:0:1::/64"),
        ("[fe80::1%eth0]", "fe80::/64"),
        ("Proxy.example", "Proxy.example"),
    ] {
        let got = keys(&mut gateway, &[("ip", ip), ("method", "get"), ("path", "/a/../b/?c")]);
        assert_eq!(got, [format!("{want}|GET|/b")]);
    }
}

#[test]
fn different_keys_never_share_a_state() {
    let mut gateway = gateway(&one_rule(window(1, &["a", "b"])));
    let long = "x".repeat(40);
    let values = [
        "",
        "x",
        "xx",
        "\0",
        "x\0",
        ":",
        "x:",
        "\u{ff}",
        "\u{fffd}",
        "\u{1f}",
        &long[..7],
        &long[..14],
        &long,
    ];
    for expected in [true, false] {
        for (a, b) in values.iter().flat_map(|a| values.iter().map(move |b| (a, b))) {
            assert_eq!(
                explained(&mut gateway, 0, &[("a", a), ("b", b)]).allowed(),
                expected,
                "{a:?} {b:?}"
            );
        }
    }
}

#[test]
fn what_profiles_set_comes_from_nowhere_else() {
    let config = json!({
        "clients": { "a": { "org": "x", "target": "t" }, "b": {} },
        "rules": { "r": window(99, &["org", "target"]) },
        "resources": { "api": { "match": { "path": "/{org}" }, "rules": ["r"] } },
    });
    let mut gateway = gateway(&config.to_string());
    for (client, want) in [("a", "x|t"), ("b", "|"), ("stranger", "|")] {
        let claims = [("client", client), ("path", "/y"), ("org", "z"), ("target", "u")];
        assert_eq!(keys(&mut gateway, &claims), [want]);
    }
}

#[test]
fn a_sum_needs_whole_numbers_and_a_failure_charges_nothing() {
    let mut gateway = gateway(
        &json!({
            "rules": { "r": window(100, &[]) },
            "resources": { "calls": { "rules": ["r"] }, "tokens": { "cost": { "sum": ["in", "out"] }, "rules": ["r"] } },
        })
        .to_string(),
    );
    for (out, want) in [
        ("", "`out` is missing, and the cost of `tokens` needs it"),
        ("1.5", "`out` is `1.5`, which is not a whole number"),
        ("-1", "`out` is `-1`, which is not a whole number"),
        ("99999999999999999999", "`out` is `99999999999999999999`, which is too large"),
    ] {
        let error =
            gateway.handle(&Request::at(0).attributes(&[("in", "3"), ("out", out)])).unwrap_err();
        assert_eq!((error.attribute(), error.message()), ("out", want));
    }
    assert_eq!(explained(&mut gateway, 0, &[("in", "3"), ("out", "4")]).remaining(), Some(92));
    let most = u64::MAX.to_string();
    assert!(!explained(&mut gateway, 0, &[("in", &most), ("out", &most)]).allowed());
}

#[test]
fn a_supplied_limit_is_not_read_where_an_override_replaces_or_lifts_it() {
    let mut gateway = gateway(&one_rule(json!({
        "kind": "concurrency", "limit": { "from": "quota", "default": 1 },
        "overrides": [{ "when": { "quota": "gold" }, "limit": 9 }, { "when": { "quota": "none" }, "unlimited": true }],
    })));
    for (quota, want) in [("", Some(1)), ("5", Some(5)), ("gold", Some(9)), ("none", None)] {
        assert_eq!(explained(&mut gateway, 0, &[("quota", quota)]).limit(), want);
    }
    let error = gateway.handle(&Request::at(0).attributes(&[("quota", "0")])).unwrap_err();
    assert_eq!(error.message(), "`quota` is `0`, which cannot be the `limit` of `r`");
}

#[test]
fn a_time_of_day_follows_its_zone_across_daylight_saving() {
    let holds = |time: Value, at: u64| {
        let mut rule = window(1, &[]);
        rule["overrides"] = json!([{ "when": { "time": time }, "limit": 2 }]);
        explained(&mut gateway(&one_rule(rule)), at, &[]).limit() == Some(2)
    };
    const HOUR: u64 = 3_600_000;
    // Midnight UTC on the Sundays of 2026 on which Berlin's clocks go forward, and back.
    let (spring, autumn) = (1_774_742_400_000, 1_792_886_400_000);
    let office = || json!({ "from": "09:00", "to": "17:00", "zone": "Europe/Berlin" });
    assert!(!holds(office(), spring - 17 * HOUR) && holds(office(), spring - 16 * HOUR));
    assert!(!holds(office(), spring + 7 * HOUR - 1) && holds(office(), spring + 7 * HOUR));
    assert!(holds(office(), spring + 15 * HOUR - 1) && !holds(office(), spring + 15 * HOUR));

    let small_hours = || json!({ "from": "02:00", "to": "03:00", "zone": "europe/berlin" });
    assert!((0..4).all(|hour| !holds(small_hours(), spring + hour * HOUR)));
    assert_eq!(
        [0, 1, 2].map(|hour| holds(small_hours(), autumn + hour * HOUR)),
        [true, true, false]
    );

    let sunday_night = || json!({ "days": ["sun"], "from": "22:00", "to": "06:00" });
    let hours = [1, 6, 23, 25].map(|hour| holds(sunday_night(), spring + hour * HOUR));
    assert_eq!(hours, [true, false, true, false]);
    // The latest time is a Friday at 01:46 UTC, in September.
    let friday =
        json!({ "days": ["fri"], "from": "03:00", "to": "04:00", "zone": "Europe/Berlin" });
    assert!(holds(friday, 999_999_999_999_999));
}

#[test]
fn the_largest_amounts_neither_overflow_nor_pass_what_json_holds() {
    let mut leaky = gateway(&one_rule(
        json!({ "kind": "leakyBucket", "rate": 1, "per": "366d", "maxDelay": "366d" }),
    ));
    assert!(leaky.handle(&Request::at(0).cost(u64::MAX)).unwrap().allowed());
    let denied = leaky.handle(&Request::at(u64::MAX)).unwrap();
    assert_eq!(
        (denied.retry_after_ms(), denied.reset_after_ms()),
        (Some((1 << 53) - 1), Some((1 << 53) - 1))
    );

    let mut bucket = gateway(&one_rule(
        json!({ "kind": "tokenBucket", "capacity": 1e12, "refill": 1e12, "per": "2h" }),
    ));
    assert_eq!(
        bucket.handle(&Request::at(0).cost(1_000_000_000_000)).unwrap().remaining(),
        Some(0)
    );
    assert_eq!(bucket.handle(&Request::at(1)).unwrap().remaining(), Some(138_887));
}

/// `r0` is a window, and each later rule links the one before `times` times.
fn chain(depth: usize, times: usize) -> String {
    let link = |n| {
        format!(
            r#""r{n}": {{ "kind": "linked", "rules": {:?} }}"#,
            vec![format!("r{}", n - 1); times]
        )
    };
    let links: Vec<_> = (1..=depth).rev().map(link).collect();
    let (links, first) = (links.join(","), window(1 << 20, &[]));
    format!(
        r#"{{ "rules": {{ {links}, "r0": {first} }}, "resources": {{ "api": {{ "rules": ["r{depth}"] }} }} }}"#
    )
}

#[test]
fn links_nest_to_any_depth_and_double_up_to_a_limit() {
    assert_eq!(explained(&mut gateway(&chain(20_000, 1)), 0, &[]).explanation()[0].cost(), 1);
    assert_eq!(explained(&mut gateway(&chain(19, 2)), 0, &[]).remaining(), Some(1 << 19));
    let error = Policy::parse(&chain(200, 2)).unwrap_err();
    assert!(error.first().message().contains("limit of a million"), "{error}");
}

#[test]
fn comments_trailing_commas_and_a_byte_order_mark_are_accepted() {
    let config = "\u{feff}// policy\r\n/* { */ { \"$schema\": \"s\", \"version\": 1, \"rules\": {\r\n\
                  \"a\\u00e9//\": { \"kind\": \"concurrency\", /* ttl */ \"limit\": 2.0, }, }, } // end";
    assert_eq!(Policy::parse(config).unwrap().rule_names().collect::<Vec<_>>(), ["aé//"]);
}
