//! `/v1/auth` and the routes below it: a proxy asks whether to pass a request on.

use std::time::{Duration, Instant};

use axum::{
    http::{HeaderName, HeaderValue, StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use tokenweir::{Decision, Reason};
use tokenweir_core::driver::{DecideOptions, Detail, Ending, Query};

use super::{Problem, dialect::Dialect, forwarded};
use crate::{
    app::AppState,
    metrics::Interface,
    proxy::{BANNED_HEADER, Misconfigured, REASON_HEADER},
};

#[utoipa::path(
    get, path = "/v1/auth/ingress-nginx", operation_id = "ingressNginxAuth",
    summary = "Decide for ingress-nginx",
    description = "As `/v1/auth?deny=403`, from `X-Original-URL` and `X-Original-Method`.",
    responses(
        (status = 200, description = "Allowed, after any delay"),
        (status = 403, description = "Denied, for the reason in `X-Tokenweir-Reason`"),
    ),
)]
#[expect(dead_code, reason = "it only carries a description, and `answer` serves the route")]
fn ingress_nginx() {}

#[utoipa::path(
    get, path = "/v1/auth/ext-authz/{path}", operation_id = "extAuthz",
    summary = "Decide for Envoy's HTTP ext_authz",
    description = "As `/v1/auth`, for the call's own method. Its query is ignored.",
    params(("path" = String, Path, description = "The request's path, with its slashes")),
    responses(
        (status = 200, description = "Allowed, after any delay"),
        (status = 429, description = "Rate-limited, or the store is unavailable"),
        (status = 403, description = "Blocked, misconfigured, or an unknown client"),
    ),
)]
#[expect(dead_code, reason = "it only carries a description, and `answer` serves the route")]
fn ext_authz() {}

#[utoipa::path(
    get, path = "/v1/auth", operation_id = "forwardAuth",
    summary = "Decide for a proxy",
    description = "It takes any method. `--attr-header` and `--attr-query` add attributes.",
    params(
        ("X-Forwarded-For" = Option<String>, Header, nullable = false,
            description = "Its last address is the `ip`"),
        ("X-Forwarded-Method" = Option<String>, Header, nullable = false,
            description = "The method"),
        ("X-Forwarded-Uri" = Option<String>, Header, nullable = false, description = "The path"),
        ("deny" = Option<u16>, Query, description = "403, to get that in place of 429"),
    ),
    responses(
        (status = 200, description = "Allowed, after any delay"),
        (status = 429, description = "Rate-limited"),
        (status = 403, description = "Blocked, misconfigured, an unknown client, or as `deny` asks"),
        (status = 503, description = "The store is unavailable"),
    ),
)]
pub(super) async fn answer(
    app: &AppState,
    dialect: Dialect,
    head: &Parts,
    peer: &str,
) -> Result<Response, Problem> {
    app.admit(&head.headers)?;
    Ok(match decide(app, dialect, head, peer).await {
        Ok(decision) => response(&decision, status(decision.reason(), dialect, head)),
        Err(cause) => {
            app.report(&cause);
            misconfigured(&cause)
        }
    })
}

async fn decide(
    app: &AppState,
    dialect: Dialect,
    head: &Parts,
    peer: &str,
) -> Result<Decision, Misconfigured> {
    app.need_config()?;
    let start = Instant::now();
    let question = forwarded::read(dialect, &app.trust, head, peer)?;
    let request = question.request();
    if request.get("path").is_none() || request.get("method").is_none() {
        forwarded::check_routing(dialect, &app.limiter.policy(), &request)?;
    }

    // A proxy never says when a request has ended.
    let options = DecideOptions { ending: Ending::Untold, ..DecideOptions::default() };
    let query = Query { request: &request, options };
    let decision = app.limiter.decide(query, Detail::Levels).await?;
    app.metrics.decided(Interface::Auth, start, [&decision]);
    if decision.delay_ms() > 0 {
        tokio::time::sleep(Duration::from_millis(decision.delay_ms())).await;
    }
    Ok(decision)
}

fn status(reason: Reason, dialect: Dialect, head: &Parts) -> StatusCode {
    match (reason, dialect) {
        (Reason::Ok, _) => StatusCode::OK,
        // nginx takes any other denial for an error, and Envoy takes a 503 for one.
        (_, Dialect::IngressNginx) => StatusCode::FORBIDDEN,
        (Reason::StoreUnavailable, Dialect::ExtAuthz) => StatusCode::TOO_MANY_REQUESTS,
        (_, Dialect::Forwarded) if asks_for_403(head) => StatusCode::FORBIDDEN,
        _ => StatusCode::from_u16(reason.http_status()).unwrap_or(StatusCode::FORBIDDEN),
    }
}

fn asks_for_403(head: &Parts) -> bool {
    let mut pairs = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
    pairs.any(|(name, value)| name == "deny" && value == "403")
}

fn misconfigured(cause: &Misconfigured) -> Response {
    let mut response = Problem::new(StatusCode::FORBIDDEN, cause).into_response();
    for (name, value) in cause.headers() {
        if let Ok(value) = HeaderValue::try_from(value) {
            response.headers_mut().insert(name, value);
        }
    }
    response
}

/// It has no body, or nginx would close its connection after each denial.
fn response(decision: &Decision, status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    let headers = response.headers_mut();
    for (name, value) in decision.headers() {
        let value = HeaderValue::try_from(value).expect("a decision's headers are printable ASCII");
        headers.insert(HeaderName::from_static(name), value);
    }
    if !decision.allowed() {
        let name = const { HeaderName::from_static(REASON_HEADER) };
        headers.insert(name, HeaderValue::from_static(decision.reason().as_str()));
    }
    if decision.banned() {
        headers.insert(BANNED_HEADER, HeaderValue::from_static("true"));
    }
    response
}
