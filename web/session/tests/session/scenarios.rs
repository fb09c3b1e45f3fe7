//! Chosen rows, lanes, retries, pins and inspection.

use tokenweir_analysis::{ReplayOptions, replay_with};
use tokenweir_logs::{Logs, ReadOptions};
use tokenweir_web_model::protocol::Reason;
use tokenweir_web_model::work::Scenario;

use super::*;

const VISITS: &str = "timestampMs,client,path,team
0,ann,/items/1,red
1,ann,/items/2,red
2,bob,/login,blue
3,ann,/login,red
4,ann,/items/3,red
";

fn run(setting: Setting, log: &str) -> (Session, Summary) {
    let mut session = opened(setting, log, &LogOptions::default());
    let summary = summary(&mut session);
    (session, summary)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn retries_give_the_command_lines_totals_and_each_try_is_explained(
        mut requests in prop::collection::vec((0..1000_u64, 0..3_u8), 1..60),
        kind in prop::sample::select(&KINDS[..4]),
        retry in prop::sample::select(vec!["100ms", "10ms,200ms,after"]),
    ) {
        requests.sort_unstable();
        let (config, log) = (policy(&format!(r#"{kind}, "key": []"#)), log_of(&requests));
        let scenario = Scenario { retry: retry.into(), only: "client~c[01]".into(), ..Scenario::default() };
        let (mut session, summary) = run(Setting { scenario: scenario.clone(), ..setting(&config) }, &log);

        let mut options = ReplayOptions::default();
        (options.retry, options.rows.only) = (vec![scenario.retry], vec![scenario.only]);
        let logs = &mut Logs::new([tokenweir_logs::Log::from_bytes("log", log.as_bytes())], ReadOptions::default());
        let report = replay_with(&Policy::parse(&config).unwrap(), &options, logs).unwrap();
        let (totals, own, theirs) = (summary.totals, summary.retries.unwrap(), report.retries.unwrap());
        prop_assert_eq!([totals.passed(), totals[Outcome::RateLimited]].map(u64::from), [report.allowed, report.rate_limited]);
        prop_assert_eq!((own.sent, own.rescued, Some(summary.left_out_rows)), (theirs.sent, theirs.rescued, report.left_out_rows));
        prop_assert_eq!(own.busiest_second[1], theirs.busiest_second.requests);
        for row in rows(&mut session) {
            prop_assert_eq!(explanation(&mut session, row.index).steps[0].verdict.passed(), row.outcome.passed());
        }
    }
}

#[test]
fn rows_that_are_left_out_still_use_up_tokens() {
    let scenario = Scenario { exclude: "path=/items/{id}".into(), ..Scenario::default() };
    let config = policy(r#""kind": "fixedWindow", "limit": 2, "window": "1s""#);
    let (mut session, summary) = run(Setting { scenario, ..setting(&config) }, VISITS);
    assert_eq!((summary.totals[Outcome::RateLimited], summary.left_out_rows), (1, 3));
    assert_eq!(tracks(&mut session, "ann", Span::between(0.0, 2.0), 1)[0].columns[0].last, 0.0);
}

#[test]
fn lanes_go_by_any_attribute_the_route_or_the_rule() {
    let expected = [
        ("team", [("red", 4), ("blue", 1)]),
        ("route", [("/items/{id}", 3), ("/login", 2)]),
        ("rule", [("r", 1), ("(none)", 4)]),
    ];
    for (by, expected) in expected {
        let (mut session, _) =
            run(Setting { lanes: by.into(), ..setting(&policy(KINDS[0])) }, VISITS);
        let found = lanes(&mut session, Span::between(0.0, 9.0));
        assert_eq!(Vec::from_iter(found.iter().map(|it| (&*it.name, it.totals.total()))), expected);
        let filter = Filter { lane: Some(expected[1].0.into()), ..Filter::default() };
        assert_eq!(listed(&mut session, filter).len(), expected[1].1 as usize);
    }
}

#[test]
fn unknown_clients_are_not_counted_as_clients() {
    let plans = "plan=p capacity=1 refill=1\nclient=ann plan=p";
    let (_, summary) = run(setting(plans), "0,ann,GET,/\n0,nobody,GET,/\n");
    assert_eq!(summary.clients, 1);
}

#[test]
fn a_pin_has_its_own_default_plan() {
    let plans = "plan=small capacity=1 refill=1\nplan=large capacity=9 refill=1";
    let pinned = Some((plans.into(), "large".into()));
    let (mut session, summary) = run(
        Setting { default_plan: "small".into(), pinned, ..setting(plans) },
        &log_of(&[(0, 0); 3]),
    );
    assert_eq!(summary.comparison.unwrap().unwrap().total.newly_denied, 2);
    assert_eq!(
        listed(&mut session, Filter { reason: Some(Reason::NewlyDenied), ..Filter::default() }),
        [1, 2]
    );
}

#[test]
fn an_inspection_has_the_limits_of_the_config_or_else_of_the_draft() {
    for is_own_config in [true, false] {
        let setting = Setting { inspects: true, is_own_config, ..setting(&policy(KINDS[0])) };
        let mut session = opened(setting, VISITS, &LogOptions::default());
        let Response::Inspected(Ok(found)) = session.query(Request::Inspect) else { panic!() };
        assert_eq!(
            (&found.routes[0], &*found.peaks[0].clients),
            (&("/items/{id}".into(), 3), &[(1, 1), (4, 1)][..])
        );
        assert_eq!(found.peaks[0].limits[0] == ("r".into(), 9), is_own_config);
        assert!(Policy::parse(&found.draft.unwrap().policy).is_ok());
    }
}
