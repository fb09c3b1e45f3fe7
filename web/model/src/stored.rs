//! What the browser's storage holds: the current work, and the work that it replaced.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::samples::SAMPLES;
use crate::words::counted;
use crate::work::{Log, Work};

/// The version that is written.
const VERSION: u32 = 1;

/// How many replaced works are kept.
const MAX_EARLIER: usize = 10;

/// Why stored text cannot be opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StoredError {
    /// It is not what this page writes.
    #[error("The work saved in this browser is damaged.")]
    Damaged,
    /// A later release wrote it.
    #[error("The work saved in this browser is from a newer release of tokenweir.")]
    Newer,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    value: T,
}

/// Returns the text to store for `value`.
pub fn encode<T: Serialize>(value: &T) -> serde_json::Result<String> {
    serde_json::to_string(&Versioned { version: VERSION, value })
}

/// Opens what [`encode`] wrote, in this release or an earlier one.
pub fn decode<T: DeserializeOwned>(text: &str) -> Result<T, StoredError> {
    let stored: Versioned<&RawValue> =
        serde_json::from_str(text).map_err(|_| StoredError::Damaged)?;
    if stored.version > VERSION {
        return Err(StoredError::Newer);
    }
    serde_json::from_str(stored.value.get()).map_err(|_| StoredError::Damaged)
}

/// Work that a sample, a link or a file replaced, the newest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History(Vec<Earlier>);

/// One piece of replaced work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Earlier {
    /// When it was replaced, in milliseconds since the epoch.
    pub replaced_at: f64,
    /// The work.
    pub work: Work,
}

impl History {
    /// Returns the entries, the newest first.
    pub fn entries(&self) -> &[Earlier] {
        &self.0
    }

    /// Keeps `work`. An untouched sample is left out, so that browsing the samples never pushes
    /// the user's own work off the end.
    pub fn keep(&mut self, work: Work, now: f64) {
        let mut samples = SAMPLES.iter().filter(|sample| sample.config == work.config);
        if samples.any(|sample| sample.work().has_same_inputs(&work)) {
            return;
        }
        self.0.retain(|earlier| !earlier.work.has_same_inputs(&work));
        self.0.insert(0, Earlier { replaced_at: now, work });
        self.0.truncate(MAX_EARLIER);
    }

    /// Drops the oldest entry to make room, unless it is the only one. Returns whether it did.
    pub fn shrink(&mut self) -> bool {
        self.0.len() > 1 && self.0.pop().is_some()
    }
}

impl Earlier {
    /// Says what it holds, to tell it from the others.
    pub fn description(&self) -> String {
        let lines = |text: &str| counted(text.lines().count() as u64, "line");
        let log = match &self.work.log {
            Log::Text(text) => format!("a log of {}", lines(text)),
            Log::File(file) => file.name(),
        };
        format!("{} of limits, with {log}", lines(&self.work.config))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn browsing_samples_never_pushes_out_own_work() {
        let own = Work { config: "# mine".into(), ..Work::default() };
        let mut history = History::default();
        history.keep(own.clone(), 0.0);
        history.keep(own.clone(), 1.0);
        for sample in SAMPLES.iter().chain(SAMPLES) {
            history.keep(sample.work(), 2.0);
        }

        assert!(!history.shrink());
        assert_eq!(history.entries(), [Earlier { replaced_at: 1.0, work: own }]);
    }

    #[test]
    fn unreadable_text_says_why() {
        assert_eq!(decode::<Work>(r#"{"version":1,"val"#), Err(StoredError::Damaged));
        assert_eq!(decode::<Work>(r#"{"version":2,"value":7}"#), Err(StoredError::Newer));
    }
}
