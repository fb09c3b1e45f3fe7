//! Which rows a report is about, and how it groups them.

mod condition;
mod lens;

use serde::Deserialize;
use tokenweir_core::{Quoted, parse_duration_ms};
use tokenweir_logs::{Chunk, ChunkVisitor, LogError, Needs, Refusal, RowSource};

pub(crate) use self::lens::{Lens, Marks, Share};
use crate::{
    amounts::{text_or_number, texts},
    text::FIRST_REAL_MS,
};

/// Which rows to report. The default is all of them.
///
/// A condition is `NAME=VALUE`, `NAME~REGEX`, or a policy's `match` in JSON. A time is an instant,
/// or a span such as `10m` back from the last row.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Selection {
    /// Conditions that must all hold.
    #[serde(rename = "where", deserialize_with = "texts")]
    #[cfg_attr(
        feature = "typescript",
        tsify(type = "string | object | readonly (string | object)[]")
    )]
    pub only: Vec<String>,
    /// Conditions of which none may hold.
    #[serde(deserialize_with = "texts")]
    #[cfg_attr(
        feature = "typescript",
        tsify(type = "string | object | readonly (string | object)[]")
    )]
    pub exclude: Vec<String>,
    /// The earliest time that is reported.
    #[serde(deserialize_with = "text_or_number")]
    #[cfg_attr(feature = "typescript", tsify(type = "string | number"))]
    pub since: Option<String>,
    /// The time from which nothing is.
    #[serde(deserialize_with = "text_or_number")]
    #[cfg_attr(feature = "typescript", tsify(type = "string | number"))]
    pub until: Option<String>,
}

impl Selection {
    /// `since` and `until` as instants. A span back from the end takes a pass over the rows.
    fn times(&self, rows: &mut impl RowSource, needs: &Needs) -> Result<[u64; 2], LogError> {
        let mut end = None;
        let mut instant = |flag, text: &str| {
            let (text, options) = (text.trim(), rows.options().clone());
            let mut end_ms =
                || end.map_or_else(|| Latest::of(rows, needs).map(|it| *end.insert(it)), Ok);
            match (parse_duration_ms(text), options.instant_ms(text)?) {
                (Some(back_ms), _) => Ok(end_ms()?.saturating_sub(back_ms)),
                // A small number is a time only in a log that counts from its own start.
                (_, Some(ms))
                    if ms >= FIRST_REAL_MS || text.contains('-') || end_ms()? < FIRST_REAL_MS =>
                {
                    Ok(ms)
                }
                _ => Err(LogError::Options(format!(
                    "`{flag}` is {}, and neither an instant such as 2026-01-31T10:00:00Z nor a span such as 10m",
                    Quoted(text)
                ))),
            }
        };
        let since = self.since.as_ref().map_or(Ok(0), |it| instant("--since", it))?;
        let until = self.until.as_ref().map_or(Ok(u64::MAX), |it| instant("--until", it))?;
        if since > until {
            let cause = "`--since` is later than `--until`, so no row could be chosen";
            return Err(LogError::Options(cause.to_owned()));
        }
        Ok([since, until])
    }
}

/// The time of the latest row.
struct Latest(u64);

impl Latest {
    fn of(rows: &mut impl RowSource, needs: &Needs) -> Result<u64, LogError> {
        let note = |chunk: &Chunk<'_>, latest: &mut u64| {
            chunk.for_each_request(|it, _| *latest = it.timestamp_ms().max(*latest));
        };
        let mut latest = Self(0);
        rows.scan_chunks(needs, note, &mut latest).map(|_| latest.0)
    }
}

impl ChunkVisitor for Latest {
    type Notes = u64;
    const CAN_RESTART: bool = true;

    fn visit(&mut self, _: &Chunk<'_>, latest: &mut u64, _: usize) -> Result<(), Refusal> {
        self.0 = self.0.max(*latest);
        Ok(())
    }
}
