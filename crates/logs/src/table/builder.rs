//! Fills a table from logs.

use std::{io::Read, sync::Arc};

use super::{Dictionary, PAGE_ROWS, Record, Table};
use crate::{
    LogError, Needs, ReadOptions,
    batch::Batch,
    order::{Fingerprint, Order, rank},
    pool::Pool,
    reader::{LogReader, Setup},
    recorded::{PendingEvents, Recorded},
    row::Span,
};

/// Reads logs into a [`Table`] in small steps, between which a caller can show progress or give up.
pub struct TableBuilder<'a> {
    table: Table,
    reader: Option<LogReader<'a>>,
    has_several_logs: bool,
    /// Those of the logs that are over.
    fingerprints: Vec<Fingerprint>,
    orders: Vec<Order>,
}

impl<'a> TableBuilder<'a> {
    /// Starts a table of `log_count` logs that keeps the attributes in `needs`, `path` among them.
    pub fn new(options: &ReadOptions, needs: &Needs, log_count: usize) -> Result<Self, LogError> {
        let other_names = needs.others().map(|need| need.name.clone()).collect();
        let (setup, paths) = (Setup::new(options, needs)?, Dictionary::with_repeats());
        let table = Table { other_names, setup, paths, ..Table::default() };
        let (fingerprints, orders) = Default::default();
        Ok(Self { table, reader: None, has_several_logs: log_count > 1, fingerprints, orders })
    }

    /// Starts on the next log, once the last is over. `name` is what errors call it.
    pub fn open(&mut self, name: &str, input: impl Read + 'a) -> Result<(), LogError> {
        let reader =
            self.reader.insert(self.table.setup.open(self.table.log_starts.len(), name, input)?);
        if self.has_several_logs {
            reader.blocks.keep_checksum();
        }
        self.table.log_starts.push(self.table.len);
        Ok(())
    }

    /// Adds the next few thousand rows. Returns `false` at the end of the log.
    pub fn step(&mut self) -> Result<bool, LogError> {
        let Some(mut reader) = self.reader.take() else { return Ok(false) };
        if let Some(batch) = reader.next(&Pool::default(), 0)? {
            self.reader = Some(reader);
            return self.add(&batch).map(|()| true);
        }
        self.fingerprints.push(reader.fingerprint());
        self.orders.push(reader.order());
        self.table.facts.push(reader.finish()?);
        Ok(false)
    }

    fn add(&mut self, batch: &Batch) -> Result<(), LogError> {
        let keeps_paths = self.table.setup.needs.get("path").is_some();
        let table = &mut self.table;
        let [mut clients, mut paths, mut values] =
            [(); 3].map(|()| Vec::with_capacity(batch.len()));
        for index in 0..batch.len() {
            let row = batch.row(index);
            if !is_event(row.recorded) {
                clients.push(row.client);
            }
            paths.push(if keeps_paths { row.path } else { "" });
            values.push(row.method);
            for span in row.others.own_spans().iter().filter(|span| !span.is_empty()) {
                values.push(span.of(row.others.text));
            }
        }
        let mut clients = table.clients.numbers(&clients).into_iter();
        let mut values = table.values.numbers(&values).into_iter();
        let numbered = batch.rows.records.iter().zip(table.paths.numbers(&paths));
        for (index, (read, path)) in numbered.enumerate() {
            let recorded = batch.recorded(index);
            table.page_for_next_row().records.push(Record {
                timestamp_ms: read.timestamp_ms,
                line: read.line.try_into().unwrap_or(u32::MAX),
                client: if is_event(recorded) { 0 } else { clients.next().unwrap_or(0) },
                method: values.next().unwrap_or(0),
                path,
            });
            for span in batch.others(index).own_spans() {
                let number = if span.is_empty() { None } else { values.next() };
                let span = number.map_or_else(Span::default, |number| table.values.span(number));
                table.pages[table.len / PAGE_ROWS].others.push(span);
            }
            if let Some(recorded) = recorded {
                table.recorded.insert(table.len, recorded.clone());
            }
            table.len += 1;
        }
        let text_bytes =
            table.clients.text.len() + table.paths.text.len() + table.values.text.len();
        if table.len > Table::MAX_ROWS || text_bytes > Table::MAX_TEXT_BYTES {
            return Err(LogError::TooLarge(format!(
                "the logs are too large to keep in memory: the limit is {} million rows and {} GiB \
                 of distinct values",
                Table::MAX_ROWS / 1_000_000,
                Table::MAX_TEXT_BYTES >> 30
            )));
        }
        Ok(())
    }

    /// How many rows have been added.
    pub fn rows(&self) -> usize {
        self.table.len
    }

    /// The table, with its rows in the order in which they are decided.
    pub fn finish(self) -> Result<Table, LogError> {
        let Self { mut table, fingerprints, orders, .. } = self;
        table.clients.seal();
        table.paths.seal();
        table.values.seal();
        let ranked =
            rank(&fingerprints, |log| &table.facts[log].summary.name, &table.setup.options)?;
        let places = ranked.iter().flat_map(|&log| {
            let end = table.log_starts.get(log + 1).copied().unwrap_or(table.len);
            let (table, order) = (&table, orders[log]);
            (table.log_starts[log]..end).scan(0, move |order_ms, at| {
                *order_ms = order.order_ms(table.record(at).timestamp_ms, *order_ms);
                Some((*order_ms, at as u32))
            })
        });
        let stands_in_order = ranked.is_sorted() && places.clone().is_sorted();
        if !stands_in_order || !table.recorded.is_empty() {
            let mut places: Vec<_> = places.collect();
            places.sort_by_key(|&(order_ms, _)| order_ms);
            table.order = places.into_iter().map(|(_, at)| at).collect();
            table.order.shrink_to_fit();
            hand_events_on(&mut table);
        }
        Ok(table)
    }
}

fn is_event(recorded: Option<&Arc<Recorded>>) -> bool {
    recorded.is_some_and(|recorded| recorded.is_event)
}

/// Takes the rows that stand for events out of the order, and gives them to the next requests.
fn hand_events_on(table: &mut Table) {
    if table.recorded.is_empty() {
        return;
    }
    let (mut events, mut requests) = (PendingEvents::default(), Vec::new());
    for index in 0..table.len {
        let (row, at) = (table.row(index), table.order[index]);
        if !events.take_in(&row) {
            requests.push(at);
            let recorded = events.hand_to(&row);
            table.recorded.extend(recorded.map(|recorded| (at as usize, recorded)));
        }
    }
    (table.len, table.order) = (requests.len(), requests);
}
