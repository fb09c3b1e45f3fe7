//! Opens connections, with a login and perhaps TLS.

use std::{
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, IntoConnectionInfo, RedisConnectionInfo,
    RedisFuture, RedisResult,
    aio::MultiplexedConnection,
    io::{AsyncDNSResolver, tcp::TcpSettings},
};

use crate::{
    Error,
    url::{Address, Login, StoreUrl, TlsFiles},
};

pub(crate) struct Connector {
    /// With TLS, an address that has the certificates in it, and lacks only a host and a port.
    secure: Option<ConnectionAddr>,
    /// The URL's hosts that are no addresses.
    names: Vec<String>,
    timeout: Duration,
}

impl Connector {
    pub(crate) fn new(url: &StoreUrl, timeout: Duration) -> Result<Self, Error> {
        let hosts = url.hosts.iter().map(|it| it.host.clone());
        let names = hosts.filter(|host| host.parse::<IpAddr>().is_err()).collect();
        Ok(Self { secure: url.tls.as_ref().map(secure_address).transpose()?, names, timeout })
    }

    /// A hosted Cluster may announce addresses, while its certificate has only the name in the URL.
    pub(super) async fn open(
        &self,
        address: &Address,
        login: &Login,
    ) -> RedisResult<MultiplexedConnection> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(self.timeout))
            .set_response_timeout(None);
        let opened = self.open_with(address.clone(), login, &config).await;
        if let (Err(error), Ok(ip)) = (&opened, address.host.parse())
            && error.to_string().contains("certificate")
        {
            let config = config.set_dns_resolver(Resolved(ip));
            for name in &self.names {
                let address = Address { host: name.clone(), port: address.port };
                if let Ok(connection) = self.open_with(address, login, &config).await {
                    return Ok(connection);
                }
            }
        }
        opened
    }

    async fn open_with(
        &self,
        Address { host, port }: Address,
        login: &Login,
        config: &AsyncConnectionConfig,
    ) -> RedisResult<MultiplexedConnection> {
        let address = match self.secure.clone() {
            Some(ConnectionAddr::TcpTls { insecure, tls_params, .. }) => {
                ConnectionAddr::TcpTls { host, port, insecure, tls_params }
            }
            _ => ConnectionAddr::Tcp(host, port),
        };
        // Naming the library takes a right that an ACL user need not have.
        let mut session =
            RedisConnectionInfo::default().set_db(login.database.into()).set_skip_set_lib_name();
        if let Some(username) = &login.username {
            session = session.set_username(username);
        }
        if let Some(password) = &login.password {
            session = session.set_password(password);
        }
        let info = address
            .into_connection_info()?
            .set_redis_settings(session)
            .set_tcp_settings(TcpSettings::default().set_nodelay(true));
        Client::open(info)?.get_multiplexed_async_connection_with_config(config).await
    }
}

/// Leads any name to one address.
struct Resolved(IpAddr);

impl AsyncDNSResolver for Resolved {
    fn resolve<'a, 'b: 'a>(
        &'a self,
        _host: &'b str,
        port: u16,
    ) -> RedisFuture<'a, Box<dyn Iterator<Item = SocketAddr> + Send + 'a>> {
        Box::pin(async move { Ok(Box::new(std::iter::once((self.0, port).into())) as _) })
    }
}

#[cfg(feature = "tls")]
fn secure_address(files: &TlsFiles) -> Result<ConnectionAddr, Error> {
    use redis::{ClientTlsConfig, TlsCertificates};

    let read = |path: &Option<std::path::PathBuf>| {
        let Some(path) = path else { return Ok(None) };
        let unreadable = |error| Error::new(format!("cannot read {}: {error}", path.display()));
        std::fs::read(path).map(Some).map_err(unreadable)
    };
    let client_tls = (read(&files.certificate)?.zip(read(&files.key)?))
        .map(|(client_cert, client_key)| ClientTlsConfig { client_cert, client_key });
    let certificates = TlsCertificates { client_tls, root_cert: read(&files.ca)? };

    // rustls panics if a program links two providers and has chosen none. Its own choice stays.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = Client::build_with_tls("rediss://localhost", certificates)
        .map_err(|error| Error::new(format!("the TLS files for Redis are unusable: {error}")))?;
    Ok(client.get_connection_info().addr().clone())
}

#[cfg(not(feature = "tls"))]
fn secure_address(_: &TlsFiles) -> Result<ConnectionAddr, Error> {
    Err(Error::new("a rediss URL needs the `tls` feature of tokenweir-redis"))
}
