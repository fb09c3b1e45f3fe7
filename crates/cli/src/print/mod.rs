//! Results go to standard output, and everything else to standard error.

mod remarks;
mod screen;

use std::io::{self, IsTerminal, Write};

use serde::Serialize;
use tokenweir_analysis::Secrets;
pub(crate) use tokenweir_analysis::text;
use tokenweir_logs::Reading;
use tokenweir_report::Document;

pub(crate) use self::{
    remarks::{Severity, diagnostic, remark},
    screen::Screen,
};
use crate::failure::Failure;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    /// For a pull request
    Markdown,
    /// One file with its charts, that loads nothing
    Html,
}

#[derive(clap::Args)]
pub(crate) struct ReportArgs {
    /// How to print the report
    #[arg(long, value_enum, default_value = "table")]
    format: Format,

    /// How many rows each table shows
    #[arg(long, value_name = "N", default_value_t = tokenweir_report::DEFAULT_TOP)]
    top: usize,
}

impl ReportArgs {
    pub(crate) fn is_json(&self) -> bool {
        self.format == Format::Json
    }

    /// Prints `report` as JSON, or as `describe` has it with some number of rows in each table.
    pub(crate) fn print(
        &self,
        report: &impl Serialize,
        describe: impl FnOnce(usize) -> Document,
    ) -> Result<(), Failure> {
        match self.format {
            Format::Json => json(report),
            Format::Table => result(&describe(self.top).to_text()),
            Format::Markdown => result(&describe(self.top).to_markdown()),
            Format::Html => result(&describe(self.top).to_html()),
        }
    }
}

pub(crate) fn json(report: &impl Serialize) -> Result<(), Failure> {
    result(&text::safe_json(&serde_json::to_string_pretty(report).expect("a report is plain data")))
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

/// Prints bytes that are meant for a file, and says whether anyone still reads them.
pub(crate) fn content(bytes: &[u8]) -> Result<bool, Failure> {
    let mut out = io::stdout().lock();
    let written = match out.is_terminal() {
        // A screen holds back a line until it has ended.
        true if bytes.is_empty() || bytes.ends_with(b"\n") => {
            Screen::new(&mut out).write_all(bytes)
        }
        true => Screen::new(&mut out).write_all(&[bytes, b"\n"].concat()),
        false => out.write_all(bytes),
    };
    match written.and_then(|()| out.flush()) {
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true).map_err(|cause| Failure::io("write the result", &cause)),
    }
}

/// Shows the skipped rows and the notices.
pub(crate) fn notices(reading: &Reading) {
    let secrets = Secrets::of(reading);
    for row in &reading.first_skipped_rows {
        let error = secrets.shown_error(&row.error);
        diagnostic(Severity::Warning, &reading.logs[row.log].name, &error, &[]);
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
