use serde_json::json;

use crate::{Folder, LOG, PLANS};

#[test]
fn the_gate_fails_with_status_1_and_still_reports() {
    let folder = Folder::new().with("new.conf", PLANS.replace("capacity=3", "capacity=1"));
    let gate =
        |most| format!("diff plans.conf new.conf log.csv --format json --max-newly-denied {most}");
    let passed = folder.run(&gate(2));
    assert_eq!(passed.json()["clients"]["acme"]["newlyDenied"], 2);
    let failed = folder.run(&gate(1));
    assert_eq!(failed.status, 1);
    assert!(
        failed.out.contains(r#""newlyDenied": 2"#) && failed.out.contains(r#""passed": false"#)
    );
    assert!(failed.err.contains("newly denies 2 requests"));
    assert_eq!(folder.run_into_closed_pipe(&gate(1)).status, 1);
    folder
        .run("diff plans.conf log.csv log.csv --max-newly-denied 0")
        .is_refused_with(&["log.csv is a log"]);
}

#[test]
fn tune_answers_in_the_order_of_the_refills() {
    let report = Folder::new().run("tune log.csv --refill 20,1 --format json").json();
    let pick = |at: usize| ["refill", "capacity", "denied"].map(|it| &report["options"][at][it]);
    assert_eq!(json!([pick(0), pick(1)]), json!([[20, 2, 0], [1, 5, 0]]));
}

#[test]
fn a_search_reads_a_pipe_as_it_does_a_file() {
    let folder = Folder::new();
    let flags = "--refill 1 --max-denied 34% --config plans.conf --format json";
    let report = folder.run(&format!("tune log.csv {flags}")).json();
    let option = ["rule", "capacity", "denied"].map(|it| &report["options"][0][it]);
    assert_eq!(json!(option), json!(["starter", 3, 1]));
    for log in ["-", "/dev/stdin", "- --sort"] {
        assert_eq!(folder.pipe(LOG, &format!("tune {log} {flags}")).json(), report, "{log}");
    }
}

#[test]
fn bad_amounts_are_refused_with_the_fix() {
    for (flags, part) in [
        ("--refill 0.5", "--per 2s"),
        ("--refill 0", "from 1"),
        ("--per 1", "ms, s, m, h or d"),
        ("--max-denied 0.001", "0.1%"),
    ] {
        Folder::new().run(&format!("tune log.csv {flags}")).is_refused_with(&[part]);
    }
}
