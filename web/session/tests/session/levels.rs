//! A level is the one that the chosen client meets, and an explanation is exact enough to check.

use super::*;

const HOUR: u64 = 3_600_000;

fn levels_and_limits(
    session: &mut Session,
    client: &str,
    visible: Span,
    columns: usize,
) -> Vec<(f64, f64)> {
    let track = tracks(session, client, visible, columns).remove(0);
    track.columns.iter().map(|column| (column.last, column.limit)).collect()
}

#[test]
fn a_shared_key_is_drawn_under_the_chosen_clients_own_limit() {
    let config = policy(
        r#""kind": "fixedWindow", "limit": 2, "window": "1h", "key": [],
        "overrides": [{ "when": { "client": "c1" }, "limit": 9 }]"#,
    );
    let mut session = replayed(&config, &log_of(&[(0, 0), (100, 1), (200, 1), (300, 0)]));
    let visible = Span::between(-50.0, 250.0);
    assert_eq!(
        levels_and_limits(&mut session, "c0", visible, 3),
        [(1.0, 2.0), (0.0, 2.0), (0.0, 2.0)]
    );
    assert_eq!(
        levels_and_limits(&mut session, "c1", visible, 3),
        [(8.0, 9.0), (7.0, 9.0), (6.0, 9.0)]
    );
}

#[test]
fn a_schedule_is_drawn_before_the_first_request_and_where_it_lifts_the_limit() {
    let config = policy(&format!(
        r#"{}, "overrides": [{{ "when": {{ "time": {{ "from": "02:00", "to": "05:00" }} }}, "capacity": 1 }},
        {{ "when": {{ "time": {{ "from": "05:00", "to": "06:00" }} }}, "unlimited": true }}]"#,
        KINDS[0]
    ));
    let mut session = replayed(&config, &log_of(&[(0, 1), (3 * HOUR, 0), (7 * HOUR, 1)]));
    let visible = Span::between(0.5 * HOUR as f64, 6.5 * HOUR as f64);
    let limits = levels_and_limits(&mut session, "c0", visible, 6).into_iter().map(|it| it.1);
    assert_eq!(limits.collect::<Vec<_>>(), [3.0, 1.0, 1.0, 1.0, -1.0, 3.0]);
}

#[test]
fn a_queue_shows_its_wait_beyond_max_delay() {
    let config = policy(r#""kind": "leakyBucket", "rate": 1, "maxDelay": "2s""#).replace(
        r#""rules": ["r"]"#,
        r#""cost": { "methods": { "POST": 3 }, "default": 1 }, "rules": ["r"]"#,
    );
    let mut session = replayed(&config, "6000,a,GET,/\n6100,a,POST,/\n6200,a,GET,/\n");
    assert_eq!(
        [1, 2].map(|row| explanation(&mut session, row).steps.remove(0).sentence),
        [
            "POST finds a wait of 900 ms, which is within the maxDelay of 2 s, so it is held for 900 ms. It costs 3, which makes the wait 3.9 s.",
            "GET finds a wait of 3.8 s, which is over the maxDelay of 2 s, retry in 1.8 s.",
        ]
    );
    let drawn = levels_and_limits(&mut session, "a", Span::between(6000.0, 6150.0), 1);
    assert_eq!((drawn[0].0.round(), drawn[0].1), (3850.0, 2000.0));
}

#[test]
fn a_late_row_is_marked_where_it_was_decided() {
    let config = policy(r#""kind": "tokenBucket", "capacity": 2, "refill": 1"#);
    let mut session =
        replayed(&config, &log_of(&[0, 8000, 8000, 4000, 5000].map(|time| (time, 0))));
    let track = tracks(&mut session, "c0", Span::between(-500.0, 8500.0), 9).remove(0);
    assert_eq!(track.columns.iter().position(|column| column.denied > 0), Some(8));
    let mark = explanation(&mut session, 3).steps[0].mark.unwrap();
    assert_eq!((mark.state, mark.time, mark.level), (track.state, 8000, 0.0));
}

#[test]
fn each_rule_that_denies_counts_and_the_longest_wait_is_named() {
    let config = r#"{ "rules": {
        "second": { "kind": "fixedWindow", "limit": 1, "window": "1s" },
        "trial": { "kind": "fixedWindow", "limit": 1, "window": "1d", "shadow": true },
        "minute": { "kind": "fixedWindow", "limit": 1, "window": "1m" }
    }, "resources": { "all": { "rules": ["trial", "second", "minute"] } } }"#;
    let log = log_of(&[(0, 0), (100, 0), (60_000, 0)]);
    let (mut session, summary) = replayed_with(config, &log, &LogOptions::default());
    assert_eq!(summary.rules, ["minute", "second", "trial"].map(|rule| (rule.into(), 1)));
    let marks = tracks(&mut session, "c0", Span::between(-1.0, 61_000.0), 1);
    assert_eq!(Vec::from_iter(marks.iter().map(|track| track.columns[0].denied)), [1, 1, 1]);
    assert_eq!(
        explanation(&mut session, 1).remark,
        "2 rules deny it. The longest wait counts, which is that of minute: 59.9 s."
    );
}

#[test]
fn a_late_decision_is_the_same_from_a_checkpoint() {
    let config = policy(&format!(r#"{}, "key": []"#, KINDS[0]));
    let log = log_of(&Vec::from_iter((0..20_000).map(|row| (row * 100, (row % 3) as u8))));
    let mut gateway = Gateway::new(Policy::parse(&config).unwrap());
    let requests = RequestLog::parse(&log).unwrap();
    let decisions = Vec::from_iter(requests.into_iter().map(|it| gateway.handle(it).unwrap()));
    let mut session = replayed(&config, &log);
    for index in [19_999, 2048, 2047, 10_003, 10_004] {
        let (it, decision) = (explanation(&mut session, index), &decisions[index]);
        assert_eq!(it.steps[0].verdict.passed(), decision.allowed());
        assert_eq!(it.row.wait_ms, decision.retry_after_ms().or(Some(0)));
    }
}

#[test]
fn a_level_follows_from_clients_that_share_a_state_only_through_others() {
    let config = r#"{ "rules": {
        "address": { "kind": "fixedWindow", "limit": 9, "window": "1h", "key": ["ip"] },
        "mailbox": { "kind": "fixedWindow", "limit": 1, "window": "1h", "key": ["target"] }
    }, "resources": { "all": { "rules": ["address", "mailbox"] } } }"#;
    // Since c has filled the mailbox, b's first request is denied, and takes nothing from a's address.
    let log = "timestampMs,client,ip,target\n0,apart,192.0.2.3,w\n100,c,192.0.2.2,x\n\
        200,b,192.0.2.1,x\n300,b,192.0.2.1,y\n400,a,192.0.2.1,z\n";
    let mut session = replayed(config, log);
    let visible = Span::between(150.0, 450.0);
    let levels = levels_and_limits(&mut session, "a", visible, 3).into_iter().map(|it| it.0);
    assert_eq!(levels.collect::<Vec<_>>(), [9.0, 8.0, 7.0]);
    assert_eq!(levels_and_limits(&mut session, "apart", visible, 1), [(8.0, 9.0)]);
}
