//! Configs that would take hours, or all memory, if their parts were multiplied with each other.

use serde_json::{Map, Value, json};
use tokenweir_core::{Gateway, Policy, Request};

fn in_group(lists: Value, matches: impl IntoIterator<Item = Value>) -> String {
    let resource =
        |(at, it)| (format!("s{at:05}"), json!({ "group": "g", "match": it, "rules": [] }));
    let resources: Map<_, _> = matches.into_iter().enumerate().map(resource).collect();
    json!({ "lists": lists, "resources": resources }).to_string()
}

fn resource_of(policy: &Policy, attributes: &[(&str, &str)]) -> Option<String> {
    let (mut gateway, attributes) = (Gateway::new(policy.clone()), attributes.to_vec());
    let decision = gateway.handle_explained(&Request::at(0).attributes(&attributes)).unwrap();
    json!(decision)["resources"][0]["name"].as_str().map(Into::into)
}

#[test]
fn long_lists_may_be_named_in_many_places() {
    let texts = |start: &str| Vec::from_iter((0..100_000).map(|at| format!("{start}{at}")));
    let blocks = (0..100_000).map(|at| format!("{}/25", std::net::Ipv4Addr::from_bits(at << 8)));
    let lists = json!({ "blocks": Vec::from_iter(blocks), "v": texts("v"), "w": texts("w") });
    let config = in_group(
        lists,
        (0..2000).map(|at| match at % 4 {
            0 => json!({ "ip": { "list": "blocks" }, "k": at }),
            1 => json!({ "a": { "not": { "list": "w" } }, "k": at }),
            2 => json!({ "a": { "list": "v" }, "k": at }),
            _ => json!({ format!("a{at}"): { "list": "v" } }),
        }),
    );
    let policy = Policy::parse(&config).unwrap();
    assert_eq!(resource_of(&policy, &[("ip", "1.0.0.7"), ("k", "1996")]).unwrap(), "s01996");
    assert_eq!(resource_of(&policy, &[("ip", "1.0.0.200"), ("k", "1996")]), None);
    assert_eq!(resource_of(&policy, &[("a1999", "v99999")]).unwrap(), "s01999");

    let edited = Policy::parse(&config.replace("\"w777\"", "\"other\"")).unwrap();
    assert_eq!(policy.differences(&edited).len(), 500);
}

#[test]
fn texts_may_begin_with_each_other() {
    let numbers = Vec::from_iter(5..100_000);
    let config = in_group(json!({}), [json!({ "a": { "contains": numbers } })]);
    let policy = Policy::parse(&config).unwrap();
    let found = ["x10x", "x4x"].map(|value| resource_of(&policy, &[("a", value)]).is_some());
    assert_eq!(found, [true, false]);
}

#[test]
fn a_thousand_regexes_are_searched_together() {
    let matches = (0..1000).map(|at| json!({ "a": { "regex": format!("^x{at}[a-z]+$") } }));
    let policy = Policy::parse(&in_group(json!({}), matches)).unwrap();
    assert_eq!(resource_of(&policy, &[("a", "x999yz")]).unwrap(), "s00999");
}

#[test]
fn regexes_beyond_the_limits_are_refused() {
    let words = |at| format!("{at}{}", r"\w".repeat(16_000));
    for (regexes, count, cause) in [
        (json!("a".repeat(40_000)), 1, "limit of 32 KiB"),
        (json!(format!("{}a{}", "(".repeat(5000), ")".repeat(5000))), 1, "nested"),
        (json!("((a{1000}){1000}){1000}"), 1, "limit of 10 MiB"),
        // Merely to parse these would take gigabytes, and then minutes.
        (json!(Vec::from_iter((0..100).map(words))), 1, "limit of 10 MiB"),
        (json!(r"(?i)[\s\S]".repeat(100)), 100, "limit of 10 MiB"),
        (json!(format!("(?i){}", "[ -\u{ffff}]".repeat(4000))), 100, "limit of 10 MiB"),
        (json!(r"\p{Greek}".repeat(300)), 100, "limit of 64 MiB"),
    ] {
        let config = in_group(json!({}), vec![json!({ "a": { "regex": regexes } }); count]);
        let error = Policy::parse(&config).unwrap_err();
        assert!(error.first().message().contains(cause), "{}", error.first().message());
    }
}

#[test]
fn a_long_chain_or_cycle_of_lists_is_refused() {
    let link =
        |at| (format!("l{at}"), json!({ "not": { "list": format!("l{}", (at + 1) % 20_000) } }));
    let lists: Map<_, _> = (0..20_000).map(link).collect();
    let config = in_group(json!(lists), [json!({ "a": { "list": "l0" } })]);
    assert!(Policy::parse(&config).unwrap_err().first().message().contains("8 lists deep"));
}
