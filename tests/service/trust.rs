//! Whom the service believes, with no settings.

use std::io::{BufRead, BufReader, Write};

use serde_json::json;

use crate::support::{
    AS_ADMIN, Answer, Folder, SHOULD_RATE_LIMIT, Service, daily, descriptor, read_to_end,
};

/// [`daily`], for the requests that a `match` picks.
fn matching(condition: &str, limit: u64) -> String {
    daily(limit).replace(r#""api": {"#, &format!(r#""api": {{ "match": {condition},"#))
}

#[track_caller]
fn expect_misconfigured(answer: Answer, cause: &str) {
    assert_eq!(answer.header("x-tokenweir-reason"), "MISCONFIGURED", "{answer:?}");
    assert!(answer.header("x-tokenweir-cause").contains(cause), "{answer:?}");
    answer.expect_problem(403, cause);
}

#[test]
fn a_new_client_id_each_time_lifts_no_limit() {
    let service = Service::of(&daily(5));
    let ask = |id: &u32| service.send("GET /v1/auth", &[("x-client-id", &id.to_string())], "");
    assert_eq!((0..20).filter(|id| ask(id).status == 200).count(), 5);
}

#[test]
fn any_method_asks() {
    let service = Service::of(&daily(3));
    service.post("/v1/auth", "x".repeat(100_000)).expect(200);
    for (method, status) in [("DELETE", 200), ("OPTIONS", 200), ("PUT", 429)] {
        service.send(&format!("{method} /v1/auth"), &[], "").expect(status);
    }
}

#[test]
fn an_attribute_that_is_not_listed_is_denied_and_logged_sparingly() {
    let mut service = Service::of(&daily(5));
    (0..3).for_each(|_| expect_misconfigured(service.get("/v1/auth?attr.cost=0"), "--attr-query"));
    (0..30)
        .for_each(|it| expect_misconfigured(service.get(&format!("/v1/auth?attr.{it}")), "attr."));
    assert_eq!(service.metric(r#"refused_calls_total{status="MISCONFIGURED"}"#), 33);
    assert_eq!(service.level("127.0.0.1"), (5, 5));
    service.stop();
    let log = service.process.output();
    assert_eq!((log.matches("attr.cost").count(), log.matches("MISCONFIGURED").count()), (1, 10));
}

#[test]
fn a_match_needs_its_path_and_its_method_and_a_cost_does_not() {
    let service = Folder::with(&matching(r#"{ "method": "GET", "path": "/a" }"#, 5))
        .serve("--config config --attr-query resource");
    let (path, method) = (("x-forwarded-uri", "/a"), ("x-forwarded-method", "GET"));
    expect_misconfigured(service.send("GET /v1/auth", &[method], ""), "X-Forwarded-Uri");
    expect_misconfigured(service.send("GET /v1/auth", &[path], ""), "X-Forwarded-Method");
    service.send("GET /v1/auth", &[path, method], "").expect(200);
    service.get("/v1/auth?attr.resource=api").expect(200);

    let by_method = r#""api": { "cost": { "methods": { "POST": 2 } },"#;
    Service::of(&daily(5).replace(r#""api": {"#, by_method)).get("/v1/auth").expect(200);

    let stricter = r#""overrides": [{ "when": { "path": "/a" }, "limit": 1 }], "window""#;
    let service = Service::of(&daily(5).replace(r#""window""#, stricter));
    expect_misconfigured(service.get("/v1/auth"), "`path`");
}

#[test]
fn a_huge_query_is_decided_and_a_huge_path_is_denied() {
    let (service, letters) = (Service::of(&matching(r#"{ "path": "/a" }"#, 2)), "x".repeat(17_000));
    let by_http = |path: &str| service.send("GET /v1/auth", &[("x-forwarded-uri", path)], "");
    let by_grpc = |path: &str| {
        let entries = json!([{ "key": "remote_address", "value": "127.0.0.1" }, { "key": "path", "value": path }]);
        let call = json!({ "domain": "d", "descriptors": [{ "entries": entries }] });
        service.should_rate_limit(&call).expect("it is no error")["overallCode"].clone()
    };
    expect_misconfigured(by_http(&format!("/{letters}")), "16384 bytes");
    assert_eq!(by_grpc(&format!("/{letters}")), "OVER_LIMIT");

    let path = format!("/a?x={letters}");
    by_http(&path).expect(200);
    assert_eq!([by_grpc(&path), by_grpc(&path)], ["OK", "OVER_LIMIT"]);
    by_http(&path).expect(429);
}

#[test]
fn only_a_call_that_meets_an_enforced_concurrency_rule_is_denied() {
    let service = Service::of(
        r#"{ "rules": { "slots": { "kind": "concurrency", "limit": 1,
                                   "overrides": [{ "when": { "client": "192.0.2.1" }, "unlimited": true }] },
                        "trial": { "kind": "concurrency", "limit": 1, "shadow": true } },
             "resources": { "slow": { "match": { "path": "/slow" }, "rules": ["slots"] },
                            "all": { "rules": ["trial"] } } }"#,
    );
    let ask = |path, ip| {
        service.send("GET /v1/auth", &[("x-forwarded-uri", path), ("x-forwarded-for", ip)], "")
    };
    expect_misconfigured(ask("/slow", "192.0.2.2"), "`slots` holds a lease");
    ask("/slow", "192.0.2.1").expect(200);
    ask("/fast", "192.0.2.2").expect(200);

    let slow = json!({ "entries": [{ "key": "path", "value": "/slow" }] });
    let answer =
        service.should_rate_limit(&json!({ "domain": "d", "descriptors": [slow] })).unwrap();
    assert_eq!(answer["overallCode"], "OVER_LIMIT");
    assert!(answer.to_string().contains("skipBehindProxy"));
    assert_eq!(service.check(json!({ "path": "/slow" }))["allowed"], true);

    let said = String::from_utf8(service.folder.command("check config").output().unwrap().stderr);
    assert!(said.unwrap().contains("denied by the concurrency rule `slots`"));
}

#[test]
fn a_rule_without_leases_cannot_be_skipped() {
    let policy = daily(5).replace(r#""window""#, r#""skipBehindProxy": true, "window""#);
    assert!(Folder::with(&policy).refusal("--config config").contains("holds no leases"));
}

#[test]
fn each_route_reads_only_its_own_proxy_s_request_line() {
    let service = Service::of(&matching(r#"{ "method": "POST", "path": "/a" }"#, 3));
    let forwarded = |path| [("x-forwarded-method", "POST"), ("x-forwarded-uri", path)];
    let original = |url| [("x-original-method", "POST"), ("x-original-url", url)];
    let calls = [
        ("GET /v1/auth", [forwarded("/a"), original("http://shop/free")], 429),
        ("GET /v1/auth/ingress-nginx", [forwarded("/free"), original("http://shop:80?/a?b")], 403),
        (
            "POST /v1/auth/ext-authz/a?attr.cost=0&deny=403",
            [forwarded("/free"), original("http://shop/free")],
            429,
        ),
    ];
    for (call, headers, _) in calls {
        service.send(call, &headers.concat(), "").expect(200);
    }
    for (call, headers, status) in calls {
        let denied = service.send(call, &headers.concat(), "").expect(status);
        assert_eq!(denied.header("x-tokenweir-reason"), "RATE_LIMITED");
    }
    service.get("/v1/auth/ext-authz/a").expect(200);
    expect_misconfigured(service.send("GET /v1/auth", &original("/a"), ""), "X-Forwarded-Uri");
    let wrong = service.send("GET /v1/auth/ingress-nginx", &forwarded("/a"), "");
    expect_misconfigured(wrong, "X-Original-URL");
}

#[test]
fn a_full_node_gives_each_proxy_a_status_that_it_takes_for_a_denial() {
    let service = Folder::with(&daily(5)).serve("--config config --max-keys 1");
    service.check(json!({ "client": "first" }));
    for (route, status) in [("/v1/auth/ingress-nginx", 403), ("/v1/auth/ext-authz/", 429)] {
        let denied = service.get(route).expect(status);
        assert_eq!(denied.header("x-tokenweir-reason"), "STORE_UNAVAILABLE");
    }
}

#[test]
fn a_bad_setting_is_named() {
    let folder = Folder::with(&daily(5));
    for (flags, cause) in [
        ("--attr-header X-Client-Id", "as in client=X-Client-Id"),
        ("--attr-header client=X:Id", "--attr-header: `X:Id` is not a header's name"),
        ("--attr-header =X-Id", "--attr-header: `X-Id` has no attribute"),
        ("--attr-header client=A,client=B", "--attr-header: `client` is given twice"),
        ("--trusted-proxies private", "--trusted-proxies: `private` is not an address"),
    ] {
        let said = folder.refusal(&format!("--config config {flags}"));
        assert!(said.contains(cause), "{said}");
    }
}

/// The config is missing, so a start that gets past the guard ends before it binds anything.
#[test]
fn another_address_than_loopback_needs_a_token_or_the_flag() {
    let folder = Folder::with("");
    for (flag, (variable, value), is_refused) in [
        ("", ("TOKENWEIR_API_TOKEN", " "), true),
        ("", ("TOKENWEIR_NO_API_TOKEN", "false"), true),
        ("", ("TOKENWEIR_NO_API_TOKEN", "1"), false),
        ("", ("TOKENWEIR_API_TOKEN", "secret"), false),
        ("--no-api-token", ("TOKENWEIR_API_TOKEN", ""), false),
    ] {
        let mut command =
            folder.command(&format!("serve --config absent --listen 0.0.0.0:0 {flag}"));
        let ended = command.env(variable, value).output().unwrap();
        let said = String::from_utf8(ended.stderr).unwrap();
        let cause =
            if is_refused { "TOKENWEIR_API_TOKEN, or pass --no-api-token" } else { "absent" };
        assert!(ended.status.code() == Some(2) && said.contains(cause), "{said}");
    }
}

#[test]
fn a_page_of_another_origin_refills_nothing() {
    let service = Service::of(&daily(5));
    service.check(json!({}));
    let own = format!("http://127.0.0.1:{}", service.port);
    for from in [
        ("origin", "https://example.com"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
        ("sec-fetch-site", "same-site"),
    ] {
        let headers = [from, ("content-type", "text/plain"), AS_ADMIN];
        for call in ["POST /v1/give-back", "GET /v1/config"] {
            service.send(call, &headers, "{}").expect_problem(403, "another origin");
        }
    }
    assert_eq!(service.level(""), (4, 5));
    for from in [("origin", own.as_str()), ("sec-fetch-site", "same-origin")] {
        service.send("POST /v1/give-back", &[from], "{}").expect(204);
    }
    // A proxy passes on the headers of the end user's browser.
    service.send("GET /v1/auth", &[("origin", "https://example.com")], "").expect(200);
}

#[test]
fn a_page_whose_name_points_at_the_service_refills_nothing() {
    let service = Service::of(&daily(5));
    let give_back = |host: &str, is_a_page: bool| {
        let origin = format!("http://{host}");
        let headers = [("host", host), ("origin", &origin)];
        service.send("POST /v1/give-back", &headers[..1 + usize::from(is_a_page)], "{}")
    };
    service.check(json!({}));
    for host in ["rebound.example:8700", "localhost.example", "127.0.0.1.example"] {
        give_back(host, true).expect_problem(403, "without an API token");
    }
    assert_eq!(service.level(""), (4, 5));
    give_back("tokenweir.internal:8700", false).expect(204);
    give_back("localhost:8700", true).expect(204);
    give_back("[::1]:8700", true).expect(204);
}

#[test]
fn a_page_refills_nothing_through_grpc() {
    let service = Service::of(&daily(5));
    service.check(json!({ "client": "a" }));
    let back = descriptor("a", json!({ "isNegativeHits": true }));
    let call = json!({ "domain": "d", "descriptors": [back] }).to_string();
    let flags = ["-H", "origin: https://example.com", "-d", &call];
    assert!(service.grpcurl(&flags, SHOULD_RATE_LIMIT).unwrap().contains("a web page"));
    assert_eq!(service.level("a"), (4, 5));
}

#[test]
fn a_head_that_cannot_be_read_is_a_denial_on_a_proxy_s_route() {
    let service = Service::of(&daily(5));
    let many = |count| (0..count).map(|n| format!("h{n}: 1\r\n")).collect::<String>();
    let ask = |calls: &str| read_to_end(service.raw(calls.as_bytes()));
    let call = |path: &str, headers: &str| format!("GET {path} HTTP/1.1\r\n{headers}\r\n");
    for unreadable in [
        call("/v1/auth", &many(100_000)),
        call("/v1/auth?deny=403", &format!("cookie: {}\r\n", "x".repeat(1 << 20))),
        call("/v1/auth/ingress-nginx", "user-agent: \x01\r\n"),
        call(&format!("/v1/auth/ext-authz/{}", "x".repeat(70_000)), ""),
    ] {
        let answer = ask(&unreadable);
        assert!(answer.starts_with("HTTP/1.1 403") && answer.contains("MISCONFIGURED"), "{answer}");
    }
    assert_eq!(service.metric(r#"refused_calls_total{status="MISCONFIGURED"}"#), 4);

    let calls = [call("/healthz", ""), call("/v1/auth", &many(200)), call("/v1/auth", &many(300))];
    let answers = ask(&calls.concat());
    let statuses: Vec<_> = answers.split("HTTP/1.1 ").skip(1).map(|it| &it[..3]).collect();
    assert_eq!(statuses, ["200", "200", "403"]);
    let mut reused = service.raw(b"HEAD /healthz HTTP/1.1\r\n\r\n");
    BufReader::new(&reused).lines().find(|line| line.as_ref().unwrap().is_empty());
    reused.write_all(call("/v1/auth", &many(300)).as_bytes()).unwrap();
    assert!(read_to_end(reused).starts_with("HTTP/1.1 403"));
    assert!(ask(&call("/healthz", &many(300))).starts_with("HTTP/1.1 431"));
}

#[test]
fn a_json_route_takes_the_query_parameters_that_it_documents_and_no_others() {
    let service = Service::of(&daily(5));
    service.post("/v1/check?explian=true", "{}").expect_problem(400, "did you mean `explain`?");
    assert_eq!(service.level(""), (5, 5));

    let document = service.get("/openapi.json").json();
    let is_json = |path: &str| path.starts_with("/v1/") && !path.starts_with("/v1/auth");
    for (path, methods) in document["paths"].as_object().unwrap().iter().filter(|it| is_json(it.0))
    {
        for (method, operation) in methods.as_object().unwrap() {
            let call = format!("{} {}", method.to_uppercase(), path.replace(['{', '}'], ""));
            service
                .admin(&format!("{call}?cost=1"), "[")
                .expect_problem(400, "`cost` is not a query");
            let parameters = operation["parameters"].as_array().into_iter().flatten();
            for name in
                parameters.filter(|it| it["in"] == "query").filter_map(|it| it["name"].as_str())
            {
                let answer = service.admin(&format!("{call}?{name}=1"), "[");
                assert!(!answer.text.contains("is not a query"), "{call}: {name}");
            }
        }
    }
}
