//! The PostgreSQL driver. It is not sqlx, which cannot be told to trust only `sslrootcert`.

mod passfile;
mod settings;
mod tls;

use std::{env, error::Error as _, iter::successors, path::Path, time::Duration};

use tokio::task::AbortHandle;
use tokio_postgres::{
    Client, Config,
    config::{ChannelBinding, SslMode},
    types::{ToSql, Type},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use self::settings::Settings;
use super::driver::{Dialect, Fault, Row, Value};

pub(super) const DIALECT: Dialect = Dialect {
    // Under a stricter default, a node would not see what it had just waited for.
    begin: "BEGIN ISOLATION LEVEL READ COMMITTED",
    // The number spells "tokenwei".
    begin_alone: "BEGIN ISOLATION LEVEL READ COMMITTED;
                  SELECT pg_advisory_xact_lock(8390042714203710825)",
    // `xmin` is the transaction that wrote the row, so no poll reads a large config.
    latest: "SELECT version, xmin::text FROM tokenweir_config ORDER BY version DESC LIMIT 1",
};

/// Where servers put their sockets, for a URL that has no host.
const SOCKET_FOLDERS: [&str; 3] = ["/var/run/postgresql", "/private/tmp", "/tmp"];

pub(super) struct Options {
    config: Config,
    tls: MakeRustlsConnect,
    pub(super) connect_timeout: Option<Duration>,
}

pub(super) struct Connection {
    client: Client,
    /// The task that moves the bytes. It would wait for good on a server that has gone silent.
    pump: AbortHandle,
}

impl Options {
    pub(super) fn parse(url: &str) -> Result<Self, String> {
        let settings = Settings::parse(url)?;
        let port = settings.parsed("port")?.unwrap_or(5432);
        let host = settings.get("host").or(settings.get("hostaddr"));
        let host = host.unwrap_or_else(|| default_host(port));
        let mut config = Config::new();
        config.host(host).port(port);
        let address = settings.parsed("hostaddr")?;
        let is_socket = host.starts_with('/') && address.is_none();
        address.map(|address| config.hostaddr(address));
        settings.get("user").map(|user| config.user(user));
        settings.get("dbname").map(|name| config.dbname(name));
        settings.get("options").map(|options| config.options(options));
        settings.get("application_name").map(|name| config.application_name(name));

        let user = settings.get("user").map(Into::into).or_else(|| env::var("USER").ok());
        let user = user.unwrap_or_default();
        let database = settings.get("dbname").unwrap_or(&user);
        let stored = || passfile::password(host, port, database, &user);
        settings.get("password").map(Into::into).or_else(stored).map(|it| config.password(it));

        config.channel_binding(match settings.get("channel_binding") {
            Some("disable") => ChannelBinding::Disable,
            None | Some("prefer") => ChannelBinding::Prefer,
            Some("require") => ChannelBinding::Require,
            Some(_) => return Err("`channel_binding` must be disable, prefer or require".into()),
        });
        let (mode, tls) = tls::setup(&settings, is_socket)?;
        config.ssl_mode(if is_socket { SslMode::Disable } else { mode });
        Ok(Self { config, tls, connect_timeout: connect_timeout(&settings)? })
    }

    pub(super) async fn connect(&self) -> Result<Connection, Fault> {
        let (client, pump) = self.config.connect(self.tls.clone()).await.map_err(fault)?;
        Ok(Connection { client, pump: tokio::spawn(pump).abort_handle() })
    }
}

fn default_host(port: u16) -> &'static str {
    let has_socket = |folder: &&str| Path::new(folder).join(format!(".s.PGSQL.{port}")).exists();
    SOCKET_FOLDERS.into_iter().find(has_socket).unwrap_or("localhost")
}

/// As in libpq, it is in seconds, and zero or less is for good.
fn connect_timeout(settings: &Settings) -> Result<Option<Duration>, String> {
    let seconds = settings.parsed::<i32>("connect_timeout")?;
    let seconds = seconds.map(|seconds| if seconds > 0 { seconds } else { i32::MAX });
    Ok(seconds.map(|seconds| Duration::from_secs(seconds.unsigned_abs().into())))
}

impl Connection {
    pub(super) async fn run(&self, sql: &str) -> Result<(), Fault> {
        self.client.batch_execute(sql).await.map_err(fault)
    }

    pub(super) async fn query(&self, sql: &str, parameters: Row) -> Result<Vec<Row>, Fault> {
        let typed: Vec<_> = parameters.iter().map(typed).collect();
        // With its types given, a statement needs no name, and PgBouncer mixes up those that have one.
        let rows = self.client.query_typed(sql, &typed).await.map_err(fault)?;
        rows.iter().map(|row| (0..row.len()).map(|column| value(row, column)).collect()).collect()
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.pump.abort();
    }
}

fn typed(value: &Value) -> (&(dyn ToSql + Sync), Type) {
    match value {
        Value::Null => (&None::<i64>, Type::INT8),
        Value::Number(number) => (number, Type::INT8),
        Value::Text(text) => (text, Type::TEXT),
        Value::Bytes(bytes) => (bytes, Type::BYTEA),
    }
}

fn value(row: &tokio_postgres::Row, column: usize) -> Result<Value, Fault> {
    let value = match *row.columns()[column].type_() {
        Type::INT8 => row.try_get::<_, Option<_>>(column).map(|it| it.map(Value::Number)),
        Type::TEXT => row.try_get::<_, Option<_>>(column).map(|it| it.map(Value::Text)),
        _ => row.try_get::<_, Option<_>>(column).map(|it| it.map(Value::Bytes)),
    };
    Ok(value.map_err(fault)?.unwrap_or(Value::Null))
}

/// The driver's own message says only what sort of error it is. A server's detail is left out,
/// since it may quote a row.
fn fault(error: tokio_postgres::Error) -> Fault {
    if let Some(of_server) = error.as_db_error() {
        return of_server.message().into();
    }
    let causes = successors(error.source(), |cause| (*cause).source());
    causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}")).into()
}
