//! The sizes and times beyond which the service refuses. `docs/limits.md` lists them.

use std::time::Duration;

/// The body of a check or a give-back.
pub(crate) const MAX_BODY_BYTES: usize = 64 << 10;

/// The body of a batch.
pub(crate) const MAX_BATCH_BYTES: usize = 16 << 20;

/// The requests in a batch.
pub(crate) const MAX_BATCH_REQUESTS: usize = 10_000;

/// The attributes of one request, the well-known ones among them.
pub(crate) const MAX_ATTRIBUTES: usize = 64;

/// The names and values of one request's attributes, all together.
pub(crate) const MAX_ATTRIBUTE_BYTES: usize = 16 << 10;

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

/// From a request's head to the end of its body.
pub(crate) const BODY_TIMEOUT: Duration = Duration::from_secs(20);

/// For requests in flight at shutdown. Kubernetes waits 30 s by default.
pub(crate) const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(20);
