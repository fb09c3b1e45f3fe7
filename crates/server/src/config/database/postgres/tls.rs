//! Checks the server's certificate wherever libpq would, and against the same authorities.

use std::{env, path::PathBuf, sync::Arc};

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::{self, CryptoProvider},
    pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Settings;

/// Returns whether TLS is wanted, and how it is made.
pub(super) fn setup(
    settings: &Settings,
    is_socket: bool,
) -> Result<(SslMode, MakeRustlsConnect), String> {
    let is_system = settings.get("sslrootcert") == Some("system");
    let mode = settings.get("sslmode").unwrap_or(if is_system { "verify-full" } else { "prefer" });
    // Anyone can get some certificate from a public authority, so the name has to be checked.
    if is_system && mode != "verify-full" {
        return Err("`sslrootcert=system` needs `sslmode=verify-full`".into());
    }
    let wanted = match mode {
        "disable" => SslMode::Disable,
        "allow" | "prefer" if settings.get("sslrootcert").is_none() => SslMode::Prefer,
        // Whoever names an authority gains nothing from it if TLS can be declined.
        "allow" | "prefer" | "require" | "verify-ca" | "verify-full" => SslMode::Require,
        _ => {
            return Err("`sslmode` or PGSSLMODE must be disable, allow, prefer, require, \
                        verify-ca or verify-full"
                .into());
        }
    };
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere")]
    let provider = Arc::new(crypto::ring::default_provider());
    let is_used = wanted != SslMode::Disable && !is_socket;
    let chain = if is_used { chain_verifier(settings, mode, &provider)? } else { None };
    let verifier = Verifier { chain, checks_name: mode == "verify-full", provider };
    let builder = ClientConfig::builder_with_provider(verifier.provider.clone())
        .with_safe_default_protocol_versions()
        .map_err(|error| error.to_string())?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let config = match file(settings, "sslcert", "postgresql.crt").filter(|_| is_used) {
        Some(certificate) => {
            let key = file(settings, "sslkey", "postgresql.key");
            let key = read::<PrivateKeyDer<'_>>("sslkey", key.ok_or("`sslcert` needs `sslkey`")?)?;
            let key = key.into_iter().next().ok_or("its sslkey has no key")?;
            let signed = builder.with_client_auth_cert(read("sslcert", certificate)?, key);
            signed.map_err(|error| format!("cannot use its sslcert: {error}"))?
        }
        None => builder.with_no_client_auth(),
    };
    Ok((wanted, MakeRustlsConnect::new(config)))
}

/// `None` where there are no authorities, and the mode needs none.
fn chain_verifier(
    settings: &Settings,
    mode: &str,
    provider: &Arc<CryptoProvider>,
) -> Result<Option<Arc<WebPkiServerVerifier>>, String> {
    let own = file(settings, "sslrootcert", "root.crt").filter(|file| file.as_os_str() != "system");
    let authorities = match (own, mode) {
        (Some(file), _) => read("sslrootcert", file)?,
        (None, "verify-full") => rustls_native_certs::load_native_certs().certs,
        (None, "verify-ca") => return Err("`sslmode=verify-ca` needs `sslrootcert=FILE`".into()),
        (None, _) => return Ok(None),
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(authorities);
    let revoked = file(settings, "sslcrl", "root.crl").map(|file| read("sslcrl", file));
    let builder = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone());
    let built = builder.with_crls(revoked.transpose()?.unwrap_or_default());
    let built = built.enforce_revocation_expiration().build();
    built.map(Some).map_err(|error| format!("cannot check the server's certificate: {error}"))
}

/// The file that an option names, or else libpq's usual one if that exists.
fn file(settings: &Settings, name: &str, usual: &str) -> Option<PathBuf> {
    let usual = || Some(env::home_dir()?.join(".postgresql").join(usual)).filter(|it| it.exists());
    settings.get(name).map(PathBuf::from).or_else(usual)
}

fn read<T: PemObject>(name: &str, file: PathBuf) -> Result<Vec<T>, String> {
    let items = T::pem_file_iter(&file).and_then(Iterator::collect::<Result<Vec<T>, _>>);
    let cause = match items {
        Ok(items) if !items.is_empty() => return Ok(items),
        Ok(_) => "it has no such PEM section".into(),
        Err(error) => error.to_string(),
    };
    Err(format!("cannot read its {name} {}: {cause}", file.display()))
}

#[derive(Debug)]
struct Verifier {
    chain: Option<Arc<WebPkiServerVerifier>>,
    checks_name: bool,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(chain) = &self.chain else { return Ok(ServerCertVerified::assertion()) };
        match chain.verify_server_cert(leaf, intermediates, name, ocsp, now) {
            // The name is the last thing that is checked, so the chain is good.
            Err(Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) if !self.checks_name => Ok(ServerCertVerified::assertion()),
            outcome => outcome,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        crypto::verify_tls12_signature(message, leaf, signature, algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms = &self.provider.signature_verification_algorithms;
        crypto::verify_tls13_signature(message, leaf, signature, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
