//! Times and durations that are numbers.

use std::ops::Range;

use jiff::{
    SignedDuration,
    civil::{self, DateTime},
};
use tokenweir_core::limits::MAX_TIMESTAMP_MS;

use super::TimeFault;
use crate::{
    TimeUnit,
    decimal::{Decimal, without_thousands_marks},
};

/// From 1990 to 2100. A number that falls in here in some unit does so in no other.
pub(crate) const PLAUSIBLE_SECONDS: Range<u64> = 631_152_000..4_102_444_800;

const DECIMAL_UNITS: [TimeUnit; 4] =
    [TimeUnit::Seconds, TimeUnit::Milliseconds, TimeUnit::Microseconds, TimeUnit::Nanoseconds];

pub(super) enum Number {
    Epoch(u64),
    /// A spreadsheet's serial date, which has no zone.
    Local(DateTime),
}

/// Reads a time, or gives `None` if `text` is not a number.
pub(super) fn read(text: &str, unit: Option<TimeUnit>) -> Option<Result<Number, TimeFault>> {
    let number =
        Decimal::parse(text).or_else(|| Decimal::parse(&without_thousands_marks(text)?))?;
    let is_plausible = |unit: &TimeUnit| PLAUSIBLE_SECONDS.contains(&(to_ms(number, *unit) / 1000));
    Some(match unit.or_else(|| DECIMAL_UNITS.into_iter().find(is_plausible)) {
        _ if number.is_negative => Err(TimeFault::OutOfRange),
        None => Err(TimeFault::UnknownUnit),
        Some(TimeUnit::Excel) => serial_date(to_ms(number, TimeUnit::Excel)),
        Some(unit) if number.exponent + power(unit) > 3 && text.contains("E+") => {
            Err(TimeFault::Rounded)
        }
        Some(unit) => match to_ms(number, unit) {
            time @ ..=MAX_TIMESTAMP_MS => Ok(Number::Epoch(time)),
            _ => Err(TimeFault::OutOfRange),
        },
    })
}

fn serial_date(ms: u64) -> Result<Number, TimeFault> {
    let since = SignedDuration::from_millis(ms.try_into().unwrap_or(i64::MAX));
    let date = civil::datetime(1899, 12, 30, 0, 0, 0, 0).checked_add(since);
    date.map(Number::Local).map_err(|_| TimeFault::OutOfRange)
}

/// The power of ten that turns `unit` into milliseconds.
fn power(unit: TimeUnit) -> i32 {
    match unit {
        TimeUnit::Seconds => 3,
        TimeUnit::Milliseconds | TimeUnit::Excel => 0,
        TimeUnit::Microseconds => -3,
        TimeUnit::Nanoseconds => -6,
    }
}

fn to_ms(number: Decimal, unit: TimeUnit) -> u64 {
    match unit {
        // A fraction of a day never hits a millisecond exactly, so this one is rounded.
        TimeUnit::Excel => {
            let ms =
                (u128::from(number.scaled(12)) * 86_400_000 + 500_000_000_000) / 10u128.pow(12);
            ms.try_into().unwrap_or(u64::MAX)
        }
        _ => number.scaled(power(unit)),
    }
}

/// Reads a duration such as `0.25` or `250ms`, where a bare number is in `unit`.
/// The inner `None` is a negative one, which logs write for a request that never finished.
pub(crate) fn duration_ms(text: &str, unit: TimeUnit) -> Option<Option<u64>> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit = match &text[digits.len()..] {
        "" => unit,
        "µs" | "μs" => TimeUnit::Microseconds,
        suffix => suffix.parse().ok()?,
    };
    let number = Decimal::parse(digits.trim_end())?;
    Some((!number.is_negative).then(|| to_ms(number, unit).min(MAX_TIMESTAMP_MS)))
}
