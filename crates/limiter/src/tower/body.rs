use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use http_body::{Body, Frame, SizeHint};

use super::outcome::Finisher;

pin_project_lite::pin_project! {
    /// A response body that holds its request's lease, and finishes it when it ends or is dropped.
    #[derive(Debug)]
    pub struct LeasedBody<B> {
        #[pin]
        body: Option<B>,
        // It is dropped after the body, which may add to the outcome as it goes.
        finisher: Option<Finisher>,
    }
}

impl<B> LeasedBody<B> {
    pub(super) fn new(body: B, finisher: Finisher) -> Self {
        Self { body: Some(body), finisher: Some(finisher) }
    }

    pub(super) fn empty() -> Self {
        Self { body: None, finisher: None }
    }
}

impl<B: Body> Body for LeasedBody<B> {
    type Data = B::Data;
    type Error = B::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<B::Data>, B::Error>>> {
        let this = self.project();
        let Some(mut body) = this.body.as_pin_mut() else { return Poll::Ready(None) };
        let frame = ready!(body.as_mut().poll_frame(context));
        if body.is_end_stream() || !matches!(frame, Some(Ok(_))) {
            *this.finisher = None;
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.as_ref().is_none_or(Body::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        self.body.as_ref().map_or(SizeHint::with_exact(0), Body::size_hint)
    }
}
