//! The numbers of each decision. Only the table shows them, so they are worked out as far as it has
//! been scrolled, and the totals never wait for them.

use std::collections::BTreeMap;

use tokenweir_analysis::Replayer;
use tokenweir_core::driver::Detail;
use tokenweir_logs::Table;

use crate::checkpoints::Checkpoints;

#[derive(Default)]
pub(crate) struct Figures {
    /// By the row of a checkpoint, those of the rows from there on.
    known: BTreeMap<usize, [Numbers; 2]>,
    /// A second replay, after the row that it decides next.
    cursor: Option<(usize, Replayer)>,
}

impl Figures {
    /// Returns the tokens that remain after a row, and its retry time or else its delay.
    pub(crate) fn of(
        &mut self,
        index: usize,
        table: &Table,
        checkpoints: &Checkpoints,
    ) -> [Option<u64>; 2] {
        let start = checkpoints.start_before(index);
        let [remaining, waits] = self.known.entry(start).or_default();
        let next = start + remaining.small.len();
        if next <= index {
            let cursor = self.cursor.take().filter(|&(at, _)| at == next);
            let mut replayer =
                cursor.map_or_else(|| checkpoints.replayer_at(next, table), |it| it.1);
            for row in (next..=index).map(|next| table.row(next)) {
                // What this leaves for a row that fails is never read, since the replay skipped that row.
                let outcome = replayer.decide(&row, Detail::Levels).ok().and_then(Result::ok);
                let decided = outcome.map(|outcome| (outcome.reason.allows(), outcome.figures()));
                remaining.push(decided.and_then(|(_, figures)| figures.remaining));
                waits.push(decided.and_then(|(is_allowed, figures)| {
                    if is_allowed { Some(figures.delay_ms) } else { figures.retry_after_ms }
                }));
            }
            self.cursor = Some((index + 1, replayer));
        }
        [remaining.get(index - start), waits.get(index - start)]
    }
}

/// Optional 64-bit numbers at 4 bytes each, as long as most are small.
#[derive(Default)]
struct Numbers {
    small: Vec<u32>,
    large: Vec<(usize, u64)>,
}

impl Numbers {
    const NONE: u32 = u32::MAX;
    const LARGE: u32 = u32::MAX - 1;

    #[inline]
    fn push(&mut self, number: Option<u64>) {
        let small = match number {
            None => Self::NONE,
            Some(number) if number < u64::from(Self::LARGE) => number as u32,
            Some(number) => {
                self.large.push((self.small.len(), number));
                Self::LARGE
            }
        };
        self.small.push(small);
    }

    fn get(&self, row: usize) -> Option<u64> {
        match self.small[row] {
            Self::NONE => None,
            Self::LARGE => Some(self.large[self.large.partition_point(|&(at, _)| at < row)].1),
            small => Some(small.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_any_size_come_back() {
        let edge = u64::from(u32::MAX);
        let all =
            [Some(0), None, Some(edge - 2), Some(edge - 1), Some(edge), Some(1 << 53), Some(7)];
        let mut numbers = Numbers::default();
        all.into_iter().for_each(|number| numbers.push(number));
        assert_eq!(std::array::from_fn(|row| numbers.get(row)), all);
    }
}
