//! Every error and warning, as a user reads it.

use std::fmt::Write;

use proptest::prelude::*;
use tokenweir_core::{ConfigReader, Diagnostic, Policy, RequestLog};

use crate::seeded;

fn show(out: &mut String, level: &str, found: &Diagnostic) {
    let (text, span) = (found.excerpt(), found.excerpt_span());
    let marked = format!("{}»{}«{}", &text[..span.start], &text[span.clone()], &text[span.end..]);
    let hint = found.hint().map(|hint| format!("\n    fix: {hint}")).unwrap_or_default();
    let place = format!("{}:{:?}", found.line(), found.columns());
    writeln!(out, "{level} {place} {}\n    {}{hint}", found.message(), marked.replace('\r', "␍"))
        .unwrap();
}

pub(crate) fn findings<T: AsRef<[u8]>>(configs: impl IntoIterator<Item = T>) -> String {
    let mut out = String::new();
    for config in configs {
        let checked = ConfigReader::new().check_bytes(config.as_ref());
        let text = String::from_utf8_lossy(config.as_ref());
        assert!(
            checked.errors().len() + checked.warnings().len() > 0,
            "nothing is wrong with {text}"
        );
        checked.errors().iter().for_each(|error| show(&mut out, "error", error));
        checked.warnings().iter().for_each(|warning| show(&mut out, "warning", warning));
        out.push('\n');
    }
    out
}

#[test]
fn plan_files() {
    insta::assert_snapshot!(findings([
        "plan=a capacity=1 refill=1 fast",
        "plan = a capacity = 2 refill = 1",
        "plan=a capacity=2 refill=1 # cheap",
        "// plans",
        "capacity=3 refill=1",
        "plan=a refill=1",
        "plan=a capacty=2 refill=",
        "plan=a\u{a0}capacity=2 refill=1",
        "plan= capacity=0 refill=1000001",
        "plan=a capacity=+2 refill=0.5",
        "\u{feff}plan=É capacity=2 refill=1\r\nplan=é capacity=2 refill=1\r\n",
        "client=a\nclient= plan=pro\nclient=a plan=pro\nclient=ü plan=Por\nplan=pro capacity=2 refill=1",
        "client=a plan=gold",
        "# old\rplan=a capacity=2 refill=1\r",
        "plan=a capacity=1 refill=1 refill=2 tier=x\nclient=c plan=a capacity=9",
    ]));
}

#[test]
fn bytes_that_are_not_text() {
    insta::assert_snapshot!(findings([&b"# ok\nclient=caf\xe9 plan=a\n"[..], b"\xff\xfe\r\n"]));
}

#[test]
fn request_logs() {
    let mut out = String::new();
    for log in [
        "1,a,GET",
        "1,a,GET,/x,y,z",
        "1;a;GET;/x",
        "1,a,GET,/\ntimestampMs,clientId,method,path",
        "-1,a,GET,/",
        "1.5,a,GET,/",
        "1234567890123456,a,GET,/",
        ",a,GET,/",
        "\"1\",\"a\",\"GET\",\"/\"",
        "1, ,GET,/",
        "# c\n\n1,é,PATCH,/",
        "1,a,GET,v1/items",
        "1,a,GET,",
        "timestampMs,clientId,method,path\r1,a,GET,/",
    ] {
        show(&mut out, "error", &RequestLog::parse(log).unwrap_err());
    }
    insta::assert_snapshot!(out);
}

#[test]
fn json_syntax() {
    insta::assert_snapshot!(findings([
        "{",
        "{ rules: {} }",
        "{ 'rules': {} }",
        "{ “rules”: {} }",
        "{ \"rules\" {} }",
        "{ \"rules\": {}\n  \"resources\": {} }",
        "{ \"rules\": {},, }",
        "{ \"version\": 01 }",
        "{ \"$schema\": \"C:\\dir\" }",
        "{ \"$schema\": \"open\n}",
        "{ # note\n}",
        "{ /* open }",
        "{} {}",
        "{ \"unknownClients\": deny }",
        &format!("{{ \"rules\": {}", "[".repeat(40)),
    ]));
}

pub(crate) fn with_rule(fields: &str) -> String {
    format!(
        "{{ \"resources\": {{ \"api\": {{ \"rules\": [\"r\"] }} }}, \"rules\": {{\n\"r\": {{ {fields} }}\n}} }}"
    )
}

pub(crate) fn with_resource(fields: &str) -> String {
    let rules = r#""rules": { "burst": { "kind": "concurrency", "limit": 3 } }"#;
    format!("{{ {rules}, \"resources\": {{\n\"api\": {{ {fields} }}\n}} }}")
}

pub(crate) fn with_overrides(overrides: &str) -> String {
    let rule = format!(
        "\"kind\": \"fixedWindow\", \"limit\": 1, \"window\": \"1s\", \"overrides\": [\n{overrides}\n]"
    );
    with_rule(&rule).replacen('{', r#"{ "clients": { "a": { "plan": "pro" } },"#, 1)
}

#[test]
fn policies() {
    insta::assert_snapshot!(findings([
        r#"{ "version": 2, "future": true }"#,
        r#"{ "rule": {}, "clients": [], "unknownClients": "Deny", "limits": 1 }"#,
        r#"{ "clients": { "a": { "client": "b", "tags": [] }, "a": 1, "": {} } }"#,
    ]));
}

#[test]
fn rules() {
    insta::assert_snapshot!(findings(
        [
            r#""type": "tokenBucket""#,
            r#""limit": 1"#,
            r#""kind": "token_bucket""#,
            r#""kind": "gcra""#,
            r#""kind": "tokenBucket", "capcity": 5"#,
            r#""kind": "tokenBucket", "capacity": "5", "refill": 0.5, "per": 1"#,
            r#""kind": "tokenBucket", "capacity": 1e12, "refill": 1, "per": "1d""#,
            r#""kind": "fixedWindow", "limit": 0, "window": "1 minute", "align": "Clock""#,
            r#""kind": "slidingWindow", "limit": 1000000000001, "window": "367d", "key": "ip""#,
            r#""kind": "leakyBucket", "rate": -1, "per": "0s", "maxDelay": "1.5s", "shadow": "yes""#,
            r#""kind": "concurrency", "limit": 1, "limit": 2, "key": ["a", "a", 1]"#,
            r#""kind": "linked", "rules": ["r"], "shadow": true"#,
            r#""kind": "linked", "rules": ["s"] }, "s": { "kind": "linked", "rules": ["t", "r"]"#,
        ]
        .map(with_rule)
    ));
}

#[test]
fn resources() {
    insta::assert_snapshot!(findings(
        [
            r#""rules": ["brust"], "matches": {}"#,
            r#""cost": -1"#,
            r#""rules": ["burst"], "cost": { "methods": { "post": 1, "POST": 2.5 }, "else": 1 }"#,
            r#""rules": ["burst"], "cost": { "sum": "a", "default": 1 }"#,
            r#""rules": [], "match": { "path": ["v1", "/a{b}", "/{a}/{a}", "/{*a}/{*b}", "/{}"] }"#,
            r#""rules": [], "match": { "ip": ["10.0.0.0/33", "10.0.0.256"], "method": [], "time": { "to": "9:00" } }"#,
            r#""rules": ["burst"], "match": { "path": ["/a/*", "/a/:id"], "methods": "GET" }"#,
            r#""rules": []"#,
            r#""rules": ["burst"], "cost": { "methods": { "POST": 4 } }"#,
            r#""rules": ["burst", "burst"], "cost": 2"#,
        ]
        .map(with_resource)
    ));
}

#[test]
fn overrides() {
    insta::assert_snapshot!(findings(
        [
            r#"{ "limit": 2 }, { "when": {}, "window": "1m" }, { "when": {}, "limit": 2, "unlimited": true }"#,
            r#"{ "when": { "time": { "days": ["Monday", "mon-fri"], "from": "9am", "to": "24:01" } } }"#,
            r#"{ "when": { "time": { "from": "09:00", "to": "09:00", "zone": "Europe/Berln" } } }"#,
            r#"{ "when": { "tme": { "from": "09:00" } } }, { "when": { "time": { "from": "09:00" } } }"#,
            r#"{ "when": { "plan": "Pro" } }, { "when": { "resource": "apis" } }"#,
            r#"{ "when": { "path": "/a/{*b}" } }, { "when": { "path": "/a/b", "method": "GET" } }"#,
            r#"{ "when": { "a": 1 } }, { "when": { "a": 2 } }, { "when": { "a": [1, 2] } }, { "when": { "a": [1, 3] } }"#,
            r#"{ "when": { "time": { "from": "22:00", "to": "06:00" } } },
{ "when": { "time": { "from": "23:00", "to": "01:00" } } }, { "when": { "time": { "from": "05:00", "to": "07:00" } } }"#,
        ]
        .map(with_overrides)
    ));
}

fn warnings_of(rule_fields: &str) -> Vec<String> {
    let checked = ConfigReader::new().check(&format!(
        r#"{{ "rules": {{ "r": {{ "kind": "concurrency", "limit": 1, {rule_fields} }} }},
             "resources": {{ "api": {{ "rules": ["r"] }}, "free": {{ "rules": [] }} }} }}"#
    ));
    assert_eq!(checked.errors(), []);
    let with_hint =
        |it: &Diagnostic| format!("{}. {}", it.message(), it.hint().unwrap_or_default());
    checked.warnings().iter().map(with_hint).collect()
}

#[test]
fn a_misspelt_key_is_warned_of() {
    let warnings = warnings_of(r#""key": ["clinet", "market", "ip"]"#);
    assert!(matches!(&warnings[..], [only] if only.ends_with("one state. did you mean `client`?")));
}

#[test]
fn an_override_for_a_resource_that_lacks_its_rule_is_never_reached() {
    let when =
        |names| format!(r#""overrides": [{{ "when": {{ "resource": {names} }}, "limit": 2 }}]"#);
    assert!(warnings_of(&when(r#""free""#))[0].contains("`free` does not use this rule"));
    assert!(warnings_of(&when(r#"["free", "api"]"#)).is_empty());
}

#[test]
fn a_flood_of_errors_is_counted_and_a_long_line_is_cut() {
    let error = Policy::parse(&"oops\n".repeat(1500)).unwrap_err();
    assert_eq!((error.errors().len(), error.omitted()), (1000, 500));
    let error = Policy::parse(&format!("{{ \"$schema\": \"{}\", \"x\": 1 }}", "é".repeat(9000)))
        .unwrap_err();
    assert_eq!(error.first().columns(), 9018..9021);
    assert!(error.first().excerpt().len() < 400);
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_damaged_config_is_read_or_refused_with_a_place(
        edits in proptest::collection::vec((any::<proptest::sample::Index>(), "[\\\\\"{}\\[\\],:/*#=é0 \r\n]?"), 1..4),
        is_json in any::<bool>(),
    ) {
        let json = with_overrides(r#"{ "when": { "path": "/é/{a}", "ip": "::1", "time": { "from": "1:00", "to": "2:00" } } }"#);
        let plans = "plan=é capacity=3 refill=1\nclient=a plan=É\n";
        let mut text: Vec<String> = if is_json { &json } else { plans }.chars().map(String::from).collect();
        for (place, replacement) in edits {
            *place.get_mut(&mut text) = replacement;
        }
        let checked = ConfigReader::new().check(&text.concat());
        prop_assert_eq!(checked.policy().is_none(), !checked.errors().is_empty());
        checked.errors().iter().for_each(|error| show(&mut String::new(), "error", error));
    }
}
