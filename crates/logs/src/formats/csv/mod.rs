//! Tables as databases export them and spreadsheets save them.

mod header;
mod record;

use std::borrow::Cow;

use tokenweir_core::limits::MAX_LINE_BYTES;

pub(super) use self::header::Header;
use self::record::{Cells, Unclosed};
use super::{Context, Format};
use crate::{
    LogFormat,
    error::Fault,
    fields::{Columns, Mapper},
    lines::{Line, Lines},
};

pub(super) struct Csv {
    /// A log of comments alone has none.
    header: Option<Header>,
}

impl Csv {
    pub(super) fn new(lines: Lines<'_>, columns: &Columns) -> Self {
        let top = Header::at_top(lines.clone());
        let is_implied = top.as_ref().is_some_and(Header::is_implied);
        let found = if is_implied { None } else { Header::find(lines, columns) };
        Self { header: found.or(top) }
    }

    /// Whether `lines` are rows like the gateway's in all but their spelling, with no header.
    pub(super) fn recognises_bare_rows(lines: Lines<'_>) -> bool {
        Header::at_top(lines).is_some_and(|header| header.is_implied())
    }
}

impl Format for Csv {
    fn name(&self) -> LogFormat {
        LogFormat::Csv
    }

    fn read<'a>(&mut self, line: Line<'a>, context: &mut Context<'a>) -> Result<(), Fault> {
        let Some(header) = &self.header else { return Ok(()) };
        if line.number < header.line {
            let is_title = !line.is_blank_or_comment()
                && !line.content().starts_with("sep=")
                && line.text.contains(char::is_alphanumeric);
            context.mapper.findings.title_lines += u64::from(is_title);
            return Ok(());
        }
        // A row may begin with `#` too, so only a line that is no row is a comment.
        let may_be_comment = line.is_blank_or_comment();
        let result = cells(line, header.separator, &mut context.lines).and_then(|cells| {
            if line.number == header.line {
                start(header, line, context.mapper)?;
            }
            let is_header = || cells.iter().eq(&header.names);
            if cells.iter().all(|cell| cell.is_empty()) || is_header() {
                return Ok(());
            }
            read_row(header, line, &cells, context)
        });
        match result {
            Err(Fault::Row(_)) if may_be_comment => context.mapper.findings.comments += 1,
            _ => return result,
        }
        Ok(())
    }
}

fn start(header: &Header, line: Line<'_>, mapper: &mut Mapper) -> Result<(), Fault> {
    mapper.columns.set(&header.names);
    if let Some(column) = header.time_like {
        mapper.columns.guess_time(column);
    }
    mapper.check_header(line)
}

/// The cells of the record that starts on `line`. There are none if it goes on in the next block.
fn cells<'a>(line: Line<'a>, separator: u8, lines: &mut Lines<'a>) -> Result<Cells<'a>, Fault> {
    let rest = lines.starting_at(line);
    let limit = rest.floor_char_boundary(MAX_LINE_BYTES.max(line.text.len()) + 2);
    // Whole lines only, so that a record is never taken to end at the limit.
    let end = if limit == rest.len() {
        limit
    } else {
        memchr::memrchr(b'\n', &rest.as_bytes()[..limit]).unwrap_or(limit)
    };
    match record::split(&rest[..end], separator) {
        Ok((cells, line_ends)) => {
            lines.by_ref().take(line_ends).for_each(drop);
            Ok(cells)
        }
        Err(Unclosed::Open(_)) if end == rest.len() && lines.postpone(line) => Ok(Cells::new()),
        Err(Unclosed::Open(quote) | Unclosed::Stray(quote)) => {
            let error = line.error(quote, "this quote is never closed");
            Err(error.with_hint("put the cell in quotes, and double each quote inside it").into())
        }
    }
}

fn read_row<'a>(
    header: &Header,
    line: Line<'a>,
    cells: &[Cow<'a, str>],
    context: &mut Context<'a>,
) -> Result<(), Fault> {
    let (width, count) = (header.names.len(), cells.len());
    // Separators at the end of a line mean nothing.
    let is_short = header.names.iter().skip(count).any(|name| !name.is_empty());
    let surplus = cells.iter().skip(width).find(|cell| !cell.is_empty());
    if is_short || surplus.is_some() {
        let cause = format!("the table has {width} columns, and this row has {count}");
        return Err(match surplus {
            Some(cell) => {
                line.error(cell, cause).with_hint("put a cell with a separator in quotes")
            }
            None => line.error(line.text, cause),
        }
        .into());
    }
    context.mapper.write(line, cells, &mut context.rows)
}
