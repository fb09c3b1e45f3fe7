//! Where the ticks of a time axis stand, and what they say.

use jiff::{Timestamp, tz::Offset};

use crate::span::Span;
use crate::zone::Zone;

const SECOND: i64 = 1000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// The least room for a label, in pixels.
const LABEL_WIDTH: f64 = 92.0;

/// The same for one with no milliseconds, on an axis that would otherwise have hardly any.
const TIGHT_LABEL_WIDTH: f64 = 64.0;

/// How a log's times are read.
#[derive(Clone, Debug, PartialEq)]
pub struct Clock {
    /// That of its dates and times of day. With `None`, a time is that since zero.
    zone: Option<Zone>,
    /// The log's own, without a margin.
    times: Span,
}

/// A labelled time.
#[derive(Clone, Debug, PartialEq)]
pub struct Tick {
    /// The time.
    pub time: f64,
    /// Its label.
    pub label: String,
}

impl Clock {
    /// Picks the clock for a log with these times. One that starts in 1970 was not written then.
    pub fn for_log(times: Span, zone: impl FnOnce() -> Zone) -> Self {
        let is_date = Timestamp::from_millisecond(times.padded().to as i64 + DAY).is_ok();
        Self { zone: (times.from >= (365 * DAY) as f64 && is_date).then(zone), times }
    }

    /// Returns round times within `span`, as many as fit in `width` pixels.
    pub fn ticks(&self, span: Span, width: f64) -> Vec<Tick> {
        let step_for = |room: f64| round_step(span.length() * room / width.max(room));
        let is_tight = width < 4.0 * LABEL_WIDTH && step_for(TIGHT_LABEL_WIDTH) >= SECOND;
        let step = step_for(if is_tight { TIGHT_LABEL_WIDTH } else { LABEL_WIDTH });
        let offset = self.offset(span.from as i64);
        let first = ((span.from.max(0.0) + offset as f64) / step as f64).ceil() as i64;
        // Past a change of the clocks, round hours are those of the new offset.
        let from_local =
            |local: i64| local - if step > HOUR { self.offset(local - offset) } else { offset };
        let times = (first..).map(|n| from_local(n * step));
        let ticks = times.take_while(|&time| time as f64 <= span.to);
        ticks.map(|time| Tick { time: time as f64, label: self.label(time, step) }).collect()
    }

    /// Returns whether a time of day would not tell which of the log's days is meant.
    pub fn needs_dates(&self) -> bool {
        let day = |time: f64| (time as i64 + self.offset(time as i64)) / DAY;
        self.zone.is_some() && day(self.times.from) != day(self.times.to)
    }

    /// Writes a time to the millisecond, with its day if the log has several.
    pub fn time(&self, time: f64) -> String {
        let time = time.max(0.0).round() as i64;
        match self.needs_dates() {
            true => format!("{} {}", parts(time + self.offset(time)).day, self.label(time, 1)),
            false => self.label(time, 1),
        }
    }

    /// Writes a time in full.
    pub fn date_and_time(&self, time: f64) -> String {
        self.with_zone(time as i64, |it| format!("{} {}", it.date, it.time))
            .unwrap_or_else(|| self.time(time))
    }

    /// Says what the labels of an axis over `span` leave out.
    pub fn caption(&self, span: Span) -> String {
        let first = span.from.max(self.times.from) as i64;
        self.with_zone(first, |it| it.date).unwrap_or_else(|| "Elapsed time".into())
    }

    fn with_zone(&self, time: i64, write: fn(Parts) -> String) -> Option<String> {
        let zone = self.zone.as_ref()?;
        Some(format!("{} {}", write(parts(time + zone.offset_ms(time))), zone.name()))
    }

    fn offset(&self, time: i64) -> i64 {
        self.zone.as_ref().map_or(0, |zone| zone.offset_ms(time))
    }

    /// Writes `time` finely enough to tell it from its neighbours, `step` away.
    fn label(&self, time: i64, step: i64) -> String {
        let local = time + self.offset(time);
        let Parts { date, day, time: of_day } = parts(local);
        match step {
            _ if self.zone.is_none() => elapsed(time, step),
            _ if step >= 100 * DAY => date,
            MINUTE.. if local % DAY == 0 => day,
            MINUTE.. => of_day[.."00:00".len()].into(),
            SECOND.. => of_day[.."00:00:00".len()].into(),
            _ => of_day,
        }
    }
}

/// The parts of a local time. They are written by hand, since `strftime` adds 25 KB to the page.
struct Parts {
    date: String,
    day: String,
    /// To the millisecond.
    time: String,
}

fn parts(local: i64) -> Parts {
    const MONTHS: [&str; 12] =
        ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    let at = Offset::UTC.to_datetime(Timestamp::from_millisecond(local).unwrap_or_default());
    Parts {
        date: format!("{}-{:02}-{:02}", at.year(), at.month(), at.day()),
        day: format!("{} {}", MONTHS[at.month() as usize - 1], at.day()),
        time: format!(
            "{:02}:{:02}:{:02}.{:03}",
            at.hour(),
            at.minute(),
            at.second(),
            at.millisecond()
        ),
    }
}

fn elapsed(time: i64, step: i64) -> String {
    let (days, hours) = (time / DAY, time / HOUR % 24);
    let (minutes, seconds) = (time / MINUTE % 60, time / SECOND % 60);
    let fraction = if step < SECOND { format!(".{:03}", time % SECOND) } else { String::new() };
    match time {
        ..MINUTE => format!("{seconds}{fraction} s"),
        MINUTE..HOUR => format!("{minutes}:{seconds:02}{fraction}"),
        HOUR..DAY => format!("{hours}:{minutes:02}:{seconds:02}{fraction}"),
        _ if step >= DAY => format!("{days}d"),
        _ => format!("{days}d {hours}:{minutes:02}:{seconds:02}{fraction}"),
    }
}

/// Returns the shortest step of at least `least` milliseconds that people count in.
fn round_step(least: f64) -> i64 {
    let decades = |unit: i64, count: u32| {
        (0..count).flat_map(move |power| [1, 2, 5].map(|digit| digit * 10_i64.pow(power) * unit))
    };
    let sixtieths = |unit: i64| [1, 2, 5, 10, 15, 30].map(|count| count * unit);
    decades(1, 3)
        .chain(sixtieths(SECOND))
        .chain(sixtieths(MINUTE))
        .chain([1, 2, 3, 6, 12].map(|count| count * HOUR))
        .chain(decades(DAY, 9))
        .find(|&step| step as f64 >= least)
        .unwrap_or(1_000_000_000 * DAY)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 2023-11-14 22:13:20 UTC.
    const NOVEMBER: f64 = 1.7e12;

    fn labels(from: f64, length: i64) -> Vec<String> {
        let span = Span::between(from, from + length as f64);
        Clock::for_log(span, Zone::default)
            .ticks(span, 400.0)
            .into_iter()
            .map(|tick| tick.label)
            .collect()
    }

    #[test]
    fn real_times_are_as_fine_as_the_zoom() {
        assert_eq!(labels(NOVEMBER, 7 * DAY), ["Nov 15", "Nov 17", "Nov 19", "Nov 21"]);
        assert_eq!(labels(NOVEMBER, 4 * HOUR), ["23:00", "Nov 15", "01:00", "02:00"]);
        assert_eq!(labels(NOVEMBER, 50 * SECOND), ["22:13:30", "22:13:45", "22:14:00"]);
        assert_eq!(labels(NOVEMBER, 1), ["22:13:20.000", "22:13:20.001"]);
    }

    #[test]
    fn a_log_that_starts_near_zero_is_in_elapsed_time() {
        assert_eq!(labels(0.0, 1100), ["0.000 s", "0.500 s", "1.000 s"]);
        assert_eq!(labels(-500.0, 100 * SECOND), ["0 s", "30 s", "1:00", "1:30"]);
    }

    #[test]
    fn times_beyond_the_calendar_still_have_labels() {
        assert_eq!(labels(0.0, 999_999_999_999_999), ["0 s", "5000000d", "10000000d"]);
        assert_eq!(Clock::for_log(Span::between(NOVEMBER, 1e15), Zone::default).zone, None);
    }

    #[test]
    fn a_log_that_starts_just_after_midnight_has_its_own_date() {
        let times = Span::between(19_700.0 * DAY as f64 + 1.0, 19_700.5 * DAY as f64);
        assert_eq!(Clock::for_log(times, Zone::default).caption(times.padded()), "2023-12-09 UTC");
    }

    #[test]
    fn times_follow_a_zone_through_a_change_of_its_clocks() {
        let (times, change) = (Span::around(NOVEMBER, DAY as f64), NOVEMBER as i64 + 6 * HOUR);
        let offset_at = |time| if time < change { 2 * HOUR } else { HOUR };
        let clock = Clock::for_log(times, || Zone::probed("Here", times, offset_at));
        assert_eq!(clock.time(change as f64 - 1.0), "Nov 15 06:13:19.999");
        assert_eq!(clock.date_and_time(change as f64), "2023-11-15 05:13:20.000 Here");
        let labels = clock.ticks(times, 400.0).into_iter().map(|tick| tick.label);
        assert_eq!(labels.collect::<Vec<_>>(), ["12:00", "Nov 15", "12:00"]);
    }
}
