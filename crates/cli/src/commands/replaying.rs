//! The arguments that `replay` and `diff` share.

use std::path::Path;

use tokenweir_analysis::ReplayOptions;
use tokenweir_core::Policy;
use tokenweir_nginx::Unfollowed;

use super::selecting::SelectionArgs;
use crate::{
    config::{Config, UnfollowedArgs},
    failure::Failure,
    logs::LogArgs,
    print::ReportArgs,
};

#[derive(clap::Args)]
pub(super) struct ReplayingArgs {
    /// Put the clients that a config does not list on this plan
    #[arg(long, value_name = "NAME")]
    default_plan: Option<String>,

    /// Add a table by these attributes, such as resource or userAgent
    #[arg(long, value_name = "NAME,NAME,...")]
    by: Vec<String>,

    /// Have clients try again when they are rate-limited. Each wait is a duration, or `after` for
    /// the decision's Retry-After, as in 1s,2s,4s
    #[arg(long, value_name = "WAITS")]
    retry: Vec<String>,

    #[command(flatten)]
    unfollowed: UnfollowedArgs,

    #[command(flatten)]
    pub(super) output: ReportArgs,

    #[command(flatten)]
    pub(super) logs: LogArgs,

    #[command(flatten)]
    rows: SelectionArgs,
}

impl ReplayingArgs {
    pub(super) fn options(&self) -> ReplayOptions {
        let mut options = ReplayOptions::default();
        (options.rows, options.by, options.retry) =
            (self.rows.selection(), self.by.clone(), self.retry.clone());
        // People need more than an address to tell who was denied. Programs ask with `--by`.
        options.user_agents = !self.output.is_json();
        options
    }

    pub(super) fn policy(&self, config: &Path) -> Result<Policy, Failure> {
        Config::read(config)?
            .policy(self.default_plan.as_deref(), self.unfollowed.or(Unfollowed::StopIfMet))
    }
}
