use tokenweir_core::{Decision, RequestError};

/// Why a limiter could not do what was asked. Nothing was taken.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request cannot be decided under the policy.
    #[error(transparent)]
    Request(#[from] RequestError),

    /// Waiting cannot help: the cost can never pass, the client is unknown, or there is no store.
    #[error("the request is refused ({}), and waiting cannot help", .0.reason())]
    Refused(Box<Decision>),

    /// As many callers as the queue holds are already waiting for the same key.
    #[error("the queue is full")]
    QueueFull,

    /// The request did not pass before its deadline.
    #[error("the request did not pass in time")]
    TimedOut,

    /// A finish has the id of a lease on other states than this limiter's.
    #[error("this lease is of another limiter or service, or of one that has lost its states")]
    ForeignLease,

    /// The shared store was not reached, or too many requests wait for it.
    #[error("the shared store is unavailable")]
    StoreUnavailable,

    /// The shared store could not list its keys, for this reason.
    #[doc(hidden)]
    #[error("{0}")]
    Unlistable(String),

    /// A listing was to go on from a place that no listing of these states has named.
    #[doc(hidden)]
    #[error("the `cursor` is not one that a listing of these keys has given")]
    BadCursor,
}

impl Error {
    /// For the error of a decision. A failed store does not fail one: something else then decides.
    pub(crate) fn into_request_error(self) -> RequestError {
        match self {
            Self::Request(error) => error,
            other => unreachable!("a decision failed with: {other}"),
        }
    }
}
