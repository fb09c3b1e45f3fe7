//! Calendar windows and supplied limits, shared between nodes.

use serde_json::json;
use tokenweir::{Decision, ManualClock, OwnedRequest};
use tokenweir_tests::RedisServer;

use crate::{Node, node, node_on, patient, policy};

const DAY_MS: u64 = 86_400_000;

/// Midnight at the start of 15 January 2027, in Berlin.
const START_MS: u64 = 1_799_967_600_000;

async fn ask(node: &Node, quota: u64, billing_day: u64) -> Decision {
    let request = OwnedRequest::new()
        .with("client", "a")
        .with("quota", quota)
        .with("billingDay", billing_day);
    node.check(&request.as_request()).await.expect("a valid request").detach()
}

fn monthly() -> tokenweir::Policy {
    policy(json!({ "monthly": {
        "kind": "calendarWindow", "period": "month", "zone": "Europe/Berlin",
        "limit": { "from": "quota", "default": 1 }, "startDay": { "from": "billingDay", "default": 1 },
    } }))
}

#[tokio::test]
async fn nodes_share_a_window_that_keeps_its_end_under_any_supplied_values() {
    let (redis, clock) = (RedisServer::start(), ManualClock::new(START_MS));
    let start =
        |()| node_on(patient(&redis.url()).test_clock(clock.clone()).build().unwrap(), &monthly());
    let [one, other] = [(); 2].map(start);
    assert_eq!(ask(&one, 2, 20).await.reset_after_ms(), Some(5 * DAY_MS));
    assert_eq!(ask(&other, 2, 25).await.remaining(), Some(0));
    assert_eq!(ask(&one, 2, 25).await.retry_after_ms(), Some(5 * DAY_MS));
    assert_eq!(ask(&one, 10, 25).await.remaining(), Some(7));

    clock.advance(std::time::Duration::from_millis(5 * DAY_MS));
    let next = ask(&other, 2, 25).await;
    assert_eq!((next.remaining(), next.reset_after_ms()), (Some(1), Some(5 * DAY_MS)));
}

#[tokio::test]
async fn the_key_expires_at_the_end_of_its_window() {
    let redis = RedisServer::start();
    let node = node(&redis.url(), &monthly());
    let expiry = || {
        let said = redis.cli(&["PEXPIRETIME", "tokenweir:{a}:monthly:calendarWindow:client"]);
        said.parse::<u64>().expect("the key expires")
    };
    let first = ask(&node, 5, 20).await;
    let ends_at = expiry();
    // Berlin's days begin at 22:00 or 23:00 in UTC, and a key outlasts its state a little.
    let time_of_day_s = ends_at % DAY_MS / 1000;
    assert!([22 * 3600, 23 * 3600].contains(&time_of_day_s), "{ends_at}");
    let now_s: u64 = redis.cli(&["TIME"]).lines().next().unwrap().parse().unwrap();
    assert!((ends_at - now_s * 1000).abs_diff(first.reset_after_ms().unwrap()) < DAY_MS / 2);

    assert_eq!(ask(&node, 9, 3).await.remaining(), Some(7));
    assert_eq!(expiry() / 1000, ends_at / 1000);
}
