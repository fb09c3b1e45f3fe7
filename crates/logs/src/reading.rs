//! What reading found out, beside the rows.

use std::collections::BTreeMap;

use serde::Serialize;
use tokenweir_core::{ParseError, RequestError, driver::CompactSort};

use crate::{Halt, LogError, LogFormat, Row, error::Fault, lines::Line};

/// How many skipped rows are shown.
const SHOWN_BAD_ROWS: usize = 5;

/// How the logs were read, and what the user should know about them.
///
/// As JSON it names no file, so the same bytes give the same report wherever they come from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Reading {
    /// Each log, in the order given.
    pub logs: Vec<LogSummary>,
    /// How many bad rows were skipped.
    pub skipped_rows: u64,
    /// The first few of them.
    pub first_skipped_rows: Vec<BadRow>,
    /// How many rows a service says that it lost from its decision logs.
    pub lost_rows: u64,
    /// How often those logs tell of a new config.
    pub reloads: u64,
    /// How often they tell of a restart.
    pub restarts: u64,
    /// What was passed over, and whatever else is worth knowing.
    pub notices: Vec<Notice>,
}

/// How one log was read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LogSummary {
    /// The name that the log was given.
    #[serde(skip)]
    pub name: String,
    /// The format that it was read in.
    pub format: LogFormat,
    /// How many rows were read from it.
    pub rows: u64,
    /// For `time` and each attribute that was read, its column.
    pub columns: BTreeMap<String, String>,
    /// How each row's address was chosen, if the log has addresses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
}

/// A row that was skipped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct BadRow {
    /// Which of the logs it is in, counted from 0.
    pub log: usize,
    /// Its place and what is wrong with it.
    pub error: ParseError,
}

/// Something that the user should know about a result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[non_exhaustive]
pub struct Notice {
    /// What it is about.
    pub kind: NoticeKind,
    /// The notice, in a sentence or two.
    pub message: String,
}

impl Notice {
    /// A notice of `kind`.
    #[doc(hidden)]
    pub fn new(kind: NoticeKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}

/// What a notice is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum NoticeKind {
    /// The logs hold no request.
    NoRequests,
    /// Rows are out of time order, and were decided as they stand.
    OutOfOrder,
    /// All times are whole seconds, or coarser.
    CoarseTimes,
    /// Rows have neither a user nor an address.
    NoClient,
    /// Lines that are not requests, or columns, were passed over.
    PassedOver,
    /// The config does not list clients of the log.
    UnknownClients,
    /// An answer cannot be written into a config as it is.
    Tuning,
    /// A decision log has a gap, a reload or a restart in it.
    BrokenRun,
    /// The log has no column for an attribute, so the config's default stands in for it.
    DefaultUsed,
    /// The choice of rows may not be what was meant.
    Selection,
    /// Rows could meet a directive of an nginx config that cannot be followed.
    Unfollowed,
}

/// The bad rows that were skipped.
#[derive(Clone, Debug, Default)]
pub(crate) struct Skipped {
    count: u64,
    first: Vec<BadRow>,
}

impl Skipped {
    pub(crate) fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub(crate) fn add(&mut self, log: usize, error: impl FnOnce() -> ParseError) {
        self.count += 1;
        if self.first.len() < SHOWN_BAD_ROWS {
            self.first.push(BadRow { log, error: error() });
        }
    }

    /// Skips a row that a visitor refused, or else gives the error that stops the run.
    /// `text` gives the row's line, where that is still at hand.
    #[cold]
    pub(crate) fn refused<'a>(
        &mut self,
        row: &Row<'_>,
        text: impl FnOnce() -> &'a str,
        halt: Halt,
        log_name: &str,
        skip_bad_rows: bool,
    ) -> Result<(), LogError> {
        let cause = match halt {
            Halt::BadRow(cause) => cause,
            Halt::Write(error) => return Err(LogError::Write(error)),
        };
        let error = || undecidable(row, Line { number: row.line, text: text() }, &cause);
        if !skip_bad_rows {
            return Err(Fault::Row(error()).in_log(log_name));
        }
        self.add(row.log, error);
        Ok(())
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.first.extend(other.first);
        self.first.compact_sort_by_key(|row| (row.log, row.error.line()));
        self.first.truncate(SHOWN_BAD_ROWS);
    }

    pub(crate) fn into_reading(self) -> Reading {
        Reading { skipped_rows: self.count, first_skipped_rows: self.first, ..Reading::default() }
    }
}

fn undecidable(row: &Row<'_>, line: Line<'_>, cause: &RequestError) -> ParseError {
    let value = row.request().get(cause.attribute()).filter(|_| !line.text.is_empty());
    let error = line.error(value.unwrap_or(line.text), cause.message());
    let other_meaning = "if the column means something else, `--column resource=` leaves it out";
    match cause.hint().or((cause.attribute() == "resource").then_some(other_meaning)) {
        Some(hint) => error.with_hint(hint),
        None => error,
    }
}
