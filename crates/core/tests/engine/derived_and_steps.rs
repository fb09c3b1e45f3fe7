//! A policy's own `attributes`, and a resource's `dryRun` and `then`.

use tokenweir_core::{Gateway, Policy, Request};

const RULES: &str = r#""rules": { "a": { "kind": "fixedWindow", "limit": 1, "window": "1s" } }"#;

#[test]
fn mistakes_are_errors() {
    for (part, cause) in [
        (r#""attributes": { "ip": "a" }"#, "already has a meaning"),
        (r#""attributes": { "a": "{a}" }"#, "already has a meaning"),
        (r#""attributes": { "a": "{b}", "b": "c" }"#, "already has a meaning"),
        (r#""attributes": { "a": "{b" }"#, "must be followed by"),
        (r#""attributes": { "a": "{path:url}" }"#, "is not a filter"),
        (r#""attributes": { "a": [{ "match": {} }] }"#, "needs `value`"),
        (r#""resources": { "r": { "rules": ["a"], "then": { "rules": ["a"] } } }"#, "both in"),
        (
            r#""resources": { "r": { "rules": ["a"], "dryRun": true, "finalCost": 2 } }"#,
            "does not go with",
        ),
    ] {
        let error = Policy::parse(&format!("{{ {RULES}, {part} }}")).unwrap_err();
        assert!(error.first().message().contains(cause), "{part}: {error}");
    }
}

#[test]
fn no_request_can_set_a_derived_attribute() {
    let part = r#""attributes": { "tier": "{{{method}}" },
        "resources": { "r": { "match": { "tier": "{GET}" }, "rules": ["a"] } }"#;
    let mut gateway = Gateway::new(Policy::parse(&format!("{{ {RULES}, {part} }}")).unwrap());
    let others = [("tier", "other")];
    let decision = gateway.handle(&Request::at(0).method("get").attributes(&others)).unwrap();
    assert_eq!(decision.remaining(), Some(0));
}
