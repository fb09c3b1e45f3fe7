//! How long requests were kept waiting.

use hdrhistogram::Histogram;
use serde::Serialize;

/// How many requests waited, and for how long. The median and the p99 may be off by 1%.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Waits {
    /// How many did.
    pub count: u64,
    /// Half of them waited no longer than this.
    pub median_ms: u64,
    /// 99% of them did not.
    pub p99_ms: u64,
    /// The longest wait.
    pub max_ms: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct WaitCounts {
    histogram: Histogram<u64>,
    max_ms: u64,
}

impl Default for WaitCounts {
    fn default() -> Self {
        Self { histogram: Histogram::new(3).expect("three digits are in range"), max_ms: 0 }
    }
}

impl WaitCounts {
    pub(crate) fn count(&mut self, wait_ms: u64) {
        // It grows to hold any wait that the engine reports.
        _ = self.histogram.record(wait_ms);
        self.max_ms = self.max_ms.max(wait_ms);
    }

    pub(crate) fn report(&self) -> Waits {
        let Self { histogram, max_ms } = self;
        let [median_ms, p99_ms] =
            [0.5, 0.99].map(|it| histogram.value_at_quantile(it).min(*max_ms));
        Waits { count: histogram.len(), median_ms, p99_ms, max_ms: *max_ms }
    }
}
