use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::amounts::Amount;
use crate::work::Scenario;

/// All that a replay depends on beside its log.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setting {
    /// The config's text.
    pub config: String,
    /// The plan for clients that it does not list, or empty.
    pub default_plan: String,
    /// Another config and default plan, to compare the result with.
    pub pinned: Option<(String, String)>,
    /// Which rows count, and how clients react.
    pub scenario: Scenario,
    /// What has a lane for each of its values, or empty for the client.
    pub lanes: String,
    /// Whether the log is to be inspected too.
    pub inspects: bool,
    /// Whether the config is the user's, and not blank or a sample's.
    pub is_own_config: bool,
}

/// Whether a problem stops the replay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Severity {
    /// The text cannot be used.
    Error,
    /// The text is used, but may not mean what its author thinks.
    Warning,
}

impl Severity {
    /// Returns the word for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

/// A part of one line of a text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// The line, from 1.
    pub line: usize,
    /// The characters of that line, from 0.
    pub columns: Range<usize>,
}

/// A fault in a config or a log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{cause}")]
pub struct Problem {
    /// Whether it stops the replay.
    pub severity: Severity,
    /// Where it is, if it has a place.
    pub place: Option<Place>,
    /// What is wrong.
    pub cause: String,
    /// What to do about it, where that is obvious.
    pub fix: Option<Box<str>>,
    /// The line itself, for a file too large for the editor to show it.
    pub excerpt: Option<Box<str>>,
    /// The controls that may settle it.
    pub remedies: Vec<Remedy>,
}

/// A control that a message points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Remedy {
    /// The choice of columns.
    Columns,
    /// Any other of the reading options.
    Options,
    /// The option to skip bad rows.
    SkipBadRows,
}

impl Problem {
    /// Returns an error that has no place.
    pub fn error(cause: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            place: None,
            cause: cause.into(),
            fix: None,
            excerpt: None,
            remedies: Vec::new(),
        }
    }
}

/// What the worker found in a config.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// Its errors and warnings.
    pub problems: Vec<Problem>,
    /// Its amounts, or `None` if it has errors.
    pub amounts: Option<Vec<Amount>>,
    /// The plans that unlisted clients can be put on.
    pub plans: Vec<String>,
    /// The attributes that it reads from a log.
    pub reads: Vec<String>,
    /// Those that it gives a request itself, such as a profile's.
    pub gives: Vec<String>,
}

/// The start of a log.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preview {
    /// Its first lines, or nothing if it is not text.
    pub text: String,
    /// The names of its columns.
    pub columns: Vec<String>,
    /// Its first rows, if it is a table or JSON.
    pub rows: Vec<Vec<String>>,
}

/// How much of a log has been read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// The part of the file that was read, from 0 to 1.
    pub fraction: f64,
    /// The requests found so far.
    pub rows: usize,
}

/// What the worker found in a log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LogSummary {
    /// The format that it was read as.
    pub format: String,
    /// Which columns gave which attributes, where the format leaves that open.
    pub columns: Vec<String>,
    /// The first of the rows that were skipped.
    pub skipped: Vec<Problem>,
    /// Whether its clients' ids are secrets, which the worker shortens.
    pub has_secret_ids: bool,
}
