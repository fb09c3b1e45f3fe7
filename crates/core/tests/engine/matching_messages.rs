//! What `check` says of tests, lists, groups, actions, keys, supplied values and calendars.

use tokenweir_core::ConfigReader;

use crate::messages::{findings, with_overrides, with_resource, with_rule};

fn with_match(entries: &str) -> String {
    with_resource(&format!(r#""rules": ["burst"], "match": {{ {entries} }}"#))
}

/// Adds a section to a policy.
fn with_section(section: &str, policy: String) -> String {
    policy.replacen('{', &format!("{{\n{section},\n"), 1)
}

fn with_lists((lists, entries): (&str, &str)) -> String {
    with_section(&format!(r#""lists": {{ {lists} }}"#), with_match(entries))
}

/// Resources `s0`, `s1` and so on, in one group.
fn in_group(matches: &[&str]) -> String {
    let resource = |(at, it)| {
        format!("\n\"s{at}\": {{ \"group\": \"site\", \"match\": {it}, \"rules\": [] }}")
    };
    let resources: Vec<_> = matches.iter().enumerate().map(resource).collect();
    format!("{{ \"resources\": {{{}\n}} }}", resources.join(","))
}

fn with_calendar(fields: &str) -> String {
    with_rule(&format!(r#""kind": "calendarWindow", "limit": 9, {fields}"#))
}

#[test]
fn patterns_as_plain_values() {
    insta::assert_snapshot!(findings(
        [
            r#""userAgent": ["*bot*", "curl*", "*.0", "*", "a*b", "^curl", "!curl"]"#,
            r#""path": ["*.css", "^/api", "!/login"]"#,
            r#""path": ["/*.css", "/static/*.css", "/static/*", "/api*"]"#,
            r#""method": "GET,POST""#,
            r#""ip": ["10.0.0.*", "10.0.0.1-10.0.0.9"]"#,
        ]
        .map(with_match)
    ));
}

#[test]
fn malformed_tests() {
    insta::assert_snapshot!(findings(
        [
            r#""a": { "startsWith": "x" }, "b": { "in": ["x"] }, "c": { "gte": 1 }, "d": { "like": "x" }"#,
            r#""a": {}, "b": { "ignoreCase": true }, "c": { "prefix": "x", "suffix": "y" }"#,
            r#""a": { "not": { "contains": "x" }, "ignoreCase": true }"#,
            r#""a": [{ "prefix": "x" }, "y"], "b": { "prefix": [] }, "c": { "not": null }"#,
            r#""a": { "min": "1" }, "b": { "max": 1.5 }, "c": { "min": 9, "max": 1 }"#,
            r#""not": { "path": "/login" }, "or": [{ "a": 1 }], "and": [{ "a": 1 }]"#,
            r#""userAgent": "bot", "ignoreCase": true"#,
        ]
        .map(with_match)
    ));
}

#[test]
fn texts_that_never_fit() {
    insta::assert_snapshot!(findings(
        [
            r#""userAgent": { "contains": ["*bot*", ""] }"#,
            r#""path": { "prefix": ["api", "/a//b", "/a?b", "/users/{id}"] }"#,
            r#""path": { "equals": "/api/" }, "ip": { "prefix": "10.0.0.0/8" }"#,
        ]
        .map(with_match)
    ));
}

#[test]
fn regexes() {
    let regexes = [
        r#"["ok", "bot(", "x"]"#,
        r#""*.css""#,
        r#""^(?!login)""#,
        r#""(a)\\1""#,
        r#""a{2,1}""#,
        r#""\d+""#,
        r#""\bbot\b""#,
        r#""/bot/i""#,
        r#""(a{1000}){1000}""#,
    ];
    let entries = regexes.map(|regex| format!(r#""userAgent": {{ "regex": {regex} }}"#));
    let entries = entries.iter().map(String::as_str).chain([r#""path": { "regex": "^api" }"#]);
    insta::assert_snapshot!(findings(entries.map(with_match)));
}

#[test]
fn lists() {
    insta::assert_snapshot!(findings(
        [
            (r#""office": []"#, r#""ip": { "list": "ofice" }, "a": { "list": "bots" }"#),
            (r#""office": []"#, r#""ip": { "list": ["10.0.0.0/8"] }"#),
            (r#""office": ["10.0.0.0/8"]"#, r#""ip": "office""#),
            (r#""office": ["10.0.0.0/33"]"#, r#""ip": { "list": "office" }"#),
            (
                r#""bots": ["*bot"]"#,
                r#""a": { "list": "bots" }, "b": { "not": { "list": "bots" } }"#
            ),
            (
                r#""a": { "list": "b" }, "b": { "not": { "list": "a" } }"#,
                r#""ip": { "list": "a" }"#
            ),
        ]
        .map(with_lists)
    ));
}

#[test]
fn groups() {
    let [api, item] = [r#"{ "path": { "prefix": "/api" } }"#, r#"{ "path": "/api/items/{id}" }"#];
    insta::assert_snapshot!(findings([
        in_group(&["{}", api]),
        in_group(&[api, item]),
        in_group(&[
            r#"{ "a": { "contains": "bot", "ignoreCase": true } }"#,
            r#"{ "a": "GoogleBot" }"#
        ]),
        in_group(&[r#"{ "ip": "10.0.0.0/8" }"#, r#"{ "ip": "10.1.0.0/16", "method": "GET" }"#]),
        in_group(&[r#"{ "a": { "not": "x" } }"#, r#"{ "a": "y" }"#]),
        in_group(&[r#"{ "a": 1 }"#, r#"{ "a": { "min": 2 } }"#, r#"[{ "a": 1 }, { "a": 5 }]"#]),
        in_group(&[item, api, "{}"]).replacen("site", "stie", 1),
    ]));
}

#[test]
fn actions() {
    insta::assert_snapshot!(findings(
        [
            r#""action": "block""#,
            r#""action": "deny", "match": { "a": 1 }"#,
            r#""action": "exempt", "match": { "a": 1 }, "rules": [], "cost": 1, "group": "g""#,
            r#""action": "exempt", "match": { "a": 1 }, "shadow": true"#,
            r#""rules": ["burst"], "cost": { "sum": { "in": 0.5, "out": "2" } }"#,
        ]
        .map(with_resource)
    ));
}

#[test]
fn keys_and_supplied_limits() {
    insta::assert_snapshot!(findings(
        [
            r#""kind": "concurrency", "limit": 1, "key": [{ "attribute": "ip", "v4": 48, "v6": "/48" }]"#,
            r#""kind": "concurrency", "limit": 1, "key": ["ip", { "attribute": "ip" }, { "name": "a" }]"#,
            r#""kind": "concurrency", "limit": { "from": "quota" }"#,
            r#""kind": "concurrency", "limit": { "form": "quota", "default": 0 }"#,
            r#""kind": "tokenBucket", "capacity": { "from": "quota", "default": 1 }, "refill": 1"#,
        ]
        .map(with_rule)
    ));
}

#[test]
fn calendars() {
    let windows = ["1M", "1mo", "2w", "1y"].map(|window| {
        with_rule(&format!(r#""kind": "fixedWindow", "limit": 9, "window": "{window}""#))
    });
    let calendars = [
        r#""window": "1M""#,
        r#""period": "monthly""#,
        r#""period": "hour""#,
        r#""period": "day", "zone": "Europe/Berln""#,
        r#""period": "day", "zone": "+02:00""#,
        r#""period": "month", "startDay": 32"#,
        r#""period": "week", "startDay": "Monday""#,
        r#""period": "week", "startDay": { "from": "day", "default": 1 }"#,
        r#""period": "day", "startDay": { "from": "day" }"#,
    ];
    insta::assert_snapshot!(findings(windows.into_iter().chain(calendars.map(with_calendar))));
}

#[test]
fn profiles() {
    let supplied = r#""kind": "concurrency", "limit": { "from": "quota", "default": 1 }"#;
    let for_pro = with_overrides(r#"{ "when": { "plan": "pro" }, "limit": 2 }"#);
    insta::assert_snapshot!(findings([
        for_pro.replacen("pro", "Pro", 1),
        for_pro.replacen(r#""a": {"#, r#""b": { "plan": "Pro" }, "a": {"#, 1),
        with_section(r#""clients": { "a": { "quota": "10k" } }"#, with_rule(supplied)),
    ]));
}

#[test]
fn what_is_meant_as_it_is_written_gets_no_warning() {
    let matches = [
        r#""accept": "*/*", "a": { "contains": "*/*" }, "origin": { "equals": "*" }"#,
        r#""path": { "prefix": ["/", "/api/"] }, "a": { "not": "" }, "not": { "prefix": "x" }"#,
        r#""path": { "regex": ["^/a", "/a/i", "^a|b", "^a?/b"] }, "a": { "regex": "\\bbot\\b" }"#,
    ];
    let groups: [&[&str]; 6] = [
        &[r#"{ "path": "/api/{id}" }"#, r#"{ "path": { "prefix": "/api" } }"#, "{}"],
        &[r#"{ "path": { "prefix": "/api/" } }"#, r#"{ "path": "/api/{*rest}" }"#],
        &[r#"{ "path": "/api/{*rest}" }"#, r#"{ "path": { "prefix": "/api" } }"#],
        &[
            r#"{ "a": { "contains": "bot" } }"#,
            r#"{ "a": { "contains": "bot", "ignoreCase": true } }"#,
        ],
        &[r#"{ "method": { "equals": "GET" } }"#, r#"{ "method": "GET" }"#],
        &[r#"{ "ip": { "not": "10.0.0.0/8" } }"#, r#"{ "ip": { "not": "10.1.0.0/16" } }"#, "{}"],
    ];
    let lifted = r#""kind": "concurrency", "limit": { "from": "quota", "default": 1 },
        "overrides": [{ "when": { "quota": "unlimited" }, "unlimited": true }]"#;
    let others = [
        in_group(&["{}", "{}"]).replacen("site", "api1", 1).replace("site", "api2"),
        with_section(
            r#""lists": { "nobody": [] }"#,
            in_group(&[r#"{ "a": "x" }"#, r#"{ "a": { "list": "nobody" } }"#]),
        ),
        with_section(r#""clients": { "a": { "quota": "unlimited" } }"#, with_rule(lifted)),
        with_overrides(
            r#"{ "when": { "plan": { "equals": "Pro", "ignoreCase": true } }, "limit": 2 }"#,
        ),
    ];
    for config in matches.map(with_match).into_iter().chain(groups.map(in_group)).chain(others) {
        let checked = ConfigReader::new().check(&config);
        assert_eq!((checked.errors(), checked.warnings()), (&[][..], &[][..]), "{config}");
    }
}
