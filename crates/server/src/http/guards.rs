//! The two tokens.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};

use super::{Problem, body::discard};
use crate::node::{NoApiToken, Node};

impl From<NoApiToken> for Problem {
    fn from(cause: NoApiToken) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, cause)
    }
}

pub(super) async fn api(State(node): State<Arc<Node>>, request: Request, next: Next) -> Response {
    match node.admit(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(cause) => refuse(request, cause.into()),
    }
}

pub(super) async fn admin(State(node): State<Arc<Node>>, request: Request, next: Next) -> Response {
    let Some(token) = &node.admin_token else {
        let cause = "the admin routes are off (start the service with TOKENWEIR_ADMIN_TOKEN set)";
        return refuse(request, Problem::not_found(cause));
    };
    if bearer(request.headers()).is_some_and(|offered| token.matches(offered)) {
        return next.run(request).await;
    }
    let cause = "this needs the admin token, as `Authorization: Bearer TOKEN`";
    let mut response = refuse(request, Problem::new(StatusCode::UNAUTHORIZED, cause));
    response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    response
}

fn bearer(headers: &HeaderMap) -> Option<&[u8]> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.as_bytes().split_at_checked(7)?;
    scheme.eq_ignore_ascii_case(b"bearer ").then(|| token.trim_ascii())
}

fn refuse(request: Request, problem: Problem) -> Response {
    discard(request.into_body());
    problem.into_response()
}
