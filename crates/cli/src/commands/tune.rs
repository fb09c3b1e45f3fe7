use std::path::PathBuf;

use tokenweir_analysis::{Bound, Percent, TuneOptions, tune, tune_config};
use tokenweir_nginx::Unfollowed;

use super::selecting::SelectionArgs;
use crate::{
    config::{Config, UnfollowedArgs},
    failure::Failure,
    logs::LogArgs,
    print::{self, ReportArgs},
};

/// Find the least limits that fit some logs
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tokenweir tune access.log --refill 1,2,5
  tokenweir tune access.log --config policy.json --spare 99% --headroom 20%")]
pub(crate) struct Args {
    /// The refills to answer for, in tokens each `--per` [default: a useful range]
    #[arg(long, value_name = "N,N,...", value_delimiter = ',', value_parser = whole_refill)]
    refill: Vec<u64>,

    /// The time in which a bucket gains its refill [default: each rule's own, or else 1s]
    #[arg(long, value_name = "DURATION")]
    per: Option<String>,

    /// Answer with the least number that is both a bucket's capacity and its refill
    #[arg(long)]
    burst_of_one_period: bool,

    /// Size for a share of the keys, such as 99%, and name the others
    #[arg(long, value_name = "SHARE")]
    spare: Option<Percent>,

    /// Let a rule deny a share of all its requests, such as 0.1%, or a number of them
    #[arg(long, value_name = "SHARE")]
    max_denied: Option<Bound>,

    /// Add a share to each answer, such as 20%
    #[arg(long, value_name = "SHARE")]
    headroom: Option<Percent>,

    /// Answer for this rule of the config alone
    #[arg(long, value_name = "NAME", requires = "config")]
    rule: Option<String>,

    /// Answer for each resource of the config, from its own requests
    #[arg(long, value_name = "resource", requires = "config")]
    by: Option<String>,

    /// Answer for each plan, bucket, window, concurrency rule and nginx zone of this config
    #[arg(long)]
    config: Option<PathBuf>,

    /// Put the clients that the config does not list on this plan
    #[arg(long, value_name = "NAME", requires = "config")]
    default_plan: Option<String>,

    #[command(flatten)]
    unfollowed: UnfollowedArgs,

    #[command(flatten)]
    output: ReportArgs,

    #[command(flatten)]
    logs: LogArgs,

    #[command(flatten)]
    rows: SelectionArgs,
}

fn whole_refill(text: &str) -> Result<u64, &'static str> {
    text.trim()
        .parse()
        .map_err(|_| "a refill is a whole number: for 0.5, pass `--refill 1 --per 2s`")
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    args.logs.check_with(args.config.as_deref().as_slice())?;
    let mut options = TuneOptions::default();
    options.refill = args.refill.clone();
    options.per = args.per.clone();
    options.burst_of_one_period = args.burst_of_one_period;
    (options.spare, options.max_denied, options.headroom) =
        (args.spare, args.max_denied, args.headroom);
    (options.rule, options.by, options.rows) =
        (args.rule.clone(), args.by.clone(), args.rows.selection());
    let report = match &args.config {
        Some(path) => {
            let config = Config::read(path)?;
            let policy = config
                .policy(args.default_plan.as_deref(), args.unfollowed.or(Unfollowed::StopIfMet))?;
            tune_config(
                &policy,
                &String::from_utf8_lossy(&config.bytes),
                &options,
                &mut args.logs.open()?,
            )?
        }
        None => tune(&options, &mut args.logs.open()?)?,
    };
    print::notices(&report.reading);
    args.output.print(&report, |top| tokenweir_report::tune(&report, top))
}
