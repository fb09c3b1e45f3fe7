//! Time zones: those that logs abbreviate, and the one that the user names.

use jiff::{
    Timestamp,
    civil::DateTime,
    tz::{self, TimeZone},
};
use tokenweir_core::{Quoted, driver::find_zone};

use super::spelling::{Cursor, Zone};
use crate::LogError;

/// Hours east of UTC. `CST`, `IST` and `BST` are left out, since each names several zones.
const ABBREVIATIONS: [(&str, i8); 21] = [
    ("Z", 0),
    ("UT", 0),
    ("UTC", 0),
    ("GMT", 0),
    ("WET", 0),
    ("WEST", 1),
    ("CET", 1),
    ("CEST", 2),
    ("EET", 2),
    ("EEST", 3),
    ("JST", 9),
    ("KST", 9),
    ("AEST", 10),
    ("AEDT", 11),
    ("EDT", -4),
    ("EST", -5),
    ("CDT", -5),
    ("MDT", -6),
    ("MST", -7),
    ("PDT", -7),
    ("PST", -8),
];

/// The zone that `word` abbreviates, or `None` if it does not look like a zone.
pub(super) fn abbreviated(word: &str) -> Option<Zone> {
    match ABBREVIATIONS.iter().find(|(name, _)| word.eq_ignore_ascii_case(name)) {
        Some(&(_, hours)) => Some(Zone::Offset(tz::offset(hours))),
        None => ((3..=5).contains(&word.len()) && word.bytes().all(|it| it.is_ascii_uppercase()))
            .then_some(Zone::Unknown),
    }
}

/// The zone with an IANA name or a fixed offset.
pub(super) fn named(name: &str) -> Result<TimeZone, LogError> {
    let mut rest = Cursor(name);
    if let Some(offset) = rest.offset().filter(|_| rest.0.is_empty()) {
        return Ok(TimeZone::fixed(offset));
    }
    match find_zone(name, "use a name such as Europe/Berlin, or an offset such as +02:00") {
        Ok((_, rules)) => Ok(rules),
        Err(fix) => Err(LogError::Options(format!("{} is not a time zone: {fix}", Quoted(name)))),
    }
}

/// The moment of `local`. In the hour that autumn repeats, it is in the second round if it would
/// otherwise be a longer step back from `previous_ms` than a late row makes.
pub(super) fn moment_after(
    zone: &TimeZone,
    local: DateTime,
    previous_ms: u64,
) -> Result<Timestamp, jiff::Error> {
    let moment = zone.to_ambiguous_timestamp(local);
    let (first, second) = (moment.compatible()?, moment.later()?);
    let step_ms = |time: Timestamp| time.as_millisecond() - previous_ms.cast_signed();
    // Once the second round has begun, only a row that is a moment late belongs to the first.
    let has_begun = || {
        zone.to_offset(second)
            == zone
                .to_offset(Timestamp::from_millisecond(previous_ms.cast_signed()).unwrap_or(first))
    };
    let is_second = step_ms(first) < -5 * 60_000 || step_ms(first) < -60_000 && has_begun();
    Ok(if is_second { second } else { first })
}
