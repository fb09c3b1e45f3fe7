//! Running services, as an admin reaches them.

mod config;
mod keys;
mod node;
mod notebook;
mod traffic;

use std::{path::PathBuf, sync::Arc, time::Duration};

use rustls::pki_types::{CertificateDer, pem::PemObject};
use ureq::{
    Agent,
    http::Uri,
    tls::{Certificate, TlsConfig},
};

pub(crate) use self::{
    config::{InForce, Version},
    keys::Level,
    node::Node,
    notebook::Notebook,
    traffic::{Follower, Row},
};
use crate::{
    failure::Failure,
    input,
    print::{self, Severity},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// For a whole call. A reset among millions of keys on Redis takes the longest.
const CALL_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub(crate) struct TrustArgs {
    /// Trust the authorities in this PEM file for https, in place of the system's
    #[arg(long, value_name = "FILE", env = "TOKENWEIR_CA_FILE", global = true)]
    ca_file: Option<PathBuf>,
}

/// Reads a node's address. It has no slash at its end.
pub(crate) fn url(text: &str) -> Result<String, &'static str> {
    let text = text.trim().trim_end_matches('/');
    let url = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
    let is_fit = |uri: Uri| {
        matches!(uri.scheme_str(), Some("http" | "https")) && !url.contains(['@', '?', '#'])
    };
    let refusal = "write a URL with no login or query, as in http://127.0.0.1:8700";
    url.parse().is_ok_and(is_fit).then_some(url).ok_or(refusal)
}

impl TrustArgs {
    /// Asks each node what it is, and returns those that answer and whether that is all. One that is
    /// named twice is there once. In an incident some may well be down, so that is only a warning.
    pub(crate) fn connect(&self, urls: &[String]) -> Result<(Vec<Node>, bool), Failure> {
        let (mut nodes, mut faults) = (Vec::<Node>::new(), Vec::new());
        for node in self.nodes(urls)? {
            match node.introduced() {
                Ok(node) if nodes.iter().any(|known| known.setup.id == node.setup.id) => {}
                Ok(node) => nodes.push(node),
                Err(failure) => faults.push(failure.into_message()),
            }
        }
        if nodes.is_empty() {
            return Err(Failure::Message(faults.join("; ")));
        }
        faults.iter().for_each(|fault| print::remark(Severity::Warning, fault));
        Ok((nodes, faults.is_empty()))
    }

    /// The nodes, of which nothing is known yet.
    pub(crate) fn nodes(&self, urls: &[String]) -> Result<Vec<Node>, Failure> {
        let token = input::token("TOKENWEIR_ADMIN_TOKEN")?;
        if token.trim().is_empty() {
            let cause = "set TOKENWEIR_ADMIN_TOKEN to the token that the service was started with";
            return Err(Failure::Message(cause.into()));
        }
        let has_tls = urls.iter().any(|url| url.to_ascii_lowercase().starts_with("https:"));
        let authorities = if has_tls { self.authorities()? } else { Vec::new() };
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere")]
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .root_certs(authorities.iter().map(|it| Certificate::from_der(it).to_owned()).into());
        // The token goes to the nodes that were named, and not to a proxy or after a redirect.
        let agent: Agent = (Agent::config_builder().proxy(None).max_redirects(0))
            .http_status_as_error(false)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_global(Some(CALL_TIMEOUT))
            .tls_config(tls.build())
            .build()
            .into();
        Ok(urls.iter().map(|url| Node::new(url.clone(), agent.clone(), token.trim())).collect())
    }

    fn authorities(&self) -> Result<Vec<CertificateDer<'static>>, Failure> {
        let Some(path) = &self.ca_file else {
            return Ok(rustls_native_certs::load_native_certs().certs);
        };
        let cause =
            match CertificateDer::pem_file_iter(path).and_then(Result::<Vec<_>, _>::from_iter) {
                Ok(found) if !found.is_empty() => return Ok(found),
                Ok(_) => "it has no certificate in PEM".into(),
                Err(error) => error.to_string(),
            };
        Err(Failure::Message(format!("cannot read {}: {cause}", path.display())))
    }
}

/// One node for each place where keys are: each node in memory, and the first of those on Redis.
pub(crate) fn key_holders<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> Vec<&'a Node> {
    let (shared, own): (Vec<_>, Vec<_>) = nodes.into_iter().partition(|it| it.setup.shares_keys);
    shared.into_iter().take(1).chain(own).collect()
}
