//! How a limiter is set up.

use std::{fmt, sync::Arc};

use tokenweir_core::{Policy, driver::Time};
use tokio::sync::Semaphore;

use crate::{
    Clock, Limiter, Local, Shared, clock::Timeline, issuer::Issuer, memory::Memory, queue::Queue,
    record::Recorder, runner::Runner, scratch::OpPool, service::BATCH_PLACES, store::Store,
};

/// What decides when the shared store is not reached, or memory has no room for a new key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnStoreFailure {
    /// Limit on this node alone, from the states as it last saw them, and charge the store
    /// afterwards. With no room for its key, a request is refused.
    #[default]
    Local,
    /// Let the request in.
    Allow,
    /// Refuse it, with `STORE_UNAVAILABLE`.
    Deny,
}

/// Sets up a [`Limiter`]. It comes from [`Limiter::builder`].
#[must_use]
pub struct LimiterBuilder {
    policy: Policy,
    clock: Option<Arc<dyn Clock>>,
    stopped_at: Option<Time>,
    states_name: Option<Vec<u8>>,
    max_keys: usize,
    max_waiters: usize,
    on_store_failure: OnStoreFailure,
    recorder: Option<Arc<dyn Recorder>>,
}

impl LimiterBuilder {
    /// The default of [`Self::max_keys`].
    pub const DEFAULT_MAX_KEYS: usize = 10_000_000;

    pub(crate) fn new(policy: Policy) -> Self {
        Self {
            policy,
            clock: None,
            stopped_at: None,
            states_name: None,
            max_keys: Self::DEFAULT_MAX_KEYS,
            max_waiters: 1024,
            on_store_failure: OnStoreFailure::default(),
            recorder: None,
        }
    }

    /// Replaces the system's clock.
    pub fn clock(self, clock: impl Clock) -> Self {
        Self { clock: Some(Arc::new(clock)), ..self }
    }

    /// Goes on from the clocks of an earlier limiter, whose states it is to be given.
    #[doc(hidden)]
    pub fn resume_from(self, stopped_at: Time) -> Self {
        Self { stopped_at: Some(stopped_at), ..self }
    }

    /// Names states that are saved, so that a later limiter takes their leases for its own.
    #[doc(hidden)]
    pub fn saved_as(self, name: &[u8]) -> Self {
        Self { states_name: Some(name.into()), ..self }
    }

    /// Caps the states in memory, of all rules together. At the cap a known key keeps its state,
    /// shadow rules give theirs up, and listed clients still have room. For any other new key,
    /// [`Self::on_store_failure`] decides.
    pub fn max_keys(self, max_keys: usize) -> Self {
        Self { max_keys, ..self }
    }

    /// Caps the callers of [`Limiter::acquire`] that wait for one key. The default is 1,024.
    pub fn max_waiters(self, max_waiters: usize) -> Self {
        Self { max_waiters, ..self }
    }

    /// Chooses what decides without the store.
    pub fn on_store_failure(self, on_store_failure: OnStoreFailure) -> Self {
        Self { on_store_failure, ..self }
    }

    /// Has everything that changes a state recorded.
    #[doc(hidden)]
    pub fn recorder(self, recorder: Arc<dyn Recorder>) -> Self {
        Self { recorder: Some(recorder), ..self }
    }

    /// A limiter with its state in this process.
    pub fn build(self) -> Limiter<Local> {
        Limiter::from_runner(self.into_runner(None))
    }

    /// A limiter with its state in a store that other nodes share, such as `tokenweir-redis` gives.
    pub fn build_shared(self, store: impl Store) -> Limiter<Shared> {
        Limiter::from_runner(self.into_runner(Some(Box::new(store))))
    }

    fn into_runner(self, store: Option<Box<dyn Store>>) -> Arc<Runner> {
        let of_store = store.as_ref().map(|store| store.name().as_bytes());
        Arc::new(Runner {
            issuer: Issuer::new(of_store.or(self.states_name.as_deref())),
            memory: Memory::new(
                self.policy,
                Timeline::new(self.clock, self.stopped_at),
                self.max_keys,
            ),
            max_keys: self.max_keys,
            batch_places: Semaphore::new(BATCH_PLACES),
            queue: Queue::new(self.max_waiters),
            store,
            on_store_failure: self.on_store_failure,
            recorder: self.recorder,
            ops: OpPool::default(),
        })
    }
}

impl fmt::Debug for LimiterBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LimiterBuilder").field("policy", &self.policy).finish_non_exhaustive()
    }
}
