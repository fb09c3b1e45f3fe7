//! What a report says, apart from its form. Any text in it may be a user's.

use std::collections::BTreeMap;

use tokenweir_analysis::Timeline;

/// A report that is ready to be written.
pub struct Document {
    pub(crate) title: &'static str,
    /// Which logs it is about, and how they were read.
    pub(crate) sources: String,
    /// The few numbers that sum it up, each with its label. A terminal has them in the first paragraph.
    pub(crate) figures: Vec<(String, &'static str)>,
    pub(crate) blocks: Vec<Block>,
    /// A terminal gets these on standard error.
    pub(crate) notices: Vec<String>,
}

pub(crate) enum Block {
    /// Each line is a sentence.
    Text(String),
    Table(Table),
    /// A terminal does without.
    Chart(Chart),
    /// A config.
    Code(String),
}

pub(crate) struct Table {
    pub(crate) title: &'static str,
    /// Each heading, and whether its column holds numbers.
    pub(crate) columns: Vec<(String, bool)>,
    pub(crate) rows: Vec<Vec<String>>,
    /// How many rows were left out.
    pub(crate) more: usize,
}

/// Stacked bars over time.
pub(crate) struct Chart {
    pub(crate) title: &'static str,
    pub(crate) start_ms: u64,
    pub(crate) step_ms: u64,
    /// From the bottom up.
    pub(crate) layers: Vec<Layer>,
}

pub(crate) struct Layer {
    pub(crate) label: &'static str,
    pub(crate) tone: Tone,
    pub(crate) counts: Vec<u64>,
}

#[derive(Clone, Copy)]
pub(crate) enum Tone {
    Plain,
    Bad,
    Notable,
}

impl Document {
    /// Puts a paragraph before all others.
    #[must_use]
    pub fn introduced_by(mut self, text: String) -> Self {
        self.blocks.insert(0, Block::Text(text));
        self
    }

    pub(crate) fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(|block| match block {
            Block::Text(text) | Block::Code(text) => !text.is_empty(),
            Block::Table(table) => !table.rows.is_empty(),
            Block::Chart(chart) => chart.tallest() > 0,
        })
    }
}

/// A longer cell would push the other columns out of view.
const MOST_CELL_BYTES: usize = 80;

/// A sentence is longer than any id or path that is worth showing whole.
const MOST_SENTENCE_BYTES: usize = 200;

/// The first `top` of `rows`. A heading that begins with `>` has numbers, and a column is left out if
/// its heading is empty or all of its cells are.
pub(crate) fn table<R: IntoIterator<Item = String>>(
    title: &'static str,
    headings: &[&str],
    mut rows: impl ExactSizeIterator<Item = R>,
    top: usize,
) -> Block {
    let shown: Vec<Vec<_>> = rows.by_ref().take(top).map(Vec::from_iter).collect();
    let is_used =
        |&at: &usize| !headings[at].is_empty() && shown.iter().any(|row| !row[at].is_empty());
    let used = Vec::from_iter((0..headings.len()).filter(is_used));
    let cell = |row: &[String], at: usize| {
        let most = if headings[at] == "Why" { MOST_SENTENCE_BYTES } else { MOST_CELL_BYTES };
        let start = &row[at][..row[at].floor_char_boundary(most)];
        [start, if start.len() < row[at].len() { "..." } else { "" }].concat()
    };
    let column = |&at: &usize| {
        (headings[at].trim_start_matches('>').to_owned(), headings[at].starts_with('>'))
    };
    Block::Table(Table {
        title,
        columns: used.iter().map(column).collect(),
        rows: shown.iter().map(|row| used.iter().map(|&at| cell(row, at)).collect()).collect(),
        more: rows.len(),
    })
}

/// Each layer has its name in the timeline, its label and its tone.
pub(crate) fn chart(
    title: &'static str,
    timeline: &Timeline,
    layers: &[(&str, &'static str, Tone)],
) -> Block {
    let layer = |&(name, label, tone): &(&str, _, _)| Layer {
        label,
        tone,
        counts: timeline.counts[name].clone(),
    };
    let (start_ms, step_ms) = (timeline.start_ms, timeline.step_ms);
    Block::Chart(Chart { title, start_ms, step_ms, layers: layers.iter().map(layer).collect() })
}

impl Chart {
    pub(crate) fn steps(&self) -> usize {
        self.layers[0].counts.len()
    }

    pub(crate) fn time(&self, step: usize) -> u64 {
        self.start_ms + step as u64 * self.step_ms
    }

    pub(crate) fn tallest(&self) -> u64 {
        let height = |step: usize| self.layers.iter().map(|layer| layer.counts[step]).sum();
        (0..self.steps()).map(height).max().unwrap_or(0)
    }

    /// The same in at most `most` steps, each of a round number of its own.
    pub(crate) fn coarser(&self, most: usize) -> Self {
        let merged =
            [1, 2, 3, 6, 12].into_iter().find(|it| self.steps() <= it * most).unwrap_or(24);
        let layer = |it: &Layer| Layer {
            counts: it.counts.chunks(merged).map(|it| it.iter().sum()).collect(),
            ..*it
        };
        Self {
            step_ms: self.step_ms * merged as u64,
            layers: self.layers.iter().map(layer).collect(),
            ..*self
        }
    }
}

/// The entries with the greatest `measure` first, and equals by name.
pub(crate) fn most_first<T, M: Ord>(
    entries: &BTreeMap<String, T>,
    measure: impl Fn(&T) -> M,
) -> Vec<(&String, &T)> {
    let mut entries: Vec<_> = entries.iter().collect();
    entries.sort_by_key(|(_, entry)| std::cmp::Reverse(measure(entry)));
    entries
}
