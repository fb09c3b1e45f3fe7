//! What a call passes before its handler: its token, the screening, and for an admin its turn.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    middleware::{Next, from_fn_with_state},
    response::{IntoResponse, Response},
};
use tokenweir_core::limits::MAX_CONFIG_BYTES;
use utoipa::openapi::{
    OpenApi,
    security::{ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityScheme},
};

use super::{
    ApiRouter, Problem,
    body::{self, discard},
    openapi,
    screening::{Screen, screen_host},
};
use crate::{
    app::{API_TOKEN_HEADER, AppState, NoApiToken},
    in_flight::{CALL_BYTES, hold_until_sent},
};

type Guard = State<Arc<(Arc<AppState>, Screen)>>;

impl From<NoApiToken> for Problem {
    fn from(cause: NoApiToken) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, cause)
    }
}

/// Puts `routes` behind the API token, and says so in their description.
pub(super) fn for_callers(mut routes: ApiRouter, app: &Arc<AppState>) -> ApiRouter {
    describe_api_token(routes.get_openapi_mut());
    let guard = Arc::new((app.clone(), Screen::of(routes.get_openapi())));
    routes.route_layer(from_fn_with_state(guard, api))
}

/// Puts `routes` behind the admin token, and says so in their description.
pub(super) fn for_admins(mut routes: ApiRouter, app: &Arc<AppState>) -> ApiRouter {
    let scheme = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    openapi::add_token(routes.get_openapi_mut(), "adminToken", scheme, false);
    let guard = Arc::new((app.clone(), Screen::of(routes.get_openapi())));
    routes.route_layer(from_fn_with_state(guard, admin))
}

pub(super) fn describe_api_token(api: &mut OpenApi) {
    let scheme = SecurityScheme::ApiKey(ApiKey::Header(ApiKeyValue::new(API_TOKEN_HEADER)));
    openapi::add_token(api, "apiToken", scheme, true);
}

async fn api(State(guard): Guard, request: Request, next: Next) -> Response {
    let (app, screen) = &*guard;
    let (uri, headers) = (request.uri(), request.headers());
    let admitted = match app.api_token {
        Some(_) => app.admit(headers).map_err(Problem::from),
        None => screen_host(uri, headers),
    };
    match admitted.and_then(|()| screen.check(&request)) {
        Ok(()) => next.run(request).await,
        Err(problem) => refuse(request, problem),
    }
}

async fn admin(State(guard): Guard, request: Request, next: Next) -> Response {
    let (app, screen) = &*guard;
    let Some(token) = &app.admin_token else {
        let cause = "the admin routes are off (start the service with TOKENWEIR_ADMIN_TOKEN set)";
        return refuse(request, Problem::not_found(cause));
    };
    if bearer(request.headers()).is_some_and(|offered| token.matches(offered)) {
        return match screen.check(&request) {
            Ok(()) => in_turn(app, request, next).await,
            Err(problem) => refuse(request, problem),
        };
    }
    let cause = "this needs the admin token, as `Authorization: Bearer TOKEN`";
    let mut response = refuse(request, Problem::new(StatusCode::UNAUTHORIZED, cause));
    response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    response
}

/// An admin's call may hold its body and a copy of the config. One that is larger than the whole
/// share goes alone, since any config that the node can hold must be possible to put.
async fn in_turn(app: &AppState, request: Request, next: Next) -> Response {
    let share = &app.in_flight.admin;
    let bytes = CALL_BYTES + body::longest(request.body(), MAX_CONFIG_BYTES) + app.config.len();
    match app.in_flight.wait_for(share, bytes.min(share.size())).await {
        Ok(held) => hold_until_sent(next.run(request).await, held),
        Err(cause) => refuse(request, cause.into()),
    }
}

fn bearer(headers: &HeaderMap) -> Option<&[u8]> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.as_bytes().split_at_checked(7)?;
    scheme.eq_ignore_ascii_case(b"bearer ").then(|| token.trim_ascii())
}

fn refuse(request: Request, problem: Problem) -> Response {
    discard(request.into_body());
    problem.into_response()
}
