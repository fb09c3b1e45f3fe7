//! The sizes and times beyond which the service refuses. `docs/limits.md` lists them.

use std::time::Duration;

/// The body of a check or a give-back.
pub(crate) const MAX_BODY_BYTES: usize = 64 << 10;

/// The body of a finish. A lease id repeats its request's key for each rule.
pub(crate) const MAX_FINISH_BYTES: usize = 1 << 20;

/// The body of a batch.
pub(crate) const MAX_BATCH_BYTES: usize = 16 << 20;

/// The requests in a batch.
pub(crate) const MAX_BATCH_REQUESTS: usize = 10_000;

/// The attributes of one request, the well-known ones among them.
pub(crate) const MAX_ATTRIBUTES: usize = 64;

/// The names and values of one request's attributes, all together.
pub(crate) const MAX_ATTRIBUTE_BYTES: usize = 16 << 10;

/// The descriptors of one of Envoy's calls.
#[cfg(feature = "grpc")]
pub(crate) const MAX_DESCRIPTORS: usize = 100;

/// One of Envoy's calls. Each descriptor may hold all 60 KiB of headers that Envoy takes.
#[cfg(feature = "grpc")]
pub(crate) const MAX_MESSAGE_BYTES: usize = 8 << 20;

/// The least `--max-in-flight`. With less, a single check of the largest size would not fit.
pub(crate) const MIN_IN_FLIGHT_BYTES: usize = 4 << 20;

/// How long a call waits for its share of `--max-in-flight`.
pub(crate) const ROOM_TIMEOUT: Duration = Duration::from_secs(10);

/// What an HTTP/2 stream may send before it is read, and may have waiting to be sent.
pub(crate) const STREAM_WINDOW_BYTES: usize = 64 << 10;

/// The headers of a request. Envoy takes 100 from an end user, and proxies add their own.
pub(crate) const MAX_HEADERS: usize = 256;

/// The request line and the headers.
pub(crate) const MAX_HEAD_BYTES: usize = 128 << 10;

/// Open connections. Further ones wait in the kernel's backlog.
pub(crate) const MAX_CONNECTIONS: usize = 10_000;

/// Requests in flight on one HTTP/2 connection.
pub(crate) const MAX_STREAMS: u32 = 1024;

/// From a new connection to the end of its first request's head.
pub(crate) const FIRST_REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

/// From an answer to the end of the next request's head. It is longer than proxies keep idle
/// connections, so that they are the ones to close.
pub(crate) const IDLE_TIMEOUT: Duration = Duration::from_secs(150);

/// From a request's head to the end of its body, and from an answer's start to its end.
pub(crate) const BODY_TIMEOUT: Duration = Duration::from_secs(20);

/// For requests in flight at shutdown. Kubernetes waits 30 s by default.
pub(crate) const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(20);

/// The message of a config's version.
pub(crate) const MAX_MESSAGE_CHARS: usize = 1000;
