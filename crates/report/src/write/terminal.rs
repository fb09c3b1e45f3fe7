//! Plain text.

use comfy_table::{CellAlignment, presets::NOTHING};
use tokenweir_analysis::text;

use crate::{
    Document,
    document::{Block, Table},
};

impl Document {
    /// The report for a terminal, with nothing in it that would steer one.
    pub fn to_text(&self) -> String {
        let lines = |text: &str| Vec::from_iter(text.lines().map(text::safe)).join("\n");
        let blocks = self.blocks().filter_map(|block| match block {
            Block::Text(text) => Some(lines(text)),
            Block::Table(table) => Some(aligned(table)),
            Block::Code(config) => Some(text::safe_json(config)),
            Block::Chart(_) => None,
        });
        let sources = Some(lines(&self.sources)).filter(|it| !it.is_empty());
        Vec::from_iter(sources.into_iter().chain(blocks)).join("\n\n")
    }
}

/// A table by itself, of the first `top` rows. A heading that begins with `>` has numbers.
pub fn text_table<R: IntoIterator<Item = String>>(
    headings: &[&str],
    rows: impl ExactSizeIterator<Item = R>,
    top: usize,
) -> String {
    match crate::document::table("", headings, rows, top) {
        Block::Table(table) => aligned(&table),
        _ => String::new(),
    }
}

fn aligned(Table { columns, rows, more, .. }: &Table) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(NOTHING).set_header(columns.iter().map(|(heading, _)| text::safe(heading)));
    table.add_rows(rows.iter().map(|row| row.iter().map(|cell| text::safe(cell))));
    for (column, &(_, has_numbers)) in table.column_iter_mut().zip(columns) {
        column.set_padding((0, 2));
        if has_numbers {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    match more {
        0 => table.trim_fmt(),
        _ => format!("{}\nand {more} more: see `--top` or `--format json`", table.trim_fmt()),
    }
}
