use std::{fmt, sync::Arc, time::Duration};

use tokenweir::Clock;

use crate::{Error, RedisStore, url::StoreUrl};

const MAX_PREFIX_BYTES: usize = 256;
const MAX_TIMEOUT: Duration = Duration::from_secs(600);

/// Connecting takes several round trips, and no request waits for it, so it gets at least this.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) prefix: String,
    pub(crate) timeout: Duration,
    pub(crate) test_clock: Option<Arc<dyn Clock>>,
}

impl Settings {
    pub(crate) fn connect_timeout(&self) -> Duration {
        self.timeout.max(CONNECT_TIMEOUT)
    }
}

/// Sets up a [`RedisStore`]. It comes from [`RedisStore::builder`].
#[must_use]
pub struct RedisStoreBuilder {
    url: Result<StoreUrl, Error>,
    settings: Settings,
}

impl RedisStoreBuilder {
    pub(crate) fn new(url: &str) -> Self {
        let (prefix, timeout) = ("tokenweir:".into(), Duration::from_millis(250));
        Self { url: url.parse(), settings: Settings { prefix, timeout, test_clock: None } }
    }

    /// Sets what every key begins with, `tokenweir:` by default. Nodes share usage if it is equal.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.settings.prefix = prefix.into();
        self
    }

    /// Sets how long Redis may take to answer a call, 250 ms by default. After that it counts as
    /// down, and the limiter's [`OnStoreFailure`](tokenweir::OnStoreFailure) decides.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = timeout;
        self
    }

    /// For tests: takes the time from a clock in place of Redis's. Every node needs the same one.
    ///
    /// Redis cannot follow it, so each key stays for an hour longer.
    #[doc(hidden)]
    pub fn test_clock(mut self, clock: impl Clock) -> Self {
        self.settings.test_clock = Some(Arc::new(clock));
        self
    }

    /// Starts the store, and blocks until its first attempt to reach Redis has ended. Redis need
    /// not be up, and one that is silent is waited for no longer than ten seconds.
    ///
    /// # Errors
    ///
    /// If the URL or a setting is invalid, or a certificate cannot be read. If Redis refuses the
    /// login. If it says that it evicts keys, and the URL does not have `eviction=accept`.
    pub fn build(self) -> Result<RedisStore, Error> {
        if self.settings.prefix.len() > MAX_PREFIX_BYTES {
            return Err(Error::new(format!("the key prefix is over {MAX_PREFIX_BYTES} bytes")));
        }
        if !(Duration::from_millis(1)..=MAX_TIMEOUT).contains(&self.settings.timeout) {
            return Err(Error::new("the timeout for Redis must be from 1 ms to 10 minutes"));
        }
        RedisStore::start(self.url?, self.settings)
    }
}

impl fmt::Debug for RedisStoreBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Settings { prefix, timeout, .. } = &self.settings;
        let mut fields = f.debug_struct("RedisStoreBuilder");
        fields.field("prefix", prefix).field("timeout", timeout).finish_non_exhaustive()
    }
}
