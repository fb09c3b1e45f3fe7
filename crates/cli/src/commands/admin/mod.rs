mod config;
mod denials;
mod keys;
mod push;
mod top;
mod traffic;

use tokenweir_core::parse_duration_ms;

pub(super) use self::config::fetch as fetch_config;
use crate::{
    failure::Failure,
    nodes::{self, Node, TrustArgs},
};

/// See who is throttled on running nodes, change their keys, and push a config
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tokenweir admin --url http://10.0.0.1:8700 --url http://10.0.0.2:8700 top
  tokenweir admin reset ip=203.0.113.7
  tokenweir admin config push policy.json -m 'Raise the limit for searches'

It needs the nodes' admin token, in TOKENWEIR_ADMIN_TOKEN.")]
pub(crate) struct Args {
    /// A node's address, or its --admin-listen. Repeat it for each node
    #[arg(long, env = "TOKENWEIR_URL", value_delimiter = ',', value_parser = nodes::url)]
    #[arg(global = true, default_value = "http://127.0.0.1:8700")]
    url: Vec<String>,

    #[command(flatten)]
    trust: TrustArgs,

    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Top(top::Args),
    Keys(keys::ListArgs),
    Reset(keys::ResetArgs),
    Credit(keys::CreditArgs),
    Ban(keys::BanArgs),
    Traffic(traffic::Args),
    #[command(subcommand)]
    Config(config::Command),
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Table,
    Json,
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    type Run<'a> = &'a dyn Fn(&[Node]) -> Result<(), Failure>;
    // `is_shared` says whether what one node is told holds for those that were not reached too.
    let on_nodes = |is_shared: fn(&Node) -> bool, run: Run<'_>| {
        let (nodes, are_all) = args.trust.connect(&args.url)?;
        run(&nodes)?;
        let cause = "that leaves out the nodes that were not reached";
        (are_all || nodes.iter().all(is_shared)).then_some(()).ok_or(Failure::Message(cause.into()))
    };
    let on_keys = |run: Run<'_>| on_nodes(|node| node.setup.shares_keys, run);
    match &args.command {
        // It looks for each node anew every time.
        Command::Top(own) => top::run(own, args.trust.nodes(&args.url)?),
        Command::Keys(own) => on_keys(&|nodes| keys::list(own, nodes)),
        Command::Reset(own) => on_keys(&|nodes| keys::reset(own, nodes)),
        Command::Credit(own) => on_keys(&|nodes| keys::credit(own, nodes)),
        Command::Ban(own) => on_keys(&|nodes| keys::ban(own, nodes)),
        Command::Traffic(own) => on_nodes(|_| false, &|nodes| traffic::run(own, nodes)),
        Command::Config(own) => on_nodes(|it| it.setup.keeps_versions, &|it| config::run(own, it)),
    }
}

/// Checks a duration, which is passed on as it was written.
pub(super) fn duration(text: &str) -> Result<String, &'static str> {
    duration_ms(text).map(|_| text.into())
}

fn duration_ms(text: &str) -> Result<u64, &'static str> {
    parse_duration_ms(text).filter(|&ms| ms > 0).ok_or("write a duration with its unit, as in 10m")
}
