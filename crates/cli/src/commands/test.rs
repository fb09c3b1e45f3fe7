use std::path::PathBuf;

use tokenweir_analysis::{BadTests, TestFailure, TestReport, test};
use tokenweir_core::Quoted;
use tokenweir_nginx::Unfollowed;

use crate::{
    config::{Config, UnfollowedArgs},
    failure::Failure,
    input,
    print::{self, Severity, text},
};

/// Run files of tests against a config
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tokenweir test policy.json policy.tests.json
  tokenweir test policy.json tests/*.json --format junit > results.xml")]
pub(crate) struct Args {
    /// A plan file, a JSON policy or an nginx config
    config: PathBuf,

    /// Files of tests. `tokenweir schema --tests` gives their format
    #[arg(required = true)]
    tests: Vec<PathBuf>,

    #[command(flatten)]
    unfollowed: UnfollowedArgs,

    /// How to print the result
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Junit,
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    input::expect_one_dash(args.tests.iter().chain([&args.config]).map(PathBuf::as_path))?;
    let policy =
        Config::read(&args.config)?.policy(None, args.unfollowed.or(Unfollowed::Refuse))?;
    let files = args.tests.iter().map(|path| Config::read(path).map(|it| (it.name, it.bytes)));
    let (names, files): (Vec<_>, Vec<_>) = files.collect::<Result<_, _>>()?;
    let report = test(&policy, &files)
        .map_err(|BadTests { file, errors, .. }| Failure::Tests(names[file].clone(), errors))?;
    print_diagnostics(&report, &names);
    match args.format {
        Format::Table => print::result(&tokenweir_report::tests(&report))?,
        Format::Json => print::json(&report)?,
        Format::Junit => print::result(&tokenweir_report::junit(&report, &names))?,
    }
    match report.failed {
        0 => Ok(()),
        failed => Err(Failure::Verdict(format!("{} failed", text::counted(failed as u64, "test")))),
    }
}

fn print_diagnostics(report: &TestReport, files: &[String]) {
    for test in &report.tests {
        test.warnings
            .iter()
            .for_each(|it| print::diagnostic(Severity::Warning, &files[test.file], it, &[]));
        let Some(TestFailure { error, explanation, .. }) = &test.failure else { continue };
        let name = format!("in the test {}", Quoted(&test.name));
        let notes = Vec::from_iter([&name].into_iter().chain(explanation).map(String::as_str));
        print::diagnostic(Severity::Error, &files[test.file], error, &notes);
    }
}
