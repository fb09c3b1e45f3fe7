//! TLS, with a certificate that follows its files.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::{Arc, PoisonError, RwLock},
    time::Duration,
};

use prometheus_client::metrics::gauge::Gauge;
use rustls::{
    ServerConfig,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use tokio::{
    net::TcpStream,
    time::{sleep, timeout},
};
use tokio_rustls::{TlsAcceptor, server::TlsStream};
use tokio_util::either::Either;

use crate::{StartError, config::off_thread, limits::FIRST_REQUEST_TIMEOUT};

/// Between two readings of the files.
const POLL_PAUSE: Duration = Duration::from_secs(1);

/// A connection, after any handshake.
pub(crate) type Stream = Either<TcpStream, Box<TlsStream<TcpStream>>>;

#[derive(Clone, Debug)]
pub(crate) struct TlsFiles {
    pub(crate) certificate: PathBuf,
    pub(crate) key: PathBuf,
}

#[derive(Clone)]
pub(crate) struct Tls {
    acceptor: TlsAcceptor,
    in_force: Arc<InForce>,
    files: TlsFiles,
}

#[derive(Debug)]
struct InForce(RwLock<Arc<CertifiedKey>>);

impl ResolvesServerCert for InForce {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.0.read().unwrap_or_else(PoisonError::into_inner).clone())
    }
}

fn provider() -> CryptoProvider {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere")]
    rustls::crypto::ring::default_provider()
}

impl Tls {
    pub(crate) fn open(files: TlsFiles) -> Result<Self, StartError> {
        let first = files.read().map_err(StartError::unusable)?;
        let in_force = Arc::new(InForce(RwLock::new(first.into())));
        let mut config = ServerConfig::builder_with_provider(provider().into())
            .with_safe_default_protocol_versions()
            .map_err(StartError::unusable)?
            .with_no_client_auth()
            .with_cert_resolver(in_force.clone());
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(Self { acceptor: Arc::new(config).into(), in_force, files })
    }

    pub(crate) async fn accept(&self, stream: TcpStream) -> io::Result<Stream> {
        let stream = timeout(FIRST_REQUEST_TIMEOUT, self.acceptor.accept(stream)).await??;
        Ok(Either::Right(Box::new(stream)))
    }

    /// Takes up each new certificate for the connections that follow. One that cannot be used is
    /// logged once, and the last stays in force.
    pub(crate) async fn watch(self, is_current: Gauge) {
        let mut last_fault = None;
        loop {
            sleep(POLL_PAUSE).await;
            let files = self.files.clone();
            let fault = off_thread(move || files.read()).await.map(|it| self.take_up(it)).err();
            if let Some(error) = fault.as_ref().filter(|_| fault != last_fault) {
                tracing::error!(error, "the certificate in force stays");
            }
            is_current.set(fault.is_none().into());
            last_fault = fault;
        }
    }

    fn take_up(&self, read: CertifiedKey) {
        let mut in_force = self.in_force.0.write().unwrap_or_else(PoisonError::into_inner);
        if in_force.cert != read.cert {
            *in_force = read.into();
            tracing::info!("a new certificate is in force");
        }
    }
}

impl TlsFiles {
    fn read(&self) -> Result<CertifiedKey, String> {
        let chain = sections::<CertificateDer<'_>>(&self.certificate, "certificate")?;
        let key = sections::<PrivateKeyDer<'_>>(&self.key, "private key")?.swap_remove(0);
        CertifiedKey::from_der(chain, key, &provider()).map_err(|error| {
            let (certificate, key) = (self.certificate.display(), self.key.display());
            match error {
                rustls::Error::InconsistentKeys(_) => {
                    format!("{key} is not the key of the first certificate in {certificate}")
                }
                error => format!("cannot use {certificate} with {key}: {error}"),
            }
        })
    }
}

/// A file's PEM sections of one sort. There is at least one.
fn sections<T: PemObject>(path: &Path, sort: &str) -> Result<Vec<T>, String> {
    let name = path.display();
    let bytes = fs::read(path).map_err(|error| format!("cannot read {name}: {error}"))?;
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    // The parser's own errors would quote the key.
    match T::pem_slice_iter(text).collect::<Result<Vec<_>, _>>() {
        Ok(found) if !found.is_empty() => Ok(found),
        Ok(_) => Err(format!("{name} has no {sort} in PEM, or only one that is encrypted")),
        Err(_) => Err(format!("{name} has a PEM section that is damaged or cut short")),
    }
}
