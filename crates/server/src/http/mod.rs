//! The routes, and who may call them.

mod answer;
mod body;
mod check;
mod check_body;
mod clients;
mod config;
mod dialect;
mod forward_auth;
mod forwarded;
mod guards;
mod keys;
mod leases;
mod node;
mod openapi;
mod operations;
mod problem;
mod schemas;
mod screening;
mod traffic;

use std::sync::Arc;

use axum::{
    Router,
    body::{Body, Bytes},
    extract::Request,
    http::{Method, StatusCode, Uri},
    middleware::{from_fn_with_state, map_response_with_state},
    response::{IntoResponse, Response},
    routing::get,
};
use hyper::body::Incoming;
use tokenweir_core::{OwnedRequest, Quoted};
use tower::ServiceExt;
use utoipa::OpenApi;
use utoipa_axum::{router::OpenApiRouter, routes};

#[cfg(feature = "grpc")]
pub(crate) use self::body::discard;
use self::problem::Problem;
use crate::{app::AppState, question::BadAttribute};

/// Routes together with their description, both from the `utoipa::path` on each handler.
type ApiRouter = OpenApiRouter<Arc<AppState>>;

/// Whose routes an address has. Health and metrics are on each.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Audience {
    Everyone,
    Callers,
    Admins,
}

#[derive(Clone)]
pub(crate) struct Routes {
    pub(crate) app: Arc<AppState>,
    audience: Audience,
    router: Router,
}

impl Routes {
    pub(crate) async fn new(app: Arc<AppState>, audience: Audience) -> Self {
        let (router, api) = described_routes(&app, audience).split_for_parts();
        let document = Bytes::from(openapi::document(api));
        let router = router
            .route(openapi::PATH, get(async || body::typed("application/json", document)))
            .fallback(async move |uri: Uri| no_route(&uri, audience))
            .method_not_allowed_fallback(wrong_method)
            .layer(map_response_with_state(app.clone(), operations::count_refusal))
            .with_state(app.clone());
        #[cfg(feature = "grpc")]
        let router = match audience {
            Audience::Admins => router,
            _ => crate::grpc::add_services(router, app.clone()).await,
        };
        Self { app, audience, router }
    }

    /// Answers a request that came from the address `peer`.
    pub(crate) async fn answer(&self, request: Request<Incoming>, peer: &str) -> Response {
        // A proxy asks this for each request that it gets, so it skips the router and its layers.
        if let Some(dialect) = dialect::Dialect::of_route(request.uri().path())
            && self.audience != Audience::Admins
        {
            let (head, unread) = request.into_parts();
            body::discard(unread);
            let answer = forward_auth::answer(&self.app, dialect, &head, peer).await;
            return answer.unwrap_or_else(|problem| {
                let response = problem.into_response();
                self.app.metrics.refused(response.status().as_str());
                response
            });
        }
        let Ok(response) = Box::pin(self.router.clone().oneshot(request.map(Body::new))).await;
        response
    }
}

/// Whether a path is one of the forward-auth routes.
pub(crate) fn is_for_proxies(path: &str) -> bool {
    dialect::Dialect::of_route(path).is_some()
}

fn described_routes(app: &Arc<AppState>, audience: Audience) -> ApiRouter {
    let deciding = ApiRouter::default()
        .routes(routes!(check::one))
        .routes(routes!(check::batch))
        .routes(routes!(check::usage))
        .routes(routes!(check::give_back))
        .routes(routes!(leases::release))
        .routes(routes!(leases::finish));
    let deciding = deciding.route_layer(from_fn_with_state(app.clone(), operations::need_config));
    let admin = config::routes()
        .merge(keys::routes())
        .routes(routes!(clients::show))
        .routes(routes!(node::show))
        .routes(routes!(traffic::show));

    let mut router = ApiRouter::with_openapi(Document::openapi())
        .routes(routes!(operations::health))
        .routes(routes!(operations::readiness))
        .routes(routes!(operations::metrics));
    if audience != Audience::Admins {
        let mut forward_auth = ForwardAuth::openapi();
        guards::describe_api_token(&mut forward_auth);
        router = router.merge(ApiRouter::with_openapi(forward_auth));
        router = router.merge(guards::for_callers(deciding, app));
    }
    if audience != Audience::Callers {
        router = router.merge(guards::for_admins(admin, app));
    }
    router
}

/// Describes the routes that skip the router.
#[derive(OpenApi)]
#[openapi(paths(forward_auth::answer, forward_auth::ingress_nginx, forward_auth::ext_authz))]
struct ForwardAuth;

/// Describes the document, which is made from the router.
#[derive(OpenApi)]
#[openapi(paths(openapi::document))]
struct Document;

fn no_route(uri: &Uri, audience: Audience) -> Problem {
    let hint = match audience {
        Audience::Everyone => "",
        Audience::Callers => ", and the admin routes are at --admin-listen",
        Audience::Admins => ", and the deciding routes are at --listen",
    };
    let path = Quoted(uri.path());
    Problem::not_found(format!("there is no route {path} (/openapi.json lists them{hint})"))
}

async fn wrong_method(method: Method) -> Problem {
    let cause = format!("this route does not take {}", Quoted(method.as_str()));
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, cause)
}

/// The last value of `name` in the query.
fn parameter(uri: &Uri, name: &str) -> Option<String> {
    let pairs = form_urlencoded::parse(uri.query()?.as_bytes());
    pairs.filter(|(own, _)| own == name).last().map(|(_, value)| value.into_owned())
}

/// That value as `parse` reads it, or a refusal that says what was `expected`.
fn parsed<T>(
    uri: &Uri,
    name: &str,
    expected: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>, Problem> {
    let Some(text) = parameter(uri, name) else { return Ok(None) };
    let refusal = || format!("`{name}` must be {expected}, and is {}", Quoted(&text));
    parse(&text).map(Some).ok_or_else(|| Problem::bad_request(refusal()))
}

/// The query's `attr.NAME=VALUE`.
fn attributes(uri: &Uri) -> Result<OwnedRequest, Problem> {
    let mut found = OwnedRequest::new();
    for (name, value) in form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()) {
        let Some(name) = name.strip_prefix("attr.") else { continue };
        if found.iter().any(|(own, earlier)| own == name && earlier != value) {
            return Err(BadAttribute::Repeated(name.into()).into());
        }
        found = found.with(name, value);
    }
    Ok(found)
}
