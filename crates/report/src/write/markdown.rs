//! Markdown, for a pull request.

use std::fmt::Write;

use tokenweir_analysis::text;

use crate::{
    Document,
    document::{Block, Chart, Table, Tone},
};

const CHART_ROWS: usize = 24;
const BAR_WIDTH: u64 = 40;

/// These are written as entities. Even in a code span they would end the span or the cell, or look
/// like markup to whatever filters a comment.
const NEVER_LITERAL: [char; 8] = ['`', '|', '\\', '<', '>', '&', '[', ']'];

impl Document {
    /// The report as GitHub and GitLab show it. Its charts are drawn in text.
    pub fn to_markdown(&self) -> String {
        let mut parts = vec![format!("## {}", self.title)];
        parts.extend(self.blocks().map(|block| match block {
            Block::Text(text) => sentences(text.lines()),
            Block::Table(it) => table(it),
            Block::Chart(it) => chart(&it.coarser(CHART_ROWS)),
            Block::Code(config) => fenced("jsonc", &text::safe_json(config)),
        }));
        let about = self.sources.lines().chain(self.notices.iter().map(String::as_str));
        parts.extend(
            Some(sentences(about))
                .filter(|it| !it.is_empty())
                .map(|it| format!("### About the logs\n\n{it}")),
        );
        parts.join("\n\n") + "\n"
    }
}

fn sentences<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    // Messages quote between backticks.
    let parts = |line: &str| {
        line.split('`')
            .zip([false, true].into_iter().cycle())
            .map(|(it, is_quoted)| literal(it, is_quoted))
            .collect()
    };
    match &Vec::<String>::from_iter(lines.map(parts))[..] {
        [only] => only.clone(),
        all => Vec::from_iter(all.iter().map(|line| format!("- {line}"))).join("\n"),
    }
}

/// Text that shows as it is. A code span also keeps it from becoming a link or a mention.
fn literal(text: &str, is_code: bool) -> String {
    let mut written = String::new();
    for part in text::safe(text).split_inclusive(NEVER_LITERAL) {
        let run = part.strip_suffix(NEVER_LITERAL).unwrap_or(part);
        let could_be_markup = run.contains(['*', '_', '~', '#', '@', '$', '{'])
            || run.contains("://")
            || run.contains("www.");
        match (is_code || could_be_markup) && !run.trim().is_empty() {
            true => _ = write!(written, "`{run}`"),
            false => written += run,
        }
        part[run.len()..].chars().for_each(|c| _ = write!(written, "&#{};", u32::from(c)));
    }
    written
}

fn table(Table { title, columns, rows, more }: &Table) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let mut written = format!("### {title}\n\n");
    written += &line(columns.iter().map(|(heading, _)| literal(heading, false)).collect());
    written +=
        &line(columns.iter().map(|it| if it.1 { "---:" } else { "---" }.to_owned()).collect());
    written
        .extend(rows.iter().map(|row| line(row.iter().map(|cell| literal(cell, false)).collect())));
    written.extend((*more > 0).then(|| format!("\nAnd {more} more.")));
    written.trim_end().to_owned()
}

fn chart(chart: &Chart) -> String {
    let mark = |tone| match tone {
        Tone::Plain => "░",
        Tone::Bad => "█",
        Tone::Notable => "▓",
    };
    let legend =
        Vec::from_iter(chart.layers.iter().map(|it| format!("{} {}", mark(it.tone), it.label)));
    let mut drawn =
        format!("{}, in each {}\n", legend.join("  "), text::policy_duration(chart.step_ms));
    let (tallest, width) = (chart.tallest(), text::time(chart.time(chart.steps() - 1)).len());
    for step in 0..chart.steps() {
        // Whatever there is any of gets a mark.
        let bar = chart.layers.iter().map(|it| {
            mark(it.tone).repeat((it.counts[step] * BAR_WIDTH).div_ceil(tallest) as usize)
        });
        let counts =
            Vec::from_iter(chart.layers.iter().map(|it| it.counts[step].to_string())).join(" + ");
        _ = writeln!(
            drawn,
            "{:>width$} {} {counts}",
            text::time(chart.time(step)),
            String::from_iter(bar)
        );
    }
    format!("### {}\n\n{}", chart.title, fenced("text", &drawn))
}

fn fenced(language: &str, code: &str) -> String {
    let longest_run = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", code.trim_end())
}
