//! What a node is, for a program that works with several.

use std::sync::Arc;

use axum::{extract::State, response::Response};
use schemars::JsonSchema;
use serde::Serialize;

use super::{body::json, schemas};
use crate::app::AppState;

/// How a node is set up.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Node {
    /// Tells it from other nodes, whatever address it is reached at. A restart gives it a new one.
    id: String,
    /// Whether its keys are in Redis, so that a change through one node is a change for all.
    shares_keys: bool,
    /// Whether it has `--keep-recent`.
    keeps_recent: bool,
    /// Whether its config is in a database, and so has versions.
    keeps_versions: bool,
}

#[utoipa::path(
    get, path = "/v1/node", operation_id = "getNode",
    summary = "How this node is set up",
    responses((status = 200, description = "The node", body = schemas::Node)),
)]
pub(super) async fn show(State(app): State<Arc<AppState>>) -> Response {
    json(&Node {
        id: format!("{:x}", app.run),
        shares_keys: app.store.is_shared(),
        keeps_recent: app.recent.is_some(),
        keeps_versions: app.config.keeps_versions(),
    })
}
