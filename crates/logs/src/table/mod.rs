//! Rows kept in memory, compactly.

mod builder;
mod dictionary;

use std::{collections::BTreeMap, ops::Range, sync::Arc};

pub use self::builder::TableBuilder;
use self::dictionary::Dictionary;
use crate::{
    Chunk, ChunkVisitor, LogError, Needs, ReadOptions, Reading, Row, RowSource,
    chunk::{CHUNK_ROWS, MOST_CHUNK_ROWS},
    findings::LogFacts,
    needs::Need,
    notices,
    reader::Setup,
    reading::Skipped,
    recorded::Recorded,
    row::{Others, Span},
    source::visit_all,
};

/// Rows lie in pages, so that growing never copies them: wasm cannot give the old copy back.
const PAGE_ROWS: usize = 1 << 14;

/// A chunk of this many rows stays in the processor's cache from being prepared to being decided.
const CACHED_ROWS: usize = 256;

/// The rows of some logs: 24 bytes each, 8 more for each further attribute and 4 more if sorted,
/// and their texts. Each is kept once, except for paths where there are very many.
#[derive(Debug, Default)]
pub struct Table {
    pages: Vec<Page>,
    len: usize,
    /// Where each row stands in file order. It is empty if that is their order.
    order: Vec<u32>,
    /// How many rows stand before each log.
    log_starts: Vec<usize>,
    clients: Dictionary,
    /// Apart, so that a million of them do not push the few other values out of the processor's cache.
    paths: Dictionary,
    /// Methods, and further attributes.
    values: Dictionary,
    other_names: Vec<String>,
    /// What a decision log says of some of its rows, by their place in file order.
    recorded: BTreeMap<usize, Arc<Recorded>>,
    setup: Setup,
    facts: Vec<LogFacts>,
}

#[derive(Debug)]
struct Page {
    records: Vec<Record>,
    others: Vec<Span>,
}

#[derive(Clone, Copy, Debug)]
struct Record {
    timestamp_ms: u64,
    line: u32,
    client: u32,
    method: u32,
    path: u32,
}

impl Table {
    /// The most rows that a table holds.
    pub const MAX_ROWS: usize = 100_000_000;

    /// The most bytes of distinct values that a table holds.
    pub const MAX_TEXT_BYTES: usize = 1 << 30;

    /// How many rows it has.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The row at `index`.
    ///
    /// # Panics
    /// If there is no such row, as do the other methods that take an index.
    #[inline(always)]
    pub fn row(&self, index: usize) -> Row<'_> {
        let at = self.in_file_order(index);
        let (record, names) = (self.record(at), &self.other_names[..]);
        Row {
            timestamp_ms: record.timestamp_ms,
            client: self.clients.get(record.client),
            method: self.values.get(record.method),
            path: self.paths.get(record.path),
            others: Others { names, spans: self.others(at), text: &self.values.text },
            recorded: self.recorded.get(&at),
            log: self.log_starts.partition_point(|&start| start <= at) - 1,
            line: record.line as usize,
        }
    }

    /// The time of the row at `index`.
    #[inline]
    pub fn timestamp_ms(&self, index: usize) -> u64 {
        self.record(self.in_file_order(index)).timestamp_ms
    }

    /// Where the client of the row at `index` stands in [`Self::clients`].
    #[inline]
    pub fn client_index(&self, index: usize) -> usize {
        self.record(self.in_file_order(index)).client as usize
    }

    /// Each client, in the order in which the files first name them.
    pub fn clients(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.clients.len()).map(|index| self.client(index))
    }

    /// The client at `client_index` of [`Self::clients`].
    pub fn client(&self, client_index: usize) -> &str {
        self.clients.get(client_index as u32)
    }

    /// Whether it holds a decision log's events, so that its rows must all be decided, in order.
    #[doc(hidden)]
    pub fn has_recorded_events(&self) -> bool {
        !self.recorded.is_empty()
    }

    /// Whether it holds what reading the logs again for `needs` would give.
    pub fn serves(&self, needs: &Needs) -> bool {
        let held = &self.setup.needs;
        let is_alike =
            |need: &Need| held.get(&need.name).is_none_or(|it| it.is_number == need.is_number);
        let is_read_alike = needs.iter().all(is_alike)
            && held.takes_connected_address == needs.takes_connected_address
            && held.patterns == needs.patterns;
        self.has_all(needs) && is_read_alike && self.has_same_rows_under(&needs.keys())
    }

    fn has_all(&self, needs: &Needs) -> bool {
        let is_held =
            |name| matches!(name, "client" | "method") || self.setup.needs.get(name).is_some();
        needs.iter().all(|need| is_held(&need.name))
    }

    /// Bytes that are not UTF-8 make a bad row only in a key. So a new key may refuse a row that
    /// is here, and a row that was skipped may be good without an old one.
    fn has_same_rows_under(&self, keys: &[&str]) -> bool {
        let held = self.setup.needs.keys();
        let may_lose_rows = keys.iter().any(|key| !held.contains(key))
            && [&self.paths, &self.values]
                .iter()
                .any(|it| it.text.contains(char::REPLACEMENT_CHARACTER));
        let may_gain_rows = held.iter().any(|key| !keys.contains(key))
            && self.facts.iter().any(|log| !log.findings.skipped.is_empty());
        !may_lose_rows && !may_gain_rows
    }

    /// How many logs it was read from.
    pub fn log_count(&self) -> usize {
        self.facts.len()
    }

    /// A table of the rows with these indices. One that comes with a time is the same request sent
    /// again then, and a decision log says nothing of it.
    pub fn rearranged(&self, rows: impl Iterator<Item = (usize, Option<u64>)>) -> Self {
        let mut copy = Self {
            clients: self.clients.clone(),
            paths: self.paths.clone(),
            values: self.values.clone(),
            other_names: self.other_names.clone(),
            log_starts: vec![0],
            setup: self.setup.clone(),
            facts: self.facts.clone(),
            ..Self::default()
        };
        for (index, again_ms) in rows {
            let (at, count) = (self.in_file_order(index), self.other_names.len());
            let (record, place) = (self.record(at), copy.len);
            let page = copy.page_for_next_row();
            let timestamp_ms = again_ms.unwrap_or(record.timestamp_ms);
            page.records.push(Record { timestamp_ms, ..record });
            page.others.extend(&self.others(at)[..count]);
            let recorded = self.recorded.get(&at).filter(|_| again_ms.is_none());
            copy.recorded.extend(recorded.map(|it| (place, it.clone())));
            copy.len += 1;
        }
        copy
    }

    #[inline]
    fn page_for_next_row(&mut self) -> &mut Page {
        if self.len == self.pages.len() * PAGE_ROWS {
            let others = Vec::with_capacity(PAGE_ROWS * self.other_names.len());
            self.pages.push(Page { records: Vec::with_capacity(PAGE_ROWS), others });
        }
        &mut self.pages[self.len / PAGE_ROWS]
    }

    /// The chunk that begins at `start`, with all the rows that share its last one's time.
    #[doc(hidden)]
    pub fn whole_times_from(&self, start: usize) -> Chunk<'_> {
        let (least, most) =
            (self.len.min(start + CHUNK_ROWS), self.len.min(start + MOST_CHUNK_ROWS));
        let end = (least..most).find(|&at| self.timestamp_ms(at) != self.timestamp_ms(at - 1));
        Chunk::Table(self, start..end.unwrap_or(most))
    }

    /// Has the texts of some rows on their way from memory.
    fn touch(&self, rows: Range<usize>) {
        let places = rows.map(|index| self.in_file_order(index));
        self.clients.touch(places.clone().map(|at| self.record(at).client));
        self.paths.touch(places.clone().map(|at| self.record(at).path));
        for column in 0..self.other_names.len() {
            self.values.touch_spans(places.clone().map(|at| self.others(at)[column]));
        }
    }

    /// The further attributes of a row, and then those of the next rows of its page.
    #[inline(always)]
    fn others(&self, at: usize) -> &[Span] {
        &self.pages[at / PAGE_ROWS].others[at % PAGE_ROWS * self.other_names.len()..]
    }

    #[inline]
    fn in_file_order(&self, index: usize) -> usize {
        self.order.get(index).map_or(index, |&at| at as usize)
    }

    #[inline]
    fn record(&self, at: usize) -> Record {
        self.pages[at / PAGE_ROWS].records[at % PAGE_ROWS]
    }
}

impl RowSource for &Table {
    fn options(&self) -> &ReadOptions {
        &self.setup.options
    }

    fn scan_chunks<V: ChunkVisitor>(
        &mut self,
        needs: &Needs,
        annotate: impl Fn(&Chunk<'_>, &mut V::Notes) + Sync,
        visitor: &mut V,
    ) -> Result<Reading, LogError> {
        if !self.has_all(needs) {
            let cause = "the table was read for other attributes: read the logs again";
            return Err(LogError::Options(cause.to_owned()));
        }
        let options = &self.setup.options;
        let reading = |skipped| notices::reading(&self.facts, skipped, needs, options);
        // If the logs cannot tell what is needed, no row is shown.
        reading(Skipped::default())?;
        let (mut skipped, mut notes, mut start) = (Skipped::default(), V::Notes::default(), 0);
        while start < self.len {
            let chunk = match V::NEEDS_WHOLE_TIMES {
                true => self.whole_times_from(start),
                false => Chunk::Table(self, start..self.len.min(start + CACHED_ROWS)),
            };
            self.touch(start..start + chunk.row_count().min(CACHED_ROWS));
            annotate(&chunk, &mut notes);
            let name = |log: usize| self.facts[log].summary.name.as_str();
            visit_all(visitor, (&chunk, &mut notes), &mut skipped, options, name)?;
            start += chunk.row_count();
        }
        reading(skipped)
    }
}
