//! Copies of a replay along its way, so that a late decision is made again from nearby.

use tokenweir_analysis::Replayer;
use tokenweir_core::driver::Detail;
use tokenweir_core::{Gateway, Policy};
use tokenweir_logs::Table;

const MAX_CHECKPOINTS: usize = 16;

/// A copy takes some 100 bytes a key, so this bounds all of them at 25 bytes a row.
const ROWS_FOR_EACH_KEY: usize = 4;

#[derive(Clone)]
pub(crate) struct Checkpoints {
    /// Each replayer after the row that it decides next.
    list: Vec<(usize, Replayer)>,
    rows: usize,
}

impl Checkpoints {
    pub(crate) fn new(policy: &Policy, rows: usize) -> Self {
        Self { list: vec![(0, Replayer::new(Gateway::new(policy.clone())))], rows }
    }

    /// Keeps a replayer that is ready for `row`, if that is far enough from the last.
    pub(crate) fn offer(&mut self, row: usize, replayer: &Replayer) {
        let least =
            (self.rows / MAX_CHECKPOINTS).max(ROWS_FOR_EACH_KEY * replayer.gateway.key_count());
        if row < self.rows && row - self.start_before(row) >= least {
            self.list.push((row, replayer.clone()));
        }
    }

    /// Returns the row of the last checkpoint that is not after `row`.
    pub(crate) fn start_before(&self, row: usize) -> usize {
        self.before(row).0
    }

    /// Returns a replayer that is ready to decide `row`.
    pub(crate) fn replayer_at(&self, row: usize, table: &Table) -> Replayer {
        let (start, mut replayer) = self.before(row).clone();
        for earlier in start..row {
            // A row that fails here was skipped in the replay too.
            _ = replayer.decide(&table.row(earlier), Detail::Verdicts);
        }
        replayer
    }

    fn before(&self, row: usize) -> &(usize, Replayer) {
        &self.list[self.list.partition_point(|&(start, _)| start <= row) - 1]
    }
}
