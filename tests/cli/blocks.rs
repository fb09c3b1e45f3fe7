//! Blocks in the reports, the gate and `--decisions`.

use crate::Folder;

const POLICY: &str = r#"{
  "rules": { "once": { "kind": "fixedWindow", "limit": 1, "window": "1d" } },
  "resources": {
    "bots": { "match": { "userAgent": { "contains": "bot", "ignoreCase": true } }, "action": "block" },
    "nameless": { "match": { "userAgent": "" }, "action": "block", "shadow": true },
    "site": { "rules": ["once"] }
  }
}"#;

fn folder() -> Folder {
    let row = |(host, agent)| {
        format!(
            "192.0.2.{host} - - [31/Jan/2026:10:00:00 +0000] \"GET / HTTP/1.1\" 200 5 \"-\" \"{agent}\"\n"
        )
    };
    let rows = [(1, "AnyBot/2"), (1, "AnyBot/2"), (2, "-"), (2, "Firefox")].map(row);
    Folder::new()
        .with("policy.json", POLICY)
        .with("open.json", "{}")
        .with("access.log", rows.concat())
        .with("bots.log", &rows[0])
}

#[test]
fn a_replay_says_who_was_blocked_and_by_what() {
    let ran = folder().run("replay policy.json access.log");
    for part in [
        "4 requests: 1 allowed, 1 rate-limited (25.0%), 2 blocked (50.0%), 0 from unknown clients",
        "Throttled: 1 of 2 clients",
        "Blocked client  Block  Denied\n192.0.2.1       bots        2\n",
        "Client     Shadow block  Would deny\n192.0.2.2  nameless               1\n",
    ] {
        assert!(ran.out.contains(part), "{part} is not in:\n{}{}", ran.out, ran.err);
    }
    let decisions = folder().run("replay policy.json access.log --decisions -").out;
    assert!(
        decisions.contains(",192.0.2.1,GET,/,false,BLOCKED,0,,,,bots,0,,false\n"),
        "{decisions}"
    );
    assert!(decisions.contains(",,,0,nameless,false\n"), "{decisions}");
}

#[test]
fn a_gate_counts_blocked_requests_as_denied_and_as_evidence() {
    let ran = folder().run("diff open.json policy.json access.log --max-newly-denied 2");
    assert!(ran.status == 1 && ran.err.contains("newly denies 3 requests"), "{ran:?}");
    assert!(ran.out.contains("Blocked\n") && ran.out.contains("\nbots  "), "{}", ran.out);
    assert_eq!(
        folder().run("diff policy.json policy.json bots.log --max-newly-denied 0").status,
        0
    );
}
