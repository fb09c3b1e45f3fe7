//! A server's life: start, run, stop.

use std::{fmt, net::SocketAddr, sync::Arc, time::Duration};

use tokenweir::{ConfigReader, Limiter};
use tokio::{
    net::{TcpListener, TcpSocket},
    sync::Notify,
    task::JoinSet,
    time::sleep,
};
use tokio_util::sync::CancellationToken;

use crate::{
    ConfigSource, ServerBuilder, StartError,
    app::AppState,
    config::Config,
    connections,
    decision_log::{DecisionLog, Recent, Recording},
    http::{Audience, Routes},
    in_flight::InFlight,
    metrics::Metrics,
    state_file::{Opening, Saver},
    store::Store,
    tls::Tls,
};

/// Between two steps of forgetting idle keys.
const SWEEP_PAUSE: Duration = Duration::from_millis(250);

/// Kubernetes and load balancers go on sending requests for a few seconds after they stop a node.
const LAME_DUCK_PERIOD: Duration = Duration::from_secs(5);

/// Connections that the kernel holds until they are accepted.
const BACKLOG: u32 = 4096;

/// A service with its config loaded and its port open. The crate's own page has an example.
pub struct Server {
    app: Arc<AppState>,
    port: Port,
    admin_port: Option<Port>,
    tls: Option<Tls>,
    reloader: Reloader,
    saver: Option<Saver>,
    /// How long it goes on serving after it has turned unready.
    lame_duck_period: Duration,
}

struct Port {
    listener: TcpListener,
    address: SocketAddr,
}

/// Does for a running [`Server`] what SIGHUP does for `tokenweir serve`.
#[derive(Clone)]
pub struct Reloader {
    config: Arc<Notify>,
    decision_log: Option<DecisionLog>,
}

impl Reloader {
    /// Has the config read again, and the decision log opened again after it was rotated.
    pub fn reload(&self) {
        self.decision_log.iter().for_each(DecisionLog::reopen);
        self.config.notify_one();
    }
}

impl Server {
    /// Begins a server that enforces the config in `source`.
    pub fn builder(source: ConfigSource) -> ServerBuilder {
        ServerBuilder::new(source)
    }

    pub(crate) async fn start(settings: ServerBuilder) -> Result<Self, StartError> {
        if settings.needs_api_token && settings.api_token.is_none() && is_exposed(settings.address)
        {
            return Err(StartError::unusable(format!(
                "{} is not loopback, so others could spend and refill any client's limits: set \
                 TOKENWEIR_API_TOKEN, or pass --no-api-token if the network keeps them out",
                settings.address
            )));
        }
        let state_file = Opening::of(&settings)?;
        let trust = settings.trust.check()?;
        let tls = settings.tls.map(Tls::open).transpose()?;
        let in_flight = InFlight::new(settings.max_in_flight)?;
        settings.decision_log.as_deref().map(DecisionLog::check).transpose()?;
        let reader = ConfigReader::new().registry(settings.registry);
        let first = settings.config.load(reader).await?;

        let store = Store::open(settings.store).await?;
        let metrics = Arc::new(Metrics::new(store.collector(), settings.max_keys));

        let port = Port::open(settings.address)?;
        let admin_port = settings.admin_address.map(Port::open).transpose()?;

        let mut limiter = Limiter::builder(first.policy().clone())
            .max_keys(settings.max_keys)
            .on_store_failure(settings.on_store_failure);
        let decision_log = settings.decision_log.map(|path| DecisionLog::open(path, &metrics));
        let decision_log = decision_log.transpose()?;
        let recent = (settings.recent_bytes > 0).then(|| Recent::new(settings.recent_bytes).into());
        if decision_log.is_some() || recent.is_some() {
            let (file, lost_rows) = (decision_log.clone(), metrics.lost_rows.clone());
            let recording = Recording { file, recent: recent.clone(), lost_rows };
            limiter = limiter.recorder(Arc::new(recording));
        }
        let (limiter, saver) = match state_file {
            Some(file) => {
                let (limiter, saver) = file.build(limiter, metrics.failed_saves.clone()).await?;
                (limiter, Some(saver))
            }
            None => (store.limiter(limiter), None),
        };

        let config = Config::enforce(first, limiter.clone(), metrics.clone());
        let (admin_token, api_token) = (settings.admin_token, settings.api_token);
        let app = Arc::new(AppState {
            limiter,
            store,
            run: fastrand::u64(..),
            recent,
            in_flight,
            config,
            metrics,
            admin_token,
            api_token,
            trust,
            misconfigured: Default::default(),
            leaving: CancellationToken::new(),
        });
        let is_exposed = is_exposed(port.address);
        Ok(Self {
            app,
            port,
            admin_port,
            tls,
            reloader: Reloader { config: Arc::default(), decision_log },
            saver,
            lame_duck_period: if is_exposed { LAME_DUCK_PERIOD } else { Duration::ZERO },
        })
    }

    /// The address that it listens on, with the port that was chosen for a port of 0.
    pub fn address(&self) -> SocketAddr {
        self.port.address
    }

    /// The address that has the admin routes.
    pub fn admin_address(&self) -> SocketAddr {
        self.admin_port.as_ref().unwrap_or(&self.port).address
    }

    /// A handle that outlives [`Self::run_until`].
    pub fn reloader(&self) -> Reloader {
        self.reloader.clone()
    }

    /// Serves until `stop` completes, then finishes the requests in flight, writes the state file
    /// and flushes the decision log. On an address other than loopback, it first turns unready and
    /// serves for five more seconds.
    pub async fn run_until(self, stop: impl Future<Output = ()>) {
        let Self { app, port, admin_port, tls, reloader, saver, lame_duck_period } = self;
        let leaving = app.leaving.clone().drop_guard();
        let mut chores = JoinSet::new();
        chores.spawn(app.config.clone().watch(reloader.config));
        if let Some(saver) = &saver {
            chores.spawn(saver.clone().run());
        }
        if let Some(tls) = &tls {
            chores.spawn(tls.clone().watch(app.metrics.certificate_is_current.clone()));
        }
        let limiter = app.limiter.clone();
        chores.spawn(async move {
            loop {
                sleep(SWEEP_PAUSE).await;
                limiter.forget_idle();
            }
        });

        let stopping = CancellationToken::new();
        let serve = async |port: Option<Port>, audience| {
            let Some(Port { listener, address }) = port else { return };
            let routes = Routes::new(app.clone(), audience).await;
            match audience {
                Audience::Admins => {
                    tracing::info!(%address, "the admin routes have their own address")
                }
                _ => tracing::info!(%address, "listening"),
            }
            connections::serve(listener, routes, tls.clone(), stopping.clone()).await;
        };
        let audience = if admin_port.is_some() { Audience::Callers } else { Audience::Everyone };
        tokio::join!(serve(admin_port, Audience::Admins), serve(Some(port), audience), async {
            stop.await;
            drop(leaving);
            tracing::info!(after_s = lame_duck_period.as_secs(), "stopping");
            sleep(lame_duck_period).await;
            stopping.cancel();
        });
        chores.shutdown().await;
        if let Some(saver) = saver {
            saver.close().await;
        }
        if let Some(log) = reloader.decision_log {
            log.close().await;
        }
        app.store.close().await;
    }
}

fn is_exposed(address: SocketAddr) -> bool {
    !address.ip().to_canonical().is_loopback()
}

impl Port {
    fn open(wanted: SocketAddr) -> Result<Self, StartError> {
        let listen = || {
            let socket = if wanted.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            // A restart need not wait for the last run's connections to time out.
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(wanted)?;
            let address = socket.local_addr()?;
            std::io::Result::Ok(Self { listener: socket.listen(BACKLOG)?, address })
        };
        listen()
            .map_err(|error| StartError::unusable(format!("cannot listen on {wanted}: {error}")))
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("address", &self.address()).finish_non_exhaustive()
    }
}

impl fmt::Debug for Reloader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reloader").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpStream,
    };

    use super::*;

    async fn send(address: SocketAddr, call: &str, body: &str) -> String {
        let mut stream = TcpStream::connect(address).await.unwrap();
        let head = format!("host: a\r\nconnection: close\r\ncontent-length: {}", body.len());
        let request = format!("{call} HTTP/1.1\r\n{head}\r\n\r\n{body}");
        stream.write_all(request.as_bytes()).await.unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).await.unwrap();
        answer
    }

    #[tokio::test]
    async fn a_lame_duck_is_unready_and_still_decides() {
        let folder = tempfile::tempdir().unwrap();
        let config = folder.path().join("policy.json");
        std::fs::write(&config, "{}").unwrap();
        let builder = Server::builder(ConfigSource::file(config));
        let mut server = builder.listen(([127, 0, 0, 1], 0).into()).bind().await.unwrap();
        assert_eq!(server.lame_duck_period, Duration::ZERO);
        server.lame_duck_period = Duration::from_secs(3600);
        let address = server.address();
        tokio::spawn(server.run_until(async {}));

        assert!(send(address, "GET /readyz", "").await.starts_with("HTTP/1.1 503"));
        assert!(send(address, "GET /v1/auth", "").await.starts_with("HTTP/1.1 200"));
        if cfg!(feature = "grpc") {
            let (empty_message, not_serving) = ("\0\0\0\0\0", "\0\0\0\0\x02\x08\x02");
            let health = send(address, "POST /grpc.health.v1.Health/Check", empty_message).await;
            assert!(health.contains(not_serving), "{health:?}");
        }
    }

    #[test]
    fn any_address_but_loopback_is_exposed() {
        let is_exposed = |address: &str| super::is_exposed(address.parse().unwrap());
        assert!(["0.0.0.0:1", "[::]:1", "192.0.2.1:1"].into_iter().all(is_exposed));
        assert!(!["127.0.0.2:1", "[::1]:1", "[::ffff:127.0.0.1]:1"].into_iter().any(is_exposed));
    }
}
