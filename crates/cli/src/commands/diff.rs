use std::path::PathBuf;

use tokenweir_analysis::{Bound, Gate, diff_with};

use super::replaying::ReplayingArgs;
use crate::{failure::Failure, print};

/// Show who is newly denied and newly allowed by a change of config
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tokenweir diff old.json new.json access.log
  tokenweir diff old.json new.json logs/*.gz --max-newly-denied 0.1% --max-newly-allowed 0")]
pub(crate) struct Args {
    /// The config in force
    old: PathBuf,

    /// The config that is proposed
    new: PathBuf,

    /// Exit with status 1 if more requests are newly denied: a number, or a share such as 0.1%
    #[arg(long, value_name = "N")]
    max_newly_denied: Option<Bound>,

    /// Exit with status 1 if more requests are newly allowed: a number, or a share
    #[arg(long, value_name = "N")]
    max_newly_allowed: Option<Bound>,

    /// Exit with status 1 if the new config holds any request for longer
    #[arg(long, value_name = "DURATION")]
    max_delay: Option<String>,

    /// Exit with status 1 if the configs differ in something that no row met
    #[arg(long)]
    require_coverage: bool,

    #[command(flatten)]
    shared: ReplayingArgs,
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    let mut gate = Gate::default();
    (gate.max_newly_denied, gate.max_newly_allowed) =
        (args.max_newly_denied, args.max_newly_allowed);
    (gate.max_delay, gate.require_coverage) = (args.max_delay.clone(), args.require_coverage);
    gate.check()?;
    args.shared.logs.check_with(&[&args.old, &args.new])?;
    let (old, new) = (args.shared.policy(&args.old)?, args.shared.policy(&args.new)?);
    let mut report = diff_with(&old, &new, &args.shared.options(), &mut args.shared.logs.open()?)?;
    print::notices(&report.reading);
    gate.judge(&mut report)?;
    args.shared.output.print(&report, |top| tokenweir_report::diff(&report, top))?;
    match report.gate.filter(|verdict| !verdict.passed) {
        Some(verdict) => Err(Failure::Verdict(verdict.failures.join("; "))),
        None => Ok(()),
    }
}
