//! The messages between the page and its worker.
//!
//! The page has one request in flight at a time, and the worker ends each with exactly one final
//! response, so an old answer can never arrive after a newer one.

mod charts;
mod decisions;
mod inputs;
mod packed;
mod results;

use serde::{Deserialize, Serialize};

pub use charts::{Lane, LevelColumn, Levels, LevelsQuery, Timeline, TimelineQuery, Track};
pub use decisions::{
    Explanation, ExportFormat, Filter, Pick, Reason, Resource, Row, Rows, RowsQuery, Step,
};
pub use inputs::{Check, LogSummary, Place, Problem, Progress, Severity};
pub use packed::Packed;
pub use results::{
    BanSummary, Change, Comparison, Counts, Curve, Outcome, Scope, Summary, TunePoint,
};

use crate::work::{LogOptions, Part};

/// What the page asks of the worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Request {
    /// Checks a config and, if it is good, keeps it for the next replay.
    Configure {
        /// A plan file or a JSON policy.
        text: String,
        /// The plan for clients that the config does not list, or empty.
        default_plan: String,
        /// A config to compare the result with.
        pinned: Option<String>,
    },
    /// Reads the blob that travels beside this message and, if it is good, keeps it for the next
    /// replay.
    Open {
        /// How to read it.
        options: LogOptions,
        /// The files that lie end to end in the blob.
        parts: Vec<Part>,
    },
    /// Stops the `Open` in flight. It is sent out of turn, and has no response of its own.
    Cancel,
    /// Decides the last good log under the last good config.
    Replay,
    /// Counts decisions for each pixel column.
    Timeline(TimelineQuery),
    /// Follows the levels that one client meets.
    Levels(LevelsQuery),
    /// Lists some of the decisions.
    Rows(RowsQuery),
    /// Explains one decision.
    Explain(Pick),
    /// Finds the least capacities that deny nothing.
    Tune,
    /// Writes every decision to a file.
    Export(ExportFormat),
}

/// What the worker tells the page.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Response {
    /// The worker has started, and takes requests.
    Ready,
    /// How far an `Open` has come. More follows.
    Progress(Progress),
    /// The first lines of the log being opened. More follows.
    Preview(String),
    /// Answers `Configure`.
    Configured(Check),
    /// Answers `Open`.
    Opened(Result<(), Problem>),
    /// Answers an `Open` that was cancelled.
    Cancelled,
    /// Answers `Replay`.
    Replayed(Result<Summary, Problem>),
    /// Answers a `Replay` whose config uses attributes that were not kept: open the log again.
    ReadAgain,
    /// Answers `Timeline`.
    Timeline(Timeline),
    /// Answers `Levels`.
    Levels(Levels),
    /// Answers `Rows`.
    Rows(Rows),
    /// Answers `Explain`.
    Explained(Explanation),
    /// Answers `Tune`.
    Tuned(Result<Vec<Curve>, String>),
    /// Answers `Export`. The file travels beside the message.
    Exported(ExportFormat),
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
