//! The `tokenweir` command.

mod commands;
mod config;
mod failure;
mod input;
mod logs;
mod nodes;
mod output_file;
mod pipe;
mod print;
mod progress;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use tokenweir_core::ConfigReader;

use crate::{
    commands::{
        admin, check, convert, diff, inspect, playground, replay, sample, serve, test, tune,
    },
    failure::Failure,
};

/// Rate limits that can be tested before they ship.
#[derive(Parser)]
#[command(
    name = "tokenweir",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  tokenweir inspect access.log              What is in this log, and who stands apart?
  tokenweir tune access.log                 What should the limit be?
  tokenweir replay policy.json access.log   Who would be throttled?
  tokenweir diff old.json new.json logs/*   Whom does this change hurt?
  tokenweir admin top                       Who is throttled in production now?

The exit status is 0 for success, 1 where a gate or a test fails, and 2 for bad input or usage."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Inspect(inspect::Args),
    Check(check::Args),
    Test(test::Args),
    Convert(convert::Args),
    Replay(replay::Args),
    Diff(diff::Args),
    Tune(tune::Args),
    Playground(playground::Args),
    Serve(serve::Args),
    Admin(admin::Args),
    Sample(sample::Args),
    /// Print the JSON Schema of a policy, with which editors complete and check one
    #[command(after_help = "Example:\n  tokenweir schema > policy.schema.json")]
    Schema {
        /// Print that of a file of tests
        #[arg(long)]
        tests: bool,
    },
    /// Print completions for a shell
    #[command(after_help = "Example:\n  source <(tokenweir completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Check(args) => check::run(&args),
        Command::Convert(args) => convert::run(&args),
        Command::Replay(args) => replay::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::Tune(args) => tune::run(&args),
        Command::Serve(args) => serve::run(args),
        Command::Admin(args) => admin::run(&args),
        Command::Playground(args) => playground::run(args),
        Command::Inspect(args) => inspect::run(&args),
        Command::Test(args) => test::run(&args),
        Command::Sample(args) => sample::run(&args),
        Command::Schema { tests: true } => print::result(&tokenweir_analysis::tests_schema()),
        Command::Schema { tests: false } => print::result(&ConfigReader::new().json_schema()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "tokenweir", &mut script);
            print::result(&String::from_utf8_lossy(&script))
        }
    };
    result.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
