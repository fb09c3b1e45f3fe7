//! Where a node keeps its state.

use std::time::Duration;

use prometheus_client::collector::Collector;
use tokenweir::{Limiter, LimiterBuilder, Shared};

use crate::StartError;

#[derive(Default)]
pub(crate) struct StoreSettings {
    /// It may hold a password.
    pub(crate) url: Option<String>,
    pub(crate) prefix: Option<String>,
    pub(crate) timeout: Option<Duration>,
}

impl StoreSettings {
    pub(crate) fn is_memory(&self) -> bool {
        matches!(self.url.as_deref(), None | Some("memory"))
    }
}

pub(crate) enum Store {
    Memory,
    #[cfg(feature = "redis")]
    Redis(tokenweir_redis::RedisStore),
}

impl Store {
    pub(crate) async fn open(settings: StoreSettings) -> Result<Self, StartError> {
        match settings.url.as_deref() {
            None | Some("memory") => Ok(Self::Memory),
            #[cfg(feature = "redis")]
            Some(url) => redis::open(url, &settings).await.map(Self::Redis),
            #[cfg(not(feature = "redis"))]
            Some(_) => Err(StartError::unusable("this build has no `redis` feature")),
        }
    }

    pub(crate) fn is_shared(&self) -> bool {
        !matches!(self, Self::Memory)
    }

    pub(crate) fn is_up(&self) -> bool {
        match self {
            Self::Memory => true,
            #[cfg(feature = "redis")]
            Self::Redis(store) => store.is_up(),
        }
    }

    /// The store's own metrics, if it has any.
    pub(crate) fn collector(&self) -> Option<Box<dyn Collector>> {
        match self {
            Self::Memory => None,
            #[cfg(feature = "redis")]
            Self::Redis(store) => Some(Box::new(redis::Counts(store.clone()))),
        }
    }

    /// Finishes what the store has to do before the node ends.
    pub(crate) async fn close(&self) {
        match self {
            Self::Memory => {}
            #[cfg(feature = "redis")]
            Self::Redis(store) => redis::close(store).await,
        }
    }

    pub(crate) fn limiter(&self, limiter: LimiterBuilder) -> Limiter<Shared> {
        match self {
            Self::Memory => limiter.build().into(),
            #[cfg(feature = "redis")]
            Self::Redis(store) => limiter.build_shared(store.clone()),
        }
    }
}

#[cfg(feature = "redis")]
mod redis {
    use prometheus_client::{
        encoding::{DescriptorEncoder, EncodeMetric},
        metrics::{MetricType, counter::ConstCounter, gauge::ConstGauge},
    };
    use tokenweir_redis::RedisStore;

    use super::{Collector, Duration, StartError, StoreSettings};

    /// How long a node that stops waits to tell Redis what it admitted during an outage.
    const LAST_CATCH_UP: Duration = Duration::from_secs(5);

    pub(super) async fn open(
        url: &str,
        settings: &StoreSettings,
    ) -> Result<RedisStore, StartError> {
        let mut store = RedisStore::builder(url);
        if let Some(prefix) = &settings.prefix {
            store = store.prefix(prefix);
        }
        if let Some(timeout) = settings.timeout {
            store = store.timeout(timeout);
        }
        // Building waits for the first attempt to connect.
        let built = tokio::task::spawn_blocking(|| store.build()).await;
        built.map_err(StartError::unusable)?.map_err(StartError::unusable)
    }

    pub(super) async fn close(store: &RedisStore) {
        if tokio::time::timeout(LAST_CATCH_UP, store.caught_up()).await.is_err() {
            let keys = store.stats().keys_owed;
            tracing::error!(
                keys,
                "Redis is still away, so usage and releases from the outage are lost"
            );
        }
    }

    #[derive(Debug)]
    pub(super) struct Counts(pub(super) RedisStore);

    impl Collector for Counts {
        fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> std::fmt::Result {
            let stats = self.0.stats();
            for (name, about, count) in [
                ("store_calls", "Round trips to Redis that carried commits.", stats.calls),
                ("store_commits", "Groups of keys that Redis confirmed or wrote.", stats.commits),
                ("store_conflicts", "Groups of keys that were decided again.", stats.conflicts),
                ("store_undone", "Requests whose charge was taken back.", stats.undone),
                ("store_unreadable", "Stored values that could not be read.", stats.unreadable),
            ] {
                let metric = encoder.encode_descriptor(name, about, None, MetricType::Counter)?;
                ConstCounter::new(count).encode(metric)?;
            }
            let about = "Keys with usage from an outage that Redis has yet to hear of.";
            let owed =
                encoder.encode_descriptor("store_keys_owed", about, None, MetricType::Gauge)?;
            ConstGauge::new(stats.keys_owed).encode(owed)
        }
    }
}
