use crate::Folder;

const TESTS: &str = r#"{ "tests": {
  "a <write> costs two": [{ "request": { "client": "acme", "method": "POST" }, "expect": { "remaining": 1 } }],
  "three reads pass": [{ "request": { "client": "acme", "method": "GET" }, "repeat": 3, "expect": { "allowed": true } }]
} }"#;

#[test]
fn the_status_tells_a_pass_from_a_failure_and_from_a_bad_file() {
    let folder =
        Folder::new().with("good.json", TESTS).with("failing.json", TESTS.replace(": 3", ": 4"));
    let report = folder.run("test plans.conf good.json good.json --format json").json();
    assert_eq!([&report["passed"], &report["failed"]], [4, 0]);
    assert_eq!(report["untestedRules"][0], "starter");

    let ran = folder.run("test plans.conf good.json failing.json");
    assert_eq!((ran.status, ran.out.as_str()), (1, "4 tests: 3 passed, 1 failed\n"));
    assert!(
        ["failing.json:3:", "`three reads pass`", "request 4 of 4", "had 0 of 3 left"]
            .iter()
            .all(|it| ran.err.contains(it)),
        "{}",
        ran.err
    );

    folder.run("test plans.conf good.json log.csv").is_refused_with(&["log.csv:1:"]);
    folder.run("test plans.conf missing.json").is_refused_with(&["cannot read missing.json"]);
}

#[test]
fn junit_has_each_test_and_each_failure() {
    let ran = Folder::new()
        .with("t.json", TESTS.replace(": 3", ": 4"))
        .run("test plans.conf t.json --format junit");
    assert_eq!(ran.status, 1);
    for part in [
        r#"<testsuite name="t.json" tests="2" failures="1""#,
        "a &lt;write&gt; costs two",
        r#"line="3""#,
        "<failure message=\"expected `allowed`",
    ] {
        assert!(ran.out.contains(part), "{}", ran.out);
    }
}
