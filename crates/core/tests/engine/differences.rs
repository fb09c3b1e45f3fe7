//! What counts as a change between two policies with tests, groups and actions.

use tokenweir_core::Policy;

/// The changes from one text to another, where `frame` has `@`.
fn changes(frame: &str, old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|it| Policy::parse(&frame.replace('@', it)).unwrap());
    let found = old.differences(&new).into_iter();
    found.map(|it| format!("{:?} {}", it.edit, it.name)).collect::<Vec<_>>().join(", ")
}

const MATCH: &str = r#"{
    "lists": { "office": ["10.0.0.0/9", "10.128.0.0/9"], "bots": { "contains": ["b", "a"] } },
    "resources": { "s": { "match": @, "rules": [] } } }"#;

#[test]
fn another_spelling_of_a_test_is_no_change() {
    for (old, new) in [
        (r#"{ "a": { "equals": "x" } }"#, r#"{ "a": "x" }"#),
        (r#"{ "a": { "prefix": ["x", "y"] } }"#, r#"[{ "a": { "prefix": ["y", "x", "y"] } }]"#),
        (
            r#"{ "a": { "suffix": "X", "ignoreCase": true } }"#,
            r#"{ "a": { "suffix": "x", "ignoreCase": true } }"#,
        ),
        (r#"{ "path": { "suffix": ".CSS" } }"#, r#"{ "path": { "suffix": "%2Ecss" } }"#),
        (r#"{ "a": { "not": { "not": 7 } } }"#, r#"{ "a": "7" }"#),
        (r#"{ "a": { "max": 7 } }"#, r#"{ "a": { "min": 0, "max": 7 } }"#),
        (r#"{ "ip": { "list": "office" } }"#, r#"{ "ip": "10.0.0.0/8" }"#),
        (r#"{ "a": { "list": "bots" } }"#, r#"{ "a": { "contains": ["a", "b"] } }"#),
    ] {
        assert_eq!(changes(MATCH, old, new), "", "{old}");
    }
}

#[test]
fn any_two_different_tests_are_a_change() {
    let entries = [
        r#""x""#,
        r#"{ "not": "x" }"#,
        r#"{ "equals": "x", "ignoreCase": true }"#,
        r#"{ "prefix": "x" }"#,
        r#"{ "prefix": "x", "ignoreCase": true }"#,
        r#"{ "suffix": "x" }"#,
        r#"{ "contains": "x" }"#,
        r#"{ "regex": "x." }"#,
        r#"{ "min": 1 }"#,
        r#"{ "max": 1 }"#,
        r#"{ "list": "bots" }"#,
        r#""x" }, { "b": "x""#,
    ];
    let frame = MATCH.replace('@', r#"[{ "a": @ }]"#);
    for (at, old) in entries.iter().enumerate() {
        for new in &entries[..at] {
            assert_eq!(changes(&frame, old, new), "Edited s", "{old} and {new}");
        }
    }
}

#[test]
fn an_edited_list_changes_whatever_names_it() {
    let frame = r#"{ "lists": { "l": @ },
        "rules": { "r": { "kind": "concurrency", "limit": 1,
                          "overrides": [{ "when": { "ip": { "list": "l" } }, "limit": 2 }] } },
        "resources": { "a": { "match": { "ip": { "not": { "list": "l" } } }, "action": "block" },
                       "b": { "rules": ["r"] } } }"#;
    // An override is known by its `when`, so another one takes its place.
    assert_eq!(changes(frame, "[]", r#"["10.0.0.1"]"#), "Edited a, Added r, Removed r");
}

#[test]
fn actions_groups_and_weights_are_part_of_a_resource() {
    let fields = [
        r#""action": "exempt""#,
        r#""action": "block""#,
        r#""action": "block", "shadow": true"#,
        r#""rules": []"#,
        r#""rules": [], "group": "g""#,
        r#""rules": [], "cost": { "sum": ["a", "b"] }"#,
        r#""rules": [], "cost": { "sum": { "a": 1, "b": 2 } }"#,
    ];
    let frame = r#"{ "resources": { "s": { "match": { "a": 1 }, @ } } }"#;
    for (at, old) in fields.iter().enumerate() {
        for new in &fields[..at] {
            assert_eq!(changes(frame, old, new), "Edited s", "{old} and {new}");
        }
    }
    assert_eq!(
        changes(frame, fields[5], r#""rules": [], "cost": { "sum": { "b": 1, "a": 1 } }"#),
        ""
    );
}

#[test]
fn an_order_matters_only_in_a_group_and_where_a_request_can_match_both() {
    for (group, one, other, want) in [
        ("g", r#"{ "prefix": "/a" }"#, r#"{ "prefix": "/a/b" }"#, "Moved y"),
        ("g", r#"{ "prefix": "/a" }"#, r#"{ "suffix": ".css" }"#, "Moved y"),
        ("g", r#"{ "regex": "a" }"#, r#""/a/{b}""#, "Moved y"),
        ("g", r#"{ "not": "/a" }"#, r#""/b""#, "Moved y"),
        ("g", r#"{ "not": "/a" }"#, r#""/a""#, ""),
        ("g", r#"{ "prefix": "/a" }"#, r#"{ "prefix": "/b" }"#, ""),
        ("g", r#"{ "suffix": ".js" }"#, r#"{ "suffix": ".css" }"#, ""),
        ("g", r#""/a/{*rest}""#, r#""/b/{*rest}""#, ""),
        ("other", r#"{ "prefix": "/a" }"#, r#"{ "prefix": "/a/b" }"#, ""),
    ] {
        let [x, y] = [("x", "g", one), ("y", group, other)].map(|(name, group, path)| {
            format!(
                r#""{name}": {{ "group": "{group}", "match": {{ "path": {path} }}, "rules": [] }}"#
            )
        });
        let found =
            changes(r#"{ "resources": { @ } }"#, &format!("{x}, {y}"), &format!("{y}, {x}"));
        assert_eq!(found, want, "{one} and {other}");
    }
}

#[test]
fn keys_supplies_and_calendars_are_part_of_a_rule() {
    let frame = r#"{ "rules": { "r": { "kind": "calendarWindow", "period": "month", @ } },
        "resources": { "s": { "rules": ["r"] } } }"#;
    for (old, new, want) in [
        (r#""key": ["ip"]"#, r#""key": [{ "attribute": "ip", "v4": 32, "v6": 64 }]"#, ""),
        (r#""key": ["ip"]"#, r#""key": [{ "attribute": "ip", "v4": 24 }]"#, "Edited r"),
        (r#""key": ["a"]"#, r#""key": [{ "attribute": "a", "ignoreCase": true }]"#, "Edited r"),
        (r#""startDay": 1"#, r#""startDay": 2"#, "Edited r"),
        (r#""startDay": 1"#, r#""startDay": { "from": "day", "default": 1 }"#, "Edited r"),
        (r#""startDay": { "from": "a" }"#, r#""startDay": { "from": "b" }"#, "Edited r"),
        (r#""zone": "UTC""#, r#""zone": "Europe/Berlin""#, "Edited r"),
        (r#""zone": "UTC""#, r#""shadow": false"#, ""),
        (r#""zone": "europe/berlin""#, r#""zone": "Europe/Berlin""#, ""),
        (r#""startDay": 1"#, r#""shadow": false"#, ""),
    ] {
        assert_eq!(changes(&frame.replace('@', r#""limit": 1, @"#), old, new), want, "{new}");
    }
    let supplied = r#""limit": { "from": "quota", "default": 1 }"#;
    assert_eq!(changes(frame, r#""limit": 1"#, supplied), "Edited r");
}

#[test]
fn outcomes_are_part_of_a_resource_and_penalties_of_a_rule() {
    let of_resource = r#"{ "resources": { "s": { "rules": [], @ } } }"#;
    let of_rule = r#"{ "rules": { "r": { "kind": "fixedWindow", "limit": 1, "window": "1m", @ } },
        "resources": { "s": { "rules": ["r"] } } }"#;
    let finishing = [
        r#""cost": 2"#,
        r#""cost": 2, "finalCost": 2"#,
        r#""cost": 2, "finalCost": { "sum": ["a"] }"#,
        r#""cost": 2, "finalCost": 2, "finishWithin": "1m""#,
        r#""cost": 2, "finalCost": 2, "skipBehindProxy": true"#,
        r#""cost": 2, "countIf": { "a": 401 }"#,
        r#""cost": 2, "countIf": { "a": 403 }"#,
        r#""cost": 2, "match": { "a": 401 }"#,
    ];
    let penalties = [
        r#""countDenied": false"#,
        r#""countDenied": true"#,
        r#""ban": { "for": "1m" }"#,
        r#""ban": { "for": ["1m", "1h"] }"#,
        r#""ban": { "for": ["1h", "1m"] }"#,
        r#""ban": { "for": ["1h", "1m"], "forgetAfter": "7d" }"#,
    ];
    for (frame, fields, want) in
        [(of_resource, &finishing[..], "Edited s"), (of_rule, &penalties, "Edited r")]
    {
        for (at, old) in fields.iter().enumerate() {
            for new in &fields[..at] {
                assert_eq!(changes(frame, old, new), want, "{old} and {new}");
            }
        }
    }
    for (frame, old, new) in [
        (of_resource, r#""finalCost": 2"#, r#""finalCost": 2, "finishWithin": "600s""#),
        (of_resource, r#""countIf": { "a": [1, 2] }"#, r#""countIf": [{ "a": ["2", "1"] }]"#),
        (of_rule, r#""ban": { "for": "1m" }"#, r#""ban": { "for": ["60s"], "forgetAfter": "1d" }"#),
        (of_rule, r#""countDenied": false"#, r#""shadow": false"#),
    ] {
        assert_eq!(changes(frame, old, new), "", "{old}");
    }
}
