//! `--store` and the flags that go with it. The store's own faults are tested with the store.

use serde_json::json;
use tokenweir_tests::{Process, RedisServer, Signal, free_port, tool, wait_until};

use crate::support::{Folder, daily, descriptor, example, race};

fn redis(port: u16) -> Process {
    let flags = ["--bind", "127.0.0.1", "--save", "", "--requirepass", "hunter2", "--port"];
    let mut server = Process::spawn(tool("redis-server").args(flags).arg(port.to_string()));
    server.wait_for_port(port);
    server
}

fn flags(port: u16, more: &str) -> String {
    format!("--config config --store redis://:hunter2@127.0.0.1:{port} {more}")
}

#[test]
fn three_nodes_under_racing_callers_admit_exactly_the_limit() {
    let (port, folder) = (free_port(), Folder::with(&daily(100)));
    let _redis = redis(port);
    let nodes = race(3, |_| folder.serve(&flags(port, "--store-timeout 60s")));
    let allowed = race(18, |caller| {
        let node = &nodes[caller % 3];
        let is_allowed = |round: &usize| match round % 3 {
            0 => node.check(json!({ "client": "127.0.0.1" }))["allowed"] == true,
            1 => {
                node.post("/v1/check/batch", json!([{ "ip": "127.0.0.1" }])).json()[0]["allowed"]
                    == true
            }
            _ => node.get("/v1/auth").status == 200,
        };
        (0..12).filter(is_allowed).count()
    });
    assert_eq!(allowed.iter().sum::<usize>(), 100);
    assert!(nodes[0].metric("store_commits_total") > 0);

    let call =
        json!({ "domain": "d", "hitsAddend": 7, "descriptors": [descriptor("a", json!({}))] });
    nodes[0].should_rate_limit(&call).unwrap();
    nodes[1].post("/v1/give-back", json!({ "client": "a", "cost": 2 })).expect(204);
    assert_eq!(nodes[2].admin("GET /v1/clients/a", "").json()["levels"][0]["remaining"], 95);

    let apart = folder.serve(&flags(port, "--store-timeout 60s --store-prefix other:"));
    assert_eq!(apart.level("127.0.0.1"), (100, 100));
}

#[test]
fn a_lease_is_released_on_another_node() {
    let (port, folder) = (free_port(), Folder::with(&example("policy.json")));
    let _redis = redis(port);
    let nodes = race(2, |_| folder.serve(&flags(port, "--store-timeout 60s")));
    let export = json!({ "client": "acme", "method": "POST", "path": "/v1/exports" });
    let lease = nodes[0].check(export.clone())["leaseId"].as_str().unwrap().to_owned();
    assert_eq!(nodes[1].check(export.clone())["rule"], "exports");
    nodes[1].send(&format!("DELETE /v1/leases/{lease}"), &[], "").expect(204);
    assert_eq!(nodes[0].check(export)["allowed"], true);
}

#[test]
fn an_envoy_call_that_is_charged_is_answered_though_its_give_back_fails() {
    let (redis, folder) = (RedisServer::start(), Folder::with(&daily(5)));
    let flags = format!("--store {} --store-timeout 60s --on-store-failure deny", redis.url());
    let node = folder.serve(&format!("--config config {flags}"));
    redis.cli(&["SET", "tokenweir:{b}:daily:fixedWindow:client", "damaged"]);
    let back = descriptor("b", json!({ "isNegativeHits": true }));

    let alone = node.should_rate_limit(&json!({ "domain": "d", "descriptors": [back] }));
    assert!(alone.unwrap_err().contains("Unavailable"));
    let call = json!({ "domain": "d", "descriptors": [descriptor("a", json!({})), back] });
    assert_eq!(node.should_rate_limit(&call).unwrap()["overallCode"], "OK");
    assert_eq!(node.level("a"), (4, 5));
}

#[test]
fn a_node_starts_without_redis_decides_as_it_was_told_and_recovers() {
    let (port, folder) = (free_port(), Folder::with(&daily(1)));
    let modes = [
        ("local", ["OK", "RATE_LIMITED"]),
        ("allow", ["OK", "OK"]),
        ("deny", ["STORE_UNAVAILABLE", "STORE_UNAVAILABLE"]),
    ];
    let nodes = modes.map(|(mode, reasons)| {
        let node = folder.serve(&flags(port, &format!("--on-store-failure {mode}")));
        for reason in reasons {
            let decision = node.check(json!({}));
            assert_eq!(
                [&decision["reason"], &decision["degraded"]],
                [&json!(reason), &json!(true)]
            );
        }
        assert_eq!(node.metric("degraded_decisions_total"), 2);
        node
    });
    let strict = &nodes[2];
    strict.get("/v1/auth").expect(503);
    strict.get("/v1/auth?deny=403").expect(403);
    strict.post("/v1/give-back", "{}").expect_problem(503, "unavailable");

    let mut redis = redis(port);
    wait_until("all recover", || {
        nodes.iter().all(|node| node.check(json!({}))["degraded"] == false)
    });
    redis.signal(Signal::STOP);
    assert_eq!(strict.check(json!({}))["reason"], "STORE_UNAVAILABLE");
    assert!(nodes.iter().all(|node| !node.process.output().contains("hunter2")));
}

#[test]
fn a_wrong_password_or_a_redis_that_evicts_stops_the_start() {
    let folder = Folder::with(&daily(5));
    let config = "requirepass right\nmaxmemory 2mb\nmaxmemory-policy volatile-lru";
    let redis = RedisServer::start_with("redis-server", config, &[]);
    let refusal = folder.refusal(&flags(redis.port(), ""));
    assert!(refusal.contains("WRONGPASS") && !refusal.contains("hunter2"), "{refusal}");

    let flags = format!("--config config --store redis://:right@127.0.0.1:{}", redis.port());
    let refusal = folder.refusal(&flags);
    assert!(refusal.contains("`eviction=accept`"), "{refusal}");
    folder.serve(&format!("{flags}?eviction=accept")).get("/readyz").expect(200);
}

#[test]
fn a_spent_quota_outlasts_a_freeze_and_a_node_that_stops_charges_what_it_admitted() {
    let (port, folder) = (free_port(), Folder::with(&daily(5)));
    let mut redis = redis(port);
    let mut nodes = race(2, |_| folder.serve(&flags(port, "--store-timeout 2s")));
    let admitted = |client: &str, times| {
        let asked = nodes.iter().cycle().take(times);
        asked.filter(|node| node.check(json!({ "client": client }))["allowed"] == true).count()
    };
    assert_eq!(admitted("spent", 10), 5);

    redis.signal(Signal::STOP);
    assert_eq!((admitted("spent", 20), admitted("new", 3)), (0, 3));
    wait_until("the key is owed", || nodes[0].metric("store_keys_owed") == 1);
    for node in &mut nodes {
        node.process.signal(Signal::TERM);
        node.process.wait_for_output("stopping");
    }
    redis.signal(Signal::CONT);
    assert!(nodes.iter_mut().all(|node| node.process.wait_for_exit().success()));
    assert_eq!(folder.serve(&flags(port, "--store-timeout 60s")).level("new"), (2, 5));
}

#[test]
fn parallel_batches_on_one_node_admit_exactly_the_limit() {
    let (port, folder) = (free_port(), Folder::with(&daily(10_000)));
    let _redis = redis(port);
    let node = folder.serve(&flags(port, "--store-timeout 60s"));
    let allowed = race(8, |_| {
        let answer = node.post("/v1/check/batch", json!(vec![json!({ "client": "a" }); 10_000]));
        let decisions = answer.expect(200).json();
        decisions.as_array().unwrap().iter().filter(|it| it["allowed"] == true).count()
    });
    assert_eq!(allowed.iter().sum::<usize>(), 10_000);
    assert_eq!(node.metric("degraded_decisions_total"), 0);
}
