//! What every interface of one server works with.

use std::sync::Arc;

use axum::http::HeaderMap;
use tokenweir::{Limiter, Shared};
use tokio_util::sync::CancellationToken;

use crate::{
    config::Config,
    decision_log::Recent,
    in_flight::InFlight,
    metrics::Metrics,
    proxy::{Misconfigured, MisconfiguredLog, Trust},
    store::Store,
    token::Token,
};

/// Proxies pass on the end user's `Authorization`, so the API token has a header of its own.
pub(crate) const API_TOKEN_HEADER: &str = "x-tokenweir-token";

pub(crate) struct AppState {
    pub(crate) limiter: Limiter<Shared>,
    pub(crate) store: Store,
    /// Tells this run of this node from any other.
    pub(crate) run: u64,
    pub(crate) recent: Option<Arc<Recent>>,
    pub(crate) in_flight: InFlight,
    pub(crate) config: Arc<Config>,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) admin_token: Option<Token>,
    pub(crate) api_token: Option<Token>,
    pub(crate) trust: Trust,
    pub(crate) misconfigured: MisconfiguredLog,
    /// Cancelled once the node has been told to stop, which makes it unready.
    pub(crate) leaving: CancellationToken,
}

#[derive(Debug, thiserror::Error)]
#[error("this needs the API token, in the header `X-Tokenweir-Token`")]
pub(crate) struct NoApiToken;

impl AppState {
    /// Whether a caller with these headers may ask for decisions.
    pub(crate) fn admit(&self, headers: &HeaderMap) -> Result<(), NoApiToken> {
        let Some(token) = &self.api_token else { return Ok(()) };
        let offered = headers.get(API_TOKEN_HEADER).ok_or(NoApiToken)?;
        token.matches(offered.as_bytes()).then_some(()).ok_or(NoApiToken)
    }

    /// Refuses a proxy's call while there is nothing to decide it by.
    pub(crate) fn need_config(&self) -> Result<(), Misconfigured> {
        let cause = "the config database is empty (PUT a config to /v1/config)";
        self.config.is_loaded().then_some(()).ok_or_else(|| Misconfigured::new(cause))
    }

    /// Counts and logs a proxy's call that is denied without a decision.
    pub(crate) fn report(&self, cause: &Misconfigured) {
        self.metrics.refused(Misconfigured::REASON);
        self.misconfigured.write(cause);
    }
}
