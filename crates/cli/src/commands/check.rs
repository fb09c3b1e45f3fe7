use std::path::PathBuf;

use tokenweir_analysis::CheckReport;
use tokenweir_core::Policy;
use tokenweir_nginx::{NginxConfig, Unfollowed};

use crate::{
    config::Config,
    failure::Failure,
    print::{self, Severity, text},
};

/// List all of a config's errors and warnings
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tokenweir check policy.json")]
pub(crate) struct Args {
    /// A plan file, a JSON policy or an nginx config. `-` is standard input
    config: PathBuf,

    /// How to print the result
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    let config = Config::read(&args.config)?;
    let checked = config.check(Unfollowed::StopIfMet);
    let report = tokenweir_analysis::check(&checked);
    for note in &report.notes {
        print::remark(Severity::Note, note);
    }
    match (args.format, checked.policy()) {
        (Format::Json, _) => print::json(&report)?,
        (Format::Table, Some(policy)) => print::result(&summary(&config.name, policy, &report))?,
        (Format::Table, None) => {}
    }
    checked.into_policy().map(drop).map_err(|error| config.invalid(error))
}

fn summary(name: &str, policy: &Policy, report: &CheckReport) -> String {
    let clients = (report.clients, "client");
    let mut counts = match NginxConfig::of(policy) {
        Some(_) => vec![(report.rules, "zone"), (report.resources, "location")],
        None if policy.is_plan_file() => vec![(report.rules, "plan"), clients],
        None => vec![(report.rules, "rule"), (report.resources, "resource"), clients],
    };
    let warnings = report.warnings.len() + report.omitted_warnings;
    counts.extend((warnings > 0).then_some((warnings, "warning")));
    let counts: Vec<_> = counts.iter().map(|&(n, noun)| text::counted(n as u64, noun)).collect();
    format!("{} is valid: {}", text::safe(name), counts.join(", "))
}
