//! A second total for logs whose times are whole seconds.
//!
//! Such a log makes all requests of a second look simultaneous. Here each client's `n` rows of a
//! second are spread evenly over it, the `k`-th at `1000 k / n` ms. Neither is known to be the truth.

use hashbrown::HashTable;
use tokenweir_core::{Gateway, Reason, driver::Batch};
use tokenweir_logs::Chunk;

use crate::selection::Marks;

const SECOND_MS: u64 = 1000;

/// The totals of a replay whose rows are spread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct IfSpread {
    /// Under the first config.
    pub rate_limited: u64,
    /// The requests that the first config allows and the second denies.
    pub newly_denied: u64,
}

/// The rows of a chunk in the order of their spread times.
#[derive(Default)]
pub(crate) struct SpreadOrder {
    is_possible: bool,
    /// Each row's index, and its milliseconds into its second.
    rows: Vec<(u32, u16)>,
    /// For one second: the first row of each client, and at that row the client's count.
    clients: HashTable<u32>,
    counts: Vec<u32>,
    /// For each row of that second: its index, its client's first row, and its `k`.
    places: Vec<[u32; 3]>,
}

impl SpreadOrder {
    /// `apart` has the rows that `batch` cannot run.
    pub(crate) fn fill(&mut self, chunk: &Chunk<'_>, batch: &Batch, apart: &[usize]) {
        let rows = (0..chunk.row_count()).filter(|index| apart.binary_search(index).is_err());
        self.is_possible = chunk.ends_its_time()
            && rows.clone().all(|index| batch.timestamp_ms(index).is_multiple_of(SECOND_MS))
            && apart.iter().all(|&index| chunk.row(index).recorded().is_none());
        if !self.is_possible {
            return;
        }
        self.rows.clear();
        self.counts.clear();
        self.counts.resize(chunk.row_count(), 0);
        let mut second_ms = 0;
        for index in rows {
            if batch.timestamp_ms(index) != second_ms {
                self.end_second();
                second_ms = batch.timestamp_ms(index);
            }
            let (client, client_of) =
                (batch.client(index), |&row: &u32| batch.client(row as usize));
            let entry = self.clients.entry(
                client.hash,
                |row| client_of(row) == client,
                |row| client_of(row).hash,
            );
            let first = *entry.or_insert(index as u32).get();
            self.places.push([index as u32, first, self.counts[first as usize]]);
            self.counts[first as usize] += 1;
        }
        self.end_second();
    }

    fn end_second(&mut self) {
        let start = self.rows.len();
        self.rows.extend(self.places.drain(..).map(|[index, first, k]| {
            (index, (k * SECOND_MS as u32 / self.counts[first as usize]) as u16)
        }));
        self.rows[start..].sort_by_key(|&(_, offset_ms)| offset_ms);
        self.clients.clear();
    }
}

pub(crate) struct SpreadReplay<const N: usize> {
    gateways: [Gateway; N],
    totals: Option<IfSpread>,
    /// For each row of the chunk in hand, whether it is reported and the first config allows it.
    allowed: Vec<bool>,
}

impl<const N: usize> SpreadReplay<N> {
    pub(crate) fn new(gateways: [Gateway; N]) -> Self {
        Self { gateways, totals: None, allowed: Vec::new() }
    }

    /// Decides the rows of a chunk, unless they cannot be spread.
    pub(crate) fn go_on(
        mut self,
        batches: &mut [Batch; N],
        order: &SpreadOrder,
        marks: &Marks,
    ) -> Option<Self> {
        let rows = order.is_possible.then_some(&order.rows)?;
        let totals = self.totals.get_or_insert_default();
        let is_chosen = |place: usize| marks.is_chosen(rows[place].0 as usize);
        self.allowed.clear();
        self.gateways[0].rerun_batch(&mut batches[0], rows, |outcome| {
            let is_chosen = is_chosen(self.allowed.len());
            totals.rate_limited += u64::from(is_chosen && outcome.reason == Reason::RateLimited);
            self.allowed.push(is_chosen && outcome.reason.allows());
        });
        if let Some((gateway, batch)) = self.gateways.iter_mut().zip(batches).nth(1) {
            let mut allowed_before = self.allowed.iter();
            gateway.rerun_batch(batch, rows, |outcome| {
                totals.newly_denied +=
                    u64::from(allowed_before.next() == Some(&true) && !outcome.reason.allows());
            });
        }
        Some(self)
    }

    /// The totals, if there were any rows.
    pub(crate) fn finish(self) -> Option<IfSpread> {
        self.totals
    }
}
