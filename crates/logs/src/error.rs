//! Why reading stops.

use std::io;

use tokenweir_core::{ParseError, RequestError};

/// Why logs could not be read to the end.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LogError {
    /// A line of a log is at fault.
    #[error("{log}: {error}")]
    #[non_exhaustive]
    Parse {
        /// The log's name.
        log: String,
        /// The place, the cause and the fix.
        error: ParseError,
        /// Whether the fault is in one row, which `skip_bad_rows` would pass over.
        is_bad_row: bool,
    },
    /// A log could not be opened, read or decompressed.
    #[error("cannot read {log}: {cause}")]
    #[non_exhaustive]
    Read {
        /// The log's name.
        log: String,
        /// What went wrong.
        cause: io::Error,
    },
    /// What was made of the rows could not be written.
    #[error("cannot write: {0}")]
    Write(io::Error),
    /// An option has a value that cannot be used.
    #[error("{0}")]
    Options(String),
    /// The rows are too many to hold in memory, as sorting them needs.
    #[error("{0}")]
    TooLarge(String),
}

/// Why a visitor of rows cannot take one.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Halt {
    /// The row cannot be decided, which makes it a bad row.
    #[error(transparent)]
    BadRow(#[from] RequestError),
    /// The visitor's output failed.
    #[error(transparent)]
    Write(#[from] io::Error),
}

/// What a format says of a line that it cannot read.
#[derive(Debug)]
pub(crate) enum Fault {
    /// This row is bad, and the next may be good.
    Row(ParseError),
    /// The log cannot be read with these options, so skipping rows would only hide that.
    Log(ParseError),
}

impl From<ParseError> for Fault {
    fn from(error: ParseError) -> Self {
        Self::Row(error)
    }
}

impl Fault {
    pub(crate) fn in_log(self, log: &str) -> LogError {
        let is_bad_row = matches!(self, Self::Row(_));
        let (Self::Row(error) | Self::Log(error)) = self;
        LogError::Parse { log: log.to_owned(), error, is_bad_row }
    }
}
