//! The node's recent rows.

use std::{
    collections::VecDeque,
    convert::Infallible,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use axum::{
    body::{Body, Bytes, HttpBody},
    extract::State,
    http::{HeaderValue, Uri},
    response::Response,
};
use hyper::body::{Frame, SizeHint};
use tokenweir_core::parse_duration_ms;

use super::{Problem, body::typed, parsed};
use crate::{app::AppState, config::off_thread, decision_log::Wanted};

#[utoipa::path(
    get, path = "/v1/traffic", operation_id = "getTraffic",
    summary = "This node's recent rows, as a decision log",
    params(
        ("since" = Option<String>, Query, description = "Only those that are at most this old, such as `10m`"),
        ("cursor" = Option<String>, Query, description = "Only those after an earlier answer's"),
        ("only" = Option<String>, Query, description = "`denied`, for denials and shadow denials"),
        ("limit" = Option<u64>, Query, description = "Stops after about this many"),
    ),
    responses(
        (status = 200, description = "JSON Lines, the oldest first",
            content((String = "application/x-ndjson")),
            headers(
                ("X-Tokenweir-Cursor" = String, description = "The `cursor` for the rows after these"),
                ("X-Tokenweir-More" = bool, description = "There, if `limit` has left rows out"),
            )),
    ),
)]
pub(super) async fn show(State(app): State<Arc<AppState>>, uri: Uri) -> Result<Response, Problem> {
    let cause = "this node keeps no recent traffic (start it with --keep-recent 64MiB)";
    let recent = app.recent.clone().ok_or_else(|| Problem::not_found(cause))?;
    let age_ms = parsed(&uri, "since", "a duration, such as `10m`", parse_duration_ms)?;
    let limit = |text: &str| text.parse().ok().filter(|&limit| limit > 0);
    let wanted = Wanted {
        after_line: parsed(&uri, "cursor", "that of an earlier answer", |it| line_of(it, app.run))?,
        since_ms: age_ms.map_or(0, |age_ms| app.limiter.recorded_now_ms().saturating_sub(age_ms)),
        only_denials: parsed(&uri, "only", "`denied`", |it| (it == "denied").then_some(()))?
            .is_some(),
        most_lines: parsed(&uri, "limit", "a whole number from 1", limit)?.unwrap_or(u64::MAX),
    };
    let excerpt = off_thread(move || recent.read(&wanted)).await;

    let mut response = typed("application/x-ndjson", Body::new(Pieces(excerpt.pieces)));
    let cursor = HeaderValue::try_from(format!("{:x}-{}", app.run, excerpt.next_line));
    response.headers_mut().insert("x-tokenweir-cursor", cursor.expect("it is letters and digits"));
    if excerpt.has_more {
        response.headers_mut().insert("x-tokenweir-more", HeaderValue::from_static("true"));
    }
    Ok(response)
}

/// The reader of an earlier run has seen no line of this one.
fn line_of(cursor: &str, own_run: u64) -> Option<u64> {
    let (run, line) = cursor.split_once('-')?;
    let (run, line) = (u64::from_str_radix(run, 16).ok()?, line.parse().ok()?);
    Some(if run == own_run { line } else { 0 })
}

/// A body of a known length, whose bytes are shared with the node's memory of them.
struct Pieces(VecDeque<Bytes>);

impl HttpBody for Pieces {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Poll::Ready(self.0.pop_front().map(|piece| Ok(Frame::data(piece))))
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.0.iter().map(|piece| piece.len() as u64).sum())
    }
}
