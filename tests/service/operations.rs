//! Tokens, metrics, OpenAPI, logs and shutdown.

use std::{collections::BTreeSet, io::Write, net::TcpStream};

use serde_json::{Value, json};
use tokenweir_tests::{Signal, tool, wait_until, workspace_root};

use crate::support::{
    ADMIN_TOKEN, AS_ADMIN, Folder, SHOULD_RATE_LIMIT, Service, daily, descriptor, example,
    read_to_end,
};

/// Each method and path of the OpenAPI document, with the scheme that guards it.
fn operations(service: &Service) -> Vec<(String, String)> {
    let document = service.get("/openapi.json").json();
    let mut calls = Vec::new();
    for (path, methods) in document["paths"].as_object().expect("there are paths") {
        for (method, operation) in methods.as_object().expect("there are methods") {
            let path = path.replace(['{', '}'], "");
            calls.push((
                format!("{} {path}", method.to_uppercase()),
                operation["security"].to_string(),
            ));
        }
    }
    calls
}

#[test]
fn each_documented_route_exists_and_is_guarded_as_documented() {
    let folder = Folder::with(&daily(9));
    let service = folder
        .start(folder.command("serve --config config").env("TOKENWEIR_API_TOKEN", "api-secret\n"));
    let as_caller = ("x-tokenweir-token", "api-secret");
    let calls = operations(&service);
    // A route may join this list, and none may leave.
    let routes: BTreeSet<_> = calls.iter().map(|(call, _)| call.as_str()).collect();
    assert_eq!(routes, include_str!("samples/routes.txt").lines().collect());
    for (call, security) in calls {
        let (right, wrong) = match security.contains("adminToken") {
            true => (AS_ADMIN, [as_caller, ("authorization", "Bearer admin-secre")]),
            false => (as_caller, [AS_ADMIN, ("x-tokenweir-token", "api-secret2")]),
        };
        let refused = service.send(&call, &wrong, "[");
        assert_eq!(refused.status == 401, security != "[]", "{call}");
        let answer = service.send(&call, &[right], "[");
        assert!(
            ![401, 405].contains(&answer.status) && !answer.text.contains("no route"),
            "{call}"
        );
    }

    let call = json!({ "domain": "d", "descriptors": [descriptor("a", json!({}))] });
    // Envoy would let every request in after an error.
    let denied = service.should_rate_limit(&call).unwrap();
    assert!(denied["overallCode"] == "OVER_LIMIT" && denied.to_string().contains("the API token"));
    let flags = ["-H", "x-tokenweir-token: api-secret", "-d", &call.to_string()];
    assert!(service.grpcurl(&flags, SHOULD_RATE_LIMIT).unwrap().contains("\"OK\""));
    assert!(!service.process.output().contains("secret"));
}

#[test]
fn admin_routes_are_off_without_a_token() {
    let folder = Folder::with(&daily(9));
    let service =
        folder.start(folder.command("serve --config config").env("TOKENWEIR_ADMIN_TOKEN", ""));
    for token in ["Bearer ", AS_ADMIN.1] {
        service
            .send("PUT /v1/config", &[("authorization", token)], "{}")
            .expect_problem(404, "are off");
    }
}

#[test]
fn the_schemas_have_the_fields_of_the_answers() {
    let service = Service::of(&example("policy.json"));
    let schemas = &service.get("/openapi.json").json()["components"]["schemas"];
    let names = |it: &Value| it.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let export = json!({ "client": "acme", "method": "POST", "path": "/v1/exports" });
    let mut decision = service.post("/v1/check?explain=true&headers=true", export).json();
    let mut client = service.admin("GET /v1/clients/acme", "").json();
    // Only a banned key has these, and it gets no lease.
    decision["banned"] = true.into();
    decision["explanation"][0]["bannedForMs"] = 1.into();
    client["levels"][0]["bannedForMs"] = 1.into();
    for (name, answer) in [
        ("Decision", &decision),
        ("RuleExplanation", &decision["explanation"][0]),
        ("Client", &client),
        ("RuleLevel", &client["levels"][0]),
    ] {
        assert_eq!(names(&schemas[name]["properties"]), names(answer), "{name}");
    }
}

#[test]
fn the_document_has_each_schema_that_it_refers_to_and_no_id_twice() {
    let answer = Service::of(&daily(9)).get("/openapi.json");
    let document = answer.json();
    let values_of = |name: &str| -> Vec<String> {
        let start = format!("\"{name}\": \"");
        let rests = answer.text.split(&start).skip(1);
        rests.map(|rest| rest.split('"').next().unwrap().to_owned()).collect()
    };
    let references = values_of("$ref");
    assert!(references.contains(&"#/components/schemas/Problem".to_owned()));
    for reference in references {
        let schema = document.pointer(&reference[1..]);
        assert!(schema.is_some_and(|schema| schema.get("$ref").is_none()), "{reference}");
    }
    let ids: BTreeSet<_> = values_of("operationId").into_iter().collect();
    assert_eq!(ids.len(), include_str!("samples/routes.txt").lines().count());
}

#[test]
fn metrics_count_decisions_and_hold_nothing_that_a_client_said() {
    let service = Service::of(&daily(1).replace("\"daily\"", r#""dai\"ly""#));
    (0..3).for_each(|_| drop(service.check(json!({ "client": "mallory", "path": "/mallory" }))));
    service.get("/mallory").expect(404);
    service.get("/v1/auth").expect(200);

    assert_eq!(service.metric(r#"decisions_total{interface="check",reason="RATE_LIMITED"}"#), 2);
    assert_eq!(service.metric(r#"decisions_total{interface="auth",reason="OK"}"#), 1);
    assert_eq!(service.metric(r#"denials_total{rule="dai\"ly"}"#), 2);
    assert_eq!(service.metric(r#"refused_calls_total{status="404"}"#), 1);
    assert_eq!(service.metric("keys"), 2);
    assert!(!service.get("/metrics").text.contains("mallory"));
}

#[test]
fn sigterm_finishes_the_requests_in_flight_and_flushes_the_log() {
    let mut service = Folder::with(&daily(5)).serve("--config config --decision-log log");
    let _idle = service.raw(b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n");
    let head =
        "POST /v1/check HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n";
    let mut in_flight = service.raw(head.as_bytes());
    in_flight.peek(&mut [0]).expect("the server asks for the body");

    service.process.signal(Signal::TERM);
    wait_until("the port is closed", || TcpStream::connect(("127.0.0.1", service.port)).is_err());
    in_flight.write_all(b"{}").unwrap();
    assert!(read_to_end(in_flight).contains(r#""remaining":4"#));
    assert!(service.process.wait_for_exit().success());
    assert_eq!(service.folder.read("log").lines().count(), 1);
    for line in service.process.output().lines() {
        assert_eq!(serde_json::from_str::<Value>(line).unwrap()["level"], "INFO");
    }
}

#[test]
fn the_manual_s_sessions_print_what_is_shown() {
    let service = Service::of(&example("policy.json"));
    let page = std::fs::read_to_string(workspace_root().join("docs/service.md")).unwrap();
    let sessions: Vec<_> = page.split("```console\n$ ").skip(1).collect();
    assert!(!sessions.is_empty());
    for session in sessions {
        let (command, shown) = session.split_once("```").unwrap().0.split_once('\n').unwrap();
        let command = command.replace("localhost:8700", &format!("127.0.0.1:{}", service.port));
        let mut shell = tool("sh");
        shell.args(["-c", &command]).env("TOKENWEIR_ADMIN_TOKEN", ADMIN_TOKEN).env("no_proxy", "*");
        assert_eq!(String::from_utf8(shell.output().unwrap().stdout).unwrap().trim(), shown.trim());
    }
}
