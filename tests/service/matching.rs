//! Blocks, supplied limits and calendars, through each way of asking.

use serde_json::{Value, json};
use tokenweir_tests::free_port;

use crate::{
    decision_log::replay,
    support::{Folder, Service},
};

const POLICY: &str = r#"{
  "rules": { "monthly": { "kind": "calendarWindow", "period": "month",
    "limit": { "from": "quota", "default": 9 }, "startDay": { "from": "billingDay", "default": 1 } } },
  "resources": {
    "staff": { "match": { "client": "boss" }, "action": "exempt" },
    "bots": { "match": { "userAgent": { "contains": "bot", "ignoreCase": true } }, "action": "block" },
    "scripts": { "match": { "userAgent": { "prefix": "curl/" } }, "action": "block", "shadow": true },
    "free": { "group": "site", "match": { "client": "guest" }, "rules": [] },
    "paid": { "group": "site", "rules": ["monthly"] }
  }
}"#;

const PROXY_ROUTES: [&str; 4] = [
    "GET /v1/auth",
    "GET /v1/auth?deny=403",
    "GET /v1/auth/ingress-nginx",
    "GET /v1/auth/ext-authz/a",
];

fn serve(flags: &str) -> Service {
    let headers = "--attr-header userAgent=User-Agent --attr-header quota=X-Quota";
    Folder::with(POLICY).serve(&format!("--config config {headers} {flags}"))
}

fn with(name: &str, value: &str) -> Value {
    json!({ "client": "a", "attributes": { name: value } })
}

/// Asks as Envoy does, with a descriptor of the client `a` for each further entry.
fn envoy(service: &Service, entries: &[(&str, &str)]) -> Value {
    let descriptor = |(key, value): &(&str, &str)| json!({ "entries": [{ "key": "client", "value": "a" }, { "key": key, "value": value }] });
    let descriptors: Vec<_> = entries.iter().map(descriptor).collect();
    service
        .should_rate_limit(&json!({ "domain": "d", "descriptors": descriptors }))
        .expect("it is no error")
}

#[track_caller]
fn everyone_denies(service: &Service, header: (&str, &str), entry: (&str, &str), reason: &str) {
    for route in PROXY_ROUTES {
        let answer = service.send(route, &[header], "").expect(403);
        assert_eq!(
            [answer.header("x-tokenweir-reason"), answer.header("retry-after")],
            [reason, ""]
        );
    }
    let other = ("quota", "5");
    for entries in [&[entry][..], &[entry, other], &[other, entry]] {
        let answer = envoy(service, entries);
        let headers = answer["responseHeadersToAdd"].to_string();
        assert!(answer["overallCode"] == "OVER_LIMIT" && headers.contains(reason), "{answer}");
    }
}

#[track_caller]
fn everyone_blocks(service: &Service) {
    let decision = service.check(with("userAgent", "AnyBot"));
    assert_eq!([&decision["reason"], &decision["rule"]], ["BLOCKED", "bots"]);
    everyone_denies(service, ("user-agent", "AnyBot"), ("userAgent", "AnyBot"), "BLOCKED");
}

#[test]
fn a_block_is_a_denial_on_every_route_and_charges_nothing() {
    let service = serve("");
    everyone_blocks(&service);
    assert_eq!(service.level("a"), (9, 9));
    assert_eq!(service.check(with("userAgent", "curl/8"))["shadowDenied"], json!(["scripts"]));

    let blocked =
        |it| service.metric(&format!(r#"decisions_total{{interface="{it}",reason="BLOCKED"}}"#));
    assert_eq!(["check", "auth", "envoy"].map(blocked), [1, 4, 3]);
    assert_eq!(service.metric(r#"denials_total{rule="bots"}"#), 8);
    assert_eq!(service.metric(r#"shadow_denials_total{rule="scripts"}"#), 1);
    let schemas = &service.get("/openapi.json").json()["components"]["schemas"];
    assert!(schemas["Reason"].to_string().contains("BLOCKED"));
    assert!(schemas["ResourceExplanation"]["properties"]["hid"].is_object());
}

#[test]
fn blocks_and_exemptions_hold_while_the_store_is_down() {
    for mode in ["allow", "local", "deny"] {
        let store = format!("--store redis://127.0.0.1:{} --on-store-failure {mode}", free_port());
        let service = serve(&store);
        everyone_blocks(&service);
        assert_eq!(service.check(json!({ "client": "boss" }))["reason"], "OK", "{mode}");
    }
}

#[test]
fn a_bad_supplied_limit_is_a_denial_for_a_proxy_and_an_error_for_a_program() {
    let service = serve("");
    for quota in ["lots", "0", "-1", "1000000000001"] {
        everyone_denies(&service, ("x-quota", quota), ("quota", quota), "MISCONFIGURED");
        service.post("/v1/check", with("quota", quota)).expect_problem(400, "`quota` is");
    }
    assert_eq!(service.level("a"), (9, 9));
    let answer = service.send("GET /v1/auth", &[("x-quota", "70")], "").expect(200);
    assert_eq!(answer.header("ratelimit-policy"), r#""monthly";q=70;w=2592000"#);
}

#[test]
fn envoy_gets_a_calendars_period_as_its_unit() {
    let service = serve("");
    for period in ["day", "week", "month", "year"] {
        let limit = json!({ "from": "quota", "default": 1 });
        let rule = json!({ "kind": "calendarWindow", "period": period, "limit": limit });
        let config =
            json!({ "rules": { period: rule }, "resources": { "api": { "rules": [period] } } });
        service.admin("PUT /v1/config", &config.to_string()).expect(200);
        assert_eq!(
            envoy(&service, &[("quota", "7")])["statuses"][0]["currentLimit"],
            json!({ "name": period, "requestsPerUnit": 7, "unit": period.to_uppercase() })
        );
    }
}

#[test]
fn the_decision_log_replays_to_the_same_with_explanations_in_it() {
    let service = serve("--decision-log log");
    everyone_blocks(&service);
    let explain = |request| service.post("/v1/check?explain=true", request).expect(200).json();
    let free = json!({ "name": "free", "action": null, "shadow": false, "group": "site", "hid": ["paid"] });
    assert_eq!(explain(json!({ "client": "guest" }))["resources"], json!([free]));
    for (name, value) in
        [("billingDay", "15"), ("userAgent", "curl/8"), ("quota", "2"), ("quota", "3")]
    {
        explain(with(name, value));
    }
    let report = replay(service);
    assert_eq!([&report["blocked"], &report["rateLimited"]], [8, 1]);
    assert_eq!(report["shadowBlocks"]["scripts"]["denied"], 1);
    assert_eq!(report["notices"], json!([]));
}
