//! What is refused is named, and charged nothing.

use serde_json::json;

use crate::support::{Folder, Service, daily, read_to_end};

#[test]
fn a_bad_body_gets_a_problem_that_names_the_cause() {
    let service = Service::of(&daily(5));
    let many: serde_json::Map<_, _> = (0..65).map(|n| (format!("a{n}"), json!(1))).collect();
    let deep = format!(r#"{{"client": {}}}"#, "[".repeat(30_000));
    for (body, cause) in [
        ("", "not valid JSON"),
        (r#"{"client": "a""#, "not valid JSON"),
        ("{} {}", "trailing characters"),
        (&deep, "not valid JSON"),
        (r#"["a"]"#, "expected a request, which is an object"),
        (r#"{"client": true}"#, "`client` must be text or a number, and is `true`"),
        (r#"{"client": "\ud800"}"#, "`client` must be text"),
        (r#"{"cost": -1}"#, "`cost` must be a whole number"),
        (r#"{"cost": 1.5}"#, "`cost` must be a whole number"),
        (r#"{"cost": "+1"}"#, "`cost` must be a whole number"),
        (r#"{"cost": 1e30}"#, "`cost` must be a whole number"),
        (r#"{"attributes": []}"#, "an object for `attributes`"),
        (r#"{"attributes": {"shop": {}}}"#, "`shop` must be text or a number"),
        (r#"{"clientId": "a"}"#, "unknown field `clientId`"),
        (r#"{"timestampMs": 0}"#, "unknown field `timestampMs`"),
        (r#"{"client": "a", "attributes": {"client": "b"}}"#, "`client` is given twice"),
        (r#"{"resource": "apu"}"#, "the resource `apu` is not defined (did you mean `api`?)"),
        (&json!({ "attributes": many }).to_string(), "limit of 64 attributes"),
        (&json!({ "path": "/".repeat(20_000) }).to_string(), "limit of 16384 bytes"),
    ] {
        service.post("/v1/check", body).expect_problem(400, cause);
        service.post("/v1/give-back", body).expect_problem(400, cause);
    }
    service.post("/v1/check?explain=maybe", "{}").expect_problem(400, "`explain`");
    assert_eq!(service.get("/v1/check").expect_problem(405, "`GET`").header("allow"), "POST");
    let refused = service.post("/healthz", "{}").expect_problem(405, "`POST`");
    assert_eq!(refused.header("allow"), "GET,HEAD");
    service.get("/v2/check").expect_problem(404, "`/v2/check`");
    service.admin("GET /v1/clients/%FF", "").expect_problem(400, "UTF-8");
    assert_eq!(service.level(""), (5, 5));
}

#[test]
fn one_bad_request_refuses_its_whole_batch() {
    let service = Service::of(&daily(5));
    for (body, cause) in [
        (json!([{}, { "resource": "nope" }]), "index 1: the resource `nope`"),
        (json!([{}, {}, { "cost": [] }]), "index 2: `cost`"),
        (json!({}), "an array of requests"),
        (json!(vec![json!({}); 10_001]), "limit of 10000 requests"),
    ] {
        service.post("/v1/check/batch", body).expect_problem(400, cause);
    }
    assert_eq!(service.level(""), (5, 5));
}

#[test]
fn a_large_body_is_refused_whether_or_not_it_is_sent() {
    let service = Service::of(&daily(5));
    service.post("/v1/check", " ".repeat(8 << 20)).expect_problem(413, "limit of 65536 bytes");

    let head = "POST /v1/check HTTP/1.1\r\nHost: x\r\nConnection: close\r\n";
    let chunked = format!(
        "{head}Transfer-Encoding: chunked\r\n\r\n11000\r\n{}\r\n0\r\n\r\n",
        " ".repeat(0x11000)
    );
    assert!(read_to_end(service.raw(chunked.as_bytes())).starts_with("HTTP/1.1 413"));

    let promised = service.raw(format!("{head}Content-Length: 99999999999\r\n\r\n").as_bytes());
    let status = std::io::BufRead::lines(std::io::BufReader::new(promised)).next();
    assert!(status.unwrap().unwrap().starts_with("HTTP/1.1 413"));
}

#[test]
fn slow_clients_are_cut_off_and_hold_nobody_up() {
    let service = Service::of(&daily(5));
    let silent = service.raw(b"");
    let half_a_head = service.raw(b"GET /v1/auth HTTP/1.1\r\nHost");
    let half_a_body =
        service.raw(b"POST /v1/check HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n{}");
    assert_eq!(service.level(""), (5, 5));
    assert_eq!([silent, half_a_head].map(read_to_end), ["", ""]);
    assert!(read_to_end(half_a_body).starts_with("HTTP/1.1 408"));
    assert_eq!(service.level(""), (5, 5));
}

#[test]
fn bad_settings_stop_the_start_with_their_cause() {
    let folder = Folder::with(&daily(5));
    folder.write("bad", "plan=pro capacity=ten refill=1");
    let running = folder.serve("--config config");
    for (flags, cause) in [
        ("", "--config"),
        ("--config config --config-db sqlite://x", "cannot be used with"),
        ("--config missing", "cannot read missing"),
        ("--config bad", "line 1, column 19"),
        ("--config bad --log-level debug", "bad:1:19"),
        ("--config config --max-in-flight 256", "as in 256MiB"),
        ("--config config --max-in-flight 1MiB", "at least 4MiB"),
        ("--config config --listen 8700", "an address and a port"),
        (&format!("--config config --listen 127.0.0.1:{}", running.port), "cannot listen on"),
        ("--config config --store-timeout 250", "with its unit"),
        ("--config config --store memcached://127.0.0.1", "redis"),
        ("--config config --decision-log no/such/log", "cannot open no/such/log"),
        ("--config-db mysql://127.0.0.1", "`sqlite://` or `postgres://`"),
    ] {
        let said = folder.refusal(flags);
        assert!(said.contains(cause), "{flags}: {said}");
    }
}
