use std::cell::OnceCell;

use tokenweir_logs::Table;
use tokenweir_web_model::span::Span;

use crate::retries::Try;

/// Rows in the order in which they are decided.
pub(crate) struct Log {
    pub(crate) table: Table,
    /// Which try of which logged request each row is. It is empty if clients do not retry.
    pub(crate) tries: Vec<Try>,
    /// Those of the earliest and the latest row.
    pub(crate) times: Option<Span>,
    pub(crate) is_in_time_order: bool,
    /// Made on first use, so that the totals never wait for it.
    by_time: OnceCell<Vec<u32>>,
}

impl Log {
    pub(crate) fn new(table: Table) -> Self {
        let (mut earliest, mut latest, mut is_in_time_order) = (u64::MAX, 0, true);
        for time in (0..table.len()).map(|row| table.timestamp_ms(row)) {
            is_in_time_order &= time >= latest;
            (earliest, latest) = (earliest.min(time), latest.max(time));
        }
        let times = (earliest <= latest).then(|| Span::between(earliest as f64, latest as f64));
        Self { table, tries: Vec::new(), times, is_in_time_order, by_time: OnceCell::new() }
    }

    /// Returns the rows in time order, unless they stand that way.
    pub(crate) fn by_time(&self) -> Option<&[u32]> {
        let sorted = || {
            let mut order: Vec<u32> = (0..self.table.len() as u32).collect();
            order.sort_by_key(|&row| self.table.timestamp_ms(row as usize));
            order
        };
        (!self.is_in_time_order).then(|| &self.by_time.get_or_init(sorted)[..])
    }

    #[inline]
    pub(crate) fn try_of(&self, row: usize) -> Try {
        self.tries.get(row).copied().unwrap_or(Try::only(row))
    }

    pub(crate) fn has_one_file(&self) -> bool {
        self.table.log_count() == 1
    }
}
