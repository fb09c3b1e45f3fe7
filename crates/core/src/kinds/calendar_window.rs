use alloc::{format, string::String, vec::Vec};

use jiff::{ToSpan, civil::Date};

use super::{Quota, read, write};
use crate::{
    kind::{Field, FieldError, Fields, Grant, Level, RuleKind, Taken, Verdict, supplied_amount},
    text::{Quoted, one_of, whole_number},
    zone::{DAY_NAMES, Zone},
};

const DAY_MS: u64 = 86_400_000;

/// `calendarWindow`: at most `limit` tokens in each local day, week, month or year.
#[derive(Clone, Debug)]
pub struct CalendarWindow {
    limit: u64,
    period: Period,
    zone: Zone,
    /// Counted from 1: a day of the month, or of the week from Monday.
    start_day: i8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Period {
    Day,
    Week,
    Month,
    Year,
}

/// A key's window. It keeps its end whatever becomes of the rule's fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Window {
    /// 0 while none is open.
    ends_at: u64,
    /// When it was first charged.
    opened_at: u64,
    quota: Quota,
    /// The least that the wall clock has been ahead since it opened.
    wall_ahead_ms: i64,
}

impl Period {
    /// Its usual length.
    fn ms(self) -> u64 {
        DAY_MS
            * match self {
                Self::Day => 1,
                Self::Week => 7,
                Self::Month => 30,
                Self::Year => 365,
            }
    }

    fn last_start_day(self) -> u64 {
        match self {
            Self::Week => 7,
            Self::Month => 31,
            Self::Day | Self::Year => 1,
        }
    }

    /// The error says what a start day of this period is.
    fn start_day(self, text: &str) -> Result<i8, String> {
        let day = match self {
            Self::Month => whole_number(text).filter(|day| (1..=31).contains(day)),
            Self::Week => {
                (1..).zip(DAY_NAMES).find(|it| it.1.eq_ignore_ascii_case(text)).map(|it| it.0)
            }
            Self::Day | Self::Year => None,
        };
        day.map(|day| day as i8).ok_or_else(|| match self {
            Self::Week => format!("a week starts on {}", one_of(DAY_NAMES)),
            Self::Month => "a month starts on a day from 1 to 31".into(),
            Self::Day | Self::Year => "only a week or a month has a start day".into(),
        })
    }
}

impl CalendarWindow {
    /// The first day after `date` on which a period begins.
    fn next_start(&self, date: Date) -> Option<Date> {
        let in_month =
            |it: Date| it.with().day(self.start_day.min(it.days_in_month())).build().ok();
        match self.period {
            Period::Day => date.tomorrow().ok(),
            Period::Week => {
                let since_start = (date.weekday().to_monday_one_offset() - self.start_day + 7) % 7;
                date.checked_add((7 - since_start).days()).ok()
            }
            Period::Month => (in_month(date).filter(|&start| start > date))
                .or_else(|| in_month(date.last_of_month().tomorrow().ok()?)),
            Period::Year => date.last_of_year().tomorrow().ok(),
        }
    }

    fn open(&self, window: &mut Window, now: u64, grant: &Grant) {
        if window.ends_at == 0 {
            let length_ms = self.zone.until_day(grant.wall_ms(), |date| self.next_start(date));
            window.ends_at = now.saturating_add(length_ms.unwrap_or(self.period.ms()));
            window.opened_at = now;
            window.wall_ahead_ms = grant.wall_ms().wrapping_sub(now).cast_signed();
        }
    }
}

impl RuleKind for CalendarWindow {
    const NAME: &'static str = "calendarWindow";
    const FIELDS: &'static [Field] = &[
        Field::amount("limit", "The most tokens in one period.").overridable().suppliable(),
        Field::choice("period", "The length of a window.", &["day", "week", "month", "year"]),
        Field::text("zone", "An IANA time zone, such as `Europe/Berlin`.").or(r#""UTC""#),
        Field::text(
            "startDay",
            "The first day of a period: 1 (the default) to 31, or `mon` (the default) to `sun`.",
        )
        .or(r#""""#)
        .suppliable(),
    ];

    const CAN_COUNT_DENIED: bool = true;
    const CAN_RESERVE: bool = true;
    const CAN_CREDIT: bool = true;
    const STATE_VERSION: u8 = 2;

    type State = Window;

    fn parse(fields: &Fields) -> Result<Self, FieldError> {
        let period = match fields.choice("period")? {
            "day" => Period::Day,
            "week" => Period::Week,
            "month" => Period::Month,
            _ => Period::Year,
        };
        let name = fields.text("zone")?;
        let zone = Zone::named(name).map_err(|hint| {
            let cause = format!("{} is not a known time zone", Quoted(name));
            FieldError::new("zone", cause).with_hint(hint)
        })?;
        let has_start_day = matches!(period, Period::Week | Period::Month);
        let start_day = match fields.text("startDay")? {
            "" if has_start_day || !fields.is_supplied("startDay") => Ok(1),
            text => period.start_day(text),
        };
        let start_day = start_day.map_err(|cause| FieldError::new("startDay", cause))?;
        Ok(Self { limit: fields.number("limit")?, period, zone, start_day })
    }

    fn read_supplied(&self, field: &str, text: &str) -> Result<u64, String> {
        match field {
            "startDay" => self.period.start_day(text).map(|day| day as u64),
            _ => supplied_amount(text),
        }
    }

    fn with_supplied(&self, field: &str, value: u64) -> Option<Self> {
        Some(match field {
            "startDay" if value <= self.period.last_start_day() => {
                Self { start_day: value as i8, ..self.clone() }
            }
            // A lease brings the day that it was charged under, which may be of another period.
            "startDay" => self.clone(),
            _ => Self { limit: value, ..self.clone() },
        })
    }

    /// After a step back, a window stays shut until the wall clock reaches its end. A step forward
    /// ends none early.
    fn follow_wall_clock(&self, window: &mut Window, wall_ahead_ms: i64) {
        if wall_ahead_ms < window.wall_ahead_ms && window.ends_at > 0 {
            let delay = wall_ahead_ms.abs_diff(window.wall_ahead_ms) % self.period.ms();
            window.ends_at = window.ends_at.saturating_add(delay);
            window.wall_ahead_ms = wall_ahead_ms;
        }
    }

    fn advance(&self, window: &mut Window, _from: u64, now: u64) {
        if now >= window.ends_at {
            *window = Window::default();
        }
    }

    fn check(&self, window: &Window, now: u64, cost: u64) -> Verdict {
        window.quota.check(self.limit, cost, || self.fresh_after_ms(window, now))
    }

    fn take(&self, window: &mut Window, now: u64, grant: &Grant) {
        self.open(window, now, grant);
        window.quota.take(grant.cost());
    }

    fn credit(&self, window: &mut Window, now: u64, grant: &Grant) {
        self.open(window, now, grant);
        window.quota.credit(grant.cost());
    }

    fn overdraw(&self, window: &mut Window, now: u64, grant: &Grant) {
        self.take(window, now, grant);
    }

    fn refund(&self, window: &mut Window, now: u64, cost: u64, charged_at: u64) {
        if window.opened_at <= charged_at {
            self.give_back(window, now, cost);
        }
    }

    fn give_back(&self, window: &mut Window, _now: u64, cost: u64) {
        window.quota.give_back(cost);
    }

    fn undo(&self, window: &mut Window, now: u64, taken: &Taken<'_, Window>) {
        if window.ends_at == taken.state().ends_at {
            self.give_back(window, now, taken.grant().cost());
            // A request that is denied in the end opens no window.
            if window.quota == Quota::UNUSED {
                *window = Window::default();
            }
        }
    }

    fn merge(&self, window: &mut Window, _now: u64, before: &Window, after: &Window) {
        let quota = Quota::merged([&*window, before, after].map(|it| (it.ends_at, it.quota)));
        let follows_after = if quota == Quota::UNUSED { after } else { &*window }.ends_at == 0;
        *window = Window { quota, ..if follows_after { *after } else { *window } };
    }

    fn level(&self, window: &Window, now: u64) -> Level {
        window.quota.level(self.limit, || self.fresh_after_ms(window, now))
    }

    fn fresh_after_ms(&self, window: &Window, now: u64) -> u64 {
        window.ends_at.saturating_sub(now)
    }

    fn window_ms(&self) -> Option<u64> {
        Some(self.period.ms())
    }

    /// A window keeps its end, so every config sees all of its usage.
    fn horizon(&self) -> u64 {
        0
    }

    fn encode(&self, window: &Window, bytes: &mut Vec<u8>) {
        let Window { ends_at, opened_at, quota: Quota { used, credit }, wall_ahead_ms } = *window;
        write(&((ends_at, opened_at, used, wall_ahead_ms), credit), bytes);
    }

    fn decode(&self, version: u8, bytes: &[u8]) -> Option<Window> {
        let ((ends_at, opened_at, used, wall_ahead_ms), credit) = match version {
            1 => (read(bytes)?, 0),
            2 => read(bytes)?,
            _ => return None,
        };
        Some(Window { ends_at, opened_at, quota: Quota { used, credit }, wall_ahead_ms })
    }
}
