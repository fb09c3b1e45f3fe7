//! Accepts connections, and closes those that are slow or idle.

use std::{
    convert::Infallible,
    net::IpAddr,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use hyper::{Request, body::Incoming, service::service_fn};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto::Builder,
};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::{Semaphore, oneshot},
    time::{Instant, sleep, timeout},
};
use tokio_util::{either::Either, sync::CancellationToken};

use crate::{
    http::Routes,
    limits::{
        FIRST_REQUEST_TIMEOUT, IDLE_TIMEOUT, MAX_CONNECTIONS, MAX_HEAD_BYTES, MAX_HEADERS,
        MAX_STREAMS, SHUTDOWN_TIMEOUT, STREAM_WINDOW_BYTES,
    },
    proxy::Misconfigured,
    tls::Tls,
    wire::{self, HeadWatch, Wire},
};

/// How often a connection is looked at. A timer for each request would cost more than its decision.
const PATROL: Duration = Duration::from_secs(1);

/// Lets a shortage of file descriptors pass.
const ACCEPT_PAUSE: Duration = Duration::from_millis(250);

/// Serves until `stopping`, and then until the requests in flight are answered.
pub(crate) async fn serve(
    listener: TcpListener,
    routes: Routes,
    tls: Option<Tls>,
    stopping: CancellationToken,
) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let accept = async {
        while let Ok(place) = places.clone().acquire_owned().await {
            match listener.accept().await {
                Ok((stream, peer)) => {
                    let connection = Connection::new(routes.clone(), peer.ip());
                    let (tls, stopping) = (tls.clone(), stopping.clone());
                    tokio::spawn(async move {
                        connection.serve(stream, tls, stopping).await;
                        drop(place);
                    });
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    };
    stopping.run_until_cancelled(accept).await;
    drop(listener);
    if timeout(SHUTDOWN_TIMEOUT, places.acquire_many(MAX_CONNECTIONS as u32)).await.is_err() {
        let connections = MAX_CONNECTIONS - places.available_permits();
        tracing::warn!(connections, "gave up waiting for requests in flight");
    }
}

fn protocols() -> Builder<TokioExecutor> {
    let mut protocols = Builder::new(TokioExecutor::new());
    protocols.http1().max_buf_size(MAX_HEAD_BYTES).max_headers(MAX_HEADERS).writev(false);
    protocols
        .http2()
        .max_header_list_size(MAX_HEAD_BYTES as u32)
        .max_concurrent_streams(MAX_STREAMS)
        .max_send_buf_size(STREAM_WINDOW_BYTES)
        .initial_stream_window_size(STREAM_WINDOW_BYTES as u32)
        // Streams that wait their turn must not use up the window of the others.
        .initial_connection_window_size(STREAM_WINDOW_BYTES as u32 * MAX_STREAMS);
    protocols
}

struct Connection {
    routes: Routes,
    peer: String,
    heads: Arc<HeadWatch>,
    begun: AtomicUsize,
    answered: AtomicUsize,
}

/// Counts a request as answered when it ends, even if its caller went away.
struct Begun(Arc<Connection>);

impl Drop for Begun {
    fn drop(&mut self) {
        self.0.answered.fetch_add(1, Relaxed);
    }
}

impl Connection {
    fn new(routes: Routes, peer: IpAddr) -> Arc<Self> {
        let peer = peer.to_canonical().to_string();
        Arc::new(Self { routes, peer, heads: Arc::default(), begun: 0.into(), answered: 0.into() })
    }

    async fn serve(
        self: Arc<Self>,
        stream: TcpStream,
        tls: Option<Tls>,
        stopping: CancellationToken,
    ) {
        // Without it an answer is only later.
        let _ = stream.set_nodelay(true);
        let stream = match tls {
            None => Either::Left(stream),
            // A handshake's state is large, and most connections have none.
            Some(tls) => match stopping.run_until_cancelled(Box::pin(tls.accept(stream))).await {
                Some(Ok(stream)) => stream,
                Some(Err(error)) => return tracing::debug!(%error, "a TLS handshake has failed"),
                None => return,
            },
        };
        self.exchange(Wire::new(stream, self.heads.clone()), stopping).await;
        if let Some(stream) = self.heads.take_unanswered() {
            let cause = Misconfigured::new(format!(
                "the call's head is malformed, or over the limits of {MAX_HEAD_BYTES} bytes and \
                 {MAX_HEADERS} headers"
            ));
            self.routes.app.report(&cause);
            wire::deny(stream, &cause).await;
        }
    }

    async fn exchange(self: &Arc<Self>, wire: Wire, stopping: CancellationToken) {
        let service = service_fn(|request: Request<Incoming>| {
            self.heads.note(request.uri().path());
            self.begun.fetch_add(1, Relaxed);
            let begun = Begun(self.clone());
            async move {
                let Self { routes, peer, .. } = &*begun.0;
                let response = routes.answer(request, peer).await;
                drop(begun);
                Ok::<_, Infallible>(response)
            }
        });
        let protocols = protocols();
        let mut exchange = pin!(protocols.serve_connection(TokioIo::new(wire), service));

        // The watch is a task of its own, so that a request polls nothing but this channel.
        let (close, closing) = oneshot::channel();
        tokio::spawn(self.clone().watch(close, stopping));
        tokio::select! {
            biased;
            _ = &mut exchange => return,
            _ = closing => exchange.as_mut().graceful_shutdown(),
        }
        // What is left after the last answer is a stream that never ends, or a peer that does not read.
        tokio::select! {
            _ = exchange => {}
            () = self.quiet_for(|| 3 * PATROL) => {}
        }
    }

    async fn watch(self: Arc<Self>, mut close: oneshot::Sender<()>, stopping: CancellationToken) {
        let patience = || match self.begun.load(Relaxed) {
            0 => FIRST_REQUEST_TIMEOUT,
            _ => IDLE_TIMEOUT,
        };
        tokio::select! {
            () = close.closed() => {}
            () = stopping.cancelled() => {}
            () = self.quiet_for(patience) => {}
        }
    }

    /// Returns once no request has been in flight for as long as `patience` says.
    async fn quiet_for(&self, patience: impl Fn() -> Duration) {
        let (mut since, mut answered) = (Instant::now(), self.answered.load(Relaxed));
        while since.elapsed() < patience() {
            sleep(PATROL).await;
            if self.begun.load(Relaxed) != answered {
                (since, answered) = (Instant::now(), self.answered.load(Relaxed));
            }
        }
    }
}
