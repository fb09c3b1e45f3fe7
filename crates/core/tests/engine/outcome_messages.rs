//! What `check` says of `countIf`, `finalCost`, `countDenied`, `ban` and `reserve`.

use crate::messages::{findings, with_overrides, with_resource, with_rule};

fn with_finishing(fields: &str) -> String {
    let policy = with_resource(&format!(r#""rules": ["burst"], {fields}"#));
    policy.replace(r#""concurrency""#, r#""fixedWindow", "window": "1m""#)
}

fn with_window(fields: &str) -> String {
    with_rule(&format!(r#""kind": "fixedWindow", "limit": 5, "window": "1m", {fields}"#))
}

#[test]
fn count_if() {
    insta::assert_snapshot!(findings(
        [
            r#""match": { "status": 401 }"#,
            r#""countIf": 401"#,
            r#""countIf": [401, 403]"#,
            r#""countIf": "status == 401""#,
            r#""countIf": { "status": "4xx" }"#,
            r#""countIf": { "status": ["400-499", ">=500", "40*", "401,403"] }"#,
            r#""countIf": { "status": { "gte": 400 } }"#,
            r#""countIf": { "time": { "from": "09:00", "to": "17:00" } }"#,
            r#""countif": { "status": 401 }"#,
            r#""skipSuccessfulRequests": true"#,
        ]
        .map(with_finishing)
    ));
}

#[test]
fn final_costs() {
    insta::assert_snapshot!(findings(
        [
            r#""finalCost": "outTokens""#,
            r#""finalCost": ["inTokens", "outTokens"]"#,
            r#""finalCost": { "from": "outTokens" }"#,
            r#""finalCost": 0.5"#,
            r#""finalCost": 1, "finishWithin": 600"#,
            r#""finalCost": 1, "finishWithin": "0s""#,
            r#""finishWithin": "1m", "skipBehindProxy": true"#,
        ]
        .map(with_finishing)
    ));
}

#[test]
fn bans() {
    insta::assert_snapshot!(findings(
        [
            r#""ban": "15m""#,
            r#""ban": ["15m", "1h"]"#,
            r#""ban": true"#,
            r#""ban": {}"#,
            r#""ban": { "duration": "15m" }"#,
            r#""ban": { "for": 900 }"#,
            r#""ban": { "for": [] }"#,
            r#""ban": { "for": ["0s", "1w", "forever"] }"#,
            r#""ban": { "for": "15m" }, "forgetAfter": "7d""#,
            r#""ban": { "for": "15m" }, "key": []"#,
        ]
        .map(with_window)
    ));
}

#[test]
fn fields_in_the_wrong_place() {
    insta::assert_snapshot!(findings([
        with_window(r#""countIf": { "status": 401 }"#),
        with_window(r#""finalCost": 2"#),
        with_window(r#""countDenied": "yes""#),
        with_window(r#""countDenied": true, "key": ["org"]"#),
        with_rule(r#""kind": "tokenBucket", "capacity": 5, "refill": 1, "countDenied": true"#),
        with_rule(r#""kind": "linked", "rules": ["r"], "ban": { "for": "1m" }"#),
        with_finishing(r#""ban": { "for": "1m" }"#),
        with_finishing(r#""countDenied": true"#),
        with_overrides(r#"{ "when": { "plan": "pro" }, "ban": { "for": "1m" } }"#),
        with_overrides(r#"{ "when": { "status": 401 }, "limit": 2 }"#),
        with_window(r#""key": ["client", "status"]"#),
        with_resource(r#""match": { "a": 1 }, "action": "block", "countIf": { "status": 401 }"#),
    ]));
}

#[test]
fn reserves() {
    insta::assert_snapshot!(findings([
        with_window(r#""reserve": -1"#),
        with_window(r#""reserve": true"#),
        with_window(r#""reserve": 2, "ban": { "for": "1m" }"#),
        with_rule(r#""kind": "concurrency", "limit": 5, "reserve": 2"#),
        with_finishing(r#""reserve": 2"#),
    ]));
}
