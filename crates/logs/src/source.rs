//! Where an analysis gets its rows from.

use crate::{Chunk, Halt, LogError, Needs, ReadOptions, Reading, Refusal, Row, reading::Skipped};

/// Rows that can be gone through, as often as needed.
pub trait RowSource {
    /// Shows each row to `visit`, in order and with the attributes in `needs`.
    /// A row that `visit` refuses is a bad row like any other.
    fn scan(
        &mut self,
        needs: &Needs,
        visit: impl FnMut(&Row<'_>) -> Result<(), Halt>,
    ) -> Result<Reading, LogError> {
        self.scan_chunks(needs, |_, ()| {}, &mut EachRow(visit))
    }

    /// How the logs are read.
    #[doc(hidden)]
    fn options(&self) -> &ReadOptions;

    /// Like [`Self::scan`], many rows at a time. `annotate` first makes notes on each chunk, on
    /// whichever thread has time to spare.
    #[doc(hidden)]
    fn scan_chunks<V: ChunkVisitor>(
        &mut self,
        needs: &Needs,
        annotate: impl Fn(&Chunk<'_>, &mut V::Notes) + Sync,
        visitor: &mut V,
    ) -> Result<Reading, LogError>;
}

/// Takes the rows of [`RowSource::scan_chunks`].
pub trait ChunkVisitor {
    /// What is worked out ahead for each chunk. Those of an earlier chunk are reused.
    type Notes: Default + Send;

    /// Whether it can [start again](Self::restart). If not, logs may have to be read twice.
    const CAN_RESTART: bool;

    /// Whether it goes by [`Chunk::ends_its_time`]. If not, a chunk may end anywhere.
    const NEEDS_WHOLE_TIMES: bool = false;

    /// Takes the rows from `first` on. If it refuses a row that is then skipped, it gets the rest.
    fn visit(
        &mut self,
        chunk: &Chunk<'_>,
        notes: &mut Self::Notes,
        first: usize,
    ) -> Result<(), Refusal>;

    /// Forgets all rows so far, since one has turned up that belongs before them.
    fn restart(&mut self) {}
}

/// Shows rows to a function, one by one.
struct EachRow<F>(F);

impl<F: FnMut(&Row<'_>) -> Result<(), Halt>> ChunkVisitor for EachRow<F> {
    type Notes = ();
    const CAN_RESTART: bool = false;

    fn visit(&mut self, chunk: &Chunk<'_>, (): &mut (), first: usize) -> Result<(), Refusal> {
        (first..chunk.row_count())
            .try_for_each(|index| self.0(&chunk.row(index)).map_err(|halt| Refusal(index, halt)))
    }
}

/// Shows a whole chunk to `visitor`, and skips the rows that it refuses if `options` allow that.
// Wasm is optimised only between calls, so this must not become part of a loop over a whole log.
#[inline(never)]
pub(crate) fn visit_all<'n, V: ChunkVisitor>(
    visitor: &mut V,
    (chunk, notes): (&Chunk<'_>, &mut V::Notes),
    skipped: &mut Skipped,
    options: &ReadOptions,
    name_of_log: impl Fn(usize) -> &'n str,
) -> Result<(), LogError> {
    let mut first = 0;
    while let Err(Refusal(index, halt)) = visitor.visit(chunk, notes, first) {
        let row = chunk.row(index);
        skipped.refused(
            &row,
            || chunk.line(index),
            halt,
            name_of_log(row.log),
            options.skip_bad_rows,
        )?;
        first = index + 1;
    }
    Ok(())
}
