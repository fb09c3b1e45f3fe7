//! The [second total](crate::spread) of a table, in steps between which other work can go on.

use tokenweir_core::{Gateway, Policy};
use tokenweir_logs::Table;

use crate::{IfSpread, Setup, prepared::Prepared, spread::SpreadReplay};

/// A second total that is being worked out.
pub struct SteppedSpread {
    setup: Setup,
    /// Decides the rows at their own times, which finds the slots of their states.
    unspread: Gateway,
    /// It is given up at the first time that is no whole second.
    spread: Option<SpreadReplay<1>>,
    prepared: Prepared<1>,
    next_row: usize,
}

impl SteppedSpread {
    /// Starts at the first row. `setup` tries no row again.
    pub fn new(policy: &Policy, setup: Setup) -> Self {
        let gateway = || Gateway::new(policy.clone());
        let spread = Some(SpreadReplay::new([gateway()]));
        Self { setup, unspread: gateway(), spread, prepared: Prepared::default(), next_row: 0 }
    }

    /// Decides about `rows` more rows, of the same table each time. Says whether any are left.
    pub fn step(&mut self, table: &Table, rows: usize) -> bool {
        let (policy, end) = (self.unspread.policy().clone(), table.len().min(self.next_row + rows));
        while self.next_row < end && self.spread.is_some() {
            let chunk = table.whole_times_from(self.next_row);
            self.prepared.fill([&policy], &self.setup, &chunk);
            let Prepared { batches, apart, marks, spread: order } = &mut self.prepared;
            order.fill(&chunk, &batches[0], apart);
            let mut first = 0;
            for &stop in apart.iter().chain([&chunk.row_count()]) {
                self.unspread.run_batch(&mut batches[0], first..stop, |_| {});
                first = stop + 1;
            }
            self.spread = self.spread.take().and_then(|it| it.go_on(batches, order, marks));
            self.next_row += chunk.row_count();
        }
        self.next_row < table.len() && self.spread.is_some()
    }

    /// The total, if there are rows and all their times are whole seconds.
    pub fn finish(self) -> Option<IfSpread> {
        self.spread?.finish()
    }
}
