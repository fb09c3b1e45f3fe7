//! A connection's bytes, as hyper sees them.
//!
//! hyper answers by itself, with 400, 414 or 431, to a head that is too large or has a control
//! character. Proxies pass such headers on from the end user, and nginx takes those statuses for
//! errors. hyper has no hook for this, so on a proxy's connection its answer is held back here.

use std::{
    io,
    pin::Pin,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll, ready},
};

use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadBuf},
    time::timeout,
};

use crate::{http::is_for_proxies, limits::BODY_TIMEOUT, proxy::Misconfigured, tls::Stream};

/// Enough of a request line for a method and any of the proxies' routes.
const OPENING_BYTES: usize = 128;

pub(crate) struct Wire {
    /// `None` once it has been taken from hyper.
    stream: Option<Stream>,
    /// The first bytes since the last answer, which begin a request unless a body was still unread.
    opening: Vec<u8>,
    watch: Arc<HeadWatch>,
}

/// What a connection shares with its [`Wire`].
#[derive(Default)]
pub(crate) struct HeadWatch {
    has_served_a_proxy: AtomicBool,
    unanswered: Mutex<Option<Stream>>,
}

impl HeadWatch {
    pub(crate) fn note(&self, path: &str) {
        if is_for_proxies(path) {
            self.has_served_a_proxy.store(true, Relaxed);
        }
    }

    /// The connection of a proxy whose last head could not be read, and which has no answer yet.
    pub(crate) fn take_unanswered(&self) -> Option<Stream> {
        self.unanswered.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

/// Denies a call, and reads the rest of it, since closing on unread bytes resets the connection.
pub(crate) async fn deny(mut stream: Stream, cause: &Misconfigured) {
    let headers = cause.headers().map(|(name, value)| format!("{name}: {value}\r\n")).concat();
    let answer = format!(
        "HTTP/1.1 403 Forbidden\r\n{headers}connection: close\r\ncontent-length: 0\r\n\r\n"
    );
    let exchange = async {
        stream.write_all(answer.as_bytes()).await?;
        stream.shutdown().await?;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    // A proxy that has gone needs no answer.
    _ = timeout(BODY_TIMEOUT, exchange).await;
}

impl Wire {
    pub(crate) fn new(stream: Stream, watch: Arc<HeadWatch>) -> Self {
        Self { stream: Some(stream), opening: Vec::new(), watch }
    }

    fn stream(&mut self) -> io::Result<Pin<&mut Stream>> {
        self.stream.as_mut().map(Pin::new).ok_or_else(|| io::ErrorKind::NotConnected.into())
    }

    fn is_a_proxy(&self) -> bool {
        let opening = String::from_utf8_lossy(&self.opening);
        let path = opening.split([' ', '?']).nth(1);
        self.watch.has_served_a_proxy.load(Relaxed) || path.is_some_and(is_for_proxies)
    }
}

/// The service's own errors all have a body.
fn is_hypers_refusal(bytes: &[u8]) -> bool {
    let Some(rest) = bytes.strip_prefix(b"HTTP/1.1 4") else { return false };
    matches!(rest.first_chunk(), Some(b"00" | b"14" | b"31"))
        && rest.split(|&byte| byte == b'\n').any(|line| line == b"content-length: 0\r")
}

impl AsyncRead for Wire {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(self.stream()?.poll_read(context, buffer))?;
        let wanted = OPENING_BYTES - self.opening.len();
        let read = &buffer.filled()[before..];
        self.opening.extend_from_slice(read.get(..wanted).unwrap_or(read));
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Wire {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        if is_hypers_refusal(bytes)
            && self.is_a_proxy()
            && let Some(stream) = self.stream.take()
        {
            *self.watch.unanswered.lock().unwrap_or_else(PoisonError::into_inner) = Some(stream);
        }
        self.opening.clear();
        self.stream()?.poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream()?.poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream()?.poll_shutdown(context)
    }
}
