//! What a decision costs as a policy grows, and what it allocates.

use std::{hint::black_box, time::Duration};

use anyhow::Result;
use tokenweir_bench::{Comparison, Lap, Settings, Target, Workload, count_allocations, figure};
use tokenweir_core::{
    Gateway, Policy, Request,
    builder::{PolicyBuilder, Resource, Rule},
};

use super::{Row, limiter::held_by};

pub(super) const ROW: Row = Row {
    name: "policy",
    about: "many resources beside one, linked rules beside one, and allocations",
    needs: &[],
    run,
};

const PLENTY: u64 = 1_000_000_000;
const DAY: Duration = Duration::from_secs(86_400);

fn run(settings: &Settings) -> Result<()> {
    let path = |n: u64| format!("/v1/service-{n:04}/items/20518");
    let traffic = |resources: u64| Traffic {
        clients: Workload { rows: 0, clients: 10_000 }.client_ids(),
        paths: (0..resources).map(path).collect(),
        requests: settings.size(2_000_000),
    };
    let (spread, single) = (traffic(1000), traffic(1));
    let (many, one, three) =
        (with_resources(1000)?, with_resources(1)?, with_three_linked_rules()?);
    for (title, ours, policy, traffic, least) in [
        ("resources", "1,000 resources", &many, &spread, 1.0 / 2.0),
        ("rules", "three linked rules", &three, &single, 1.0 / 3.0),
    ] {
        Comparison { title, ours, peer: "one", target: Target::AtLeast(least) }.run(
            settings,
            || traffic.lap(policy),
            || single.lap(&one),
        )?;
    }

    let mut gateway = Gateway::new(three);
    single.send(&mut gateway);
    let allocations = count_allocations(|| _ = single.send(&mut gateway)).count_total;
    figure("on known keys", allocations as f64, "allocations", Target::AtMost(0.0));
    sliding_window_memory()
}

fn resource(number: u64, rule: &str) -> Resource {
    Resource::new([rule]).matching("path", [format!("/v1/service-{number:04}/items/{{id}}")])
}

fn with_resources(count: u64) -> Result<Policy> {
    let policy = PolicyBuilder::new().rule("burst", Rule::token_bucket(PLENTY, 1));
    Ok((0..count)
        .fold(policy, |policy, n| policy.resource(format!("r{n}"), resource(n, "burst")))
        .build()?)
}

fn with_three_linked_rules() -> Result<Policy> {
    let policy = PolicyBuilder::new()
        .rule("burst", Rule::token_bucket(PLENTY, 1))
        .rule("daily", Rule::fixed_window(PLENTY, DAY))
        .rule("site", Rule::token_bucket(PLENTY, 1).shared())
        .rule("all", Rule::linked(["burst", "daily", "site"]));
    Ok(policy.resource("r0", resource(0, "all")).build()?)
}

struct Traffic {
    clients: Vec<String>,
    paths: Vec<String>,
    requests: u64,
}

impl Traffic {
    /// Returns how many requests were allowed by a rule.
    fn send(&self, gateway: &mut Gateway) -> usize {
        let mut random = fastrand::Rng::with_seed(7);
        let passes = |&time: &u64| {
            let client = &self.clients[random.usize(..self.clients.len())];
            let path = &self.paths[random.usize(..self.paths.len())];
            let decision = gateway.handle(&Request::at(time).client(client).path(path));
            black_box(&decision).as_ref().is_ok_and(|d| d.allowed() && d.remaining().is_some())
        };
        (0..self.requests).filter(passes).count()
    }

    fn lap(&self, policy: &Policy) -> Result<Lap<usize>> {
        let mut gateway = Gateway::new(policy.clone());
        Lap::time(self.requests, || Ok(self.send(&mut gateway)))
    }
}

fn sliding_window_memory() -> Result<()> {
    const TIMES: u64 = 4096;
    let held = |limit: u64, cost: u64, at_each_time: u64| {
        let policy = PolicyBuilder::new().rule("window", Rule::sliding_window(limit, DAY));
        let mut gateway = Gateway::new(policy.resource("api", Resource::new(["window"])).build()?);
        held_by(|| {
            let requests =
                (0..TIMES * at_each_time).map(|n| Request::at(n / at_each_time).cost(cost));
            gateway.replay(requests)?;
            Ok(gateway)
        })
    };
    let (small, large) = (held(TIMES, 1, 1)?, held(1000 * PLENTY, 1_000_000, 100)?);
    figure("a sliding window", small / TIMES as f64, "bytes for each distinct time", Target::None);
    let title = "with 100 requests at each time, and a million times the cost";
    figure(title, large / small, "times the memory", Target::AtMost(1.0));
    Ok(())
}
