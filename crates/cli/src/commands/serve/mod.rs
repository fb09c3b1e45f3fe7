mod logging;
mod signals;
mod trust;

use std::{
    net::{SocketAddr, ToSocketAddrs},
    num::NonZeroUsize,
    path::PathBuf,
    thread::available_parallelism,
    time::Duration,
};

use clap::ValueEnum;
use tokenweir::{LimiterBuilder, OnStoreFailure};
use tokenweir_core::parse_duration_ms;
use tokenweir_server::{ConfigSource, Server, ServerBuilder, StartError};
use tokio::runtime;
use tracing_subscriber::filter::LevelFilter;

use crate::{failure::Failure, input};

const DEFAULT_MAX_KEYS: NonZeroUsize = NonZeroUsize::new(LimiterBuilder::DEFAULT_MAX_KEYS).unwrap();

/// Enforce a config: HTTP, forward-auth and Envoy's gRPC on one port
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("source").required(true),
    after_help = "\
Example:
  tokenweir serve --config policy.json
  curl localhost:8700/v1/check -d '{\"client\": \"acme\", \"path\": \"/v1/items\"}'

Tokens come from the environment alone:
  TOKENWEIR_ADMIN_TOKEN   Turns the admin routes on, for `Authorization: Bearer TOKEN`
  TOKENWEIR_API_TOKEN     Guards the deciding routes and gRPC, as `X-Tokenweir-Token: TOKEN`"
)]
pub(crate) struct Args {
    /// A plan file, a JSON policy or an nginx config. It is read again when it changes, and on SIGHUP
    #[arg(long, value_name = "FILE", env = "TOKENWEIR_CONFIG", group = "source")]
    config: Option<PathBuf>,

    /// Keep the config in a database: sqlite://PATH or postgres://...
    #[arg(long, value_name = "URL", env = "TOKENWEIR_CONFIG_DB", group = "source")]
    #[arg(hide_env_values = true)]
    config_db: Option<String>,

    /// The address and port
    #[arg(long, value_name = "ADDRESS", env = "TOKENWEIR_LISTEN", value_parser = address)]
    #[arg(default_value = "127.0.0.1:8700")]
    listen: SocketAddr,

    /// Serve the admin routes at this address and port, and not at the other
    #[arg(long, value_name = "ADDRESS", env = "TOKENWEIR_ADMIN_LISTEN", value_parser = address)]
    admin_listen: Option<SocketAddr>,

    /// Speak TLS, with the certificates in this PEM file. It is read again when it changes
    #[arg(long, value_name = "FILE", env = "TOKENWEIR_TLS_CERT", requires = "tls_key")]
    tls_cert: Option<PathBuf>,

    /// The private key of --tls-cert, in PEM
    #[arg(long, value_name = "FILE", env = "TOKENWEIR_TLS_KEY", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    #[command(flatten)]
    trust: trust::TrustArgs,

    /// Where state is kept: memory, redis://, rediss://, redis+cluster:// or redis+sentinel://
    #[arg(long, value_name = "URL", env = "TOKENWEIR_STORE", hide_env_values = true)]
    #[arg(default_value = "memory")]
    store: String,

    /// What the keys in Redis begin with
    #[arg(long, value_name = "TEXT", env = "TOKENWEIR_STORE_PREFIX")]
    #[arg(default_value = "tokenweir:")]
    store_prefix: String,

    /// How long a decision waits for Redis
    #[arg(long, value_name = "DURATION", env = "TOKENWEIR_STORE_TIMEOUT", value_parser = duration)]
    #[arg(default_value = "250ms")]
    store_timeout: Duration,

    /// What decides when Redis is not reached, or there is no room for a new key
    #[arg(long, value_name = "MODE", env = "TOKENWEIR_ON_STORE_FAILURE", default_value = "local")]
    on_store_failure: Fallback,

    /// The most states to keep in memory
    #[arg(long, value_name = "N", env = "TOKENWEIR_MAX_KEYS")]
    #[arg(default_value_t = DEFAULT_MAX_KEYS)]
    max_keys: NonZeroUsize,

    /// The most bytes of bodies and answers to hold at once
    #[arg(long, value_name = "SIZE", env = "TOKENWEIR_MAX_IN_FLIGHT", value_parser = size)]
    #[arg(default_value = "256MiB")]
    max_in_flight: usize,

    /// Where a node in memory keeps usage over a restart, or none [default: under ~/.local/state]
    #[arg(long, value_name = "FILE", env = "TOKENWEIR_STATE_FILE")]
    state_file: Option<PathBuf>,

    /// Append each decision to this file, as JSON Lines that `replay` reads
    #[arg(long, value_name = "FILE", env = "TOKENWEIR_DECISION_LOG")]
    decision_log: Option<PathBuf>,

    /// Hold this much of the latest decisions in memory, such as 64MiB, for `admin` and `playground`
    #[arg(long, value_name = "SIZE", env = "TOKENWEIR_KEEP_RECENT", value_parser = size)]
    keep_recent: Option<usize>,

    /// The least severe messages to log: error, warn, info, debug or off
    #[arg(long, value_name = "LEVEL", env = "TOKENWEIR_LOG_LEVEL", default_value = "info")]
    log_level: LevelFilter,
}

#[derive(Clone, Copy, ValueEnum)]
enum Fallback {
    /// Limit on this node alone
    Local,
    /// Let the request in
    Allow,
    /// Refuse it, with STORE_UNAVAILABLE
    Deny,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let addresses = text.to_socket_addrs().map_err(|error| error.to_string());
    let first = addresses.and_then(|all| all.min().ok_or_else(|| "no address".into()));
    first.map_err(|cause| format!("{cause} (write an address and a port, as in 127.0.0.1:8700)"))
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let ms = parse_duration_ms(text).filter(|ms| (1..=60_000).contains(ms));
    ms.map(Duration::from_millis).ok_or("write a duration from 1ms to 60s, with its unit")
}

fn size(text: &str) -> Result<usize, &'static str> {
    let units = [("KiB", 1 << 10), ("MiB", 1 << 20), ("GiB", 1 << 30)];
    let in_unit = |(unit, bytes): (&str, usize)| {
        text.strip_suffix(unit)?.trim_end().parse::<usize>().ok()?.checked_mul(bytes)
    };
    units.into_iter().find_map(in_unit).ok_or("write a size in KiB, MiB or GiB, as in 256MiB")
}

pub(crate) fn run(args: Args) -> Result<(), Failure> {
    logging::start(args.log_level);
    // An error in a config may quote a client's id, and standard error is the service's log.
    let shows_ids = args.log_level >= LevelFilter::DEBUG;
    let builder = builder(args)?;
    // On one core, a scheduler that shares work out only costs time.
    let mut runtime = match available_parallelism().map_or(1, NonZeroUsize::get) {
        1 => runtime::Builder::new_current_thread(),
        _ => runtime::Builder::new_multi_thread(),
    };
    let runtime = runtime.enable_all().build().map_err(|cause| Failure::io("start", &cause))?;
    let outcome = runtime.block_on(async {
        let server = builder.bind().await.map_err(|error| match error {
            StartError::InvalidConfig { name, error, .. } if shows_ids => {
                Failure::Config(name, error)
            }
            other => Failure::Message(other.to_string()),
        })?;
        let stop =
            signals::listen(server.reloader()).map_err(|cause| Failure::io("start", &cause))?;
        server.run_until(stop).await;
        Ok(())
    });
    // A read of a file system that hangs must not keep the process from ending.
    runtime.shutdown_timeout(Duration::from_secs(1));
    outcome
}

fn builder(args: Args) -> Result<ServerBuilder, Failure> {
    let source = args.config.map(ConfigSource::file).or(args.config_db.map(ConfigSource::database));
    let mut builder = Server::builder(source.expect("one of the group is required"))
        .listen(args.listen)
        .store(args.store)
        .store_prefix(args.store_prefix)
        .store_timeout(args.store_timeout)
        .on_store_failure(match args.on_store_failure {
            Fallback::Local => OnStoreFailure::Local,
            Fallback::Allow => OnStoreFailure::Allow,
            Fallback::Deny => OnStoreFailure::Deny,
        })
        .max_keys(args.max_keys.get())
        .max_in_flight(args.max_in_flight)
        .keep_recent(args.keep_recent.unwrap_or(0))
        .admin_token(&input::token("TOKENWEIR_ADMIN_TOKEN")?)
        .api_token(&input::token("TOKENWEIR_API_TOKEN")?);
    builder = match args.state_file {
        Some(path) if path.as_os_str() == "none" => builder.no_state_file(),
        Some(path) => builder.state_file(path),
        None => builder,
    };
    if let Some(path) = args.decision_log {
        builder = builder.decision_log(path);
    }
    if let Some(address) = args.admin_listen {
        builder = builder.admin_listen(address);
    }
    if let Some((certificate, key)) = args.tls_cert.zip(args.tls_key) {
        builder = builder.tls(certificate, key);
    }
    Ok(args.trust.apply(builder))
}
