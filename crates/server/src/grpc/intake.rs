//! Reads Envoy's call within `--max-in-flight`, before tonic decodes it. Whatever does not fit is
//! denied, where tonic would answer with an error.

use std::sync::Arc;

use axum::{
    body::{Body, Bytes},
    extract::Request,
    http::{HeaderMap, header},
};
use http_body_util::BodyExt;
use prost::Message;

use crate::{
    app::AppState,
    http::discard,
    in_flight::{CALL_BYTES, Held, Overloaded},
    limits::{MAX_BODY_BYTES, MAX_DESCRIPTORS, MAX_MESSAGE_BYTES},
    proxy::Misconfigured,
};

/// A flag and a length stand before each message. By themselves, these zeros are an empty one.
const PREFIX: [u8; 5] = [0; 5];

/// The call as it was sent, as it is decoded and as keys, in buffers that grow by doubling.
const COPIES: usize = 4;

/// What a descriptor and an entry take beside their texts, from being decoded to being answered.
const DESCRIPTOR_BYTES: usize = 2 << 10;
const ENTRY_BYTES: usize = 256;

/// Why a call is denied unread. The handler finds it among the extensions of an empty call.
#[derive(Clone)]
pub(super) enum Refusal {
    Misconfigured(Arc<Misconfigured>),
    Overloaded,
}

/// `RateLimitRequest`, to count its descriptors. A list of `()` takes no memory.
#[derive(Message)]
struct DescriptorCount {
    #[prost(message, repeated, tag = "2")]
    descriptors: Vec<()>,
}

/// The same, to count entries. Read as one message, the descriptors merge into one.
#[derive(Message)]
struct EntryCount {
    #[prost(message, optional, tag = "2")]
    descriptors: Option<Entries>,
}

#[derive(Message)]
struct Entries {
    #[prost(message, repeated, tag = "1")]
    entries: Vec<()>,
}

/// Returns the call with its body in memory, and what it holds until it is answered.
pub(super) async fn read(app: &AppState, call: Request) -> (Request, Option<Held>) {
    let (mut head, mut body) = call.into_parts();
    let outcome = async {
        admit(app, &head.headers)?;
        read_body(app, &mut body).await
    };
    let (message, held) = match outcome.await {
        Ok((message, held)) => (message, Some(held)),
        Err(refusal) => {
            discard(body);
            head.extensions.insert(refusal);
            (Bytes::from_static(&PREFIX), None)
        }
    };
    (Request::from_parts(head, message.into()), held)
}

fn admit(app: &AppState, headers: &HeaderMap) -> Result<(), Refusal> {
    app.admit(headers).map_err(Misconfigured::new)?;
    // A page can post a call as plain text, and Envoy never names an origin.
    if headers.contains_key(header::ORIGIN) {
        return Err(Misconfigured::new("a web page may not call the gRPC service").into());
    }
    Ok(app.need_config()?)
}

async fn read_body(app: &AppState, body: &mut Body) -> Result<(Bytes, Held), Refusal> {
    let in_flight = &app.in_flight;
    let (mut bytes, mut held) = (Vec::new(), in_flight.singles.try_take(CALL_BYTES)?);
    // A body that breaks off is left for tonic to report.
    while let Some(Ok(frame)) = body.frame().await {
        let Some(data) = frame.data_ref() else { continue };
        let len = bytes.len() + data.len();
        if len > PREFIX.len() + MAX_MESSAGE_BYTES {
            let cause = format!("the call is larger than the limit of {MAX_MESSAGE_BYTES} bytes");
            return Err(Misconfigured::new(cause).into());
        }
        if bytes.len() <= MAX_BODY_BYTES && len > MAX_BODY_BYTES {
            held = in_flight.batch_bodies.nothing();
        }
        held.try_grow_to(CALL_BYTES + COPIES * len)?;
        bytes.extend_from_slice(data);
    }
    let decoded = decoded_bytes(&bytes)?;
    held.try_grow_to(CALL_BYTES + COPIES * bytes.len() + decoded)?;
    Ok((bytes.into(), held))
}

/// Two bytes make a descriptor or an entry, so they are counted before they are decoded.
fn decoded_bytes(body: &[u8]) -> Result<usize, Misconfigured> {
    let Some(([_, len @ ..], message)) = body.split_first_chunk::<{ PREFIX.len() }>() else {
        return Ok(0);
    };
    if u32::from_be_bytes(*len) as usize != message.len() {
        return Err(Misconfigured::new("the call must be one whole message"));
    }
    let descriptors = DescriptorCount::decode(message).map_err(Misconfigured::new)?.descriptors;
    if descriptors.len() > MAX_DESCRIPTORS {
        return Err(Misconfigured::new(format!(
            "a call needs from 1 to {MAX_DESCRIPTORS} descriptors"
        )));
    }
    let merged = EntryCount::decode(message).map_err(Misconfigured::new)?.descriptors;
    let entries = merged.map_or(0, |merged| merged.entries.len());
    Ok(descriptors.len() * DESCRIPTOR_BYTES + entries * ENTRY_BYTES)
}

impl From<Misconfigured> for Refusal {
    fn from(cause: Misconfigured) -> Self {
        Self::Misconfigured(cause.into())
    }
}

impl From<Overloaded> for Refusal {
    fn from(_: Overloaded) -> Self {
        Self::Overloaded
    }
}
