//! The form in which the browser's storage holds a value.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::work::Work;

/// The version that is written.
const VERSION: u32 = 2;

/// A value that is kept in storage.
pub trait Stored: Serialize + DeserializeOwned {
    /// Fills in what version 1 did not have.
    fn upgrade_from_v1(&mut self) {}
}

impl Stored for bool {}

impl Stored for Work {
    fn upgrade_from_v1(&mut self) {
        Self::upgrade_from_v1(self);
    }
}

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
pub fn encode<T: Stored>(value: &T) -> serde_json::Result<String> {
    serde_json::to_string(&Versioned { version: VERSION, value })
}

/// Opens what [`encode`] wrote, in this release or an earlier one.
pub fn decode<T: Stored>(text: &str) -> Result<T, StoredError> {
    let stored: Versioned<&RawValue> =
        serde_json::from_str(text).map_err(|_| StoredError::Damaged)?;
    if stored.version > VERSION {
        return Err(StoredError::Newer);
    }
    let mut value: T =
        serde_json::from_str(stored.value.get()).map_err(|_| StoredError::Damaged)?;
    if stored.version == 1 {
        value.upgrade_from_v1();
    }
    Ok(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unreadable_text_says_why() {
        assert_eq!(decode::<Work>(r#"{"version":1,"val"#), Err(StoredError::Damaged));
        assert_eq!(decode::<Work>(r#"{"version":3,"value":7}"#), Err(StoredError::Newer));
    }
}
