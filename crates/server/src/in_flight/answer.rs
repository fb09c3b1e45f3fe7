//! An answer that counts against its share until the caller has read it.

use std::{
    io,
    pin::Pin,
    sync::{Arc, Mutex, PoisonError},
    task::{Context, Poll, ready},
};

use axum::{
    body::{Body, Bytes, HttpBody},
    response::Response,
};
use hyper::body::{Frame, SizeHint};
use tokio::{task::AbortHandle, time::sleep};

use super::{CALL_BYTES, Held};
use crate::limits::BODY_TIMEOUT;

/// hyper takes a whole frame into its own buffer, where nothing would count it.
const PIECE_BYTES: usize = 16 << 10;

/// Has `held` stand for the answer until it is sent, or until its caller has taken too long.
pub(crate) fn hold_until_sent(response: Response, mut held: Held) -> Response {
    response.map(|body| {
        let left = body.size_hint().lower();
        if left == 0 {
            return body;
        }
        held.set(CALL_BYTES + left as usize);
        let unsent = Arc::new(Mutex::new(Some(Unsent { body, frame: Bytes::new(), _held: held })));
        // hyper does not poll a body that it cannot send, so the deadline needs a task.
        let expiry = (left as usize > PIECE_BYTES).then(|| {
            let unsent = unsent.clone();
            let expire = async move {
                sleep(BODY_TIMEOUT).await;
                unsent.lock().unwrap_or_else(PoisonError::into_inner).take();
            };
            tokio::spawn(expire).abort_handle()
        });
        Body::new(Answer { unsent, left, expiry })
    })
}

struct Answer {
    /// `None` once it has expired.
    unsent: Arc<Mutex<Option<Unsent>>>,
    left: u64,
    expiry: Option<AbortHandle>,
}

struct Unsent {
    body: Body,
    /// The rest of the body's last frame.
    frame: Bytes,
    _held: Held,
}

impl HttpBody for Answer {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let Self { unsent, left, .. } = self.get_mut();
        let mut unsent = unsent.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(Unsent { body, frame, .. }) = &mut *unsent else {
            let late = io::Error::from(io::ErrorKind::TimedOut);
            return Poll::Ready(Some(Err(axum::Error::new(late))));
        };
        if frame.is_empty() {
            match ready!(Pin::new(body).poll_frame(context)?).map(Frame::into_data) {
                Some(Ok(data)) => *frame = data,
                Some(Err(trailers)) => return Poll::Ready(Some(Ok(trailers))),
                None => return Poll::Ready(None),
            }
        }
        // A slice would keep the whole answer alive.
        let piece = Bytes::copy_from_slice(&frame.split_to(frame.len().min(PIECE_BYTES)));
        *left = left.saturating_sub(piece.len() as u64);
        Poll::Ready(Some(Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        self.left == 0
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.left)
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        self.expiry.iter().for_each(AbortHandle::abort);
    }
}
