//! Fills a table from logs.

use std::io::Read;

use super::{PAGE_ROWS, Page, Record, Table};
use crate::{Batch, LogError, LogReader, Needs, ReadOptions};

/// Reads logs into a [`Table`] in small steps, between which a caller can show progress or give up.
pub struct TableBuilder<'a> {
    reader: LogReader<'a>,
    batch: Batch,
    table: Table,
}

impl<'a> TableBuilder<'a> {
    /// Starts a table that keeps the attributes in `needs`. That goes for `path` too.
    pub fn new(options: &ReadOptions, needs: &Needs) -> Result<Self, LogError> {
        let other_names = needs.others().map(|need| need.name.clone()).collect();
        let table = Table { other_names, ..Table::default() };
        Ok(Self { reader: LogReader::new(options, needs)?, batch: Batch::new(), table })
    }

    /// Starts on the next log. `name` is what errors call it.
    pub fn open(&mut self, name: &str, input: impl Read + 'a) -> Result<(), LogError> {
        self.table.log_starts.push(self.table.len);
        self.reader.open(name, input)
    }

    /// Adds the next few thousand rows. Returns `false` at the end of the log.
    pub fn step(&mut self) -> Result<bool, LogError> {
        let is_more = self.reader.read(&mut self.batch)?;
        let keeps_paths = self.reader.progress.needs.get("path").is_some();
        let table = &mut self.table;
        for row in self.batch.rows() {
            if table.len.is_multiple_of(PAGE_ROWS) {
                table
                    .pages
                    .push(Page { records: Vec::with_capacity(PAGE_ROWS), ..Page::default() });
            }
            let page = &mut table.pages[table.len / PAGE_ROWS];
            page.records.push(Record {
                timestamp_ms: row.timestamp_ms,
                line: row.line.try_into().unwrap_or(u32::MAX),
                client: table.clients.number(row.client),
                method: table.values.number(row.method),
                path: table.values.number(if keeps_paths { row.path } else { "" }),
            });
            page.others.extend(row.others.values().map(|value| table.values.span(value)));
            table.recorded.extend(row.recorded.map(|recorded| (table.len, recorded.clone())));
            table.len += 1;
        }
        let text_bytes = table.clients.text.len() + table.values.text.len();
        if table.len > Table::MAX_ROWS || text_bytes > Table::MAX_TEXT_BYTES {
            return Err(LogError::TooLarge(format!(
                "the logs are too large to sort or keep: the limit is {} million rows and {} GiB of \
                 distinct values. Sort them beforehand, or replay them without `--sort`",
                Table::MAX_ROWS / 1_000_000,
                Table::MAX_TEXT_BYTES >> 30
            )));
        }
        Ok(is_more)
    }

    /// How many rows have been added.
    pub fn rows(&self) -> usize {
        self.table.len
    }

    /// The table, sorted if the options say so.
    pub fn finish(mut self) -> Table {
        self.reader.close();
        let mut table = Table { progress: self.reader.progress, ..self.table };
        table.clients.seal();
        table.values.seal();
        if table.progress.options.sort {
            let mut order: Vec<u32> = (0..table.len as u32).collect();
            order.sort_by_key(|&at| table.record(at as usize).timestamp_ms);
            table.order = order;
        }
        table
    }
}
