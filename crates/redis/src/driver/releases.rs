//! Releases that wait for Redis, of leases that this node has not seen in their keys.

use std::{collections::VecDeque, sync::Arc};

use tokio::sync::Semaphore;

use super::work::Work;

/// The oldest beyond this many are left to expire.
const MAX_DEFERRED: usize = 16_384;

pub(super) struct DeferredReleases {
    waiting: VecDeque<Box<Work>>,
    /// A release keeps its place while it is tried.
    places: Arc<Semaphore>,
}

impl DeferredReleases {
    pub(super) fn new() -> Self {
        Self { waiting: VecDeque::new(), places: Arc::new(Semaphore::new(MAX_DEFERRED)) }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.places.available_permits() == MAX_DEFERRED
    }

    pub(super) fn push(&mut self, mut release: Box<Work>) {
        release.place = None;
        if self.places.available_permits() == 0 {
            self.waiting.pop_front();
        }
        release.place = self.places.clone().try_acquire_owned().ok();
        self.waiting.push_back(release);
    }

    pub(super) fn take_all(&mut self) -> impl Iterator<Item = Box<Work>> {
        self.waiting.drain(..).map(Work::restarted)
    }
}
