//! Where calendar windows end, in the places and years in which that is hard.

use jiff::Timestamp;
use serde_json::{Value, json};
use tokenweir_core::{
    Gateway, Policy, Request,
    driver::{AsDecision, DecideOptions, Detail, Query, Task, Time},
    limits::MAX_TIMESTAMP_MS,
};

use crate::{gateway, one_rule};

const HOUR_MS: u64 = 3_600_000;
const DAY_MS: u64 = 24 * HOUR_MS;

fn ms(time: &str) -> u64 {
    time.parse::<Timestamp>().unwrap().as_millisecond().try_into().unwrap()
}

/// A policy of one request in each period.
fn one_in(mut fields: Value) -> String {
    (fields["kind"], fields["limit"]) = (json!("calendarWindow"), json!(1));
    one_rule(fields)
}

/// When the window that opens at a time ends. The next request passes then, and no sooner.
fn end_of(fields: &Value, time: u64) -> u64 {
    let mut gateway = gateway(&one_in(fields.clone()));
    let mut at = |time| gateway.handle(&Request::at(time)).unwrap();
    let end = time + at(time).reset_after_ms().unwrap();
    assert_eq!(at(end - 1).retry_after_ms(), Some(1), "{fields}");
    assert!(at(end).allowed(), "{fields}");
    end
}

#[test]
fn a_day_lasts_from_its_first_instant_to_that_of_the_next() {
    for (zone, start, minutes) in [
        ("UTC", "1970-01-01T00:00Z", 24 * 60),
        ("Asia/Kathmandu", "2026-06-01T00:00+05:45", 24 * 60),
        ("Europe/Berlin", "2026-03-29T00:00+01", 23 * 60),
        ("Europe/Berlin", "2026-10-25T00:00+02", 25 * 60),
        ("Australia/Lord_Howe", "2026-04-05T00:00+11", 24 * 60 + 30),
        // Midnight is skipped, so the second of these days begins at 01:00.
        ("America/Havana", "2024-03-09T00:00-05", 24 * 60),
        ("America/Havana", "2024-03-10T01:00-04", 23 * 60),
        // Midnight comes twice, and the first one counts.
        ("America/Havana", "2024-11-02T00:00-04", 24 * 60),
        ("America/Havana", "2024-11-03T00:00-04", 25 * 60),
        // At midnight the clocks go back to 23:00.
        ("America/Sao_Paulo", "2018-02-17T00:00-02", 25 * 60),
        // Samoa had no 30 December 2011.
        ("Pacific/Apia", "2011-12-29T00:00-10", 24 * 60),
        ("Pacific/Apia", "2011-12-31T00:00+14", 24 * 60),
        // At 00:01 the clocks went back into the day before, which did not begin again.
        ("America/St_Johns", "2010-11-07T00:00-02:30", 25 * 60),
    ] {
        let (fields, first) = (json!({ "period": "day", "zone": zone }), ms(start));
        let end = first + minutes * 60_000;
        for time in [first, first + HOUR_MS / 2, first + HOUR_MS, end - HOUR_MS, end - 1] {
            assert_eq!(end_of(&fields, time), end, "{zone}, {} ms after {start}", time - first);
        }
    }
}

#[test]
fn longer_periods_end_on_their_next_start_day() {
    for (period, start_day, today, want) in [
        ("week", json!(null), "2026-12-27", "2026-12-28"),
        ("week", json!(null), "2026-12-28", "2027-01-04"),
        ("week", json!("sun"), "2026-12-27", "2027-01-03"),
        ("month", json!(null), "2026-12-31", "2027-01-01"),
        ("month", json!(15), "2026-01-14", "2026-01-15"),
        ("month", json!(15), "2026-01-15", "2026-02-15"),
        ("month", json!(31), "2026-01-31", "2026-02-28"),
        ("month", json!(31), "2026-02-28", "2026-03-31"),
        ("month", json!(31), "2026-03-31", "2026-04-30"),
        ("month", json!(30), "2028-02-28", "2028-02-29"),
        ("month", json!(29), "2000-02-01", "2000-02-29"),
        ("month", json!(29), "2100-02-01", "2100-02-28"),
        ("month", json!(29), "2800-02-01", "2800-02-29"),
        ("month", json!(29), "9900-02-01", "9900-02-28"),
        ("year", json!(null), "2028-01-01", "2029-01-01"),
        ("year", json!(null), "2769-12-31", "2770-01-01"),
        ("year", json!(null), "2770-01-01", "2771-01-01"),
    ] {
        let mut fields = json!({ "period": period, "zone": "Asia/Tokyo" });
        if !start_day.is_null() {
            fields["startDay"] = start_day;
        }
        let [today, want] = [today, want].map(|day| ms(&format!("{day}T00:00+09")));
        for time in [today, today + DAY_MS - 1] {
            assert_eq!(end_of(&fields, time), want, "{fields} at {time}");
        }
    }
}

#[test]
fn the_calendar_holds_until_the_latest_time() {
    // That is Friday 27 September 33658, at 01:46 UTC and 03:46 in Berlin.
    let midnight = MAX_TIMESTAMP_MS / DAY_MS * DAY_MS;
    for (period, days, hours_ahead) in
        [("day", 1, 2), ("week", 3, 2), ("month", 4, 2), ("year", 96, 1)]
    {
        let mut gateway = gateway(&one_in(json!({ "period": period, "zone": "Europe/Berlin" })));
        let wait = gateway.handle(&Request::at(MAX_TIMESTAMP_MS)).unwrap().reset_after_ms();
        let end = midnight + days * DAY_MS - hours_ahead * HOUR_MS;
        assert_eq!(wait, Some(end - MAX_TIMESTAMP_MS), "{period}");
    }
}

#[test]
fn a_window_keeps_its_end_under_another_start_day_or_config() {
    let mut gateway = gateway(&one_in(json!({ "period": "month", "startDay": { "from": "day" } })));
    let wait = |gateway: &mut Gateway, time: &str, day: &str| {
        let attributes = [("day", day)];
        let decision = gateway.handle(&Request::at(ms(time)).attributes(&attributes)).unwrap();
        (decision.allowed(), decision.reset_after_ms().unwrap() / DAY_MS)
    };
    assert_eq!(wait(&mut gateway, "2026-01-10T00:00Z", "20"), (true, 10));
    assert_eq!(wait(&mut gateway, "2026-01-12T00:00Z", "11"), (false, 8));
    gateway.set_policy(Policy::parse(&one_in(json!({ "period": "day" }))).unwrap());
    assert_eq!(wait(&mut gateway, "2026-01-19T00:00Z", ""), (false, 1));
    assert_eq!(wait(&mut gateway, "2026-01-20T00:00Z", ""), (true, 1));
}

#[test]
fn a_step_of_the_wall_clock_opens_no_second_window_in_one_day() {
    let start = ms("2026-06-01T23:00Z");
    // For each hour after the step, whether a request passes.
    for (step_hours, want) in [
        (0, [true, false, false, false]),
        (-2, [false, false, true, false]),
        (5, [true, false, false, false]),
        (48, [true, false, false, false]),
    ] {
        let mut gateway = gateway(&one_in(json!({ "period": "day" })));
        let mut passes = |now_ms: u64, step_hours: i64| {
            let wall_ms = now_ms.strict_add_signed(step_hours * HOUR_MS as i64);
            let (request, time) = (Request::at(now_ms), Time { now_ms, wall_ms });
            let queries = [Query { request: &request, options: DecideOptions::default() }];
            gateway
                .perform(Task::Decide(&queries, Detail::Levels), time, AsDecision)
                .unwrap()
                .allowed()
        };
        assert!(passes(start, 0) && !passes(start + 1, step_hours));
        let hours = [1, 2, 3, 4].map(|hour| passes(start + hour * HOUR_MS, step_hours));
        assert_eq!(hours, want, "a step of {step_hours} hours");
    }
}
