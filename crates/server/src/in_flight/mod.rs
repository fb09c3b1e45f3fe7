//! The bound on the bodies and answers that are held at once.

mod answer;
mod share;
mod weight;

use std::time::Duration;

use tokio::time::timeout;

pub(crate) use self::{
    answer::hold_until_sent,
    share::{Held, Share},
    weight::{Scale, weigh_finish},
};
use crate::{
    StartError,
    limits::{MIN_IN_FLIGHT_BYTES, ROOM_TIMEOUT, STREAM_WINDOW_BYTES},
};

/// What a call takes beside its body and its answer: its head, its task and its timers.
pub(crate) const CALL_BYTES: usize = 4 << 10;

/// `--max-in-flight` in fixed shares, so that no sort of call can crowd out another.
///
/// A batch takes from `batch_bodies` and then from `batch_work`. Whoever holds the latter waits
/// for no share, so batches never wait for each other in a circle.
pub(crate) struct InFlight {
    /// Checks, give-backs and Envoy's calls of the usual size. They never wait.
    pub(crate) singles: Share,
    /// The bodies of batches, and Envoy's large calls.
    pub(crate) batch_bodies: Share,
    /// Parsed batches, their decisions and their answers.
    pub(crate) batch_work: Share,
    pub(crate) admin: Share,
    /// Anyone may ask for the metrics, so they take nothing from callers that have a token.
    pub(crate) metrics: Share,
    /// What waiting calls have sent before their turn.
    queue: Share,
}

/// Why a call is refused before anything is charged for it.
#[derive(Debug, thiserror::Error)]
#[error("the node holds as much as --max-in-flight allows (try again, or raise it)")]
pub(crate) struct Overloaded;

impl Overloaded {
    pub(crate) const RETRY_AFTER: Duration = Duration::from_secs(1);
}

impl InFlight {
    pub(crate) fn new(bytes: usize) -> Result<Self, StartError> {
        if bytes < MIN_IN_FLIGHT_BYTES {
            let least = MIN_IN_FLIGHT_BYTES >> 20;
            return Err(StartError::unusable(format!(
                "--max-in-flight must be at least {least}MiB"
            )));
        }
        let share = |parts_in_32: usize| Share::new(bytes / 32 * parts_in_32);
        Ok(Self {
            singles: share(4),
            batch_bodies: share(8),
            batch_work: share(13),
            admin: share(4),
            metrics: share(1),
            queue: share(2),
        })
    }

    /// Takes `bytes` of a share in its turn, unless the queue is full or the wait is too long.
    pub(crate) async fn wait_for(&self, share: &Share, bytes: usize) -> Result<Held, Overloaded> {
        if let Ok(held) = share.try_take(bytes) {
            return Ok(held);
        }
        let _place = self.queue.try_take(CALL_BYTES + bytes.min(STREAM_WINDOW_BYTES))?;
        timeout(ROOM_TIMEOUT, share.take(bytes)).await.map_err(|_| Overloaded)
    }

    /// The bytes that are held now.
    pub(crate) fn used(&self) -> usize {
        let Self { singles, batch_bodies, batch_work, admin, metrics, queue } = self;
        [singles, batch_bodies, batch_work, admin, metrics, queue].map(Share::used).iter().sum()
    }
}
