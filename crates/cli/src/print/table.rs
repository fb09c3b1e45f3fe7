//! Tables for people.

use std::{cmp::Reverse, collections::BTreeMap};

use comfy_table::{CellAlignment, ColumnConstraint, Table, presets::NOTHING};

use super::text;

/// A longer cell would push the other columns off the screen.
const MAX_CELL_BYTES: usize = 80;

/// The first `top` of `rows`, or nothing if there are none. A heading that begins with `>` is
/// aligned right, and one that is empty hides its column.
pub(crate) fn table<const N: usize>(
    headings: [&str; N],
    mut rows: impl ExactSizeIterator<Item = [String; N]>,
    top: usize,
) -> String {
    let mut table = Table::new();
    table.load_style(NOTHING).set_header(headings.map(|it| it.trim_start_matches('>')));
    table.add_rows(rows.by_ref().take(top).map(|row| row.map(|it| cell(&it))));
    for (column, heading) in table.column_iter_mut().zip(headings) {
        column.set_padding((0, 2));
        if heading.starts_with('>') {
            column.set_cell_alignment(CellAlignment::Right);
        } else if heading.is_empty() {
            column.set_constraint(ColumnConstraint::Hidden);
        }
    }
    match rows.len() {
        _ if table.is_empty() => String::new(),
        0 => table.trim_fmt(),
        more => format!("{}\nand {more} more: see `--top` or `--format json`", table.trim_fmt()),
    }
}

fn cell(value: &str) -> String {
    let shown = &value[..value.floor_char_boundary(MAX_CELL_BYTES)];
    text::safe(shown) + if shown.len() < value.len() { "..." } else { "" }
}

/// The entries with the greatest `measure` first, and equals by name.
pub(crate) fn most_first<T, M: Ord>(
    entries: &BTreeMap<String, T>,
    measure: impl Fn(&T) -> M,
) -> Vec<(&String, &T)> {
    let mut entries: Vec<_> = entries.iter().collect();
    entries.sort_by_key(|(_, entry)| Reverse(measure(entry)));
    entries
}
