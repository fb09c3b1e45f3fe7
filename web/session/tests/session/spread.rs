//! The second total, which a large log gets after its first.

use tokenweir_web_model::log::LogOptions;
use tokenweir_web_model::protocol::{Outcome, Request, Response, Spread};
use tokenweir_web_session::Session;

use crate::{policy, replayed_with, setting, summary};

/// A bucket that lets 2 of 10 requests through if they come at once, and all if they are spread.
fn config(refill: u32) -> String {
    policy(&format!(r#""kind": "tokenBucket", "capacity": 2, "refill": {refill}"#))
}

fn log(seconds: u32) -> String {
    String::from_iter((0..10 * seconds).map(|row| format!("{},a,GET,/\n", row / 10 * 1000)))
}

fn in_the_end(session: &mut Session) -> Spread {
    loop {
        match session.query(Request::Spread) {
            Response::Spread(Spread::Pending) => {}
            Response::Spread(spread) => return spread,
            other => panic!("{other:?}"),
        }
    }
}

#[test]
fn a_small_log_has_it_at_once() {
    let (_, summary) = replayed_with(&config(10), &log(9), &LogOptions::default());
    assert_eq!(
        (summary.totals[Outcome::RateLimited], summary.spread),
        (72, Spread::RateLimited(0))
    );
}

#[test]
fn a_large_log_gets_that_of_the_latest_config_in_steps() {
    let (mut session, first) = replayed_with(&config(10), &log(4000), &LogOptions::default());
    assert_eq!((first.totals[Outcome::RateLimited], first.spread), (32_000, Spread::Pending));
    assert_eq!(session.query(Request::Spread), Response::Spread(Spread::Pending));

    session.configure(setting(&config(5)));
    assert_eq!(summary(&mut session).spread, Spread::Pending);
    // The first 2 tokens, and 5 a second up to the last request at 3999.9 s.
    assert_eq!(in_the_end(&mut session), Spread::RateLimited(40_000 - 2 - 19_999));
    assert_eq!(summary(&mut session).spread, Spread::RateLimited(19_999));
}

#[test]
fn a_fraction_of_a_second_in_the_last_row_leaves_none() {
    let log = log(4000) + "4000001,a,GET,/\n";
    let (mut session, _) = replayed_with(&config(10), &log, &LogOptions::default());
    assert_eq!(in_the_end(&mut session), Spread::None);
}
