//! The arguments that choose rows.

use tokenweir_analysis::Selection;

#[derive(clap::Args)]
#[command(next_help_heading = "Choosing rows")]
pub(super) struct SelectionArgs {
    /// Report only rows that meet a condition: NAME=VALUE, NAME~REGEX, or a `match` in JSON. If
    /// repeated, all must hold
    #[arg(long = "where", value_name = "CONDITION")]
    only: Vec<String>,

    /// Leave out the rows that meet a condition. May be repeated
    #[arg(long, value_name = "CONDITION")]
    exclude: Vec<String>,

    /// Report only rows from this time on: an instant, or a span such as 10m back from the last row
    #[arg(long, value_name = "TIME")]
    since: Option<String>,

    /// Report only rows before this time
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
}

impl SelectionArgs {
    pub(super) fn selection(&self) -> Selection {
        let mut rows = Selection::default();
        (rows.only, rows.exclude) = (self.only.clone(), self.exclude.clone());
        (rows.since, rows.until) = (self.since.clone(), self.until.clone());
        rows
    }
}
