//! The rows of one block, as positions in its text.

use std::{fmt::Write, mem, ops::Range, sync::Arc};

use serde::{Deserialize, Serialize};
use tokenweir_core::{ParseError, Quoted, Request};

use crate::{
    Needs, Row,
    error::Fault,
    fields::Role,
    lines::{Line, Lines, range_of},
    plain_row,
    recorded::Recorded,
    row::{Others, Span},
};

const MOST_REPEATED_ROWS: usize = 1_000_000;

/// Some rows, with their text. It can go to another thread, or to disk.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Batch {
    /// The block, and after it the values that are not slices of the block.
    pub(crate) text: String,
    pub(crate) rows: Rows,
    /// For each row, the time that gives its place among all rows. These never fall.
    pub(crate) order_ms: Vec<u64>,
    #[serde(skip)]
    pub(crate) other_names: Arc<[String]>,
    /// The first line of the block and its length, unless the batch holds copies of rows.
    block: Option<(usize, usize)>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Rows {
    pub(crate) records: Vec<Record>,
    /// For each record, one span for each further attribute.
    others: Vec<Span>,
    /// Values that had to be unescaped or converted.
    pub(crate) derived: String,
    /// In a decision log, what more it says of each record. Otherwise it is empty.
    #[serde(skip)]
    pub(crate) recorded: Vec<Option<Arc<Recorded>>>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) timestamp_ms: u64,
    client: Span,
    method: Span,
    path: Span,
    log: usize,
    pub(crate) line: usize,
}

impl Record {
    /// Its request, without any further attributes.
    #[inline(always)]
    pub(crate) fn request<'a>(&self, text: &'a str) -> Request<'a> {
        let Self { timestamp_ms, client, method, path, .. } = *self;
        Request::at(timestamp_ms)
            .client(client.of(text))
            .method(method.of(text))
            .path(path.of(text))
    }
}

impl Batch {
    /// A batch for the rows of the block `text`, which are yet to be added.
    pub(crate) fn new(text: String, first_line: usize, needs: &Needs) -> Self {
        let other_names = needs.others().map(|need| need.name.clone()).collect();
        Self { block: Some((first_line, text.len())), text, other_names, ..Self::default() }
    }

    pub(crate) fn reserve(&mut self, rows: usize) {
        self.rows.records.reserve_exact(rows);
        self.rows.others.reserve_exact(rows * self.other_names.len());
    }

    /// Ends the adding of rows.
    pub(crate) fn seal(&mut self) {
        self.text.push_str(&mem::take(&mut self.rows.derived));
    }

    /// Gives an attribute one value in all rows, if they have a place for it.
    pub(crate) fn set_all(&mut self, name: &str, value: &str) {
        self.text.push_str(value);
        let span = Span::new(self.text.len() - value.len()..self.text.len());
        let records = self.rows.records.iter_mut();
        match (Role::of_attribute(name), self.other_names.iter().position(|it| it == name)) {
            (Some(Role::Client), _) => records.for_each(|record| record.client = span),
            (Some(Role::Method), _) => records.for_each(|record| record.method = span),
            (Some(Role::Path), _) => records.for_each(|record| record.path = span),
            (_, Some(at)) => {
                self.rows.others.chunks_mut(self.other_names.len()).for_each(|row| row[at] = span);
            }
            (_, None) => {}
        }
    }

    /// An empty batch, for copies of rows like those of this one.
    pub(crate) fn like(&self) -> Self {
        Self { other_names: self.other_names.clone(), ..Self::default() }
    }

    /// Adds a row of another batch, with no more of its line than its values.
    #[inline]
    pub(crate) fn push_copy(&mut self, row: &Row<'_>, order_ms: u64) {
        let mut copy = |value: &str| {
            self.text.push_str(value);
            Span::new(self.text.len() - value.len()..self.text.len())
        };
        let Row { timestamp_ms, log, line, .. } = *row;
        let [client, method, path] = [row.client, row.method, row.path].map(&mut copy);
        self.rows.others.extend(row.others.values().map(copy));
        if let Some(recorded) = row.recorded {
            self.rows.recorded.resize(self.rows.records.len(), None);
            self.rows.recorded.push(Some(recorded.clone()));
        }
        self.rows.records.push(Record { timestamp_ms, client, method, path, log, line });
        self.order_ms.push(order_ms);
    }

    /// The same rows, of which those on some lines are there several times. Both are in file order.
    pub(crate) fn with_repeats(mut self, repeats: &[(usize, usize)]) -> Result<Self, Fault> {
        let (rows, width) = (mem::take(&mut self.rows), self.other_names.len());
        for (index, record) in rows.records.iter().enumerate() {
            let found = repeats.binary_search_by_key(&record.line, |&(line, _)| line);
            for _ in 0..found.map_or(1, |at| repeats[at].1) {
                self.rows.records.push(*record);
                self.rows.others.extend_from_slice(&rows.others[index * width..][..width]);
                self.rows.recorded.extend(rows.recorded.get(index).cloned());
            }
            if self.len() > MOST_REPEATED_ROWS {
                let cause = "the lines up to here are said to repeat over a million times";
                return Err(Fault::Log(ParseError::new(record.line, "", 0..0, cause)));
            }
        }
        Ok(self)
    }

    /// Gives back the room that it does not use, before it is held for long.
    pub(crate) fn shrink_to_fit(&mut self) {
        self.text.shrink_to_fit();
        self.rows.records.shrink_to_fit();
        self.rows.others.shrink_to_fit();
        self.order_ms.shrink_to_fit();
    }

    pub(crate) fn len(&self) -> usize {
        self.rows.records.len()
    }

    /// About how much memory it takes.
    pub(crate) fn bytes(&self) -> usize {
        let row_bytes = size_of::<Record>() + size_of::<u64>();
        self.text.capacity()
            + self.rows.records.capacity() * row_bytes
            + size_of_val(&self.rows.others[..])
    }

    #[inline]
    pub(crate) fn rows(&self) -> impl ExactSizeIterator<Item = Row<'_>> {
        (0..self.len()).map(|index| self.row(index))
    }

    #[inline(always)]
    pub(crate) fn row(&self, index: usize) -> Row<'_> {
        let (text, record) = (self.text.as_str(), &self.rows.records[index]);
        Row {
            timestamp_ms: record.timestamp_ms,
            client: record.client.of(text),
            method: record.method.of(text),
            path: record.path.of(text),
            others: self.others(index),
            recorded: self.recorded(index),
            log: record.log,
            line: record.line,
        }
    }

    #[inline(always)]
    pub(crate) fn others(&self, index: usize) -> Others<'_> {
        let names = &*self.other_names;
        Others { names, spans: &self.rows.others[index * names.len()..], text: &self.text }
    }

    #[inline(always)]
    pub(crate) fn recorded(&self, index: usize) -> Option<&Arc<Recorded>> {
        self.rows.recorded.get(index)?.as_ref()
    }

    /// The text of the line on which `row` starts, if that has been kept.
    pub(crate) fn line_of(&self, row: &Row<'_>) -> &str {
        let line = |(first, length): (usize, usize)| {
            self.text[..length].lines().nth(row.line.checked_sub(first)?)
        };
        self.block.and_then(line).unwrap_or_default()
    }

    /// Whether any row has a value for the attribute `name`.
    pub(crate) fn has_any(&self, name: &str) -> bool {
        match self.other_names.iter().position(|other| other == name) {
            Some(at) => {
                let mut spans = self.rows.others.iter().skip(at).step_by(self.other_names.len());
                spans.any(|span| !span.of(&self.text).is_empty())
            }
            None => self.rows().any(|row| row.request().get(name).is_some()),
        }
    }
}

/// The value of a further attribute.
#[derive(Clone, Copy)]
pub(crate) enum Value<'a> {
    Text(&'a str),
    Number(u64),
}

/// Adds the rows of `block` to a batch.
pub(crate) struct RowWriter<'a> {
    pub(crate) block: &'a str,
    pub(crate) rows: &'a mut Rows,
    pub(crate) log: usize,
    pub(crate) needs: &'a Needs,
    /// The attributes in which a U+FFFD makes a bad row. A block of valid UTF-8 has none.
    pub(crate) keys_to_check: &'a [&'a str],
}

impl RowWriter<'_> {
    /// Adds a row. `others` has a value for each of [`Needs::others`].
    #[inline]
    pub(crate) fn push(
        &mut self,
        line: Line<'_>,
        timestamp_ms: u64,
        [client, method, path]: [&str; 3],
        others: &[Value<'_>],
    ) -> Result<(), ParseError> {
        if !self.keys_to_check.is_empty() {
            self.check_keys(line, [client, method, path], others)?;
        }
        let (client, method, path) = (self.keep(client), self.keep(method), self.keep(path));
        self.rows.records.push(Record {
            timestamp_ms,
            client,
            method,
            path,
            log: self.log,
            line: line.number,
        });
        for value in others {
            let span = match *value {
                Value::Text(text) => self.keep(text),
                Value::Number(number) => self.derive(number),
            };
            self.rows.others.push(span);
        }
        Ok(())
    }

    /// Adds gateway rows for as long as they are plain. They have no value for `others` attributes.
    pub(crate) fn push_plain(&mut self, lines: &mut Lines<'_>, others: usize) {
        if !self.keys_to_check.is_empty() {
            return;
        }
        let (mut at, first_line, mut count) = (lines.offset(), lines.next_number(), 0);
        let mut rest = self.block.as_bytes().get(at..).unwrap_or_default();
        while let Some(row) = plain_row::scan(rest) {
            let span = |field: &Range<usize>| Span::new(at + field.start..at + field.end);
            let [client, method, path] = &row.fields;
            let (client, method, path) = (span(client), span(method), span(path));
            let line = first_line + count;
            self.rows.records.push(Record {
                timestamp_ms: row.timestamp_ms,
                client,
                method,
                path,
                log: self.log,
                line,
            });
            (at, count, rest) = (at + row.next, count + 1, &rest[row.next..]);
        }
        self.rows.others.extend(std::iter::repeat_n(Span::default(), count * others));
        lines.pass(count, at);
    }

    #[inline(always)]
    fn keep(&mut self, text: &str) -> Span {
        match range_of(text, self.block) {
            Some(range) => Span::new(range),
            None if text.is_empty() => Span::default(),
            None => self.derive(text),
        }
    }

    #[cold]
    fn derive(&mut self, value: impl std::fmt::Display) -> Span {
        let start = self.block.len() + self.rows.derived.len();
        write!(self.rows.derived, "{value}").expect("writing to a string succeeds");
        Span::new(start..self.block.len() + self.rows.derived.len())
    }

    /// Replaced bytes would make two clients or keys one, so there they are refused.
    fn check_keys(
        &self,
        line: Line<'_>,
        basics: [&str; 3],
        others: &[Value<'_>],
    ) -> Result<(), ParseError> {
        let others = self.needs.others().zip(others).filter_map(|(need, value)| match *value {
            Value::Text(text) => Some((need.name.as_str(), text)),
            Value::Number(_) => None,
        });
        for (name, value) in ["client", "method", "path"].into_iter().zip(basics).chain(others) {
            // A path is keyed without its query.
            let value =
                if name == "path" { value.split('?').next().unwrap_or(value) } else { value };
            if value.contains(char::REPLACEMENT_CHARACTER) && self.keys_to_check.contains(&name) {
                let cause = format!("{} has bytes that are not UTF-8", Quoted(name));
                return Err(line.error(value, cause).with_hint("save the file as UTF-8"));
            }
        }
        Ok(())
    }
}
