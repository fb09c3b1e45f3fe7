use std::path::PathBuf;

use tokenweir_core::ConfigReader;
use tokenweir_nginx::{NginxConfig, Unfollowed};

use crate::{
    config::{Config, UnfollowedArgs},
    failure::Failure,
    print::{self, text},
};

/// Print a plan file or an nginx config as the JSON policy that decides the same
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tokenweir convert plans.conf > policy.json")]
pub(crate) struct Args {
    /// A plan file or an nginx config. `-` is standard input
    config: PathBuf,

    #[command(flatten)]
    unfollowed: UnfollowedArgs,

    /// The result is JSON in any case, and scripts may pass this to every command
    #[arg(long = "format", hide = true, value_parser = ["json"])]
    _format: Option<String>,
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    let config = Config::read(&args.config)?;
    let policy = config.policy(None, args.unfollowed.or(Unfollowed::Refuse))?;
    let json = match NginxConfig::of(&policy) {
        Some(nginx) => nginx.to_json().to_owned(),
        None => ConfigReader::new().convert(config.text()?).map_err(|it| config.invalid(it))?,
    };
    print::result(&text::safe_json(&json))
}
