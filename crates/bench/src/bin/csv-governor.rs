//! The peer of `tokenweir replay`: what one would write with the `csv` and `governor` crates.
//!
//! It is plain, and not wasteful: one reused record, one look-up for each row, and no allocation.
//! It expects rows in time order, and keeps no more than the totals.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use governor::clock::FakeRelativeClock;
use governor::{Quota, RateLimiter};

const READ: NonZeroU32 = NonZeroU32::MIN;
const WRITE: NonZeroU32 = READ.saturating_add(1);

fn main() -> Result<()> {
    let [plans, log] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        bail!("usage: csv-governor PLANS LOG");
    };

    let clock = FakeRelativeClock::default();
    let mut quotas = HashMap::new();
    let mut limiters = HashMap::new();
    for line in fs::read_to_string(plans)?.lines() {
        let value = |key| {
            let found = line.split(' ').find_map(|word| word.strip_prefix(key));
            found.with_context(|| format!("no {key} in `{line}`"))
        };
        if let Ok(client) = value("client=") {
            let quota = *quotas.get(value("plan=")?).context("an undefined plan")?;
            limiters
                .insert(client.to_owned(), RateLimiter::direct_with_clock(quota, clock.clone()));
        } else {
            let quota = Quota::per_second(value("refill=")?.parse()?);
            quotas.insert(value("plan=")?, quota.allow_burst(value("capacity=")?.parse()?));
        }
    }

    let (mut allowed, mut rate_limited, mut unknown) = (0_u64, 0_u64, 0_u64);
    let mut reader = csv::Reader::from_path(log)?;
    let mut row = csv::StringRecord::new();
    let mut now = None;
    while reader.read_record(&mut row)? {
        let time: u64 = row[0].parse()?;
        clock.advance(Duration::from_millis(time.saturating_sub(now.unwrap_or(time))));
        now = now.max(Some(time));
        let cost = if matches!(&row[2], "GET" | "HEAD") { READ } else { WRITE };
        match limiters.get(&row[1]).map(|limiter| limiter.check_n(cost)) {
            Some(Ok(Ok(()))) => allowed += 1,
            Some(_) => rate_limited += 1,
            None => unknown += 1,
        }
    }
    println!(r#"{{"allowed":{allowed},"rateLimited":{rate_limited},"unknownClient":{unknown}}}"#);
    Ok(())
}
