//! The arguments that `replay` and `diff` share.

use std::path::Path;

use tokenweir_core::Policy;

use crate::{config::Config, failure::Failure, logs::LogArgs, print::FormatArgs};

#[derive(clap::Args)]
pub(super) struct ReplayingArgs {
    /// Put the clients that a config does not list on this plan
    #[arg(long, value_name = "NAME")]
    default_plan: Option<String>,

    /// How many rows each table shows
    #[arg(long, value_name = "N", default_value_t = 15)]
    pub(super) top: usize,

    #[command(flatten)]
    pub(super) output: FormatArgs,

    #[command(flatten)]
    pub(super) logs: LogArgs,
}

impl ReplayingArgs {
    pub(super) fn policy(&self, config: &Path) -> Result<Policy, Failure> {
        Config::read(config)?.policy(self.default_plan.as_deref())
    }
}
