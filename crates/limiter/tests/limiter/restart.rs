//! Saving the states in memory, and going on from them in another limiter.

use std::convert::Infallible;

use serde_json::{Value, json};
use tokenweir::{Clock, Limiter, ManualClock, kind::Registry};

use crate::{HOUR, SECOND, START_MS, bucket, from, limiter, policy};

fn pages(limiter: &Limiter, mut between: impl FnMut()) -> Vec<Vec<u8>> {
    let mut pages = Vec::new();
    let Ok(()) = limiter.save(|page| {
        pages.push(page.to_vec());
        between();
        Ok::<_, Infallible>(())
    });
    pages
}

fn start(pages: &[Vec<u8>], old: &Limiter, rules: Value, wall_ms: u64) -> (Limiter, ManualClock) {
    let clock = ManualClock::new(wall_ms);
    let new = Limiter::builder(policy(rules)).clock(clock.clone()).resume_from(old.time()).build();
    for page in pages {
        assert_eq!(new.restore(page, &Registry::new()), Ok(0));
    }
    (new, clock)
}

fn restart(old: &Limiter, rules: Value, wall_ms: u64) -> (Limiter, ManualClock) {
    start(&pages(old, || {}), old, rules, wall_ms)
}

fn left(limiter: &Limiter, client: &str) -> Vec<u64> {
    limiter.client_levels(client).iter().map(|level| level.remaining()).collect()
}

fn spend(limiter: &Limiter, client: &str, cost: u64) {
    assert!(limiter.check(&from(client).cost(cost)).unwrap().allowed());
}

#[test]
fn every_kind_goes_on_as_if_there_had_been_no_restart() {
    let rules = json!({
        "bucket": bucket(9, "1h"),
        "fixed": { "kind": "fixedWindow", "limit": 9, "window": "3h", "align": "clock" },
        "held": { "kind": "concurrency", "limit": 9, "leaseTtl": "4h" },
        "leaky": { "kind": "leakyBucket", "rate": 1, "per": "1h", "maxDelay": "9h" },
        "sliding": { "kind": "slidingWindow", "limit": 9, "window": "2h" },
    });
    let (old, old_clock) = limiter(rules.clone());
    let clients = ["a".to_owned(), "b".repeat(40), "c".repeat(4000)];
    let hold = |client: &String| old.check(&from(client).cost(3)).unwrap().detach();
    let leases = clients.each_ref().map(|client| hold(client).lease_id().unwrap().clone());

    let saved = pages(&old, || {});
    old_clock.advance(HOUR);
    let (new, new_clock) = start(&saved, &old, rules, old_clock.wall_ms());
    assert_eq!(new.key_count(), 15);
    leases[1..].iter().for_each(|lease| [&old, &new].iter().for_each(|it| it.release(lease)));
    for _ in 0..4 {
        for client in &clients {
            assert_eq!(new.client_levels(client), old.client_levels(client));
        }
        [&old_clock, &new_clock].iter().for_each(|clock| clock.advance(HOUR));
    }
}

#[test]
fn usage_lasts_through_restarts_under_other_configs() {
    let (first, _) = limiter(json!({ "quota": bucket(100, "1h") }));
    spend(&first, "a", 90);
    let (smaller, _) = restart(&first, json!({ "quota": bucket(10, "1m") }), START_MS);
    assert!(!smaller.check(&from("a")).unwrap().allowed());

    let (without, _) = restart(&smaller, json!({ "other": bucket(5, "1h") }), START_MS);
    assert_eq!((left(&without, "a"), without.key_count()), (vec![5], 1));
    let (last, _) = restart(&without, json!({ "quota": bucket(100, "1h") }), START_MS);
    assert_eq!(left(&last, "a"), [10]);
}

#[test]
fn a_step_of_the_wall_clock_before_a_restart_neither_gives_nor_takes() {
    let rules = json!({ "quota": bucket(9, "1s") });
    for wall_ms in [START_MS - 3_600_000, START_MS + 3_600_000] {
        let (old, clock) = limiter(rules.clone());
        clock.set_wall_ms(wall_ms);
        spend(&old, "a", 9);
        let (new, clock) = restart(&old, rules.clone(), wall_ms + 2000);
        clock.advance(SECOND);
        assert_eq!(left(&new, "a"), [3]);
    }
}

#[test]
fn a_save_misses_no_state_while_others_are_forgotten_and_the_config_changes() {
    let rules = json!({ "quota": bucket(9000, "1s") });
    let (old, clock) = limiter(rules.clone());
    for n in 0..80_000 {
        spend(&old, &n.to_string(), if n % 2 == 0 { 9000 } else { 1 });
    }
    clock.advance(HOUR);
    let mut configs = [json!({ "other": bucket(1, "1s") }), rules.clone()].into_iter().cycle();
    let saved = pages(&old, || {
        old.forget_idle();
        old.set_policy(policy(configs.next().unwrap()));
    });
    let (new, _) = start(&saved, &old, rules, clock.wall_ms());
    assert_eq!((old.key_count(), new.key_count()), (40_000, 40_000));
}

#[test]
fn only_what_may_change_usage_asks_for_a_save() {
    let (limiter, clock) = limiter(json!({ "quota": bucket(9, "1s") }));
    spend(&limiter, "a", 1);
    assert!(limiter.take_has_changed());
    limiter.client_levels("a");
    clock.advance(HOUR);
    limiter.forget_idle();
    assert!(!limiter.take_has_changed());
}

#[test]
fn a_mangled_page_never_panics() {
    let rules = json!({ "quota": bucket(9, "1h") });
    let (old, _) = limiter(rules.clone());
    spend(&old, "a", 1);
    let page = pages(&old, || {}).remove(0);
    for at in 0..page.len() {
        let (new, _) = limiter(rules.clone());
        _ = new.restore(&page[..at], &Registry::new());
        assert_eq!(new.key_count(), 0);
        for byte in [0, 1, 0x7F, 0xFF] {
            _ = new.restore(&[&page[..at], &[byte], &page[at + 1..]].concat(), &Registry::new());
            assert!(new.check(&from("a")).is_ok());
        }
    }
}
