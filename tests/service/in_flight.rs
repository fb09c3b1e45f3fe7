//! `--max-in-flight`, with the process under a cap on its memory.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
};

use serde_json::json;
use tokenweir_tests::wait_until;

use crate::support::{Folder, Service, daily, descriptor, race, read_to_end};

const MOST_BYTES: u64 = 400_000_000;
const BATCH_BYTES: usize = 16 << 20;

/// A service whose allocations fail beyond [`MOST_BYTES`], which aborts it. Only Linux has the cap.
fn capped(config: &str) -> Service {
    let folder = Folder::with(config);
    // Stacks count against the cap, so their number must not depend on the machine.
    let service =
        folder.start(folder.command("serve --config config").env("TOKIO_WORKER_THREADS", "4"));
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Pid, Resource, Rlimit, prlimit};
        let pid = Pid::from_raw(service.process.id() as i32).expect("a child's id is not zero");
        let cap = Rlimit { current: Some(MOST_BYTES), maximum: Some(MOST_BYTES) };
        prlimit(Some(pid), Resource::Data, cap).expect("a child's limit can be lowered");
    }
    service
}

/// Sees that it still answers each sort of single call, and that it stayed under the cap.
#[track_caller]
fn expect_healthy(service: &Service) {
    assert_eq!(service.check(json!({ "client": "single" }))["allowed"], true);
    service.get("/v1/auth").expect(200);
    service.admin("GET /v1/config", "").expect(200);
    let call = json!({ "domain": "d", "descriptors": [descriptor("single", json!({}))] });
    assert_eq!(service.should_rate_limit(&call).expect("it is no error")["overallCode"], "OK");
    #[cfg(target_os = "linux")]
    {
        let status = std::fs::read_to_string(format!("/proc/{}/status", service.process.id()));
        let status = status.expect("the process runs");
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        let peak: u64 = peak.and_then(|it| it.trim().parse().ok()).expect("it has a peak");
        println!("peak {} MB", peak * 1024 / 1_000_000);
        assert!(peak * 1024 < MOST_BYTES);
    }
}

fn head(route: &str, len: usize) -> Vec<u8> {
    format!(
        "POST {route} HTTP/1.1\r\nHost: x\r\nConnection: close\r\nContent-Length: {len}\r\n\r\n"
    )
    .into()
}

/// 10,000 requests whose `field` brings the batch to nearly the largest size.
fn largest_batch(field: &str) -> String {
    let text = "x".repeat(BATCH_BYTES / 10_000 - 32);
    json!(vec![json!({ field: text }); 10_000]).to_string()
}

/// Reads no more of an answer than its start.
fn status(stream: &TcpStream) -> u16 {
    let line = BufReader::new(stream).lines().next().expect("there is an answer");
    line.expect("it is text")[9..12].parse().expect("it has a status")
}

fn send(service: &Service, route: &str, body: &str) -> TcpStream {
    let mut stream = service.raw(&head(route, body.len()));
    stream.write_all(body.as_bytes()).expect("even a refused body is read");
    stream
}

#[test]
fn two_hundred_of_the_largest_batches_are_decided_or_refused_uncharged() {
    let (service, batch) = (capped(&daily(1 << 30)), largest_batch("target"));
    let statuses = race(201, |caller| {
        if caller == 0 {
            wait_until("batches wait", || service.metric("in_flight_bytes") > 48 << 20);
            expect_healthy(&service);
            return None;
        }
        let answer = read_to_end(send(&service, "/v1/check/batch", &batch));
        let is_refusal = answer.contains("retry-after: 1") && answer.contains("--max-in-flight");
        assert!(answer.starts_with("HTTP/1.1 200") || is_refusal, "{answer:.300}");
        Some(is_refusal)
    });
    let decided = statuses.iter().filter(|is_refusal| **is_refusal == Some(false)).count() as u64;
    assert!(decided > 0);
    assert_eq!(service.level("").0, (1 << 30) - decided * 10_000);
    expect_healthy(&service);
    wait_until("all is given back", || service.metric("in_flight_bytes") == 0);
}

#[test]
fn a_hundred_stalled_bodies_hold_up_no_single_check() {
    let (service, nearly_all) = (capped(&daily(9)), vec![b' '; BATCH_BYTES - 1]);
    let stalled = race(100, |_| {
        let mut stream = service.raw(&head("/v1/check/batch", BATCH_BYTES));
        stream.write_all(&nearly_all).expect("even a refused body is read");
        (stream, service.raw(&head("/v1/check", 64 << 10)))
    });
    expect_healthy(&service);
    drop(stalled);
    wait_until("all is given back", || service.metric("in_flight_bytes") == 0);
}

#[test]
fn a_hundred_unread_answers_are_held_within_bounds_and_then_cut_off() {
    let (service, batch) = (capped(&daily(1 << 30)), largest_batch("client"));
    let unread = race(100, |_| {
        let stream = send(&service, "/v1/check/batch?explain=true", &batch);
        (status(&stream), stream)
    });
    assert!(unread.iter().all(|(status, _)| [200, 503].contains(status)));
    assert!(unread.iter().any(|(status, _)| *status == 200));
    expect_healthy(&service);
    wait_until("the answers are dropped", || service.metric("in_flight_bytes") == 0);
}

#[test]
fn a_batch_counts_by_what_it_becomes_and_not_by_its_body() {
    let rule = json!({ "kind": "fixedWindow", "limit": 1_000_000, "window": "1d" });
    let rules: serde_json::Map<_, _> = (0..200).map(|n| (format!("r{n}"), rule.clone())).collect();
    let names: Vec<_> = rules.keys().collect();
    let policy = json!({ "rules": rules, "resources": { "all": { "rules": names } } });
    let service = capped(&policy.to_string());

    let empty = json!(vec![json!({}); 10_000]);
    service.post("/v1/check/batch?explain=true", empty).expect_problem(413, "--max-in-flight");
    // Each of these numbers becomes a text of 301 digits.
    let numbers: Vec<_> = (0..50).map(|n| format!(r#""a{n}":1e300"#)).collect();
    let requests = vec![format!(r#"{{"attributes":{{{}}}}}"#, numbers.join(",")); 10_000];
    let swelling = format!("[{}]", requests.join(","));
    service.post("/v1/check/batch", swelling).expect_problem(413, "--max-in-flight");
    assert_eq!(service.level(""), (1_000_000, 1_000_000));
    expect_healthy(&service);
}

#[test]
fn an_envoy_call_of_millions_of_descriptors_is_denied_undecoded() {
    let service = capped(&daily(9));
    let message = [0x12, 0].repeat(4 << 20);
    let body = [&[0], &(message.len() as u32).to_be_bytes()[..], &message].concat();
    let route = format!("/{}", crate::support::SHOULD_RATE_LIMIT);
    let mut answer = Vec::new();
    let mut stream = service.raw(&[head(&route, body.len()), body].concat());
    std::io::Read::read_to_end(&mut stream, &mut answer).unwrap();
    assert!(String::from_utf8_lossy(&answer).contains("from 1 to 100 descriptors"));
    expect_healthy(&service);
}

#[test]
fn an_envoy_call_that_finds_no_room_is_denied_and_a_batch_waits() {
    let service = Folder::with(&daily(9)).serve("--config config --max-in-flight 4MiB");
    let entries = json!([{ "key": "path", "value": format!("/?{}", "x".repeat(100_000)) }]);
    let large = json!({ "domain": "d", "descriptors": [{ "entries": entries }] });
    let stalled = service.raw(&head("/v1/check/batch", 1_000_000));
    wait_until("the batch has its room", || service.metric("in_flight_bytes") > 1_000_000);

    let denied = service.should_rate_limit(&large).unwrap();
    assert!(denied["overallCode"] == "OVER_LIMIT" && denied.to_string().contains("OVERLOADED"));
    assert_eq!(service.metric(r#"refused_calls_total{status="OVERLOADED"}"#), 1);
    let waiting = send(&service, "/v1/check/batch", &format!("[{{}}{}]", " ".repeat(50_000)));
    wait_until("the other waits", || service.metric("in_flight_bytes") > 1_050_000);
    assert_eq!(service.level(""), (9, 9));

    drop(stalled);
    assert_eq!(status(&waiting), 200);
    assert_eq!(service.should_rate_limit(&large).unwrap()["overallCode"], "OK");
}

#[test]
fn a_config_larger_than_its_share_can_still_be_put_and_read() {
    let service = Folder::with(&daily(9)).serve("--config config --max-in-flight 4MiB");
    let large = daily(7) + &"\n".repeat(5 << 20);
    service.admin("PUT /v1/config", &large).expect(200);
    assert!(service.admin("GET /v1/config", "").text == large);
}
