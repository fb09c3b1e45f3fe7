//! Versioned values in the browser's storage.

use leptos::prelude::window;
use tokenweir_web_model::stored::{self, Stored, StoredError};

use super::is_launched;

pub(super) const HISTORY: &str = "tokenweir.history";
pub(super) const DARK: &str = "tokenweir.dark";

const SET_ASIDE: &str = ".unreadable";

/// Why a value was not saved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NotSaved {
    Disabled,
    Full,
}

/// What the command opens ends with its tab, since the next program on that port could read it.
fn storage() -> Option<web_sys::Storage> {
    if is_launched() { window().session_storage() } else { window().local_storage() }.ok().flatten()
}

/// Returns the value under `key`. One that cannot be read is moved aside, so that saving over it
/// does not destroy it.
pub(super) fn load<T: Stored>(key: &str) -> Result<Option<T>, StoredError> {
    let Some(storage) = storage() else { return Ok(None) };
    let Ok(Some(text)) = storage.get_item(key) else { return Ok(None) };
    stored::decode(&text).map(Some).inspect_err(|_| {
        if storage.set_item(&format!("{key}{SET_ASIDE}"), &text).is_ok() {
            remove(key);
        }
    })
}

pub(super) fn save<T: Stored>(key: &str, value: &T) -> Result<(), NotSaved> {
    let storage = storage().ok_or(NotSaved::Disabled)?;
    let text = stored::encode(value).map_err(|_| NotSaved::Full)?;
    storage.set_item(key, &text).map_err(|_| NotSaved::Full)
}

pub(super) fn remove(key: &str) {
    _ = storage().map(|storage| storage.remove_item(key));
}

pub(super) fn keys_under(prefix: &str) -> Vec<String> {
    let Some(storage) = storage() else { return Vec::new() };
    let keys = (0..storage.length().unwrap_or(0)).filter_map(|index| storage.key(index).ok()?);
    keys.filter(|key| key.starts_with(prefix) && !key.ends_with(SET_ASIDE)).collect()
}
