//! Finds the header of a table, and its separator, among the first lines.

use super::record::{self, Cells};
use crate::{
    decimal::Decimal,
    fields::Columns,
    formats::gateway,
    lines::{Line, Lines},
    time::looks_like_time,
};

/// How many lines that are not blank may stand above the header.
const MAX_TITLE_LINES: usize = 50;

const SEPARATORS: [u8; 4] = *b",;\t|";

/// How a table begins.
#[derive(Clone, Debug)]
pub(crate) struct Header {
    /// The line of the header, or of the first row of a table that has none.
    pub(crate) line: usize,
    pub(crate) is_row: bool,
    pub(crate) separator: u8,
    pub(crate) names: Vec<String>,
    /// The first column whose first value looks like a time.
    pub(super) time_like: Option<usize>,
}

impl Header {
    /// How `lines` begin, if they are a table. A log of comments alone has no header.
    pub(crate) fn of(lines: Lines<'_>, columns: &Columns) -> Option<Self> {
        let top = Self::at_top(lines.clone());
        let is_implied = top.as_ref().is_some_and(Self::is_implied);
        let found = if is_implied { None } else { Self::find(lines, columns) };
        found.or(top)
    }

    /// The line that looks most like a header with a time in it, if any does.
    pub(crate) fn find(lines: Lines<'_>, columns: &Columns) -> Option<Self> {
        let is_filled = |line: &Line<'_>| line.text.contains(char::is_alphanumeric);
        let numbered: Vec<_> = lines.clone().filter(is_filled).take(MAX_TITLE_LINES + 2).collect();
        let mut best = None;
        for (at, &line) in numbered.iter().enumerate().take(MAX_TITLE_LINES + 1) {
            for separator in SEPARATORS {
                let (names, line_ends) = cells(lines.starting_at(line), separator);
                let next = numbered[at..].iter().find(|next| next.number > line.number + line_ends);
                let row = next.map(|next| cells(lines.starting_at(*next), separator).0);
                let row = row.filter(|row| row.len() == names.len()).unwrap_or_default();
                let time_like = row.iter().position(|cell| looks_like_time(cell));
                let has_time = names.iter().any(|name| columns.knows_as_time(name))
                    || (time_like.is_some()
                        && names.len() > 1
                        && !names.iter().any(|it| is_value(it) || it.starts_with('/')));
                if !has_time || names.iter().any(|name| looks_like_time(name)) {
                    continue;
                }
                let known = names.iter().filter(|name| columns.knows(name)).count();
                let filled = names.iter().filter(|name| !name.is_empty()).count();
                let is_comment = line.is_blank_or_comment();
                let score = (known + usize::from(time_like.is_some()), !is_comment, filled);
                if best.as_ref().is_none_or(|(best, _)| score > *best) {
                    let names = names.iter().map(|name| name.to_string()).collect();
                    let line = line.number;
                    best = Some((score, Self { line, is_row: false, separator, names, time_like }));
                }
            }
        }
        best.map(|(_, header)| header)
    }

    /// Takes the first line as it comes, with the separator that it has most of. If it is a row, the
    /// columns are the gateway's where they look like it, and otherwise `1`, `2` and so on.
    pub(crate) fn at_top(mut lines: Lines<'_>) -> Option<Self> {
        let line = lines.find(|line| !line.is_blank_or_comment())?;
        let separators = SEPARATORS.into_iter().rev();
        let separator = separators.max_by_key(|&it| cells(line.text, it).0.len())?;
        let (first, _) = cells(line.text, separator);

        let is_row = first.iter().any(|cell| is_value(cell));
        let names = match &first[..] {
            _ if !is_row => first.iter().map(|name| name.to_string()).collect(),
            [time, _, _, path] if is_value(time) && path.starts_with('/') => {
                gateway::COLUMNS.map(str::to_owned).into()
            }
            _ => (1..=first.len()).map(|number| number.to_string()).collect(),
        };
        Some(Self { line: line.number, is_row, separator, names, time_like: None })
    }

    /// Whether the table has no header, and its rows look like the gateway's.
    pub(super) fn is_implied(&self) -> bool {
        self.is_row && self.names == gateway::COLUMNS
    }
}

fn is_value(cell: &str) -> bool {
    looks_like_time(cell) || Decimal::parse(cell).is_some()
}

fn cells(text: &str, separator: u8) -> (Cells<'_>, usize) {
    record::split(text, separator).unwrap_or_default()
}
