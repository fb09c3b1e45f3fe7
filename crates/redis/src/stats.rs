use std::{
    fmt,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

/// Trouble that each request runs into is logged at most this often.
const WARNING_INTERVAL: Duration = Duration::from_secs(5);

/// What a store has done since it was built.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Round trips to Redis that carried commits.
    pub calls: u64,
    /// Groups of keys that Redis confirmed or wrote.
    pub commits: u64,
    /// Groups of keys that held other bytes than this node last saw, and were decided again.
    pub conflicts: u64,
    /// Requests whose charge was taken back, since a Cluster slot refused or the caller had gone.
    pub undone: u64,
    /// Times that a stored value could not be read.
    pub unreadable: u64,
    /// Keys that have usage from an outage which Redis has yet to hear of. This one also falls.
    pub keys_owed: u64,
}

/// Where the store's thread counts and complains.
#[derive(Debug, Default)]
pub(crate) struct Monitor {
    stats: Mutex<Stats>,
    warned_at: Mutex<Option<Instant>>,
}

impl Monitor {
    pub(crate) fn stats(&self) -> MutexGuard<'_, Stats> {
        lock(&self.stats)
    }

    pub(crate) fn warn(&self, message: impl fmt::Display) {
        let mut warned_at = lock(&self.warned_at);
        if warned_at.is_none_or(|then| then.elapsed() >= WARNING_INTERVAL) {
            *warned_at = Some(Instant::now());
            tracing::warn!("{message}");
        }
    }
}

/// No lock in this crate guards data that a panic could leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
