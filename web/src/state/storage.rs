//! Versioned values in `localStorage`.

use leptos::prelude::window;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokenweir_web_model::stored::{self, StoredError};

pub(super) const WORK: &str = "tokenweir.work";
pub(super) const HISTORY: &str = "tokenweir.history";
pub(super) const DARK: &str = "tokenweir.dark";

/// Why a value was not saved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NotSaved {
    Disabled,
    Full,
}

fn storage() -> Option<web_sys::Storage> {
    window().local_storage().ok().flatten()
}

/// Returns the value under `key`. One that cannot be read is first copied aside, so that saving
/// over it does not destroy it.
pub(super) fn load<T: DeserializeOwned>(key: &str) -> Result<Option<T>, StoredError> {
    let Some(storage) = storage() else { return Ok(None) };
    let Ok(Some(text)) = storage.get_item(key) else { return Ok(None) };
    stored::decode(&text).map(Some).inspect_err(|_| {
        _ = storage.set_item(&format!("{key}.unreadable"), &text);
    })
}

pub(super) fn save<T: Serialize>(key: &str, value: &T) -> Result<(), NotSaved> {
    let storage = storage().ok_or(NotSaved::Disabled)?;
    let text = stored::encode(value).map_err(|_| NotSaved::Full)?;
    storage.set_item(key, &text).map_err(|_| NotSaved::Full)
}
