use tokenweir_analysis::{TestReport, test};

use crate::policy;

const CONFIG: &str = r#"{
    "rules": {
        "logins": { "kind": "slidingWindow", "limit": 2, "window": "1m", "ban": { "for": "5m" } },
        "mail": { "kind": "fixedWindow", "limit": 9, "window": "1m",
                  "overrides": [{ "when": { "time": { "days": ["mon"], "from": "00:00", "to": "09:00" } }, "limit": 1 }] },
        "trial": { "kind": "fixedWindow", "limit": 1, "window": "1d", "shadow": true }
    },
    "resources": {
        "login": { "match": { "path": "/login" }, "countIf": { "status": 401 }, "rules": ["logins"] },
        "send": { "match": { "path": "/mail" }, "rules": ["mail", "trial"] },
        "abuse": { "match": { "ip": "203.0.113.0/24" }, "action": "block" }
    }
}"#;

fn run(steps: &str) -> Result<TestReport, String> {
    let file = format!("{{ \"tests\": {{ \"t\": [\n{steps}\n] }} }}");
    test(&policy(CONFIG), &[file]).map_err(|bad| bad.to_string())
}

#[test]
fn a_file_of_the_first_version_passes_and_names_what_it_leaves_untested() {
    let report = test(&policy(CONFIG), &[include_bytes!("../samples/tests-v1.json")]).unwrap();
    assert_eq!((report.passed, report.failed), (3, 0), "{:?}", report.tests);
    assert_eq!(
        (report.untested_rules.len(), report.untested_resources),
        (0, vec!["abuse".to_owned()])
    );
    let report =
        run(r#"{ "request": { "path": "/mail" }, "expect": { "allowed": true } }"#).unwrap();
    assert_eq!(report.untested_rules, ["logins", "mail", "trial"]);
}

#[test]
fn a_failure_has_its_place_and_the_decision_explained() {
    let report = run(r#"{ "request": { "client": "kim", "path": "/login", "mehtod": "POST" }, "repeat": 3, "every": "1s",
  "expect": { "allowed": true, "rule": null } }"#).unwrap();
    let failure = report.tests[0].failure.as_ref().unwrap();
    assert_eq!(
        failure.error.to_string(),
        "line 3, column 15: expected `allowed` to be true, but it is false"
    );
    assert_eq!(
        failure.explanation,
        [
            r#"also expected `rule` to be null, but it is "logins""#,
            "request 3 of 3 came at 2024-01-01T00:00:02Z, with `client=kim` `mehtod=POST` `path=/login`",
            "it gets the resource `login`",
            "the rule `logins`, for `client=kim`, had 0 of 2 left for a cost of 1, and denies it, since the key is banned for 300000 ms more",
        ]
    );
}

#[test]
fn what_keeps_a_test_from_testing_gets_a_warning() {
    let file = r#"{ "tests": {
        "a": [{ "request": { "pth": "/login", "status": 401, "note": "x" }, "outcome": { "stauts": 401 }, "expect": { "allowed": true } }],
        "b": [{ "request": { "pth": "/login" } }] } }"#;
    let report = test(&policy(CONFIG), &[file]).unwrap();
    let hints =
        Vec::from_iter(report.tests.iter().flat_map(|it| &it.warnings).filter_map(|it| it.hint()));
    assert_eq!(
        hints,
        [
            "did you mean `path`?",
            "put it in the step's `outcome`",
            "did you mean `status`?",
            "give a step an `expect`"
        ]
    );
}

#[test]
fn a_bad_file_gets_its_line_and_a_fix() {
    for (step, said) in [
        (r#""expect": { "alowed": true }"#, "did you mean `allowed`?"),
        (r#""expect": { "rule": "login" }"#, "no rule `login` (did you mean `logins`?)"),
        (r#""expect": { "shadowDenied": ["x"] }"#, "no rule `x`"),
        (r#""expect": { "allowed": "true" }"#, "without quotes"),
        (r#""expect": { "reason": "DENIED" }"#, "RATE_LIMITED"),
        (r#""expect": { "resources": [{ "nme": "x" }] }"#, "did you mean `name`?"),
        (r#""expects": {}"#, "did you mean `expect`?"),
        (r#""repeat": 0"#, "from 1 to 1,000,000"),
        (r#""repeat": 1000001"#, "from 1 to 1,000,000"),
        (r#""every": "1s""#, "has no `repeat`"),
        (r#""after": 60"#, "text with a unit"),
        (r#""after": "1s", "at": "2024-01-02""#, "not both"),
        (r#""at": "noon""#, "an ISO instant"),
        (r#""repeat": 1000000, "every": "366d""#, "30,000 years"),
        (r#""outcome": { "attributes": { "status": 401 } }"#, "under its own name"),
        (r#""request": { "timestampMs": 5 }"#, "use `at` or `after`"),
        (r#""request": { "resource": "logn" }"#, "did you mean `login`?"),
    ] {
        let error = run(&format!(
            "{{ \"request\": {{}}, \"expect\": {{ \"allowed\": true }} }},\n{{ {step} }}"
        ))
        .unwrap_err();
        assert!(error.starts_with("line 3,") && error.contains(said), "{step}: {error}");
    }
    let many = r#"{ "request": {}, "repeat": 1000000 },"#.repeat(11);
    for (steps, said) in [
        (r#"{ "request": {}, "expect": {} }"#, "nothing is expected"),
        (r#"{ "expect": { "allowed": true } }"#, "needs a `request`"),
        ("", "one step or more"),
        (&many, "more than 10 million"),
    ] {
        assert!(run(steps).unwrap_err().contains(said), "{steps}");
    }
    for file in ["", "[]", "{}", CONFIG, r#"{ "version": 2, "tests": {} }"#] {
        assert!(test(&policy(CONFIG), &[file]).is_err(), "{file}");
    }
}
