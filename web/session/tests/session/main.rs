//! The worker's answers, checked against the engine and against plain counting.

#![allow(clippy::unwrap_used)]

mod levels;
mod matching;
mod nginx;
mod outcomes;
mod scenarios;
mod secrets;
mod spread;
mod tuning;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tokenweir_core::{Gateway, Policy, RequestLog};
use tokenweir_web_model::log::{Log, LogOptions};
use tokenweir_web_model::protocol::{
    Counts, Explanation, Filter, Lane, LevelsQuery, Outcome, Pick, Request, Response, Row,
    RowsQuery, Setting, Summary, TimelineQuery, Track,
};
use tokenweir_web_model::samples::SAMPLES;
use tokenweir_web_model::span::Span;
use tokenweir_web_session::Session;

/// One rule of each kind, with room for three requests or so.
const KINDS: [&str; 5] = [
    r#""kind": "tokenBucket", "capacity": 3, "refill": 7"#,
    r#""kind": "fixedWindow", "limit": 3, "window": "300ms""#,
    r#""kind": "slidingWindow", "limit": 3, "window": "300ms""#,
    r#""kind": "leakyBucket", "rate": 10, "maxDelay": "200ms""#,
    r#""kind": "concurrency", "limit": 3, "leaseTtl": "300ms""#,
];

fn policy(rule: &str) -> String {
    format!(
        r#"{{ "rules": {{ "r": {{ {rule} }} }}, "resources": {{ "all": {{ "rules": ["r"] }} }} }}"#
    )
}

fn setting(config: &str) -> Setting {
    Setting { config: config.into(), ..Setting::default() }
}

fn opened(setting: Setting, log: &str, options: &LogOptions) -> Session {
    let mut session = Session::full();
    let Response::Configured(check) = session.configure(setting) else { panic!("it is full") };
    assert!(check.amounts.is_some(), "{:?}", check.problems);
    let mut loading = session.start_loading(options, vec![("log".into(), log.as_bytes())]).unwrap();
    while loading.step().unwrap() {}
    session.finish_loading(loading).expect("the log is whole");
    session
}

fn summary(session: &mut Session) -> Summary {
    let Response::Replayed(summary) = session.replay() else { panic!("nothing was replayed") };
    *summary.unwrap()
}

fn replayed_with(config: &str, log: &str, options: &LogOptions) -> (Session, Summary) {
    let mut session = opened(setting(config), log, options);
    let summary = summary(&mut session);
    (session, summary)
}

fn listed(session: &mut Session, filter: Filter) -> Vec<usize> {
    let query = RowsQuery { filter, times: None, first: 0, count: 99, chosen: None };
    let Response::Rows(rows) = session.query(Request::Rows(query)) else { panic!("no rows") };
    rows.rows.iter().map(|row| row.index).collect()
}

fn lanes(session: &mut Session, visible: Span) -> Vec<Lane> {
    let (whole, search) = (visible, String::new());
    let query = TimelineQuery {
        whole,
        visible,
        columns: 500,
        search,
        first_lane: 0,
        lanes: 9,
        chosen: None,
    };
    let Response::Timeline(timeline) = session.query(Request::Timeline(query)) else {
        panic!("no timeline")
    };
    timeline.lanes
}

fn replayed(config: &str, log: &str) -> Session {
    let holds_leases = LogOptions {
        columns: [("durationMs".into(), String::new())].into(),
        ..LogOptions::default()
    };
    replayed_with(config, log, &holds_leases).0
}

fn rows(session: &mut Session) -> Vec<Row> {
    let query = RowsQuery {
        filter: Filter::default(),
        times: None,
        first: 0,
        count: usize::MAX,
        chosen: None,
    };
    let Response::Rows(rows) = session.query(Request::Rows(query)) else { panic!("no rows") };
    rows.rows
}

fn tracks(session: &mut Session, client: &str, visible: Span, columns: usize) -> Vec<Track> {
    let query = LevelsQuery { client: Some(client.into()), visible, columns };
    let Response::Levels(levels) = session.query(Request::Levels(query)) else {
        panic!("no levels")
    };
    levels.tracks
}

fn explanation(session: &mut Session, row: usize) -> Explanation {
    let Response::Explained(it) = session.query(Request::Explain(Pick::Row(row))) else {
        panic!("no such row")
    };
    it
}

fn log_of(requests: &[(u64, u8)]) -> String {
    requests.iter().map(|(time, client)| format!("{time},c{client},GET,/\n")).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn columns_hold_what_plain_counting_finds(
        requests in prop::collection::vec((0..4000_u64, 0..3_u8), 1..900),
        columns in prop::sample::select(vec![1, 4, 64]),
    ) {
        let mut session = replayed(&policy(KINDS[0]), &log_of(&requests));
        let (whole, visible) = (Span::between(0.0, 4096.0), Span::between(1024.0, 3072.0));
        let query = TimelineQuery { whole, visible, columns, search: String::new(), first_lane: 0, lanes: 9, chosen: None };
        let Response::Timeline(timeline) = session.query(Request::Timeline(query)) else { panic!("no timeline") };

        let rows = rows(&mut session);
        let count = |span: Span, client: Option<&str>| {
            let mut counts = vec![Counts::default(); columns];
            for row in rows.iter().filter(|row| span.contains(row.time as f64) && client.is_none_or(|id| id == row.client)) {
                counts[(span.fraction_of(row.time as f64) * columns as f64) as usize][row.outcome] += 1;
            }
            counts
        };
        prop_assert_eq!(timeline.overview.0, count(whole, None));
        prop_assert_eq!(timeline.traffic.0, count(visible, None));
        prop_assert!(timeline.lanes.iter().rev().is_sorted_by_key(|lane| lane.totals[Outcome::RateLimited]));
        for lane in timeline.lanes {
            prop_assert_eq!(lane.columns.0, count(visible, Some(&lane.name)));
        }
    }

    /// The state is shared, so the chosen client's level also falls with the other's requests.
    #[test]
    fn every_kind_is_drawn_at_the_engines_level_each_millisecond(
        mut requests in prop::collection::vec((1..1000_u64, 0..2_u8), 0..25),
        kind in prop::sample::select(&KINDS[..]),
    ) {
        requests.extend([(0, 0), (1000, 0)]);
        requests.sort_unstable();
        let (config, log) = (policy(&format!(r#"{kind}, "key": []"#)), log_of(&requests));
        // Each column ends a hair after a whole millisecond.
        let visible = Span::between(-0.999, 999.001);
        let track = tracks(&mut replayed(&config, &log), "c0", visible, 1000).remove(0);

        let mut gateway = Gateway::new(Policy::parse(&config).unwrap());
        for (time, column) in (0..).zip(track.columns.iter()) {
            let now: Vec<_> = requests.iter().copied().filter(|request| request.0 == time).collect();
            let mut denied = 0;
            for request in &RequestLog::parse(&log_of(&now)).unwrap() {
                let passed = gateway.handle(request).unwrap().allowed();
                denied += u64::from(!passed && request.get("client") == Some("c0"));
            }
            let level = gateway.levels(&tokenweir_core::Request::at(time)).unwrap().remove(0);
            let (level, slack) = if track.is_wait { (level.reset_after_ms() as f64, 1.1) } else { (level.tokens(), 0.03) };
            prop_assert!((column.last - level).abs() < slack, "{column:?} at {time}, not {level}");
            prop_assert_eq!(column.denied, denied);
        }
    }

    #[test]
    fn an_explanation_agrees_with_its_row(
        requests in prop::collection::vec((0..1000_u64, 0..3_u8), 1..30),
        key in prop::sample::select(vec![r#"["client"]"#, "[]"]),
    ) {
        let mut session = replayed(&policy(&format!(r#"{}, "key": {key}"#, KINDS[0])), &log_of(&requests));
        for row in rows(&mut session) {
            prop_assert_eq!(explanation(&mut session, row.index).steps[0].verdict, row.outcome);
        }
    }
}

#[test]
fn each_kind_has_its_own_words() {
    let sentences = KINDS.map(|kind| {
        let mut session = replayed(&policy(kind), &log_of(&[(0, 0), (0, 0), (0, 0), (50, 0)]));
        [1, 3].map(|row| explanation(&mut session, row).steps.remove(0).sentence)
    });
    let window = [
        "GET costs 1, the window had 2 of 3 left, which leaves 1.",
        "GET costs 1, the window had 0 of 3 left, retry in 250 ms.",
    ];
    let expected = [
        [
            "GET costs 1, the bucket held 2, which leaves 1.",
            "GET costs 1, the bucket held 0.35, retry in 93 ms.",
        ],
        window,
        window,
        [
            "GET finds a wait of 100 ms, which is within the maxDelay of 200 ms, so it is held for 100 ms. It costs 1, which makes the wait 200 ms.",
            "GET finds a wait of 250 ms, which is over the maxDelay of 200 ms, retry in 50 ms.",
        ],
        [
            "GET costs 1, 2 of 3 were free, which leaves 1.",
            "GET costs 1, 0 of 3 were free, retry in at most 250 ms, or as soon as enough requests end.",
        ],
    ];
    assert_eq!(sentences, expected);
}

#[test]
fn the_limit_in_force_changes_on_the_hour_and_not_at_the_next_request() {
    let peak = r#""overrides": [{ "when": { "time": { "from": "01:00", "to": "05:00" } }, "capacity": 1 }]"#;
    let hours = 3_600_000;
    let mut session = replayed(
        &policy(&format!("{}, {peak}", KINDS[0])),
        &log_of(&[(0, 0), (3 * hours, 0), (4 * hours, 0), (8 * hours, 0)]),
    );

    let track =
        tracks(&mut session, "c0", Span::between(-0.5 * hours as f64, 7.5 * hours as f64), 8)
            .remove(0);
    assert_eq!(
        track.columns.iter().map(|column| column.limit as u8).collect::<Vec<_>>(),
        [3, 1, 1, 1, 1, 3, 3, 3]
    );
}

#[test]
fn a_peak_that_falls_wholly_between_two_requests_is_drawn() {
    let peak = r#""overrides": [{ "when": { "time": { "from": "01:00", "to": "02:00" } }, "capacity": 1 }]"#;
    let hours = 3_600_000;
    let mut session =
        replayed(&policy(&format!("{}, {peak}", KINDS[0])), &log_of(&[(0, 0), (8 * hours, 0)]));

    let track =
        tracks(&mut session, "c0", Span::between(-0.5 * hours as f64, 3.5 * hours as f64), 4)
            .remove(0);
    assert_eq!(
        track.columns.iter().map(|column| column.limit as u8).collect::<Vec<_>>(),
        [3, 1, 3, 3]
    );
}

#[test]
fn a_row_that_cannot_be_decided_is_skipped_and_the_others_keep_their_decisions() {
    let config = policy(KINDS[0])
        .replace(r#""rules": ["r"]"#, r#""cost": { "sum": ["n"] }, "rules": ["r"]"#);
    let log = "timestampMs,client,n\n0,a,2\n0,b,many\n0,a,2\n";
    let (mut session, summary) =
        replayed_with(&config, log, &LogOptions { skip_bad_rows: true, ..LogOptions::default() });

    assert_eq!((summary.clients, summary.log.skipped.len()), (1, 1));
    let decided: Vec<_> = rows(&mut session).iter().map(|row| (row.index, row.outcome)).collect();
    assert_eq!(decided, [(0, Outcome::Allowed), (2, Outcome::RateLimited)]);
}

#[test]
fn each_sample_is_clean_and_has_something_to_show() {
    for sample in SAMPLES {
        let Log::Text(log) = sample.work().log else { panic!("a sample is text") };
        let (_, summary) = replayed_with(sample.config, &log, &LogOptions::default());
        assert_eq!(summary.notices, [""; 0], "{}", sample.title);
        let checked = Session::full().configure(setting(sample.config));
        assert!(matches!(checked, Response::Configured(check) if check.problems.is_empty()));
        assert!(
            summary.totals[Outcome::Allowed] > 0 && !summary.rules.is_empty(),
            "{}",
            sample.title
        );
    }
}
