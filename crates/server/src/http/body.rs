//! Bodies in and out.

use axum::{
    BoxError,
    body::{Body, Bytes, HttpBody},
    http::{HeaderValue, StatusCode, header},
    response::Response,
};
use http_body_util::BodyExt;
use serde::Serialize;
use tokio::time::timeout;

use super::Problem;
use crate::{
    in_flight::{CALL_BYTES, Held, InFlight},
    limits::{BODY_TIMEOUT, MAX_BATCH_BYTES},
};

/// Reads a call that is no batch. It counts as it arrives, so a stalled one holds next to nothing.
pub(super) async fn read_single(
    body: Body,
    limit: usize,
    in_flight: &InFlight,
) -> Result<(Vec<u8>, Held), Problem> {
    let mut held = in_flight.singles.nothing();
    // The buffer may have doubled, and the parsed request may hold a copy.
    let count = |len| Ok(held.try_grow_to(CALL_BYTES + 3 * len)?);
    let bytes = read_into(Vec::new(), body, limit, count).await?;
    Ok((bytes, held))
}

/// Reads a batch once there is room for all of it, since halves of many would never be finished.
pub(super) async fn read_batch(
    body: Body,
    in_flight: &InFlight,
) -> Result<(Vec<u8>, Held), Problem> {
    let share = &in_flight.batch_bodies;
    let limit = MAX_BATCH_BYTES.min(share.size() - CALL_BYTES);
    let len = longest(&body, limit);
    let mut held = match in_flight.wait_for(share, CALL_BYTES + len).await {
        Ok(held) => held,
        Err(cause) => {
            discard(body);
            return Err(cause.into());
        }
    };
    let mut bytes = read_into(Vec::with_capacity(len), body, limit, |_| Ok(())).await?;
    bytes.shrink_to_fit();
    held.set(CALL_BYTES + bytes.len());
    Ok((bytes, held))
}

/// Reads a body for which the caller has made room.
pub(super) async fn read(body: Body, limit: usize) -> Result<Vec<u8>, Problem> {
    read_into(Vec::new(), body, limit, |_| Ok(())).await
}

/// The most bytes that will be read of a body. One that says that it is too long is not read.
pub(super) fn longest(body: &Body, limit: usize) -> usize {
    match body.size_hint().exact().map(usize::try_from) {
        Some(Ok(len)) if len <= limit => len,
        Some(_) => 0,
        None => limit,
    }
}

/// Reads at most `limit` bytes, which must arrive in time. `count` is told each new length.
async fn read_into(
    mut bytes: Vec<u8>,
    mut body: Body,
    limit: usize,
    mut count: impl FnMut(usize) -> Result<(), Problem>,
) -> Result<Vec<u8>, Problem> {
    let too_large = || {
        let cause = format!("the body is larger than the limit of {limit} bytes");
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, cause)
    };
    let broken = |error| Problem::bad_request(format!("the body cannot be read: {error}"));
    let reading = async {
        if body.size_hint().lower() > limit as u64 {
            return Err(too_large());
        }
        count(0)?;
        while let Some(frame) = body.frame().await {
            let Ok(data) = frame.map_err(broken)?.into_data() else { continue };
            if bytes.len() + data.len() > limit {
                return Err(too_large());
            }
            count(bytes.len() + data.len())?;
            bytes.extend_from_slice(&data);
        }
        Ok(bytes)
    };
    let Ok(outcome) = timeout(BODY_TIMEOUT, reading).await else {
        let cause = format!("the body did not arrive within the limit of {BODY_TIMEOUT:?}");
        return Err(Problem::new(StatusCode::REQUEST_TIMEOUT, cause));
    };
    outcome.inspect_err(|_| discard(body))
}

/// Reads a refused body on the side. Closing on unread bytes resets the connection, and a client
/// that is still sending would never see why.
pub(crate) fn discard(body: impl HttpBody<Data = Bytes, Error: Into<BoxError>> + Send + 'static) {
    if !body.is_end_stream() {
        let mut body = Body::new(body);
        let drain = async move { while let Some(Ok(_)) = body.frame().await {} };
        tokio::spawn(timeout(BODY_TIMEOUT, drain));
    }
}

pub(super) fn json(value: &impl Serialize) -> Response {
    let mut text = serde_json::to_vec(value).expect("answers have only text for keys");
    // An answer counts by its length for as long as it is unread.
    text.shrink_to_fit();
    typed("application/json", text)
}

pub(super) fn typed(content_type: &'static str, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
