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

    /// The store's own metrics, if it has any.
    pub(crate) fn collector(&self) -> Option<Box<dyn Collector>> {
        match self {
            Self::Memory => None,
            #[cfg(feature = "redis")]
            Self::Redis(store) => Some(Box::new(redis::Counts(store.clone()))),
        }
    }

    pub(crate) fn into_limiter(self, limiter: LimiterBuilder) -> Limiter<Shared> {
        match self {
            Self::Memory => limiter.build().into(),
            #[cfg(feature = "redis")]
            Self::Redis(store) => limiter.build_shared(store),
        }
    }
}

#[cfg(feature = "redis")]
mod redis {
    use prometheus_client::{
        encoding::{DescriptorEncoder, EncodeMetric},
        metrics::{MetricType, counter::ConstCounter},
    };
    use tokenweir_redis::RedisStore;

    use super::{Collector, StartError, StoreSettings};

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
        let store = store.build().map_err(StartError::unusable)?;
        // The first requests need not wait for a connection. The store logs a failure, and tries on.
        _ = store.ready().await;
        Ok(store)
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
            Ok(())
        }
    }
}
