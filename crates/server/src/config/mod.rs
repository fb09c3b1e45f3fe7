//! The config in force: where it is kept, how it is followed, and how it is edited.

#[cfg(feature = "database")]
mod database;
mod discreet;
mod edit;
mod entry;
mod file;
mod live;
mod lock;
mod source;
mod writers;

pub use self::source::ConfigSource;
pub(crate) use self::{
    discreet::describe_all as describe_errors,
    edit::{Change, EditError, Edited, Precondition},
    entry::Entry,
    live::{Config, NO_CONFIG},
};

/// One stored text of the config.
#[derive(Debug, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Version {
    /// Its number. The first is 1.
    version: i64,
    /// When it was stored, in milliseconds since the Unix epoch.
    created_ms: i64,
    /// The edit that made it, or the message that came with that.
    summary: String,
}

/// Why the file or the database cannot be used. It holds no password.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Unreachable(String);

/// Runs work that reads a file or a whole config where it holds up no decision.
pub(crate) async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    joined(tokio::task::spawn_blocking(work)).await
}

async fn joined<T>(task: tokio::task::JoinHandle<T>) -> T {
    match task.await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(outcome) => outcome,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop the caller too.
        Err(Err(_)) => std::future::pending().await,
    }
}
