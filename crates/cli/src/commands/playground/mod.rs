mod server;
mod site;

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use serde::Serialize;
use tokenweir_nginx::Sort;

use self::site::Site;
use super::admin;
use crate::{
    config::Config,
    failure::Failure,
    input,
    nodes::{self, Node, TrustArgs},
    print::{self, Severity},
};

/// How much of a file tells whether it is a log.
const START_BYTES: u64 = 16 << 10;

/// Serve the playground on this machine, with files or a service's config and traffic open in it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tokenweir playground policy.json access.log
  tokenweir playground --url http://10.0.0.1:8700 --url http://10.0.0.2:8700

--url needs the nodes' admin token, in TOKENWEIR_ADMIN_TOKEN. The browser never gets it.")]
pub(crate) struct Args {
    /// A config, and then logs. Either may be left out
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Take the config in force from this node and, if no log is given, its recent traffic. Repeat
    /// it for each node
    #[arg(long, value_delimiter = ',', value_parser = nodes::url)]
    url: Vec<String>,

    #[command(flatten)]
    trust: TrustArgs,

    /// Take only the traffic of the last DURATION, as in 10m
    #[arg(long, value_name = "DURATION", value_parser = admin::duration, requires = "url")]
    since: Option<String>,

    /// The port, on 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,

    /// The folder with the built page, for a binary that has none inside
    #[arg(long, value_name = "FOLDER", env = "TOKENWEIR_SITE")]
    site: Option<PathBuf>,
}

/// What the page is told to open. It fetches each of `logs` by its place in the list.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Launch {
    config: Option<String>,
    in_force: Option<String>,
    logs: Vec<String>,
    /// Whether the logs are nodes' traffic, of which there is more each time.
    is_live: bool,
}

#[derive(Clone)]
enum Source {
    File(PathBuf),
    Traffic { node: Node, since: Option<String> },
}

pub(crate) fn run(mut args: Args) -> Result<(), Failure> {
    let site = Site::load(args.site.as_deref())?;
    for path in &args.files {
        let size = input::size(path).map_err(|cause| unreadable(path, &cause))?;
        let cause = "is not a plain file, and the page may read it more than once";
        size.ok_or_else(|| Failure::Message(format!("{} {cause}", input::name(path))))?;
    }
    let config = match args.files.first() {
        Some(path) if !is_log(path)? => {
            Some(Config::read(&args.files.remove(0))?.text()?.to_owned())
        }
        _ => None,
    };
    let nodes = if args.url.is_empty() { Vec::new() } else { args.trust.connect(&args.url)?.0 };
    let in_force = (!nodes.is_empty()).then(|| admin::fetch_config(&nodes)).transpose()?;

    let mut sources = Vec::from_iter(args.files.iter().cloned().map(Source::File));
    for node in nodes.into_iter().filter(|_| args.files.is_empty()) {
        if node.setup.keeps_recent {
            sources.push(Source::Traffic { node, since: args.since.clone() });
        } else {
            let message = format!("{} has no --keep-recent, so its traffic is missing", node.url);
            print::remark(Severity::Warning, &message);
        }
    }
    let name = |source: &Source| match source {
        Source::File(path) => path.file_name().unwrap_or_default().to_string_lossy().into(),
        Source::Traffic { node, .. } => node.url.clone(),
    };
    let is_live = matches!(sources.first(), Some(Source::Traffic { .. }));
    let has_work = config.is_some() || in_force.is_some() || !sources.is_empty();
    let launch = Launch { config, in_force, logs: sources.iter().map(name).collect(), is_live };
    server::run(args.port.unwrap_or(0), site, has_work.then_some(launch), sources)
}

/// A config with errors is opened as a config, so that they can be mended in the page.
fn is_log(path: &Path) -> Result<bool, Failure> {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(START_BYTES).read_to_end(&mut start));
    read.map_err(|cause| unreadable(path, &cause))?;
    Ok(Sort::of(&start) == Sort::Log)
}

fn unreadable(path: &Path, cause: &io::Error) -> Failure {
    Failure::io(format_args!("read {}", input::name(path)), cause)
}
