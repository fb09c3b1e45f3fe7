//! Finishes, debt and bans.

use tokenweir_web_model::protocol::Reason;

use super::*;

/// A policy whose one resource has `fields`.
fn finishing(rule: &str, fields: &str) -> String {
    policy(rule).replace(r#""rules": ["r"]"#, &format!(r#"{fields}, "rules": ["r"]"#))
}

fn run(config: &str, log: &str) -> (Session, Summary) {
    replayed_with(config, log, &LogOptions::default())
}

fn sentences(session: &mut Session, row: usize) -> Vec<String> {
    explanation(session, row).steps.into_iter().map(|step| step.sentence).collect()
}

fn sample(title: &str) -> (Session, Summary) {
    let sample = SAMPLES.iter().find(|sample| sample.title.contains(title)).unwrap();
    let Log::Text(log) = sample.work().log else { panic!("a sample is text") };
    run(sample.config, &log)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 120, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    /// The engine that it is held to is finished by hand, as a live one is.
    #[test]
    fn a_finish_changes_the_level_at_its_own_time(
        mut requests in prop::collection::vec((1..1000_u64, 0..2_u8, prop_oneof![Just(0), 1..400_u64], 0..6_u8), 0..25),
        kind in prop::sample::select(&KINDS[..4]),
        key in prop::sample::select(vec![r#"["client"]"#, r#"["org"]"#]),
        ban in prop::sample::select(vec!["", r#", "ban": { "for": "90ms" }"#]),
    ) {
        requests.extend([(0, 0, 120, 5), (1000, 0, 0, 1)]);
        requests.sort_unstable();
        let config = finishing(&format!(r#"{kind}, "key": {key}{ban}"#), r#""finalCost": { "sum": ["n"] }"#);
        let lines = requests.iter().map(|(time, client, lasts, n)| format!("{time},c{client},{lasts},{n},acme\n"));
        let log = format!("timestampMs,client,durationMs,n,org\n{}", lines.collect::<String>());
        let track = tracks(&mut run(&config, &log).0, "c0", Span::between(-0.999, 999.001), 1000).remove(0);

        let (mut gateway, mut open) = (Gateway::new(Policy::parse(&config).unwrap()), Vec::new());
        let mut lowest = 0.0_f64;
        for (time, column) in (0..).zip(track.columns.iter()) {
            let now = tokenweir_core::Request::at(time).attributes(&[("org", "acme")]);
            let finish_due = |gateway: &mut Gateway, open: &mut Vec<(u64, _, String)>| {
                for (_, lease, n) in open.extract_if(.., |(end, ..)| *end == time) {
                    gateway.finish(&lease, &now.attributes(&[("n", n.as_str())]));
                }
            };
            finish_due(&mut gateway, &mut open);
            for &(_, client, lasts, n) in requests.iter().filter(|request| request.0 == time) {
                let decision = gateway.handle(&now.client(&format!("c{client}"))).unwrap();
                open.extend(decision.lease_id().map(|lease| (time + lasts, lease.clone(), n.to_string())));
                finish_due(&mut gateway, &mut open);
            }
            let level = gateway.levels(&now.client("c0")).unwrap().remove(0);
            // A ban hides from this reading when a queue is empty.
            let is_right = match track.is_wait {
                true => level.banned_for_ms().is_some() || (column.last - level.reset_after_ms() as f64).abs() < 1.1,
                false => (column.last - level.tokens()).abs() < 0.03,
            };
            prop_assert!(is_right, "{column:?} at {time}, not {level:?}");
            let is_drawn_banned = track.bans.iter().any(|ban| (ban.from..ban.to).contains(&(time as f64)));
            prop_assert_eq!(is_drawn_banned, level.banned_for_ms().is_some(), "at {}", time);
            lowest = lowest.min(level.tokens());
        }
        prop_assert!(track.floor < lowest + 0.03);
    }

    #[test]
    fn an_explanation_agrees_with_its_row_though_finishes_and_rows_are_out_of_order(
        requests in prop::collection::vec((0..1000_u64, 0..3_u8, 0..400_u64, 0..6_u8), 1..40),
    ) {
        let config = finishing(&format!(r#"{}, "ban": {{ "for": "50ms" }}"#, KINDS[0]), r#""finalCost": { "sum": ["n"] }"#);
        let lines = requests.iter().map(|(time, client, lasts, n)| format!("{time},c{client},{lasts},{n}\n"));
        let log = format!("timestampMs,client,durationMs,n\n{}", lines.collect::<String>());
        let (mut session, _) = replayed_with(&config, &log, &LogOptions { file_order: true, ..LogOptions::default() });
        for row in rows(&mut session) {
            let step = explanation(&mut session, row.index).steps.remove(0);
            prop_assert_eq!((step.verdict, step.banned_until.is_some()), (row.outcome, row.is_banned));
        }
    }
}

#[test]
fn a_large_sliding_window_is_drawn_with_its_finishes_too() {
    let config = finishing(
        r#""kind": "slidingWindow", "limit": 100000, "window": "1d""#,
        r#""cost": 2000, "finalCost": 5000"#,
    );
    let log = "timestampMs,client,durationMs\n0,a,150000\n300000,a,0\n600000,a,0\n";
    let track =
        tracks(&mut run(&config, log).0, "a", Span::between(10_000.0, 410_000.0), 4).remove(0);
    let levels: Vec<_> = track.columns.iter().map(|column| column.last as u32).collect();
    assert_eq!(levels, [98_000, 95_000, 90_000, 90_000]);
}

#[test]
fn an_explanation_says_what_a_row_cost_in_the_end_and_why() {
    let rule = r#""kind": "tokenBucket", "capacity": 10, "refill": 1"#;
    let fields = r#""countIf": { "status": 200 }, "cost": 2, "finalCost": { "sum": ["n"] }, "finishWithin": "5s""#;
    let log = "timestampMs,client,durationMs,status,n\n0,a,500,200,14\n0,b,0,500,9\n0,c,0,,9\n0,d,5000,200,9\n1000,a,0,200,1\n";
    let (mut session, _) = run(&finishing(rule, fields), log);
    assert_eq!(
        [0, 1, 2, 3].map(|row| sentences(&mut session, row).remove(1)),
        [
            "The request ends after 500 ms, and finalCost applies, so it is charged 14 in place of 2.",
            "The request ends at once, and countIf does not hold, so it is charged 0 in place of 2.",
            "The request ends at once, and the row does not give what countIf or finalCost needs, so its charge of 2 stands.",
            "The request ends after 5 s, and that is too late for finishWithin, so its charge of 2 stands.",
        ]
    );
    assert_eq!(
        sentences(&mut session, 4),
        ["The request costs 2, the bucket was 3 in debt, retry in 5 s."]
    );

    let (mut session, _) = run(&finishing(rule, r#""cost": 0, "finalCost": 4"#), log);
    assert_eq!(
        sentences(&mut session, 0)[0],
        "The request needs 1 and takes 0 for now, the bucket held 10, which leaves 10."
    );
}

#[test]
fn an_explanation_says_that_a_denied_request_is_counted() {
    let config = r#"{
        "rules": {
            "burst": { "kind": "tokenBucket", "capacity": 1, "refill": 1 },
            "tries": { "kind": "fixedWindow", "limit": 2, "window": "10s", "countDenied": true }
        },
        "resources": { "all": { "rules": ["burst", "tries"] } }
    }"#;
    let mut session = replayed(config, &log_of(&[(0, 0); 3]));
    let counted = "The rule has countDenied, so it is charged 1 all the same.";
    assert_eq!(
        [0, 1, 2].map(|row| sentences(&mut session, row).remove(1)),
        [
            "GET costs 1, the window had 2 of 2 left, which leaves 1.".into(),
            format!(
                "GET costs 1, the window had 1 of 2 left, but another rule denied it. {counted}"
            ),
            format!("GET costs 1, the window had 0 of 2 left, retry in 10 s. {counted}"),
        ]
    );
}

const BANNING: &str = r#""kind": "fixedWindow", "limit": 1, "window": "1s", "key": ["path"], "ban": { "for": ["2s", "5s"] }"#;
const TRIES: [(u64, u8); 6] = [(0, 0), (100, 0), (1500, 1), (2100, 0), (2200, 0), (9000, 2)];

#[test]
fn a_client_has_the_bans_that_it_began_or_met() {
    let (mut session, summary) = run(&policy(BANNING), &log_of(&TRIES));
    assert_eq!((summary.bans.count, summary.bans.clients), (2, 2));
    assert_eq!(summary.bans.longest, [("c0".into(), 7000), ("c1".into(), 2000)]);

    let spans = [Span::between(100.0, 2100.0), Span::between(2200.0, 7200.0)];
    let drawn: Vec<_> =
        lanes(&mut session, Span::between(0.0, 9000.0)).into_iter().map(|lane| lane.bans).collect();
    assert_eq!(drawn, [&spans[..], &spans[..1], &[]]);

    let filter = Filter { reason: Some(Reason::Banned), ..Filter::default() };
    let query = RowsQuery { filter, times: None, first: 0, count: 9, chosen: None };
    let Response::Rows(listed) = session.query(Request::Rows(query)) else { panic!("no rows") };
    assert_eq!(listed.rows.iter().map(|row| row.index).collect::<Vec<_>>(), [1, 2, 4]);

    let steps = [1, 2].map(|row| explanation(&mut session, row).steps.remove(0));
    assert_eq!(
        steps.each_ref().map(|step| (&*step.sentence, step.banned_until)),
        [
            (
                "GET costs 1, the window had 0 of 1 left, retry in 2 s. This request begins a ban of 2 s.",
                Some(2100)
            ),
            (
                "The key is banned for another 600 ms, whatever the request costs, retry in 600 ms.",
                Some(2100)
            ),
        ]
    );
}

#[test]
fn the_bans_of_a_shadow_rule_are_only_in_its_own_chart() {
    let (mut session, summary) =
        run(&policy(&format!(r#"{BANNING}, "shadow": true"#)), &log_of(&TRIES));
    assert_eq!(summary.bans.count, 0);
    assert!(rows(&mut session).iter().all(|row| !row.is_banned));
    assert_eq!(tracks(&mut session, "c0", Span::between(0.0, 9000.0), 90)[0].bans.len(), 2);
}

#[test]
fn the_guesser_is_banned_ever_longer_and_the_office_never() {
    let (_, summary) = sample("guesser");
    let minutes = |count: u64| count * 60_000;
    assert_eq!(
        summary.bans.longest,
        [("203.0.113.66".into(), minutes(80)), ("198.51.100.40".into(), minutes(5))]
    );
    assert_eq!(summary.throttled_clients, 2);
}

#[test]
fn the_llm_budget_runs_into_debt() {
    let (mut session, summary) = sample("LLM");
    let floors = ["code-agent", "support-bot"]
        .map(|client| tracks(&mut session, client, summary.times.unwrap(), 100)[0].floor);
    assert!(floors[0] < -5000.0 && floors[1] == 0.0, "{floors:?}");
}
