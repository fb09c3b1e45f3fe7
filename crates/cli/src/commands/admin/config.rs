//! `config`: fetching, pushing and rolling back.

use std::path::PathBuf;

use tokenweir_report::{DEFAULT_TOP, text_table};

use super::{Format, push::PushArgs};
use crate::{
    config::Config,
    failure::Failure,
    input,
    nodes::{Node, Notebook},
    print::{self, Severity, text},
};

/// Fetch the config, push a new one, or go back to an earlier one
#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Print the config in force
    Get {
        /// Print this version from the history in its place
        version: Option<u64>,
    },
    /// Show what a config changes and whom that would have hurt, and then put it into force
    Push {
        /// A plan file, a JSON policy or an nginx config. `-` is standard input
        config: PathBuf,

        #[command(flatten)]
        push: PushArgs,
    },
    /// List the earlier versions
    History {
        /// How to print them
        #[arg(long, value_enum, default_value = "table")]
        format: Format,

        /// How many rows the table shows
        #[arg(long, value_name = "N", default_value_t = DEFAULT_TOP)]
        top: usize,
    },
    /// Push an earlier version again
    Rollback {
        /// Its number in the history [default: the one before the config in force]
        version: Option<u64>,

        #[command(flatten)]
        push: PushArgs,
    },
}

pub(super) fn run(command: &Command, nodes: &[Node]) -> Result<(), Failure> {
    let first = &nodes[0];
    match command {
        Command::Get { version: Some(number) } => {
            print::content(first.version(*number)?.as_bytes()).map(drop)
        }
        Command::Get { version: None } => print::content(fetch(nodes)?.as_bytes()).map(drop),
        Command::Push { config, push } => {
            if input::is_dash(config) && !push.asks_nothing() {
                let cause =
                    "with the config on standard input it cannot ask, so pass --yes or --dry-run";
                return Err(Failure::Message(cause.into()));
            }
            let name = config.file_name().unwrap_or_default().to_string_lossy();
            // A node that was down at the fetch has no note of it.
            let notebooks = nodes.iter().map(Notebook::open).collect::<Result<Vec<_>, _>>()?;
            let seen = Vec::from_iter(notebooks.into_iter().flat_map(|it| it.seen));
            push.run(nodes, Config::read(config)?.alone(), &format!("pushed {name}"), &seen)
        }
        Command::History { format, top } => history(first, *format, *top),
        Command::Rollback { version, push } => {
            let none = || Failure::Message("the history has no version before this one".into());
            let number = match version {
                Some(number) => *number,
                None => first.versions()?.get(1).ok_or_else(none)?.version,
            };
            let config = Config::of_text(format!("version {number}"), first.version(number)?);
            push.run(nodes, config, &format!("rolled back to version {number}"), &[])
        }
    }
}

/// The config in force, which a later push may be an edit of.
pub(crate) fn fetch(nodes: &[Node]) -> Result<String, Failure> {
    let (first, text) = (&nodes[0].url, nodes[0].config()?.text);
    if text.is_empty() {
        return Err(Failure::Message(format!("{first} has no config yet: push one")));
    }
    for node in &nodes[1..] {
        if node.config()?.text != text {
            let message =
                format!("{} has another config than {first}, whose config this is", node.url);
            print::remark(Severity::Warning, &message);
        }
    }
    Notebook::note(nodes, &text, |_, _| {});
    Ok(text)
}

fn history(node: &Node, format: Format, top: usize) -> Result<(), Failure> {
    let versions = node.versions()?;
    if !node.setup.keeps_versions {
        let note = "a config file keeps no versions, so these are the pushes from this account. \
                    With --config-db, the history has everyone's";
        print::remark(Severity::Note, note);
    }
    let rows = versions.iter().map(|it| {
        [it.version.to_string(), text::time(it.created_ms / 1000 * 1000), it.summary.clone()]
    });
    match format {
        Format::Json => print::json(&versions),
        Format::Table => print::result(&text_table(&[">Version", "Time", "Why"], rows, top)),
    }
}
