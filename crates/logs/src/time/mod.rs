//! Times, in the spellings that logs and spreadsheets use.

mod calendar;
mod epoch;
mod recent;
mod spelling;
mod zone;

use jiff::{
    civil::DateTime,
    tz::{Offset, TimeZone},
};

use self::{
    recent::RecentDates,
    spelling::{Spelling, Zone},
};
use crate::{DateOrder, LogError, ReadOptions, TimeUnit};
pub(crate) use epoch::{PLAUSIBLE_SECONDS, duration_ms};

/// Why a text is not a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TimeFault {
    Unreadable,
    /// A time of day alone.
    NoDate,
    NoYear,
    NoSuchDay,
    ForeignMonth,
    OutOfRange,
    /// A spreadsheet has cut it to a few digits, as in `1.7E+12`.
    Rounded,
    UnknownUnit,
    UnknownOrder,
    UnknownZone,
}

impl TimeFault {
    /// What is wrong with the time, and what to do about it.
    pub(crate) fn cause_and_fix(self) -> (&'static str, &'static str) {
        match self {
            Self::Unreadable => (
                "cannot be read",
                "write an epoch number or a date such as 2026-01-31T10:00:00Z, or choose another column with `--column time=NAME`",
            ),
            Self::NoDate => ("has no date", "name the date's column with `--column date=NAME`"),
            Self::NoYear => ("has no year", "log a full date, such as 2026-01-31T10:00:00Z"),
            Self::NoSuchDay => (
                "is not in the calendar",
                "if the day and month are the other way round, say so with `--date-order`",
            ),
            Self::ForeignMonth => (
                "has its month in another language than English",
                "have the server log under `LC_TIME=C`, or replace the names, as `sed s/Okt/Oct/` does",
            ),
            Self::OutOfRange => (
                "is before 1970, or beyond 15 digits of milliseconds",
                "if it is a number in another unit, say so with `--time-unit`",
            ),
            Self::Rounded => (
                "has lost digits in a spreadsheet",
                "format the column as a number with no decimals, and save it again",
            ),
            Self::UnknownUnit => (
                "is ambiguous: it is a number with no unit, and no recent epoch time",
                "give its unit with `--time-unit s`, `ms`, `us` or `ns`, or `excel` for a spreadsheet's serial dates",
            ),
            Self::UnknownOrder => (
                "is ambiguous: the day could come first, or the month",
                "say which with `--date-order dmy` or `--date-order mdy`",
            ),
            Self::UnknownZone => (
                "is ambiguous: its zone is unknown, or names several",
                "name the zone, as in `--time-zone Asia/Kolkata`",
            ),
        }
    }
}

/// Reads the times of one log.
#[derive(Clone, Debug, Default)]
pub(crate) struct TimeReader {
    unit: Option<TimeUnit>,
    zone: Option<TimeZone>,
    /// As the user gave it, or as a date such as 31/01/2026 showed it.
    order: Option<DateOrder>,
    /// Whether any time was read, after which an odd number is a bad row and not an open question.
    pub(crate) has_read_any: bool,
    /// The value of the last date.
    last_ms: u64,
    recent: RecentDates,
}

impl TimeReader {
    pub(crate) fn new(options: &ReadOptions) -> Result<Self, LogError> {
        let zone = options.time_zone.as_deref().map(zone::named).transpose()?;
        Ok(Self { unit: options.time_unit, zone, order: options.date_order, ..Self::default() })
    }

    /// Takes over what a look ahead at the same log has settled.
    pub(crate) fn learn_from(&mut self, survey: &Self) {
        (self.order, self.has_read_any) = (survey.order, survey.has_read_any);
    }

    /// In a zone's repeated hour, the time before tells which round a row is in.
    pub(crate) fn depends_on_earlier_rows(&self) -> bool {
        self.zone.is_some()
    }

    /// The unit that the user gave.
    pub(crate) fn unit(&self) -> Option<TimeUnit> {
        self.unit
    }

    /// Milliseconds since the epoch, with anything finer cut off. A number is in `unit`, if given.
    pub(crate) fn read(&mut self, text: &str, unit: Option<TimeUnit>) -> Result<u64, TimeFault> {
        if let Some(time) =
            self.recent.get(text).filter(|&it| it == self.last_ms || self.zone.is_none())
        {
            return Ok(time);
        }
        let time = match epoch::read(text, unit) {
            Some(Ok(epoch::Number::Epoch(time))) => time,
            Some(Ok(epoch::Number::Local(local))) => self.in_zone(local, Zone::Missing)?,
            // 20260131100000 is a number too.
            Some(Err(TimeFault::UnknownUnit)) if text.len() >= 12 => {
                self.read_date(text).map_err(|_| TimeFault::UnknownUnit)?
            }
            Some(Err(fault)) => return Err(fault),
            None => self.read_date(text)?,
        };
        self.has_read_any = true;
        Ok(time)
    }

    fn read_date(&mut self, text: &str) -> Result<u64, TimeFault> {
        let spelling = Spelling::of(text).ok_or(TimeFault::Unreadable)?;
        if spelling.has_foreign_month {
            return Err(TimeFault::ForeignMonth);
        }
        let local = calendar::date_time(&spelling, &mut self.order)?;
        let time = self.in_zone(local, spelling.zone)?;
        self.recent.put(text, time);
        self.last_ms = time;
        Ok(time)
    }

    fn in_zone(&self, local: DateTime, written: Zone) -> Result<u64, TimeFault> {
        let time = match (written, &self.zone) {
            (Zone::Offset(offset), _) => offset.to_timestamp(local),
            (Zone::Missing, None) => Offset::UTC.to_timestamp(local),
            (Zone::Unknown, None) => return Err(TimeFault::UnknownZone),
            (_, Some(zone)) => zone::moment_after(zone, local, self.last_ms),
        };
        let time = time.map_err(|_| TimeFault::OutOfRange)?;
        u64::try_from(time.as_millisecond()).map_err(|_| TimeFault::OutOfRange)
    }
}

impl ReadOptions {
    /// Reads an instant that the user has typed, as a log's own times are read. A number that is no
    /// recent epoch time counts milliseconds, as in a gateway log.
    #[doc(hidden)]
    pub fn instant_ms(&self, text: &str) -> Result<Option<u64>, LogError> {
        let mut reader = TimeReader::new(self)?;
        let read = reader.read(text, self.time_unit);
        let at_midnight = || reader.read(&format!("{text}T00:00:00"), None).ok();
        Ok(read.ok().or_else(|| text.parse().ok()).or_else(at_midnight))
    }
}

/// Whether `text` is a moment whatever its column is called: a date with a time of day, or a recent
/// epoch number.
pub(crate) fn looks_like_time(text: &str) -> bool {
    match epoch::read(text, None) {
        Some(number) => number.is_ok(),
        None => Spelling::of(text).is_some_and(|it| it.clock.is_some() && it.numbers.len() >= 2),
    }
}

#[cfg(test)]
mod tests;
