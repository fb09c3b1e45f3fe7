//! Tables as databases export them and spreadsheets save them.

mod header;
mod record;

use tokenweir_core::{ParseError, limits::MAX_LINE_BYTES};

use self::record::Cells;
pub(crate) use self::{
    header::Header,
    record::{Unclosed, split as split_record},
};
use super::{Context, Format};
use crate::{
    LogFormat,
    error::Fault,
    fields::{Columns, Mapper},
    lines::{Line, Lines},
};

/// What a spreadsheet saves for a cell that it cannot work out.
const SPREADSHEET_ERRORS: [&str; 6] = ["#N/A", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#DIV/0!"];

#[derive(Clone)]
pub(super) struct Csv {
    /// A log of comments alone has none.
    header: Option<Header>,
}

impl Csv {
    pub(super) fn new(lines: Lines<'_>, columns: &Columns) -> Self {
        Self { header: Header::of(lines, columns) }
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
        let result = read_record(header, line, context);
        match result {
            // A row may begin with `#` too, so only a line that is no row is a comment.
            Err(Fault::Row(_)) if is_comment(line) => context.mapper.findings.comments += 1,
            _ => return result,
        }
        Ok(())
    }
}

fn is_comment(line: Line<'_>) -> bool {
    line.is_blank_or_comment()
        && !SPREADSHEET_ERRORS.iter().any(|it| line.content().starts_with(it))
}

fn read_record<'a>(
    header: &Header,
    line: Line<'a>,
    context: &mut Context<'a>,
) -> Result<(), Fault> {
    let (cells, line_ends) = split(line, header.separator, &mut context.lines)?;
    if line.number == header.line {
        start(header, line, context.mapper)?;
    }
    let is_row = cells.iter().any(|cell| !cell.is_empty()) && !cells.iter().eq(&header.names);
    if is_row {
        check_width(header, line, &cells)?;
    }
    // Not before: a record of the wrong width may be several rows between two stray quotes.
    context.lines.by_ref().take(line_ends).for_each(drop);
    if is_row { context.mapper.write(line, &cells[..], &mut context.rows) } else { Ok(()) }
}

fn start(header: &Header, line: Line<'_>, mapper: &mut Mapper) -> Result<(), Fault> {
    mapper.columns.set(&header.names);
    if let Some(column) = header.time_like {
        mapper.columns.guess_time(column);
    }
    mapper.check_header(line)
}

/// The cells of the record that starts on `line`, and how many further lines it takes.
/// There are none if it goes on in the next block.
fn split<'a>(
    line: Line<'a>,
    separator: u8,
    lines: &mut Lines<'a>,
) -> Result<(Cells<'a>, usize), Fault> {
    let rest = lines.starting_at(line);
    let limit = rest.floor_char_boundary(MAX_LINE_BYTES.max(line.text.len()) + 2);
    // Whole lines only, so that a record is never taken to end at the limit.
    let end = if limit == rest.len() {
        limit
    } else {
        memchr::memrchr(b'\n', &rest.as_bytes()[..limit]).unwrap_or(limit)
    };
    match record::split(&rest[..end], separator) {
        Ok(record) => Ok(record),
        Err(Unclosed::Open(_)) if end == rest.len() && lines.postpone(line) => {
            Ok((Cells::new(), 0))
        }
        Err(Unclosed::Open(quote) | Unclosed::Stray(quote)) => {
            let error = line.error(quote, "this quote is never closed");
            Err(error.with_hint("put the cell in quotes, and double each quote inside it").into())
        }
    }
}

fn check_width(header: &Header, line: Line<'_>, cells: &Cells<'_>) -> Result<(), ParseError> {
    let (width, count) = (header.names.len(), cells.len());
    let cause = || format!("the table has {width} columns, and this row has {count}");
    // Separators at the end of a line mean nothing.
    if let Some(surplus) = cells.iter().skip(width).find(|cell| !cell.is_empty()) {
        return Err(line
            .error(surplus, cause())
            .with_hint("put a cell with a separator in quotes"));
    }
    if header.names.iter().skip(count).any(|name| !name.is_empty()) {
        return Err(line.error(line.text, cause()));
    }
    Ok(())
}
