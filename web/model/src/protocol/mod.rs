//! The messages between the page and its worker.
//!
//! The page has one request in flight at a time, and the worker ends each with exactly one final
//! response, so an old answer can never arrive after a newer one.

mod charts;
mod decisions;
mod inputs;
mod inspection;
mod packed;
mod results;
mod tuning;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use charts::{Lane, LevelColumn, Levels, LevelsQuery, Timeline, TimelineQuery, Track};
pub use decisions::{
    Explanation, ExportFormat, Filter, Pick, Reason, Resource, Row, Rows, RowsQuery, StateMark,
    Step,
};
pub use inputs::{Check, LogSummary, Place, Preview, Problem, Progress, Remedy, Setting, Severity};
pub use inspection::{Draft, Inspection, Outlier, Peaks};
pub use packed::Packed;
pub use results::{
    BanSummary, Change, Comparison, Counts, Held, Outcome, Retries, Spread, Summary,
};
pub use tuning::{Curve, TunePoint, TuneQuery, Tuning};

use crate::log::{LogOptions, Part};

/// Begins each message. A browser may have cached the worker of another release.
const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// Returns the bytes in which a message travels.
pub fn encode(message: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(&(RELEASE, message)).unwrap_or_default()
}

/// Reads a message, unless it is from another release.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (release, rest): (&str, _) = postcard::take_from_bytes(bytes).ok()?;
    postcard::from_bytes(rest).ok().filter(|_| release == RELEASE)
}

/// What the page asks of the worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Request {
    /// Checks a config and, if it is good, keeps it for the next replay.
    Configure(Setting),
    /// Reads the blob that travels beside this message and, if it is good, keeps it for the next
    /// replay.
    Open {
        /// How to read it.
        options: LogOptions,
        /// The files that lie end to end in the blob.
        parts: Vec<Part>,
        /// What to read in the place of the first file's preview.
        edited_start: Option<String>,
    },
    /// Stops the `Open` in flight. It is sent out of turn, and has no response of its own.
    Cancel,
    /// Decides the last good log under the last good config.
    Replay,
    /// Goes on with the last replay's second total, for a moment.
    Spread,
    /// Counts decisions for each pixel column.
    Timeline(TimelineQuery),
    /// Follows the levels that one client meets.
    Levels(LevelsQuery),
    /// Lists some of the decisions.
    Rows(RowsQuery),
    /// Explains one decision.
    Explain(Pick),
    /// Finds limits that fit the log.
    Tune(TuneQuery),
    /// Writes the point with this number, of the last curve, into the config.
    Apply(usize),
    /// Says what the log holds, and drafts a policy for it.
    Inspect,
    /// Writes a file.
    Export(ExportFormat),
}

/// What the worker tells the page.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Response {
    /// The worker has started, and takes requests.
    Ready,
    /// How far an `Open` has come. More follows.
    Progress(Progress),
    /// The start of the log being opened. More follows.
    Preview(Preview),
    /// Answers `Configure`.
    Configured(Check),
    /// Answers `Open`.
    Opened(Result<(), Problem>),
    /// Answers an `Open` that was cancelled.
    Cancelled,
    /// Answers `Replay`.
    Replayed(Result<Box<Summary>, Problem>),
    /// The request needs attributes that were not kept: open the log again.
    ReadAgain,
    /// The request is one that only the full worker can answer.
    NeedsFullWorker,
    /// Answers `Spread`.
    Spread(Spread),
    /// Answers `Timeline`.
    Timeline(Timeline),
    /// Answers `Levels`.
    Levels(Levels),
    /// Answers `Rows`.
    Rows(Rows),
    /// Answers `Explain`.
    Explained(Explanation),
    /// Answers `Tune`.
    Tuned(Result<Tuning, String>),
    /// Answers `Apply` with the config before and after.
    Applied(Result<[String; 2], String>),
    /// Answers `Inspect`.
    Inspected(Result<Inspection, Problem>),
    /// Answers `Export`. The file travels beside the message.
    Exported(Result<(), String>),
    /// Answers a request for something that is not there, such as a chart before any replay.
    Nothing,
    /// The worker cannot go on, and says why.
    Failed(String),
}

impl Response {
    /// Returns whether the worker is free for the next request.
    pub fn is_final(&self) -> bool {
        !matches!(self, Self::Progress(_) | Self::Preview(_) | Self::Failed(_))
    }
}
