//! Health, metrics and the description of the API.

use std::sync::{Arc, LazyLock};

use axum::{extract::State, response::Response};

use super::{body::typed, openapi};
use crate::node::Node;

/// A node listens only once it has a config, and goes on deciding without its store or its
/// database. So a node that answers is both alive and ready.
pub(super) async fn ok() -> &'static str {
    "ok\n"
}

pub(super) async fn metrics(State(node): State<Arc<Node>>) -> Response {
    let text = node.metrics.render(node.limiter.key_count());
    typed("application/openmetrics-text; version=1.0.0; charset=utf-8", text)
}

pub(super) async fn openapi() -> Response {
    static DOCUMENT: LazyLock<String> = LazyLock::new(|| format!("{:#}", openapi::document()));
    typed("application/json", DOCUMENT.as_str())
}

pub(super) async fn count_refusal(State(node): State<Arc<Node>>, response: Response) -> Response {
    if response.status().is_client_error() || response.status().is_server_error() {
        node.metrics.refused(response.status().as_str());
    }
    response
}
