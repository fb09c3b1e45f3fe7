//! Dates and three time zones, worked out by counting days.

pub(super) const MINUTE_MS: u64 = 60_000;
pub(super) const HOUR_MS: u64 = 60 * MINUTE_MS;
pub(super) const DAY_MS: u64 = 24 * HOUR_MS;

pub(super) const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Zone {
    Utc,
    Berlin,
    Phoenix,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Period {
    Day,
    /// From this index of [`WEEKDAYS`].
    Week(usize),
    /// From this day of the month.
    Month(u64),
    Year,
}

pub(super) struct Date {
    month: u64,
    day: u64,
    days_in_month: u64,
    /// An index of [`WEEKDAYS`].
    pub(super) weekday: usize,
}

impl Date {
    /// The date that a clock shows. 1 January 1970 was a Thursday.
    pub(super) fn of(clock: u64) -> Self {
        let (mut days, weekday) = (clock / DAY_MS, ((clock / DAY_MS + 3) % 7) as usize);
        // Every fourth year is a leap year until 2100.
        days %= 4 * 365 + 1;
        for february in [28, 28, 29, 28] {
            let lengths = [31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
            for (month, days_in_month) in (1..).zip(lengths) {
                if days < days_in_month {
                    return Self { month, day: days + 1, days_in_month, weekday };
                }
                days -= days_in_month;
            }
        }
        unreachable!("four years have been counted")
    }

    fn begins(&self, period: Period) -> bool {
        match period {
            Period::Day => true,
            Period::Week(weekday) => self.weekday == weekday,
            Period::Month(day) => self.day == day.min(self.days_in_month),
            Period::Year => (self.month, self.day) == (1, 1),
        }
    }
}

impl Zone {
    pub(super) fn named(name: Option<&str>) -> Self {
        match name.unwrap_or("UTC") {
            "UTC" => Self::Utc,
            "Europe/Berlin" => Self::Berlin,
            "America/Phoenix" => Self::Phoenix,
            other => panic!("the model does not know {other}"),
        }
    }

    /// What its clocks show at a time.
    pub(super) fn clock(self, time: u64) -> u64 {
        match self {
            Self::Utc => time,
            Self::Berlin if is_summer_in_europe(time) => time + 2 * HOUR_MS,
            Self::Berlin => time + HOUR_MS,
            Self::Phoenix => time - 7 * HOUR_MS,
        }
    }

    /// The first instant after `time` at which a period begins.
    pub(super) fn next_start(self, period: Period, time: u64) -> u64 {
        let mut days = (self.clock(time) / DAY_MS + 1..).map(|day| day * DAY_MS);
        let midnight = days.find(|&day| Date::of(day).begins(period)).unwrap();
        let mut hours = (midnight - DAY_MS..).step_by(HOUR_MS as usize);
        hours.find(|&hour| self.clock(hour) >= midnight).unwrap()
    }
}

/// From 01:00 UTC on the last Sunday of March, until that time on the last Sunday of October.
fn is_summer_in_europe(time: u64) -> bool {
    let Date { month, day, weekday, .. } = Date::of(time - HOUR_MS);
    let is_past_last_sunday = day >= 25 + (weekday as u64 + 1) % 7;
    match month {
        3 => is_past_last_sunday,
        10 => !is_past_last_sunday,
        _ => (4..10).contains(&month),
    }
}
