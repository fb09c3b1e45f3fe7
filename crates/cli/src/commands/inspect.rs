use std::path::PathBuf;

use tokenweir_analysis::{InspectOptions, inspect};

use super::selecting::SelectionArgs;
use crate::{
    failure::Failure,
    input,
    logs::LogArgs,
    output_file::{Content, OutputFile},
    print::{self, ReportArgs, Severity},
};

/// Show what some logs hold and who stands apart, and draft a policy for them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tokenweir inspect access.log
  tokenweir inspect logs/*.gz --exclude ip=10.0.0.0/8 --draft policy.json")]
pub(crate) struct Args {
    /// Write a commented policy that leaves ordinary clients alone, and throttles those who stand
    /// apart. `-` prints it in place of the report
    #[arg(long, value_name = "FILE")]
    draft: Option<PathBuf>,

    /// Let `--draft` replace a file
    #[arg(long, requires = "draft")]
    force: bool,

    #[command(flatten)]
    output: ReportArgs,

    #[command(flatten)]
    logs: LogArgs,

    #[command(flatten)]
    rows: SelectionArgs,
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    args.logs.check_with(&[])?;
    let create =
        |path| OutputFile::create(path, Content::Policy, args.logs.paths.iter(), args.force);
    let file = args.draft.as_deref().map(create).transpose()?;
    let mut options = InspectOptions::default();
    (options.rows, options.draft) = (args.rows.selection(), file.is_some());
    let report = inspect(&options, &mut args.logs.open()?)?;
    print::notices(&report.reading);

    if let Some((mut file, path)) = file.zip(args.draft.as_deref()) {
        let no_rows = || Failure::Message("there is no request to draft a policy from".to_owned());
        let written =
            file.writer().write_all(report.draft.as_ref().ok_or_else(no_rows)?.policy.as_bytes());
        written.map_err(|cause| Failure::io(format_args!("write {}", path.display()), &cause))?;
        file.keep()?;
        if input::is_dash(path) {
            return Ok(());
        }
        print::remark(Severity::Note, &format!("wrote the draft to {}", path.display()));
    }
    args.output.print(&report, |top| tokenweir_report::inspect(&report, top))
}
