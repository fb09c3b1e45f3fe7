use serde_json::{Value, json};
use tokenweir_analysis::{Gate, ReplayOptions, ReplayReport, Selection, diff_with, replay_with};

use crate::{json, policy, rows};

const CONFIG: &str = r#"{
    "clients": { "acme": { "plan": "pro" } },
    "rules": { "all": { "kind": "fixedWindow", "limit": 6, "window": "1d", "key": [] } },
    "resources": {
        "orders": { "match": { "path": "/shops/{shop}/orders" }, "cost": 2, "rules": ["all"] },
        "writes": { "match": { "method": "POST" }, "cost": 1, "rules": ["all"] }
    }
}"#;

/// The first three use up the quota.
const LOG: &str = "time,client,ip,method,path,status
2026-01-31T10:00:00Z,acme,192.0.2.1,POST,/shops/a/orders,200
2026-01-31T10:01:00Z,,203.0.113.9,GET,/shops/b/orders?key=1,200
2026-01-31T10:02:00Z,,203.0.113.9,post,/login,401
2026-01-31T10:03:00Z,acme,192.0.2.1,GET,/shops/a/orders,200
2026-01-31T10:04:00Z,acme,192.0.2.1,GET,/health,200";

fn options(mut fields: Value) -> ReplayOptions {
    let by = fields.as_object_mut().unwrap().remove("by").unwrap_or(json!([]));
    let mut options: ReplayOptions = serde_json::from_value(json!({ "by": by })).unwrap();
    options.rows = serde_json::from_value::<Selection>(fields).unwrap();
    options
}

fn replayed(fields: Value) -> Result<ReplayReport, String> {
    replay_with(&policy(CONFIG), &options(fields), &mut rows(LOG)).map_err(|it| it.to_string())
}

#[test]
fn every_row_is_decided_and_the_chosen_ones_are_reported() {
    for (choice, allowed, denied) in [
        (json!({ "where": "client=acme" }), 2, 1),
        (json!({ "where": ["client=acme", "method=GET"] }), 1, 1),
        (json!({ "exclude": ["ip=203.0.113.0/24", "path=/health"] }), 1, 1),
        (json!({ "where": "client=203.0.113.0/24" }), 2, 0),
        (json!({ "where": "path=/shops/{any}/orders" }), 2, 1),
        (json!({ "where": "path~^/(login|health)$" }), 2, 0),
        (json!({ "where": { "status": { "min": 400 } } }), 1, 0),
        (json!({ "where": "resource=orders" }), 2, 1),
        (json!({ "exclude": "resource=writes" }), 2, 1),
        (json!({ "where": [[{ "resource": "writes" }, { "shop": "b" }]] }), 3, 0),
        (json!({ "where": "resource=" }), 1, 0),
        (json!({ "where": "plan=pro" }), 2, 1),
        (json!({ "since": "2026-01-31T10:03:00Z" }), 1, 1),
        (json!({ "since": "2026-01-31", "until": "2026-01-31T11:03:00+01:00" }), 3, 0),
        (json!({ "since": "2m", "until": "1m" }), 1, 0),
    ] {
        let report = replayed(choice.clone()).unwrap();
        assert_eq!((report.allowed, report.rate_limited), (allowed, denied), "{choice}");
        assert_eq!(report.rate_limited_if_spread, Some(denied), "{choice}");
        assert_eq!(report.left_out_rows, Some(5 - allowed - denied), "{choice}");
    }
}

#[test]
fn groups_have_the_costs_of_their_own_resources() {
    let group = |by, [allowed, denied, allowed_cost, denied_cost]: [u64; 4]| json!({ "by": by, "allowed": allowed, "denied": denied, "allowedCost": allowed_cost, "deniedCost": denied_cost });
    let groups = |by| json(replayed(json!({ "by": by })).unwrap().groups);
    let of = |resource| json!({ "resource": resource });
    let by_resource = [
        group(of("orders"), [2, 1, 4, 2]),
        group(of("writes"), [2, 0, 2, 0]),
        group(of(""), [1, 0, 0, 0]),
    ];
    assert_eq!(groups("resource"), json!(by_resource));
    assert_eq!(
        groups("plan,method")[0],
        group(json!({ "plan": "pro", "method": "GET" }), [1, 1, 0, 2])
    );
    assert_eq!(groups("method")[1], group(json!({ "method": "POST" }), [2, 0, 4, 0]));
    assert!(!groups("path").to_string().contains("key"));
}

#[test]
fn a_bad_choice_is_refused_and_an_empty_one_is_pointed_out() {
    for (choice, cause) in [
        (json!({ "where": "acme" }), "write NAME=VALUE"),
        (json!({ "where": "client!=acme" }), "`--exclude`"),
        (json!({ "where": "status>=400" }), r#"{"min": 400}"#),
        (json!({ "exclude": "path~(" }), "`--exclude` is `path~(`"),
        (json!({ "where": "{\"client\": " }), "`--where` is"),
        (json!({ "where": "tenant=a" }), "chosen or grouped by `tenant`"),
        (json!({ "by": "client,,ip" }), "distinct attributes"),
        (json!({ "since": "10" }), "neither an instant"),
        (json!({ "since": "yesterday" }), "neither an instant"),
        (json!({ "since": "1m", "until": "2m" }), "later than `--until`"),
    ] {
        let error = replayed(choice).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    let notices =
        json(replayed(json!({ "where": "status=4xx" })).unwrap().reading.notices).to_string();
    assert!(
        notices.contains("no row was chosen") && notices.contains("is no pattern"),
        "{notices}"
    );
}

#[test]
fn a_gate_bounds_both_directions_by_shares_of_the_reported_rows() {
    let looser = policy(&CONFIG.replace("6,", "60,"));
    let verdict = |bounds: Value, choice: Value| {
        let mut report =
            diff_with(&policy(CONFIG), &looser, &options(choice), &mut rows(LOG)).unwrap();
        let judged = serde_json::from_value::<Gate>(bounds).unwrap().judge(&mut report);
        judged.ok().map(|()| report.gate.unwrap().passed)
    };
    assert_eq!(verdict(json!({ "maxNewlyDenied": 0 }), json!({})), Some(true));
    assert_eq!(verdict(json!({ "maxNewlyAllowed": 0 }), json!({})), Some(false));
    assert_eq!(verdict(json!({ "maxNewlyAllowed": "20%" }), json!({})), Some(true));
    assert_eq!(
        verdict(json!({ "maxNewlyAllowed": "20%" }), json!({ "where": "client=acme" })),
        Some(false)
    );
    assert_eq!(verdict(json!({ "maxNewlyAllowed": 0 }), json!({ "where": "client=nobody" })), None);
}

#[test]
fn a_request_that_loses_its_resource_is_grouped_by_the_one_that_it_had() {
    let slipped = policy(&CONFIG.replace("}/orders", "}/ordrs"));
    let report =
        diff_with(&policy(CONFIG), &slipped, &options(json!({ "by": "resource" })), &mut rows(LOG));
    let first = json!({ "by": { "resource": "orders" }, "requests": 2, "newlyDenied": 0, "newlyAllowed": 1 });
    assert_eq!(json(report.unwrap().groups)[0], first);
}
