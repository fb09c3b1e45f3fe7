//! The driver's commits, retries and undos, in seeded runs of three nodes in virtual time.

mod redis;
mod world;

use std::collections::HashSet;

use tokenweir::Policy;

use self::world::{CLIENTS, Conditions, World};

const SEEDS: u64 = 12;
const STEPS: usize = 1500;

/// The first rule is shared by all clients, and the second is each client's own.
fn policy(shared: &str, own: &str) -> Policy {
    policy_with(shared, own, "")
}

/// `fields` are further ones of its resource.
fn policy_with(shared: &str, own: &str, fields: &str) -> Policy {
    Policy::parse(&format!(
        r#"{{ "rules": {{ "all": {{ {shared}, "key": [] }}, "each": {{ {own} }} }},
              "resources": {{ "api": {{ {fields} "rules": ["all", "each"] }} }} }}"#
    ))
    .unwrap()
}

fn daily(limit: u64) -> String {
    format!(r#""kind": "fixedWindow", "limit": {limit}, "window": "1d""#)
}

/// Shows `check` each settled run, on one server and on a Cluster.
fn each_run(policy: &Policy, conditions: Conditions, check: impl Fn(&mut World, &str)) {
    for (seed, is_cluster) in (0..SEEDS).flat_map(|seed| [(seed, false), (seed, true)]) {
        let conditions = Conditions { is_cluster, ..conditions };
        let mut world = World::new(seed, policy, conditions);
        world.run(STEPS);
        world.settle();
        check(&mut world, &format!("seed {seed}, {conditions:?}"));
    }
}

fn admitted(world: &World, client: usize) -> u64 {
    world.admitted.iter().filter(|it| it.client == client).count() as u64
}

fn assert_charged_once(world: &mut World, run: &str) {
    for client in 0..CLIENTS.len() {
        let expected = [world.admitted.len() as u64, admitted(world, client)];
        assert_eq!(world.used(0, client), expected, "{run}");
    }
}

const RESENDS: Conditions = Conditions {
    is_cluster: false,
    falls_back: false,
    resends: true,
    has_outages: false,
    cancels: false,
};
const ALL_FAULTS: Conditions = Conditions { has_outages: true, cancels: true, ..RESENDS };

#[test]
fn racing_nodes_that_lose_replies_admit_exactly_the_limit() {
    each_run(&policy(&daily(170), &daily(60)), RESENDS, |world, run| {
        assert_charged_once(world, run);
        assert_eq!(world.admitted.len(), 170, "{run}");
    });
}

#[test]
fn what_is_cancelled_or_fails_is_not_charged_and_no_limit_is_passed() {
    let bucket = r#""kind": "tokenBucket", "capacity": 40, "refill": 1, "per": "300d""#;
    each_run(&policy(&daily(110), bucket), ALL_FAULTS, assert_charged_once);
}

#[test]
fn what_is_admitted_without_redis_is_charged_once_afterwards() {
    let sliding = r#""kind": "slidingWindow", "limit": 9999, "window": "1d""#;
    let conditions = Conditions { falls_back: true, ..ALL_FAULTS };
    each_run(&policy(&daily(9999), sliding), conditions, assert_charged_once);
}

#[test]
fn many_leases_stay_exact_in_a_small_value_however_often_one_is_released() {
    let leases = r#""kind": "concurrency", "limit": 9999, "leaseTtl": "1d""#;
    let policy = policy(leases, leases);
    each_run(&policy, Conditions { cancels: true, ..RESENDS }, |world, run| {
        assert!(world.leases.len() > 200 && world.redis.largest_value() < 5000, "{run}");
        assert_eq!(world.used(0, 0)[0], world.leases.len() as u64, "{run}");
    });
    each_run(&policy, Conditions { has_outages: true, ..RESENDS }, |world, run| {
        assert_eq!(world.used(0, 0)[0], world.leases.len() as u64, "{run}");
    });
    // A pooled lease that was in doubt and is then admitted here counts twice, and none is lost.
    each_run(&policy, Conditions { falls_back: true, ..ALL_FAULTS }, |world, run| {
        assert!(world.used(0, 0)[0] >= world.leases.len() as u64, "{run}");
    });
}

#[test]
fn a_finish_counts_once_wherever_its_ticket_is_kept() {
    let cheap = daily(9999);
    for shared in [&cheap, &format!(r#"{cheap}, "reserve": 20"#)] {
        let policy = policy_with(shared, &cheap, r#""finalCost": { "sum": ["used"] },"#);
        let local = Conditions { falls_back: true, ..ALL_FAULTS };
        for conditions in [RESENDS, ALL_FAULTS, local] {
            each_run(&policy, conditions, |world, run| {
                let (admitted, released) = (world.admitted.len(), world.releases());
                let counted = world.finish_all();
                assert_eq!(HashSet::<&_>::from_iter(&counted).len(), counted.len(), "{run}");
                assert!(world.redis.largest_value() < 1300, "{run}");

                // Each request has cost 1, and each finish that counted has added 1.
                let used: u64 = (0..CLIENTS.len()).map(|client| world.used(0, client)[1]).sum();
                let added = used as usize - admitted;
                assert!((counted.len()..=admitted).contains(&added), "{run}");
                if !conditions.has_outages {
                    assert!(added == counted.len() && added >= admitted - released, "{run}");
                    assert!(added < admitted, "{run}: a released lease has been finished");
                }
            });
        }
    }
}

#[test]
fn a_reserve_is_handed_back_whole_and_never_passes_the_limit() {
    let policy = policy(&format!(r#"{}, "reserve": 20"#, daily(170)), &daily(60));
    each_run(&policy, RESENDS, assert_charged_once);
    each_run(&policy, ALL_FAULTS, |world, run| {
        assert!((world.admitted.len() as u64..=170).contains(&world.used(0, 0)[0]), "{run}");
    });
}

#[test]
fn no_window_admits_more_than_its_limit_from_reserves() {
    let window = r#""kind": "fixedWindow", "limit": 30, "window": "25ms", "align": "clock""#;
    let policy = policy(&format!(r#"{window}, "reserve": 30"#), &daily(9999));
    each_run(&policy, RESENDS, |world, run| {
        let mut windows = Vec::from_iter(world.admitted.iter().map(|it| it.at_ms / 25));
        windows.sort_unstable();
        let counts = Vec::from_iter(windows.chunk_by(u64::eq).map(<[_]>::len));
        assert!(counts.len() > 3 && counts.iter().all(|&count| count <= 30), "{run}: {counts:?}");
    });
}

#[test]
fn a_bucket_with_reserves_passes_its_burst_by_at_most_100_ms_of_refill() {
    let bucket = r#""kind": "tokenBucket", "capacity": 40, "refill": 200, "reserve": 40"#;
    each_run(&policy(bucket, &daily(9999)), RESENDS, |world, run| {
        let mut times = Vec::from_iter(world.admitted.iter().map(|it| it.at_ms));
        times.sort_unstable();
        assert!(times.len() > 40, "{run}");
        for (first, start) in times.iter().enumerate() {
            for (count, end) in (1..).zip(&times[first..]) {
                assert!(count <= 40 + (end - start + 100) * 200 / 1000, "{run}");
            }
        }
    });
}
