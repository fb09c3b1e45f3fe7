use std::{
    io::{BufWriter, ErrorKind},
    path::{Path, PathBuf},
};

use tokenweir_analysis::{
    DecisionFormat, DecisionWriter, ReplayReport, replay_into_with, replay_with,
};
use tokenweir_core::Policy;
use tokenweir_logs::LogError;

use super::replaying::ReplayingArgs;
use crate::{
    failure::Failure,
    input,
    output_file::{Content, OutputFile},
    print,
};

/// Decide each request of some logs, and show who is throttled
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tokenweir replay plans.conf access.log --default-plan starter
  tokenweir replay policy.json access.log --by resource --since 1h --retry after,after
  tokenweir replay policy.json logs/*.gz --decisions decisions.csv")]
pub(crate) struct Args {
    /// A plan file, a JSON policy or an nginx config
    config: PathBuf,

    /// Write each decision to a file: JSON Lines if its name ends in .jsonl, and otherwise CSV.
    /// `-` prints them in place of the report, as JSON Lines with `--format json`
    #[arg(long, value_name = "FILE")]
    decisions: Option<PathBuf>,

    /// Let `--decisions` replace a file that it did not write
    #[arg(long, requires = "decisions")]
    force: bool,

    #[command(flatten)]
    shared: ReplayingArgs,
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    args.shared.logs.check_with(&[&args.config])?;
    let policy = args.shared.policy(&args.config)?;
    let report = match &args.decisions {
        Some(path) => replay_to_file(args, &policy, path)?,
        None => replay_with(&policy, &args.shared.options(), &mut args.shared.logs.open()?)?,
    };
    print::notices(&report.reading);
    if args.decisions.as_deref().is_some_and(input::is_dash) {
        return Ok(());
    }
    args.shared.output.print(&report, |top| tokenweir_report::replay(&report, &policy, top))
}

fn replay_to_file(args: &Args, policy: &Policy, path: &Path) -> Result<ReplayReport, Failure> {
    let is_json = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("jsonl"))
        || (input::is_dash(path) && args.shared.output.is_json());
    let format = if is_json { DecisionFormat::JsonLines } else { DecisionFormat::Csv };
    let inputs = args.shared.logs.paths.iter().chain([&args.config]);
    let mut file = OutputFile::create(path, Content::Decisions, inputs, args.force)?;
    let mut logs = args.shared.logs.open()?;
    let buffered = BufWriter::with_capacity(1 << 16, file.writer());
    let write_all = || {
        let mut writer = DecisionWriter::new(buffered, format).map_err(LogError::Write)?;
        let report = replay_into_with(policy, &args.shared.options(), &mut logs, &mut writer)?;
        writer.finish().map(|_| report).map_err(LogError::Write)
    };
    let report = write_all().map_err(|error| match error {
        LogError::Write(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Failure::io(format_args!("write {}", path.display()), &cause)
        }
        error => error.into(),
    })?;
    file.keep()?;
    Ok(report)
}
