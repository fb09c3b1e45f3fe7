//! The routes for programs that ask for themselves.

use std::{slice, sync::Arc, time::Instant};

use axum::{
    body::Body,
    extract::State,
    http::{StatusCode, Uri},
    response::Response,
};
use schemars::JsonSchema;
use serde::Serialize;
use tokenweir::{Error, Request, RuleLevel};
use tokenweir_core::driver::{DecideOptions, Detail, Op, Query, Task};

use super::{
    Problem,
    answer::{Answer, Asked, switch},
    body::{self, json},
    check_body, schemas,
};
use crate::{
    app::AppState,
    in_flight::{CALL_BYTES, Held, Scale, hold_until_sent},
    limits::MAX_BODY_BYTES,
    metrics::Interface,
    question::Question,
};

#[utoipa::path(
    post, path = "/v1/check", operation_id = "check",
    summary = "Decide a request",
    params(
        ("explain" = Option<bool>, Query, description = "Adds the resources and each rule's part"),
        ("headers" = Option<bool>, Query, description = "Adds `headers`, for the caller's response"),
        ("dryRun" = Option<bool>, Query, description = "Changes nothing, and is not counted or logged"),
    ),
    request_body = schemas::CheckRequest,
    responses(
        (status = 200, description = "The decision, allowed or not", body = schemas::Decision),
    ),
)]
pub(super) async fn one(
    State(app): State<Arc<AppState>>,
    uri: Uri,
    body: Body,
) -> Result<Response, Problem> {
    let (body, mut held) = body::read_single(body, MAX_BODY_BYTES, &app.in_flight).await?;
    let (start, question, asked) = (Instant::now(), check_body::one(&body)?, Asked::by(&uri)?);
    if asked.detail == Detail::Explanation {
        // It repeats the key for each rule, so it can be far larger than the request.
        held.try_grow_to(CALL_BYTES + body.capacity() + scale(&app, asked).weigh(&question))?;
    }
    let options = DecideOptions { is_dry_run: switch(&uri, "dryRun")?, ..DecideOptions::default() };
    let query = Query { request: &question.request(), options };
    let decision = app.limiter.decide(query, asked.detail).await?;
    if !options.is_dry_run {
        app.metrics.decided(Interface::Check, start, [&decision]);
    }
    Ok(hold_until_sent(json(&asked.answer(&decision)), held))
}

#[utoipa::path(
    post, path = "/v1/check/batch", operation_id = "checkBatch",
    summary = "Decide requests in order",
    params(
        ("explain" = Option<bool>, Query, description = "Adds the resources and each rule's part"),
        ("headers" = Option<bool>, Query, description = "Adds `headers`, for the caller's response"),
        ("skipBad" = Option<bool>, Query, description = "Answers a request that the config refuses with `{\"error\"}`, and decides the rest"),
    ),
    request_body = [schemas::CheckRequest],
    responses(
        (status = 200, description = "A decision for each request", body = [schemas::BatchAnswer]),
    ),
)]
pub(super) async fn batch(
    State(app): State<Arc<AppState>>,
    uri: Uri,
    body: Body,
) -> Result<Response, Problem> {
    let (body, _for_body) = body::read_batch(body, &app.in_flight).await?;
    let asked = Asked::by(&uri)?;
    let (start, (questions, held)) = (Instant::now(), parse_batch(&app, &body, asked).await?);
    let requests: Vec<_> = questions.iter().map(Question::request).collect();
    let mut queries: Vec<_> = requests.iter().map(query).collect();
    let (mut decisions, mut faults) =
        (app.limiter.decide_batch(&queries, asked.detail).await, vec![]);
    if decisions.is_err() && asked.skips_bad {
        faults = take_out_bad(&mut queries, Op::new(app.limiter.policy()));
        decisions = app.limiter.decide_batch(&queries, asked.detail).await;
    }
    let decisions = decisions.map_err(|(index, error)| check_body::in_batch(index, error))?;
    app.metrics.decided(Interface::Batch, start, &decisions);
    let mut answers = Vec::from_iter(decisions.iter().map(|decision| asked.answer(decision)));
    for (index, error) in faults {
        answers.insert(index, Answer::Bad { error });
    }
    Ok(hold_until_sent(json(&answers), held))
}

/// Returns the index and the fault of each query that was taken out.
fn take_out_bad(queries: &mut Vec<Query<'_>>, mut op: Op) -> Vec<(usize, String)> {
    let (mut faults, mut indices) = (Vec::new(), 0..);
    queries.retain(|query| {
        let fault = op.prepare(Task::Decide(slice::from_ref(query), Detail::Levels), 0).err();
        faults.extend(indices.next().zip(fault.as_ref().map(ToString::to_string)));
        fault.is_none()
    });
    faults
}

/// Parses a batch, with room for deciding and answering it. If that room is not free, it only
/// weighs the requests, and parses them again in its turn.
async fn parse_batch<'a>(
    app: &AppState,
    body: &'a [u8],
    asked: Asked,
) -> Result<(Vec<Question<'a>>, Held), Problem> {
    let (share, mut scale) = (&app.in_flight.batch_work, scale(app, asked));
    let (mut kept, mut weight) = (Some((Vec::new(), share.nothing())), CALL_BYTES);
    check_body::batch(body, |question| {
        weight += scale.weigh(&question);
        kept.take_if(|(_, held)| held.try_grow_to(weight).is_err());
        if let Some((questions, _)) = &mut kept {
            questions.push(question);
        }
    })?;
    if let Some(kept) = kept {
        return Ok(kept);
    }
    if weight > share.size() {
        let cause = format!(
            "the batch and its answer need {weight} bytes, and --max-in-flight leaves {} for \
             batches (send fewer requests at once, or raise it)",
            share.size()
        );
        return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, cause));
    }
    let (held, mut questions) = (app.in_flight.wait_for(share, weight).await?, Vec::new());
    check_body::batch(body, |question| questions.push(question))?;
    Ok((questions, held))
}

fn scale(app: &AppState, asked: Asked) -> Scale {
    Scale::new(app.limiter.policy(), asked.detail, app.store.is_shared())
        .with_headers(asked.headers)
}

/// What a request would find.
#[derive(Serialize, JsonSchema)]
pub(super) struct Usage {
    /// What is left in each rule that it would meet.
    levels: Vec<RuleLevel>,
}

#[utoipa::path(
    post, path = "/v1/usage", operation_id = "usage",
    summary = "Read the levels that a request would meet",
    request_body = schemas::CheckRequest,
    responses((status = 200, description = "The levels", body = schemas::Usage)),
)]
pub(super) async fn usage(
    State(app): State<Arc<AppState>>,
    body: Body,
) -> Result<Response, Problem> {
    let (body, mut held) = body::read_single(body, MAX_BODY_BYTES, &app.in_flight).await?;
    let question = check_body::one(&body)?;
    let mut scale = Scale::new(app.limiter.policy(), Detail::Explanation, app.store.is_shared());
    held.try_grow_to(CALL_BYTES + body.capacity() + scale.weigh(&question))?;
    let levels = app.limiter.levels(&question.request()).await?;
    Ok(hold_until_sent(json(&Usage { levels }), held))
}

#[utoipa::path(
    post, path = "/v1/give-back", operation_id = "giveBack",
    summary = "Give a cost back",
    request_body = schemas::CheckRequest,
    responses((status = 204, description = "Usage is lowered")),
)]
pub(super) async fn give_back(
    State(app): State<Arc<AppState>>,
    body: Body,
) -> Result<StatusCode, Problem> {
    let (body, _held) = body::read_single(body, MAX_BODY_BYTES, &app.in_flight).await?;
    app.limiter.give_back(&check_body::one(&body)?.request()).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn query<'a>(request: &'a Request<'a>) -> Query<'a> {
    Query { request, options: DecideOptions::default() }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Request(error) => error.into(),
            Error::ForeignLease => Self::not_found(error),
            Error::BadCursor => Self::bad_request(error),
            other => Self::unavailable(other),
        }
    }
}
