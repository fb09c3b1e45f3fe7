//! Many threads at once, on a clock that stands still.

use std::{sync::Barrier, thread};

use serde_json::json;

use crate::{bucket, builder, from, keyed, limiter, policy};

const THREADS: usize = 32;

/// Runs `work` on every thread at once, and adds up what it returns.
fn race(work: impl Fn(usize) -> usize + Sync) -> usize {
    let (start, work) = (&Barrier::new(THREADS), &work);
    thread::scope(|scope| {
        let spawn = |n| scope.spawn(move || (start.wait(), work(n)).1);
        let threads: Vec<_> = (0..THREADS).map(spawn).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    })
}

#[test]
fn callers_get_exactly_the_limit_and_a_denial_takes_from_no_key() {
    let (limiter, _) =
        limiter(json!({ "own": bucket(200, "1h"), "shared": keyed(bucket(1000, "1h"), &[]) }));
    let client = |n: usize| format!("client-{}", n % 8);
    let allowed =
        race(|n| (0..100).filter(|_| limiter.check(&from(&client(n))).unwrap().allowed()).count());
    assert_eq!(allowed, 1000);
    for client in (0..8).map(client) {
        let stats = limiter.stats(&client).unwrap();
        assert_eq!(stats.allowed() + stats.denied(), 400);
        assert_eq!(limiter.client_levels(&client)[0].remaining(), 200 - stats.allowed());
    }
}

#[test]
fn changes_of_config_under_load_lose_no_usage() {
    let rules = |per| json!({ "own": bucket(9000, per), "shared": keyed(bucket(1500, per), &[]) });
    let (limiter, _) = limiter(rules("1h"));
    let allowed = race(|n| {
        let asks = (0..100).inspect(|step| {
            if step % 25 == n % 25 {
                limiter.set_policy(policy(rules(["1h", "7m"][n % 2])));
            }
        });
        asks.filter(|step| limiter.check(&from(&step.to_string())).unwrap().allowed()).count()
    });
    assert_eq!(allowed, 1500);
}

#[test]
fn callers_fill_exactly_the_cap_on_keys() {
    let limiter = builder(json!({ "own": bucket(1, "1h") })).0.max_keys(500).build();
    let allowed = race(|n| {
        (0..50).filter(|k| limiter.check(&from(&format!("{n}/{k}"))).unwrap().allowed()).count()
    });
    assert_eq!((allowed, limiter.key_count()), (500, 500));
}
