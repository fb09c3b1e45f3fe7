use super::{TimeFault::*, *};

/// 2026-01-31T14:05:09Z.
const MOMENT: u64 = 1_769_868_309_000;

fn reader(change: impl FnOnce(&mut ReadOptions)) -> TimeReader {
    let mut options = ReadOptions::default();
    change(&mut options);
    TimeReader::new(&options).unwrap()
}

fn read(text: &str) -> Result<u64, TimeFault> {
    TimeReader::default().read(text, None)
}

#[test]
fn reads_one_second_in_every_spelling() {
    for text in [
        "1769868309",
        "1769868309000",
        "1769868309000000",
        "1769868309000000000",
        "1.769868309e9",
        "1.769868309E+12",
        "1,769,868,309",
        "2026-01-31T14:05:09Z",
        "2026-01-31t14:05:09z",
        "2026-01-31 14:05:09",
        "2026-01-31T15:05:09+01:00",
        "2026-01-31T10:35:09-0330",
        "2026-01-31 16:05:09+02",
        "2026-01-31 14:05:09 +0000 UTC",
        "2026-01-31 15:05:09 CET",
        "2026-01-31T15:05:09+01:00[Europe/Berlin]",
        "2026-01-31_14-05-09",
        "2026/01/31 - 14:05:09",
        "2026年1月31日 14:05:09",
        "20260131T140509Z",
        "20260131140509",
        "31/Jan/2026:17:35:09 +0330",
        "[31/Jan/2026:14:05:09 +0000]",
        "31-JAN-26 14:05:09",
        "31.01.2026 14:05:09",
        "31.1.2026 14.05.09",
        "31/01/2026 14:05:09",
        "1/31/2026 2:05:09 PM",
        "1/31/26, 2:05:09\u{202f}p.m.",
        "January 31st, 2026 at 2:05:09 pm",
        "Sat, 31 Jan 2026 14:05:09 GMT",
        "Sat Jan 31 14:05:09 2026",
        "Sat Jan 31 09:05:09 EST 2026",
        "Sat Jan 31 2026 15:05:09 GMT+0100 (Central European Standard Time)",
        "Jan 31, 2026 @ 14:05:09.000",
        "14:05:09 2026-01-31",
    ] {
        assert_eq!(read(text), Ok(MOMENT), "{text}");
    }
}

#[test]
fn cuts_off_what_is_finer_than_a_millisecond() {
    for text in [
        "1769868309.6019999",
        "1769868309,601",
        "1769868309601.9",
        "1769868309601999",
        "1769868309601999999",
        "2026-01-31 14:05:09.6019999",
        "2026-01-31 14:05:09,601",
        "31/Jan/2026:14:05:09.601 +0000",
        "20260131140509601",
    ] {
        assert_eq!(read(text), Ok(MOMENT + 601), "{text}");
    }
}

#[test]
fn midnight_and_noon_on_a_twelve_hour_clock() {
    assert_eq!(read("2026-01-31 12:00 AM"), read("2026-01-31"));
    assert_eq!(read("2026-01-31 12:00 PM"), read("2026-01-31 12:00"));
}

#[test]
fn names_what_is_wrong() {
    for (text, fault) in [
        ("", Unreadable),
        ("soon", Unreadable),
        ("#N/A", Unreadable),
        ("2026-01-31 14:05:09 or so", Unreadable),
        ("14:05:09", NoDate),
        ("Jan 31 14:05:09", NoYear),
        ("2026-02-30 10:00", NoSuchDay),
        ("2026-01-31 25:00", NoSuchDay),
        ("1969-12-31 23:00", OutOfRange),
        ("-5", OutOfRange),
        ("1.76987E+12", Rounded),
        ("1500", UnknownUnit),
        ("46053.5", UnknownUnit),
        ("1e9999", UnknownUnit),
        ("01/02/2026 10:00", UnknownOrder),
        ("26-01-31 10:00", UnknownOrder),
        ("2026-01-31 10:00 IST", UnknownZone),
    ] {
        assert_eq!(read(text), Err(fault), "{text}");
    }
}

#[test]
fn a_date_that_reads_one_way_settles_those_after_it() {
    let mut times = TimeReader::default();
    times.read("31/01/2026 10:00", None).unwrap();
    assert_eq!(times.read("01/02/2026 10:00", None), read("2026-02-01 10:00"));
    assert_eq!(times.read("02/13/2026 10:00", None), Err(NoSuchDay));
}

#[test]
fn options_settle_what_is_ambiguous() {
    let mut month_first = reader(|it| it.date_order = Some(DateOrder::MonthFirst));
    assert_eq!(month_first.read("01/02/2026", None), read("2026-01-02"));
    let mut india = reader(|it| it.time_zone = Some("Asia/Kolkata".into()));
    assert_eq!(india.read("2026-01-31 19:35:09 IST", None), Ok(MOMENT));
    assert_eq!(india.read("2026-01-31 14:05:09Z", None), Ok(MOMENT));
    let mut fixed = reader(|it| it.time_zone = Some("-03:00".into()));
    assert_eq!(fixed.read("2026-01-31 11:05:09", None), Ok(MOMENT));
    let mut plain = TimeReader::default();
    assert_eq!(plain.read("1.5", Some(TimeUnit::Seconds)), Ok(1500));
    assert_eq!(plain.read("46053.586909722", Some(TimeUnit::Excel)), Ok(MOMENT));
}

#[test]
fn the_repeated_hour_of_autumn_runs_on() {
    let mut berlin = reader(|it| it.time_zone = Some("Europe/Berlin".into()));
    let before = berlin.read("2026-10-25 02:59:59", None).unwrap();
    assert_eq!(berlin.read("2026-10-25 02:00:00", None), Ok(before + 1000));
}
