//! Health and metrics.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};

use super::{
    Problem,
    body::{discard, typed},
};
use crate::{
    app::AppState,
    config::NO_CONFIG,
    in_flight::{CALL_BYTES, hold_until_sent},
};

#[utoipa::path(
    get, path = "/healthz", operation_id = "health",
    summary = "Whether the node is alive",
    responses((status = 200, description = "The node is alive")),
)]
pub(super) async fn health() -> &'static str {
    "ok\n"
}

#[utoipa::path(
    get, path = "/readyz", operation_id = "readiness",
    summary = "Whether the node can decide",
    responses(
        (status = 200, description = "The node can decide"),
        (status = 503, description = "The config database is still empty, or the node is stopping"),
    ),
)]
pub(super) async fn readiness(State(app): State<Arc<AppState>>) -> Result<&'static str, Problem> {
    if app.leaving.is_cancelled() {
        return Err(Problem::unavailable("the node is stopping"));
    }
    // Once it has a config, a node goes on deciding without its store or its database.
    app.config.is_loaded().then_some("ok\n").ok_or_else(|| Problem::unavailable(NO_CONFIG))
}

/// Tells a caller why nothing can be decided yet.
pub(super) async fn need_config(
    State(app): State<Arc<AppState>>,
    request: Request,
    next: Next,
) -> Response {
    if app.config.is_loaded() {
        return next.run(request).await;
    }
    discard(request.into_body());
    Problem::unavailable(NO_CONFIG).into_response()
}

#[utoipa::path(
    get, path = "/metrics", operation_id = "metrics",
    summary = "Prometheus metrics",
    responses((status = 200, description = "Prometheus metrics")),
)]
pub(super) async fn metrics(State(app): State<Arc<AppState>>) -> Result<Response, Problem> {
    app.metrics.in_flight_bytes.set(app.in_flight.used() as i64);
    app.metrics.store_is_up.set(app.store.is_up().into());
    let held = app.in_flight.metrics.try_take(CALL_BYTES)?;
    let text = app.metrics.render(&app.limiter);
    let response = typed("application/openmetrics-text; version=1.0.0; charset=utf-8", text);
    Ok(hold_until_sent(response, held))
}

pub(super) async fn count_refusal(
    State(app): State<Arc<AppState>>,
    response: Response,
) -> Response {
    if response.status().is_client_error() || response.status().is_server_error() {
        app.metrics.refused(response.status().as_str());
    }
    response
}
