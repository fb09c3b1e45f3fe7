use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use http_body::{Body, Frame, SizeHint};

use crate::Lease;

pin_project_lite::pin_project! {
    /// A response body that holds its request's lease until it ends or is dropped.
    #[derive(Debug)]
    pub struct LeasedBody<B> {
        #[pin]
        body: Option<B>,
        lease: Option<Lease>,
    }
}

impl<B> LeasedBody<B> {
    pub(super) fn new(body: B, lease: Lease) -> Self {
        Self { body: Some(body), lease: Some(lease) }
    }

    pub(super) fn empty() -> Self {
        Self { body: None, lease: None }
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
            *this.lease = None;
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
