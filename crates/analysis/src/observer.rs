//! What a pass tells the report that it is made for.

use tokenweir_core::{Reason, Request, driver::Outcome};
use tokenweir_logs::Chunk;

use crate::{
    Replayer,
    selection::{Marks, Share},
};

/// Is told what becomes of each reported row of a pass, under each config. Rows come in order,
/// unless some are tried again.
pub trait Observer: Clone {
    /// Whether it wants a [second total](crate::Replayed::if_spread).
    const WANTS_SPREAD: bool = true;

    /// A row has had its last try under the config of this index.
    fn decided(&mut self, config: usize, outcome: &Outcome<'_>, origin: Origin<'_>);

    /// A try was denied, and another will follow.
    fn tried(&mut self, _config: usize, _outcome: &Outcome<'_>, _origin: Origin<'_>) {}

    /// A service answered a row of its decision log without its states, so no config decides it.
    fn undecided(&mut self, _answer: Reason) {}

    /// A config could not decide a row, so it is charged under none.
    fn refused(&mut self) {}

    /// So many rows are done, and `replayer` is ready for the next under the first config.
    fn passed(&mut self, _rows: u64, _replayer: &Replayer) {}
}

/// The row that an outcome is of. Nothing of it is read until an observer asks.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    /// The row's place in its pass, from 0.
    pub number: u64,
    pub(crate) source: Source<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Chunk(&'a Chunk<'a>, &'a Marks, usize),
    Apart(&'a Request<'a>, &'a [Share]),
}

impl<'a> Origin<'a> {
    #[inline]
    pub(crate) fn with_request<T>(self, read: impl FnOnce(&Request<'_>) -> T) -> T {
        match self.source {
            Source::Chunk(chunk, _, index) => read(&chunk.row(index).request()),
            Source::Apart(request, _) => read(request),
        }
    }

    #[cold]
    pub(crate) fn user_agent(self) -> Option<String> {
        self.with_request(|it| it.get("userAgent").filter(|it| !it.is_empty()).map(str::to_owned))
    }

    /// Whether a decision log says more of it, such as when its lease was released.
    pub(crate) fn is_recorded(self) -> bool {
        matches!(self.source, Source::Chunk(chunk, _, index) if chunk.row(index).recorded().is_some())
    }

    /// The value of the one attribute by which rows are grouped, in the row's first resource.
    pub fn group(self) -> &'a [u8] {
        self.shares().first().and_then(|it| it.group.split_last()).map_or(&[], |(_, value)| value)
    }

    pub(crate) fn shares(self) -> &'a [Share] {
        match self.source {
            Source::Chunk(_, marks, index) => marks.shares(index),
            Source::Apart(_, shares) => shares,
        }
    }
}
