//! Results go to standard output, and everything else to standard error.

mod bans;
mod remarks;
mod screen;
mod table;
pub(crate) mod text;

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use serde::Serialize;
use tokenweir_analysis::Secrets;
use tokenweir_logs::{LogSummary, Reading};

pub(crate) use self::{
    bans::{ban_count, banned_keys},
    remarks::{Severity, diagnostic, remark},
    screen::Screen,
    table::{most_first, table},
};
use crate::failure::Failure;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    Table,
    Json,
}

#[derive(clap::Args)]
pub(crate) struct FormatArgs {
    /// How to print the result
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

impl FormatArgs {
    pub(crate) fn is_json(&self) -> bool {
        self.format == Format::Json
    }

    /// Prints `report` as JSON, or as the paragraphs that `describe` gives.
    pub(crate) fn print(
        &self,
        report: &impl Serialize,
        describe: impl FnOnce() -> Vec<String>,
    ) -> Result<(), Failure> {
        match self.format {
            Format::Json => {
                let json = serde_json::to_string_pretty(report).expect("a report is plain data");
                result(&text::safe_json(&json))
            }
            Format::Table => {
                let mut paragraphs = describe();
                paragraphs.retain(|paragraph| !paragraph.is_empty());
                result(&paragraphs.join("\n\n"))
            }
        }
    }
}

/// Prints `text`, and ends its last line. A closed pipe is no failure.
pub(crate) fn result(text: &str) -> Result<(), Failure> {
    let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    let mut out = io::stdout().lock();
    match write!(out, "{text}{end}").and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::io("write the result", &cause))
        }
        _ => Ok(()),
    }
}

/// Shows the skipped rows and the notices.
pub(crate) fn notices(reading: &Reading) {
    let secrets = Secrets::of(reading);
    for row in &reading.first_skipped_rows {
        let error = secrets.shown_error(&row.error);
        diagnostic(Severity::Warning, &reading.logs[row.log].name, &error, None);
    }
    if reading.skipped_rows > 0 {
        let (count, shown) = (reading.skipped_rows, reading.first_skipped_rows.len());
        let which =
            if count > shown as u64 { format!(", the first {shown} shown") } else { String::new() };
        remark(Severity::Warning, &format!("skipped {}{which}", text::counted(count, "bad row")));
    }
    for notice in &reading.notices {
        remark(Severity::Note, &notice.message);
    }
}

/// Says which format and columns each log was read with. Neighbours that agree share a line.
pub(crate) fn sources(reading: &Reading) -> String {
    let describe = |logs: &[LogSummary]| {
        let LogSummary { name, format, columns, address, .. } = &logs[0];
        let more = match logs.len() - 1 {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        let rows = text::counted(logs.iter().map(|log| log.rows).sum(), "row");
        let read =
            text::safe(&format!("{name}{more}: {rows}, read as {format}{}", listed(columns)));
        let address =
            address.as_ref().map(|how| format!("\nEach row's address is {}", text::safe(how)));
        read + &address.unwrap_or_default()
    };
    let groups = reading
        .logs
        .chunk_by(|a, b| (a.format, &a.columns, &a.address) == (b.format, &b.columns, &b.address));
    groups.map(describe).collect::<Vec<_>>().join("\n")
}

fn listed(columns: &BTreeMap<String, String>) -> String {
    let mut columns: Vec<_> = columns.iter().collect();
    columns.sort_by_key(|(attribute, _)| *attribute != "time");
    let pairs: Vec<_> =
        columns.iter().map(|(attribute, name)| format!("{attribute}={name}")).collect();
    if pairs.is_empty() { String::new() } else { format!(" ({})", pairs.join(", ")) }
}

/// Introduces the second total of a log whose times are whole seconds.
pub(crate) const IF_SPREAD: &str = "If each client's requests were spread evenly over their second";
