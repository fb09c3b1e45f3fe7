//! The routes for programs that ask for themselves.

use std::{sync::Arc, time::Instant};

use axum::{
    body::Body,
    extract::{Path, State, rejection::PathRejection},
    http::{StatusCode, Uri},
    response::Response,
};
use tokenweir::{Error, LeaseId, driver::Asking};
use tokenweir_core::Quoted;

use super::{
    Problem,
    body::{self, json},
    check_body, parameter,
};
use crate::{
    limits::{MAX_BATCH_BYTES, MAX_BODY_BYTES},
    metrics::Interface,
    node::Node,
    question::Question,
};

pub(super) async fn one(
    State(node): State<Arc<Node>>,
    uri: Uri,
    body: Body,
) -> Result<Response, Problem> {
    let body = body::read(body, MAX_BODY_BYTES).await?;
    let (start, question) = (Instant::now(), check_body::one(&body)?);
    let decision = node.limiter.decide(&question.request(), asking(&uri)?).await?;
    node.metrics.decided(Interface::Check, start, [&decision]);
    Ok(json(&decision))
}

pub(super) async fn batch(
    State(node): State<Arc<Node>>,
    uri: Uri,
    body: Body,
) -> Result<Response, Problem> {
    let body = body::read(body, MAX_BATCH_BYTES).await?;
    let (start, questions) = (Instant::now(), check_body::batch(&body)?);
    let requests: Vec<_> = questions.iter().map(Question::request).collect();
    let decisions = node.limiter.decide_batch(&requests, asking(&uri)?).await;
    let decisions = decisions.map_err(|(index, error)| check_body::in_batch(index, error))?;
    node.metrics.decided(Interface::Batch, start, &decisions);
    Ok(json(&decisions))
}

pub(super) async fn give_back(
    State(node): State<Arc<Node>>,
    body: Body,
) -> Result<StatusCode, Problem> {
    let body = body::read(body, MAX_BODY_BYTES).await?;
    node.limiter.give_back(&check_body::one(&body)?.request()).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn release(
    State(node): State<Arc<Node>>,
    id: Result<Path<String>, PathRejection>,
) -> Result<StatusCode, Problem> {
    let Path(id) = id?;
    let not_an_id = |_| Problem::not_found(format!("{} is not a lease id", Quoted(&id)));
    node.limiter.release(&id.parse::<LeaseId>().map_err(not_an_id)?).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn asking(uri: &Uri) -> Result<Asking, Problem> {
    match parameter(uri, "explain").map(|value| value.to_ascii_lowercase()).as_deref() {
        None | Some("false" | "0") => Ok(Asking::default()),
        Some("true" | "1" | "") => Ok(Asking::default().explained(true)),
        Some(other) => Err(Problem::bad_request(format!(
            "`explain` must be `true` or `false`, and is {}",
            Quoted(other)
        ))),
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Request(error) => error.into(),
            other => Self::unavailable(other),
        }
    }
}
