//! `tokenweir admin`.

use std::{io::Write, process::Stdio};

use serde_json::{Value, json};
use tokenweir_tests::{RedisServer, free_port};

use crate::support::{Folder, SHOP, Service, item, login};

/// Someone with a folder and notes of their own, and the nodes that they name.
struct Operator(Folder, String);

impl Operator {
    fn of(nodes: &[&Service]) -> Self {
        Self(Folder::with(""), nodes.iter().map(|node| format!(" --url {}", node.url())).collect())
    }

    /// All that it prints, if it ends with `status` when it is given `answer`.
    #[track_caller]
    fn answering(&self, answer: &str, words: &str, status: i32) -> String {
        let mut command = self.0.command(&format!("admin{} {words}", self.1));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        // It may end without asking.
        _ = child.stdin.take().unwrap().write_all(answer.as_bytes());
        let output = child.wait_with_output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{printed}");
        printed
    }

    #[track_caller]
    fn run(&self, words: &str) -> String {
        self.answering("", words, 0)
    }

    /// Fetches the config into the file `edited`, with another daily limit.
    fn edit(&self, limit: u64) -> String {
        let edited =
            self.run("config get").replace(r#""limit": 3"#, &format!(r#""limit": {limit}"#));
        self.0.write("edited", &edited);
        edited
    }
}

#[track_caller]
fn assert_has(printed: &str, parts: &[&str]) {
    let words = printed.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in parts {
        assert!(words.contains(part), "no {part:?} in\n{printed}");
    }
}

fn in_memory() -> Service {
    Folder::with(SHOP).serve("--config config --keep-recent 1MiB")
}

fn config_of(node: &Service) -> String {
    node.admin("GET /v1/config", "").text
}

#[test]
fn top_sums_up_several_nodes_and_goes_on_without_one() {
    let (one, other) = (in_memory(), in_memory());
    let mut operator = Operator::of(&[&one, &other, &one]);
    assert_has(&operator.run("top"), &["2 nodes", "Nothing was denied", "No key is out"]);

    one.admitted(item("acme"), 5);
    other.admitted(item("acme"), 4);
    other.admitted(login("192.0.2.1"), 4);
    one.admitted(item("\u{1b}[2J\u{202e}\nevil"), 4);
    let top = operator.run("top");
    assert_has(
        &top,
        &["acme 3 rate limited daily GET /v1/items", "zoe 2 banned logins POST /login"],
    );
    assert_has(
        &top,
        &["ip=192.0.2.1 logins 0 2", "client=acme daily 0 3", r"\u{1b}[2J\u{202e}\nevil"],
    );
    assert!(!(top + &operator.run("keys --format json")).contains(['\u{1b}', '\u{202e}']));

    operator.1 += &format!(" --url 127.0.0.1:{}", free_port());
    assert_has(&operator.answering("", "top", 2), &["cannot reach", "acme 3 rate limited"]);
}

#[test]
fn a_change_reaches_each_node_in_memory_and_redis_only_once() {
    let redis = RedisServer::start();
    let on_redis = || {
        Folder::with(SHOP)
            .serve(&format!("--config config --store {} --store-timeout 60s", redis.url()))
    };
    for (one, other) in [(in_memory(), in_memory()), (on_redis(), on_redis())] {
        let operator = Operator::of(&[&one, &other]);
        assert_has(
            &operator.run("credit --rule daily --amount 2 client=a"),
            &["Credited 1 key", "client=a daily 5 5"],
        );
        assert_eq!(other.admitted(item("a"), 9), 5);
        assert_has(&operator.run("keys client=a --state exhausted"), &["client=a daily 0 5"]);

        operator.run("ban --rule logins --for 5m ip=192.0.2.1");
        assert_eq!(other.admitted(login("192.0.2.1"), 1), 0);
        operator.run("reset ip=192.0.2.1");
        assert_eq!(other.admitted(login("192.0.2.1"), 1), 1);
        assert_has(&operator.answering("", "reset", 2), &["--all"]);
        assert_has(
            &operator.answering("", "reset client=a --rule dayly", 2),
            &["did you mean `daily`"],
        );

        // With a node down, the others get it. Only on Redis is that all there is to do.
        let operator =
            Operator(operator.0, format!(" --url 127.0.0.1:{}{}", free_port(), operator.1));
        let shares_keys = one.admin("GET /v1/node", "").json()["sharesKeys"] == true;
        operator.answering("", "reset client=a", if shares_keys { 0 } else { 2 });
        assert_eq!(other.admitted(item("a"), 9), 3);
    }
}

#[test]
fn the_traffic_of_several_nodes_is_one_log_in_order() {
    let (one, other) = (in_memory(), in_memory());
    (0..20).for_each(|turn| drop([&one, &other][turn % 2].check(item("a"))));
    let operator = Operator::of(&[&one, &other]);
    let log = operator.run("traffic --since 5m");
    let time = |line: &str| serde_json::from_str::<Value>(line).unwrap()["timestampMs"].as_u64();
    assert!(log.lines().count() == 20 && log.lines().map(time).is_sorted());
    assert_eq!(operator.run("traffic --denied").lines().count(), 16);
}

#[test]
fn a_push_shows_its_effect_asks_first_and_can_be_rolled_back() {
    let shared = Folder::with("");
    let on_database = || shared.serve("--config-db sqlite://config.db --keep-recent 1MiB");
    for (one, other) in [(in_memory(), in_memory()), (on_database(), on_database())] {
        let operator = Operator::of(&[&one, &other]);
        operator.0.write("first", SHOP);
        operator.run("config push first --yes");
        other.admitted(item("acme"), 5);
        let edited = operator.edit(1);

        let shown = operator.answering("", "config push edited", 1);
        assert_has(
            &shown,
            &[r#"+ "daily": { "kind": "fixedWindow", "limit": 1"#, "2 newly denied", "acme"],
        );
        assert_has(&shown, &["The rule `daily` counts over a longer time", "nothing was pushed"]);
        operator.run("config push edited --dry-run");
        assert_eq!(config_of(&one), SHOP);

        operator.answering("y\n", "config push edited -m Tighten", 0);
        assert_eq!([config_of(&one), config_of(&other)], [&*edited; 2]);
        assert_has(&operator.run("config history"), &["Tighten"]);
        assert_has(&operator.run("config rollback --yes"), &["2 newly allowed"]);
        assert_eq!([config_of(&one), config_of(&other)], [SHOP; 2]);
        assert_has(&operator.run("config history"), &["rolled back to version 1"]);
        assert_eq!(operator.run("config get 2"), edited);
    }
}

#[test]
fn a_push_does_not_overwrite_someone_else_s_change_or_put_a_bad_config_into_force() {
    let node = in_memory();
    let [first, second] = [(); 2].map(|()| Operator::of(&[&node]));
    let (ours, theirs) = (first.edit(7), second.edit(8));
    second.run("config push edited --yes");
    let refusal = first.answering("", "config push edited --yes", 1);
    assert_has(&refusal, &["someone else has changed the config", r#""limit": 8"#]);

    // Looking at the new config does not make an older edit one of that.
    first.0.write("older", &SHOP.replace(r#""for": "1h""#, r#""for": "2h""#));
    first.run("config get");
    assert_has(&first.answering("", "config push older --yes", 1), &["someone else"]);

    first.0.write("bad", &json!({ "rules": { "r": { "kind": "fixedWindo" } } }).to_string());
    assert_has(&first.answering("", "config push bad --yes --force", 2), &["bad:1:"]);
    assert_eq!(config_of(&node), theirs);
    first.run("config push edited --yes --force");
    assert_eq!(config_of(&node), ours);
}

#[test]
fn a_wrong_or_missing_token_is_named() {
    let node = in_memory();
    for token in ["", "wrong"] {
        let mut command = node.folder.command(&format!("admin --url {} keys", node.url()));
        let output = command.env("TOKENWEIR_ADMIN_TOKEN", token).output().unwrap();
        assert!(String::from_utf8(output.stderr).unwrap().contains("TOKENWEIR_ADMIN_TOKEN"));
    }
}

#[test]
fn the_notes_of_format_1_still_open() {
    let node = in_memory();
    let operator = Operator::of(&[&node]);
    operator.run("config get");
    let notes = std::fs::read_dir(operator.0.path("state/tokenweir/admin")).unwrap().next();
    std::fs::write(notes.unwrap().unwrap().path(), include_str!("samples/notes-v1.json")).unwrap();
    assert_has(&operator.run("config history"), &["7 2026-12-31T00:00:00Z Allow everything"]);
    assert_eq!(operator.run("config get 7"), "{}");
}
