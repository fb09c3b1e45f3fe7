//! Counting decisions by pixel column, in a time that does not follow the number of rows.

use std::ops::Range;

use tokenweir_logs::Table;
use tokenweir_web_model::protocol::{Counts, Outcome, Packed};
use tokenweir_web_model::span::Span;

/// How many rows lie between two running counts.
const BLOCK: usize = 64;

/// Rows in some order, with their outcomes.
#[derive(Clone, Copy)]
pub(crate) struct Sequence<'a> {
    pub(crate) table: &'a Table,
    pub(crate) outcomes: &'a [Option<Outcome>],
    /// The row at each place, or `None` if each row is in its own.
    pub(crate) order: Option<&'a [u32]>,
}

/// The counts up to every [`BLOCK`]th place of a sequence.
pub(crate) struct RunningCounts(Vec<Counts>);

impl Sequence<'_> {
    #[inline]
    pub(crate) fn row(self, place: usize) -> usize {
        self.order.map_or(place, |order| order[place] as usize)
    }

    pub(crate) fn running_counts(self) -> RunningCounts {
        let mut sum = Counts::default();
        let ends = (0..=self.order.map_or(self.outcomes.len(), <[u32]>::len)).step_by(BLOCK);
        let sums = ends.map(|end| {
            sum += self.count(end.saturating_sub(BLOCK)..end);
            sum
        });
        RunningCounts(sums.collect())
    }

    /// Splits `span` into `columns`, and counts in each the rows at `places`, which are in time order.
    pub(crate) fn columns(
        self,
        running: &RunningCounts,
        places: Range<usize>,
        span: Span,
        columns: usize,
    ) -> Packed<Counts> {
        let Range { mut start, end } = self.during(places, span);
        let column = |column: usize| {
            let edge = span.at((column + 1) as f64 / columns as f64);
            let inside = start..self.first_from(start..end, edge);
            start = inside.end;
            match inside.len() {
                0..BLOCK => self.count(inside),
                _ => {
                    self.count_before(running, inside.end)
                        - self.count_before(running, inside.start)
                }
            }
        };
        (0..columns).map(column).collect()
    }

    /// Narrows `places`, which are in time order, to those in `span`.
    pub(crate) fn during(self, places: Range<usize>, span: Span) -> Range<usize> {
        self.first_from(places.clone(), span.from)..self.first_from(places, span.to)
    }

    /// Returns the first of `places` whose time is `time` or later.
    fn first_from(self, Range { mut start, mut end }: Range<usize>, time: f64) -> usize {
        while start < end {
            let middle = start.midpoint(end);
            if (self.table.timestamp_ms(self.row(middle)) as f64) < time {
                start = middle + 1;
            } else {
                end = middle;
            }
        }
        start
    }

    fn count_before(self, running: &RunningCounts, place: usize) -> Counts {
        let mut counts = running.0[place / BLOCK];
        counts += self.count(place - place % BLOCK..place);
        counts
    }

    #[inline]
    fn count(self, places: Range<usize>) -> Counts {
        let mut counts = Counts::default();
        places
            .filter_map(|place| self.outcomes[self.row(place)])
            .for_each(|outcome| counts[outcome] += 1);
        counts
    }
}
