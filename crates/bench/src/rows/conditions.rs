//! A decision under many tests on text and a long list of addresses, beside one under a single route.

use std::hint::black_box;

use anyhow::Result;
use serde_json::{Map, Value, json};
use tokenweir_bench::{Comparison, Lap, Settings, Target};
use tokenweir_core::{Gateway, Policy, Request};

use super::{
    Row,
    access_log::AGENT,
    routes::{Call, calls},
};

pub(super) const ROW: Row = Row {
    name: "conditions",
    about: "1,000 prefixes and suffixes, 50 regexes and 100,000 blocked networks, beside one route",
    needs: &[],
    run,
};

const AFFIXES: usize = 500;
const REGEXES: usize = 50;
const BLOCKS: u32 = 100_000;

fn run(settings: &Settings) -> Result<()> {
    let calls: Vec<_> = calls(settings.size(1_000_000)).collect();
    let route = json!({"api": charged(json!({"path": "/v1/{service}/items/{id}"}))});
    let one = policy(json!({"resources": route}))?;
    for (title, attribute) in [("regexes on the path", "path"), ("on the user agent", "userAgent")]
    {
        let many = with_many_conditions(attribute)?;
        let target = Target::AtLeast(1.0 / 3.0);
        Comparison { title, ours: "all of them", peer: "one route", target }.run(
            settings,
            || lap(&many, &calls),
            || lap(&one, &calls),
        )?;
    }
    Ok(())
}

fn charged(condition: Value) -> Value {
    json!({"match": condition, "rules": ["burst"]})
}

fn policy(mut config: Value) -> Result<Policy> {
    config["rules"] = json!({"burst": {"kind": "tokenBucket", "capacity": 10, "refill": 1}});
    Ok(Policy::parse(&config.to_string())?)
}

/// Each request gets one prefix and nothing else, so it is charged as under the single route.
fn with_many_conditions(searched: &str) -> Result<Policy> {
    let mut resources = Map::new();
    let mut add = |resource| resources.insert(format!("r{}", resources.len()), resource);
    add(json!({"match": {"ip": {"list": "blocked"}}, "action": "block"}));
    for n in 0..AFFIXES {
        add(charged(json!({"path": {"prefix": format!("/v1/service-{n:03}/")}})));
        add(charged(json!({"path": {"suffix": format!(".x{n}")}})));
    }
    for n in 0..REGEXES {
        add(charged(json!({searched: {"regex": format!("(crawl|scan){n}/[0-9]+[.][0-9]+")}})));
    }
    // They lie on both sides of the clients' 10.0.0.0/16, and no two are neighbours.
    let block = |n: u32| format!("{}.{}.{}.0/24", 1 + n % 100 * 2, n / 100 % 250, n / 25_000 * 2);
    let blocked: Vec<_> = (0..BLOCKS).map(block).collect();
    policy(json!({"lists": {"blocked": blocked}, "resources": resources}))
}

/// A lap's work is how many requests a rule allowed.
fn lap(policy: &Policy, calls: &[Call]) -> Result<Lap<usize>> {
    let (mut gateway, agent) = (Gateway::new(policy.clone()), [("userAgent", AGENT)]);
    let browser = Request::new().attributes(&agent);
    let passes = |Call { timestamp_ms, client, address, method, path }: &&Call| {
        let request = browser.time(*timestamp_ms).client(client).ip(address);
        let decision = gateway.handle(&request.method(method).path(path));
        black_box(&decision).as_ref().is_ok_and(|d| d.allowed() && d.remaining().is_some())
    };
    Lap::time(calls.len() as u64, || Ok(calls.iter().filter(passes).count()))
}
