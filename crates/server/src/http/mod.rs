//! The routes, and who may call them.

mod body;
mod check;
mod check_body;
mod clients;
mod config;
mod forward_auth;
mod guards;
mod openapi;
mod operations;
mod problem;

use std::sync::Arc;

use axum::{
    Router,
    body::Body,
    extract::Request,
    http::{Method, StatusCode, Uri},
    middleware::{from_fn_with_state, map_response_with_state},
    response::{IntoResponse, Response},
    routing::{delete, get, post},
};
use hyper::body::Incoming;
use tokenweir_core::Quoted;
use tower::ServiceExt;

use self::problem::Problem;
use crate::node::Node;

#[derive(Clone)]
pub(crate) struct Routes {
    node: Arc<Node>,
    router: Router,
}

impl Routes {
    pub(crate) async fn new(node: Arc<Node>) -> Self {
        let deciding = Router::new()
            .route("/v1/check", post(check::one))
            .route("/v1/check/batch", post(check::batch))
            .route("/v1/give-back", post(check::give_back))
            .route("/v1/leases/{id}", delete(check::release))
            .route_layer(from_fn_with_state(node.clone(), guards::api));
        let admin = config::routes()
            .route("/v1/clients/{id}", get(clients::show))
            .route_layer(from_fn_with_state(node.clone(), guards::admin));
        let router = Router::new()
            .route("/healthz", get(operations::ok))
            .route("/readyz", get(operations::ok))
            .route("/metrics", get(operations::metrics))
            .route("/openapi.json", get(operations::openapi))
            .merge(deciding)
            .merge(admin)
            .fallback(no_route)
            .method_not_allowed_fallback(wrong_method)
            .layer(map_response_with_state(node.clone(), operations::count_refusal))
            .with_state(node.clone());
        #[cfg(feature = "grpc")]
        let router = crate::grpc::add_services(router, node.clone()).await;
        Self { node, router }
    }

    /// Answers a request that came from the address `peer`.
    pub(crate) async fn answer(&self, request: Request<Incoming>, peer: &str) -> Response {
        // A proxy asks this for each request that it gets, so it skips the router and its layers.
        if request.uri().path() == "/v1/auth" {
            let (head, _) = request.into_parts();
            return forward_auth::answer(&self.node, &head, peer).await.unwrap_or_else(|problem| {
                let response = problem.into_response();
                self.node.metrics.refused(response.status().as_str());
                response
            });
        }
        let Ok(response) = Box::pin(self.router.clone().oneshot(request.map(Body::new))).await;
        response
    }
}

async fn no_route(uri: Uri) -> Problem {
    Problem::not_found(format!(
        "there is no route {} (/openapi.json lists them)",
        Quoted(uri.path())
    ))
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
