//! What one client has used, and what it has left.

use std::sync::Arc;

use axum::{
    extract::{Path, State, rejection::PathRejection},
    http::Uri,
    response::Response,
};
use schemars::JsonSchema;
use serde::Serialize;
use tokenweir::{ClientStats, RuleLevel};
use tokenweir_core::{Quoted, driver::Standing};

use super::{Problem, attributes, body::json, schemas};
use crate::app::AppState;

/// A client's counts and levels.
#[derive(Serialize, JsonSchema)]
pub(super) struct Client {
    /// The client's id.
    client: String,
    /// Its counts on this node. Those of a client that is not listed last while it is active.
    stats: ClientStats,
    /// What it has left in the rules keyed by the client, its profile and the attributes given.
    levels: Vec<RuleLevel>,
}

#[utoipa::path(
    get, path = "/v1/clients/{id}", operation_id = "getClient",
    summary = "A client's stats and levels",
    params(
        ("id" = String, Path, description = "The client"),
        ("attr.NAME" = Option<String>, Query, description = "An attribute, for rules keyed by it"),
    ),
    responses((status = 200, description = "The client", body = schemas::Client)),
)]
pub(super) async fn show(
    State(app): State<Arc<AppState>>,
    id: Result<Path<String>, PathRejection>,
    uri: Uri,
) -> Result<Response, Problem> {
    let Path(client) = id?;
    if app.limiter.policy().client(&client).standing == Standing::Unknown {
        return Err(Problem::not_found(format!("the config does not list {}", Quoted(&client))));
    }
    let request = attributes(&uri)?.with("client", &client);
    let levels = app.limiter.levels_of_client(&request.as_request()).await?;
    Ok(json(&Client { stats: app.limiter.stats(&client).unwrap_or_default(), levels, client }))
}
