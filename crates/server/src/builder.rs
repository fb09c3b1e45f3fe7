//! How a server is set up.

use std::{
    fmt,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    time::Duration,
};

use tokenweir::{LimiterBuilder, OnStoreFailure, kind::Registry};

use crate::{
    ConfigSource, Server, StartError, proxy::TrustSettings, state_file, store::StoreSettings,
    tls::TlsFiles, token::Token,
};

/// Sets up a [`Server`]. It comes from [`Server::builder`].
#[must_use]
pub struct ServerBuilder {
    pub(crate) config: ConfigSource,
    pub(crate) registry: Registry,
    pub(crate) address: SocketAddr,
    pub(crate) admin_address: Option<SocketAddr>,
    pub(crate) tls: Option<TlsFiles>,
    pub(crate) store: StoreSettings,
    pub(crate) on_store_failure: OnStoreFailure,
    pub(crate) max_keys: usize,
    pub(crate) max_in_flight: usize,
    pub(crate) state_file: state_file::Choice,
    pub(crate) decision_log: Option<PathBuf>,
    pub(crate) recent_bytes: usize,
    pub(crate) admin_token: Option<Token>,
    pub(crate) api_token: Option<Token>,
    pub(crate) needs_api_token: bool,
    pub(crate) trust: TrustSettings,
}

impl ServerBuilder {
    pub(crate) fn new(config: ConfigSource) -> Self {
        Self {
            config,
            registry: Registry::new(),
            address: (Ipv4Addr::LOCALHOST, 8700).into(),
            admin_address: None,
            tls: None,
            store: StoreSettings::default(),
            on_store_failure: OnStoreFailure::default(),
            max_keys: LimiterBuilder::DEFAULT_MAX_KEYS,
            max_in_flight: 256 << 20,
            state_file: state_file::Choice::default(),
            decision_log: None,
            recent_bytes: 0,
            admin_token: None,
            api_token: None,
            needs_api_token: true,
            trust: TrustSettings::default(),
        }
    }

    /// Sets the rule kinds that a config may use. The default is the built-in ones.
    pub fn registry(self, registry: Registry) -> Self {
        Self { registry, ..self }
    }

    /// Sets the address for HTTP and gRPC. The default is `127.0.0.1:8700`.
    pub fn listen(self, address: SocketAddr) -> Self {
        Self { address, ..self }
    }

    /// Moves the admin routes to an address of their own.
    pub fn admin_listen(self, address: SocketAddr) -> Self {
        Self { admin_address: Some(address), ..self }
    }

    /// Speaks only TLS, on each of its addresses. The files are in PEM, with the server's own
    /// certificate first, and are read again when they change.
    pub fn tls(self, certificate: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        Self { tls: Some(TlsFiles { certificate: certificate.into(), key: key.into() }), ..self }
    }

    /// Sets where state is kept: `memory` (the default) or, with the `redis` feature, a
    /// `redis://`, `rediss://`, `redis+cluster://` or `redis+sentinel://` URL.
    pub fn store(mut self, url: impl Into<String>) -> Self {
        self.store.url = Some(url.into());
        self
    }

    /// Sets what the keys in a shared store begin with. The default is `tokenweir:`.
    pub fn store_prefix(mut self, prefix: impl Into<String>) -> Self {
        self.store.prefix = Some(prefix.into());
        self
    }

    /// Sets how long a decision waits for a shared store. The default is 250 ms.
    pub fn store_timeout(mut self, timeout: Duration) -> Self {
        self.store.timeout = Some(timeout);
        self
    }

    /// Chooses what decides when the store is not reached, or has no room for a new key.
    pub fn on_store_failure(self, on_store_failure: OnStoreFailure) -> Self {
        Self { on_store_failure, ..self }
    }

    /// Caps the states in this node's memory, as [`LimiterBuilder::max_keys`] does.
    pub fn max_keys(self, max_keys: usize) -> Self {
        Self { max_keys, ..self }
    }

    /// Bounds the bytes of the bodies and answers that are held at once. The default is 256 MiB,
    /// and the least is 4 MiB.
    pub fn max_in_flight(self, bytes: usize) -> Self {
        Self { max_in_flight: bytes, ..self }
    }

    /// Chooses the file in which a node in memory keeps its usage over a restart. The default is
    /// one under `$XDG_STATE_HOME` or `~/.local/state` that is named by the port and the config.
    /// On port 0 there is no default.
    pub fn state_file(self, path: impl Into<PathBuf>) -> Self {
        Self { state_file: state_file::Choice::File(path.into()), ..self }
    }

    /// Keeps no state file, so that a node in memory loses all usage at a restart.
    pub fn no_state_file(self) -> Self {
        Self { state_file: state_file::Choice::None, ..self }
    }

    /// Appends each decision to a file, as JSON Lines that can be replayed. A new file is for its
    /// owner alone, and one that holds anything but a decision log is refused.
    pub fn decision_log(self, path: impl Into<PathBuf>) -> Self {
        Self { decision_log: Some(path.into()), ..self }
    }

    /// Holds this many bytes of the latest decisions in memory, for `/v1/traffic`. The default is 0,
    /// since they name people.
    pub fn keep_recent(self, bytes: usize) -> Self {
        Self { recent_bytes: bytes, ..self }
    }

    /// Turns the admin routes on, for callers with this bearer token. A blank one is none.
    pub fn admin_token(self, token: &str) -> Self {
        Self { admin_token: Token::new(token), ..self }
    }

    /// Has callers of the deciding routes and of gRPC send this as `X-Tokenweir-Token`. A blank
    /// one is none.
    pub fn api_token(self, token: &str) -> Self {
        Self { api_token: Token::new(token), ..self }
    }

    /// Lets it start without an API token on an address other than loopback. Whoever reaches that
    /// address can then spend and refill any client's limits.
    pub fn no_api_token(self) -> Self {
        Self { needs_api_token: false, ..self }
    }

    /// Has forward-auth take an attribute from a header, which the proxy must then overwrite.
    pub fn attr_header(mut self, attribute: impl Into<String>, header: impl Into<String>) -> Self {
        self.trust.headers.push((attribute.into(), header.into()));
        self
    }

    /// Has forward-auth take an attribute from `attr.NAME=` in its own query.
    pub fn attr_query(mut self, attribute: impl Into<String>) -> Self {
        self.trust.query.push(attribute.into());
        self
    }

    /// Has forward-auth look past these at the end of `X-Forwarded-For`: addresses and networks,
    /// with commas between them.
    pub fn trusted_proxies(mut self, list: impl Into<String>) -> Self {
        self.trust.proxies.push(list.into());
        self
    }

    /// Loads the config and opens the port. A shared store need not be up yet.
    pub async fn bind(self) -> Result<Server, StartError> {
        Server::start(self).await
    }
}

impl fmt::Debug for ServerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("ServerBuilder");
        fields.field("config", &self.config).field("address", &self.address).finish_non_exhaustive()
    }
}
