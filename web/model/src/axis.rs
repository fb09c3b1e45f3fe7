//! Where the ticks of a time axis stand, and what they say.

use jiff::Timestamp;

use crate::span::Span;

const SECOND: i64 = 1000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// The least room for a label, in pixels.
const LABEL_WIDTH: f64 = 92.0;

/// The same for one with no milliseconds, on an axis that would otherwise have hardly any.
const TIGHT_LABEL_WIDTH: f64 = 64.0;

/// How a log's times are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// As dates and times of day in UTC.
    Utc,
    /// As the time since zero.
    Elapsed,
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
    pub fn for_log(times: Span) -> Self {
        let is_date = Timestamp::from_millisecond(times.padded().to as i64).is_ok();
        if times.from >= (365 * DAY) as f64 && is_date { Self::Utc } else { Self::Elapsed }
    }

    /// Returns round times within `span`, as many as fit in `width` pixels.
    pub fn ticks(self, span: Span, width: f64) -> Vec<Tick> {
        let step_for = |room: f64| round_step(span.length() * room / width.max(room));
        let is_tight = width < 4.0 * LABEL_WIDTH && step_for(TIGHT_LABEL_WIDTH) >= SECOND;
        let step = step_for(if is_tight { TIGHT_LABEL_WIDTH } else { LABEL_WIDTH });
        let first = (span.from.max(0.0) / step as f64).ceil() as i64;
        let times = (first..).map(|n| n * step).take_while(|&time| time as f64 <= span.to);
        times.map(|time| Tick { time: time as f64, label: self.label(time, step) }).collect()
    }

    /// Writes a time to the millisecond, without its date.
    pub fn time(self, time: f64) -> String {
        self.label(time.max(0.0).round() as i64, 1)
    }

    /// Writes a time in full.
    pub fn date_and_time(self, time: f64) -> String {
        match self {
            Self::Utc => calendar(time as i64, "%Y-%m-%d %H:%M:%S%.3f UTC"),
            Self::Elapsed => self.time(time),
        }
    }

    /// Says what the labels of an axis over `span` leave out.
    pub fn caption(self, span: Span) -> String {
        match self {
            Self::Utc => calendar(span.from as i64, "%Y-%m-%d UTC"),
            Self::Elapsed => "Elapsed time".into(),
        }
    }

    /// Writes `time` finely enough to tell it from its neighbours, `step` away.
    fn label(self, time: i64, step: i64) -> String {
        match self {
            Self::Utc if step >= 100 * DAY => calendar(time, "%Y-%m-%d"),
            Self::Utc if step >= MINUTE && time % DAY == 0 => calendar(time, "%b %-d"),
            Self::Utc if step >= MINUTE => calendar(time, "%H:%M"),
            Self::Utc if step >= SECOND => calendar(time, "%H:%M:%S"),
            Self::Utc => calendar(time, "%H:%M:%S%.3f"),
            Self::Elapsed => elapsed(time, step),
        }
    }
}

fn calendar(time: i64, format: &str) -> String {
    Timestamp::from_millisecond(time)
        .map_or_else(|_| time.to_string(), |time| time.strftime(format).to_string())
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
        Clock::for_log(span).ticks(span, 400.0).into_iter().map(|tick| tick.label).collect()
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
        assert_eq!(Clock::for_log(Span::between(NOVEMBER, 1e15)), Clock::Elapsed);
    }
}
