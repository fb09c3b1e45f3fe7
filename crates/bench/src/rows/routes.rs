//! A policy like a real API's: 200 routes, and three rules for each request.

use std::{hint::black_box, time::Duration};

use anyhow::Result;
use serde_json::{Map, json};
use tokenweir::{Limiter, Policy, Request};
use tokenweir_bench::{Comparison, Lap, Settings, Target, Workload};

use super::{
    Row,
    limiter::{REFILL_PERIOD, count_allowed, governor},
};

pub(super) const LIMITER: Row = Row {
    name: "routes",
    about: "`Limiter` with routes and three rules, beside matchit and three governor limiters",
    needs: &[],
    run: run_limiter,
};

const ROUTES: usize = 200;
const CLIENTS: u64 = 10_000;

/// How many routes one client uses.
const ROUTES_OF_A_CLIENT: f64 = 8.0;

pub(super) struct Call {
    pub(super) timestamp_ms: u64,
    /// Of 25 bytes.
    pub(super) client: String,
    pub(super) address: String,
    pub(super) method: &'static str,
    pub(super) path: String,
}

impl Call {
    #[inline(always)]
    pub(super) fn request(&self) -> Request<'_> {
        Request::new().client(&self.client).ip(&self.address).method(self.method).path(&self.path)
    }
}

pub(super) fn calls(rows: u64) -> impl Iterator<Item = Call> {
    let mut random = fastrand::Rng::with_seed(7);
    Workload { rows, clients: CLIENTS }.requests().map(move |row| {
        let route = (row.client + (random.f64().powi(2) * ROUTES_OF_A_CLIENT) as usize) % ROUTES;
        Call {
            timestamp_ms: row.timestamp_ms,
            client: format!("user-{:07}@shop.example", row.client),
            address: format!("10.0.{}.{}", row.client / 256, row.client % 256),
            method: row.method,
            path: format!("/v1/service-{route:03}/items/{}", random.u32(..100_000)),
        }
    })
}

fn pattern(route: usize) -> String {
    format!("/v1/service-{route:03}/items/{{id}}")
}

/// Buckets by client and route, by client, and by address. `refill` goes by their capacities.
pub(super) fn policy(
    [route, client, address]: [u32; 3],
    per: Duration,
    refill: fn(u32) -> u32,
) -> String {
    let bucket = |capacity: u32, key: &[&str]| {
        let (refill, per) = (refill(capacity), format!("{}ms", per.as_millis()));
        json!({"kind": "tokenBucket", "capacity": capacity, "refill": refill, "per": per, "key": key})
    };
    let rules = json!({
        "route": bucket(route, &["client", "resource"]),
        "client": bucket(client, &["client"]),
        "address": bucket(address, &["ip"]),
    });
    let resource = |route| {
        let rules = ["route", "client", "address"];
        (format!("r{route}"), json!({"match": {"path": pattern(route)}, "rules": rules}))
    };
    json!({"rules": rules, "resources": (0..ROUTES).map(resource).collect::<Map<_, _>>()})
        .to_string()
}

fn run_limiter(settings: &Settings) -> Result<()> {
    let calls: Vec<_> = calls(settings.size(2_000_000)).collect();
    // Only the first rule denies, since governor cannot hand back what an earlier one has taken.
    let capacities = [calls.len() as u32 / 2000 + 1, calls.len() as u32, calls.len() as u32];
    for threads in [1, 2] {
        let title = &format!("{CLIENTS} clients, {threads} at once");
        let (ours, peer) = ("tokenweir", "matchit + 3 governors");
        Comparison { title, ours, peer, target: Target::AtLeast(1.0) }.run(
            settings,
            || our_lap(&calls, threads, capacities),
            || peer_lap(&calls, threads, capacities),
        )?;
    }
    Ok(())
}

fn our_lap(calls: &[Call], threads: usize, capacities: [u32; 3]) -> Result<Lap<usize>> {
    let limiter = Limiter::new(Policy::parse(&policy(capacities, REFILL_PERIOD, |_| 1))?);
    let is_allowed = |call: &&Call| {
        black_box(&limiter.check(&call.request())).as_ref().is_ok_and(|lease| lease.allowed())
    };
    count_allowed(calls, threads, |calls| calls.iter().filter(is_allowed).count())
}

fn peer_lap(calls: &[Call], threads: usize, capacities: [u32; 3]) -> Result<Lap<usize>> {
    let mut router = matchit::Router::new();
    (0..ROUTES).try_for_each(|route| router.insert(pattern(route), route))?;
    let by_route = governor::<(String, usize)>(capacities[0])?;
    let (by_client, by_address) = (governor(capacities[1])?, governor(capacities[2])?);
    count_allowed(calls, threads, |calls| {
        // Reused, so that the peer too allocates only for a new key.
        let mut key = (String::new(), 0);
        let is_allowed = |Call { client, address, path, .. }: &&Call| {
            let Ok(found) = router.at(path) else { return true };
            key.0.clone_from(client);
            key.1 = *found.value;
            by_route.check_key(&key).is_ok()
                && by_client.check_key(client).is_ok()
                && by_address.check_key(address).is_ok()
        };
        calls.iter().filter(is_allowed).count()
    })
}
