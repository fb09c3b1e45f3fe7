//! `--keep-recent` and `/v1/traffic`.

use serde_json::{Value, json};

use crate::support::{Folder, SHOP, Service, daily, item};

/// Each line's client or event, and the cursor.
fn traffic(node: &Service, query: &str) -> (Vec<String>, String) {
    let answer = node.admin(&format!("GET /v1/traffic?{query}"), "").expect(200);
    let name = |line: &str| {
        let row: Value = serde_json::from_str(line).unwrap();
        row["clientId"].as_str().or(row["event"].as_str()).unwrap().to_owned()
    };
    (answer.text.lines().map(name).collect(), answer.header("x-tokenweir-cursor").into())
}

#[test]
fn it_is_off_by_default() {
    Service::of(SHOP).admin("GET /v1/traffic", "").expect_problem(404, "--keep-recent");
}

#[test]
fn it_has_the_lines_of_the_decision_log_and_can_be_followed() {
    let mut node =
        Folder::with(SHOP).serve("--config config --keep-recent 1MiB --decision-log log");
    assert_eq!(traffic(&node, "").0, [""; 0]);
    node.admitted(item("a"), 4);
    let (rows, cursor) = traffic(&node, "since=10m");
    assert_eq!(rows, ["a"; 4]);

    node.check(item("b"));
    node.admin("POST /v1/keys/reset", r#"{"key": {"client": "b"}, "rule": "daily"}"#).expect(200);
    let (rows, cursor) = traffic(&node, &format!("cursor={cursor}"));
    assert_eq!(rows, ["b", "reset"]);
    assert_eq!(traffic(&node, &format!("cursor={cursor}")), (vec![], cursor));
    assert_eq!(traffic(&node, "only=denied").0, ["a"; 2]);
    assert_eq!(traffic(&node, "cursor=0-3&limit=2").0, ["a"; 2], "that is of an earlier run");
    for query in ["since=10", "cursor=", "only=allowed", "limit=0"] {
        node.admin(&format!("GET /v1/traffic?{query}"), "").expect_problem(400, "must be");
    }

    let all = node.admin("GET /v1/traffic", "").text;
    node.stop();
    assert_eq!(all, node.folder.read("log"));
}

#[test]
fn it_keeps_to_its_size_and_tells_a_follower_what_it_has_missed() {
    let node = Folder::with(&daily(5)).serve("--config config --keep-recent 64KiB");
    let (_, cursor) = traffic(&node, "");
    let batch = Vec::from_iter((0..2000).map(|n| json!({ "client": n })));
    node.post("/v1/check/batch", json!(batch)).expect(200);

    assert!((40_000..64 << 10).contains(&node.admin("GET /v1/traffic", "").text.len()));
    let (rows, _) = traffic(&node, &format!("cursor={cursor}"));
    assert_eq!([&rows[0], &rows[rows.len() - 1]], ["gap", "1999"]);
}
