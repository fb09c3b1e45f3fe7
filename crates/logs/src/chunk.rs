//! Rows that follow each other in their final order, for an analysis that takes many at a time.

use std::{collections::VecDeque, mem, ops::Range, sync::Arc};

use tokenweir_core::Request;

use crate::{Halt, Row, Table, batch::Batch, recorded::PendingEvents};

/// A chunk has this many rows, and then the rest of those that share the last one's time.
pub(crate) const CHUNK_ROWS: usize = 2048;

/// Beyond this many, rows of one time are parted after all.
pub(crate) const MOST_CHUNK_ROWS: usize = 128 << 10;

/// Some rows of a [`RowSource`](crate::RowSource), in order.
#[derive(Clone, Debug)]
pub enum Chunk<'a> {
    /// Rows of logs that are being read.
    Runs(&'a Runs),
    /// Rows of a table.
    Table(&'a Table, Range<usize>),
}

/// Why a visitor stopped at the row of a chunk that has this index.
#[derive(Debug)]
pub struct Refusal(pub usize, pub Halt);

impl<'a> Chunk<'a> {
    /// How many rows it has.
    #[inline]
    pub fn row_count(&self) -> usize {
        match self {
            Self::Runs(runs) => runs.len,
            Self::Table(_, rows) => rows.len(),
        }
    }

    /// Whether the next chunk is sure to begin at another time than this one ends at.
    pub fn ends_its_time(&self) -> bool {
        self.row_count() < MOST_CHUNK_ROWS
    }

    /// The row at `index`.
    pub fn row(&self, index: usize) -> Row<'a> {
        match *self {
            Self::Runs(runs) => {
                let (batch, index) = runs.locate(index);
                batch.row(index)
            }
            Self::Table(table, ref rows) => table.row(rows.start + index),
        }
    }

    /// Shows `visit` each row's request, and whether a decision log says more of it. That is much
    /// quicker than going by [`Self::row`].
    #[inline(always)]
    pub fn for_each_request(&self, mut visit: impl FnMut(&Request<'_>, bool)) {
        let runs = match *self {
            Self::Runs(runs) => runs,
            Self::Table(table, ref rows) => {
                for index in rows.clone() {
                    let row = table.row(index);
                    visit(&row.request(), row.recorded.is_some());
                }
                return;
            }
        };
        for Run { batch, rows, .. } in &runs.list {
            if batch.other_names.is_empty() && batch.rows.recorded.is_empty() {
                for record in &batch.rows.records[rows.clone()] {
                    visit(&record.request(&batch.text), false);
                }
            } else {
                for index in rows.clone() {
                    let row = batch.row(index);
                    visit(&row.request(), row.recorded.is_some());
                }
            }
        }
    }

    /// The text of the line on which the row at `index` starts, if that is still at hand.
    pub(crate) fn line(&self, index: usize) -> &'a str {
        let Self::Runs(runs) = *self else { return "" };
        let (batch, index) = runs.locate(index);
        batch.line_of(&batch.row(index))
    }
}

/// Stretches of batches, one after another.
#[derive(Debug, Default)]
pub struct Runs {
    list: Vec<Run>,
    len: usize,
}

#[derive(Debug)]
struct Run {
    batch: Arc<Batch>,
    rows: Range<usize>,
    /// How many rows the runs before it have.
    offset: usize,
}

impl Runs {
    fn locate(&self, index: usize) -> (&Batch, usize) {
        let run = &self.list[self.list.partition_point(|run| run.offset <= index) - 1];
        (&run.batch, run.rows.start + index - run.offset)
    }
}

/// Cuts ordered rows into chunks.
#[derive(Default)]
pub(crate) struct Chunker {
    pub(crate) ready: VecDeque<Runs>,
    open: Runs,
    last_ms: u64,
    events: PendingEvents,
}

impl Chunker {
    pub(crate) fn push(&mut self, batch: &Arc<Batch>, rows: Range<usize>) {
        if batch.rows.recorded.is_empty() && self.events.is_empty() {
            return self.push_requests(batch, rows);
        }
        for index in rows {
            let row = batch.row(index);
            if self.events.take_in(&row) {
                continue;
            }
            let Some(recorded) = self.events.hand_to(&row) else {
                self.push_requests(batch, index..index + 1);
                continue;
            };
            let mut copy = batch.like();
            copy.push_copy(&Row { recorded: Some(&recorded), ..row }, 0);
            self.push_requests(&Arc::new(copy), 0..1);
        }
    }

    fn push_requests(&mut self, batch: &Arc<Batch>, mut rows: Range<usize>) {
        let records = &batch.rows.records;
        while !rows.is_empty() {
            let count = match CHUNK_ROWS.saturating_sub(self.open.len) {
                0 => {
                    let room = records[rows.clone()].iter().take(MOST_CHUNK_ROWS - self.open.len);
                    room.take_while(|record| record.timestamp_ms == self.last_ms).count()
                }
                room => room.min(rows.len()),
            };
            if count == 0 {
                self.cut();
                continue;
            }
            let (taken, offset) = (rows.start..rows.start + count, self.open.len);
            (rows.start, self.last_ms) = (taken.end, records[taken.end - 1].timestamp_ms);
            self.open.list.push(Run { batch: batch.clone(), rows: taken, offset });
            self.open.len += count;
        }
    }

    /// Ends the chunk in hand.
    pub(crate) fn cut(&mut self) {
        if self.open.len > 0 {
            self.ready.push_back(mem::take(&mut self.open));
        }
    }
}
