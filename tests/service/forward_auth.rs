//! `/v1/auth`, asked directly.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{Folder, Service, daily, example, read_to_end};

#[test]
fn the_status_and_the_headers_follow_the_decision() {
    let clients = r#""clients": { "acme": {} }, "unknownClients": "deny", "resources""#;
    let service = Folder::with(&daily(1).replace(r#""resources""#, clients))
        .serve("--config config --attr-header client=X-Client-Id --attr-query resource");
    let ask = |query: &str, client| {
        service.send(&format!("GET /v1/auth{query}"), &[("x-client-id", client)], "")
    };

    let allowed = ask("", "acme").expect(200);
    assert_eq!(allowed.header("ratelimit-policy"), r#""daily";q=1;w=86400"#);
    assert_eq!(allowed.header("ratelimit"), r#""daily";r=0;t=86400;a=0;w=86400"#);
    assert_eq!(allowed.header("retry-after"), "");
    assert!(
        (86_000..=86_400)
            .contains(&ask("", "acme").expect(429).header("retry-after").parse().unwrap())
    );
    assert_eq!(ask("?deny=403", "acme").expect(403).header("x-tokenweir-reason"), "RATE_LIMITED");
    assert_eq!(ask("", "stranger").expect(403).header("x-tokenweir-reason"), "UNKNOWN_CLIENT");
    ask("?deny=200", "acme").expect(429);
    ask("?deny=403&deny=429", "acme").expect(403);
    ask("?attr.resource=nope", "acme").expect_problem(403, "`nope`");
}

#[test]
fn attributes_come_from_the_last_hop_and_the_query() {
    let mut service = Folder::with(&daily(99)).serve(
        "--config config --decision-log log --attr-header client=X-Client-Id \
         --attr-query zone,client --trusted-proxies 198.51.100.0/24",
    );
    let cases: [(&str, &[u8], _); 11] = [
        ("", b"X-Client-Id: \xff\r\n", json!(["%FF", "", { "ip": "127.0.0.1" }])),
        (
            "",
            b"X-Forwarded-For: \xff, 192.0.2.4, 198.51.100.1\r\nX-Forwarded-For: 198.51.100.2\r\n",
            json!(["192.0.2.4", "", { "ip": "192.0.2.4" }]),
        ),
        (
            "",
            b"X-Forwarded-For: 192.0.2.1, 10.0.0.1, 198.51.100.1\r\n",
            json!(["10.0.0.1", "", { "ip": "10.0.0.1" }]),
        ),
        (
            "",
            b"X-Forwarded-For: 192.0.2.1, unknown\r\n",
            json!(["127.0.0.1", "", { "ip": "127.0.0.1" }]),
        ),
        ("", b"", json!(["127.0.0.1", "", { "ip": "127.0.0.1" }])),
        (
            "",
            b"X-Forwarded-For: 192.0.2.1, 192.0.2.2\r\n",
            json!(["192.0.2.2", "", { "ip": "192.0.2.2" }]),
        ),
        (
            "",
            b"X-Forwarded-For: 192.0.2.1\r\nX-Forwarded-For: 192.0.2.3:5000\r\n",
            json!(["192.0.2.3", "", { "ip": "192.0.2.3" }]),
        ),
        (
            "",
            "X-Client-Id: zoë\r\nX-Forwarded-For: [2001:db8::1]:443\r\n".as_bytes(),
            json!(["zoë", "", { "ip": "2001:db8::1" }]),
        ),
        (
            "",
            b"X-Forwarded-For: 2001:db8::1\r\n",
            json!(["2001:db8::1", "", { "ip": "2001:db8::1" }]),
        ),
        (
            "",
            b"X-Forwarded-Uri: /caf\xe9?a\r\n",
            json!(["127.0.0.1", "/caf%E9", { "ip": "127.0.0.1" }]),
        ),
        (
            "?page=2&attr.zone=eu+west&attr.client=b",
            b"X-Client-Id: a\r\n",
            json!(["a", "", { "ip": "127.0.0.1", "zone": "eu west" }]),
        ),
    ];
    for (query, headers, _) in &cases {
        let head = format!("GET /v1/auth{query} HTTP/1.0\r\n");
        let answer = read_to_end(service.raw(&[head.as_bytes(), headers, b"\r\n"].concat()));
        assert!(answer.starts_with("HTTP/1.0 200"), "{answer}");
    }
    service.stop();
    let log = service.folder.read("log");
    let rows = log.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let seen: Vec<_> =
        rows.map(|row| json!([row["clientId"], row["path"], row["attributes"]])).collect();
    assert_eq!(seen, cases.map(|(.., expected)| expected));
}

#[test]
fn a_rule_with_skip_behind_proxy_is_passed_over_and_check_says_so() {
    let service = Service::of(&example("policy.json"));
    let export = [("x-forwarded-method", "POST"), ("x-forwarded-uri", "/v1/exports")];
    (0..3).for_each(|_| drop(service.send("GET /v1/auth", &export, "").expect(200)));

    let said = service.folder.command("check config").output().unwrap().stderr;
    assert!(String::from_utf8(said).unwrap().contains("pass over the concurrency rule `exports`"));
}

#[test]
fn a_request_is_held_for_its_delay() {
    let service = Service::of(
        r#"{ "rules": { "even": { "kind": "leakyBucket", "rate": 4, "maxDelay": "1m" } },
             "resources": { "api": { "rules": ["even"] } } }"#,
    );
    let start = Instant::now();
    (0..3).for_each(|_| drop(service.get("/v1/auth").expect(200)));
    assert!(start.elapsed() >= Duration::from_millis(490));
}
