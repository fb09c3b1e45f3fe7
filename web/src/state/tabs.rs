//! Each tab saves its work under a key of its own, which it remembers over a reload.

use leptos::prelude::window;
use tokenweir_web_model::history::Earlier;
use tokenweir_web_model::stored::StoredError;

use super::storage;
use crate::browser::unique_name;

const PREFIX: &str = "tokenweir.tab.";

/// In `sessionStorage`, which is the tab's own.
const OWN_KEY: &str = "tokenweir.tab";

/// Where version 1 has the work of all tabs.
pub(super) const SHARED_KEY: &str = "tokenweir.work";

/// The work of this many other tabs is kept, open or closed.
const MAX_OTHERS: usize = 10;

/// Returns the key that this tab had before its reload, or else a new one.
pub(super) fn own_key() -> String {
    let kept =
        window().session_storage().ok().flatten().and_then(|it| it.get_item(OWN_KEY).ok()?);
    kept.unwrap_or_else(new_key)
}

pub(super) fn new_key() -> String {
    let key = format!("{PREFIX}{}", unique_name());
    // Without it, a reload opens the newest work of any tab.
    _ = window().session_storage().ok().flatten().map(|it| it.set_item(OWN_KEY, &key));
    key
}

/// Returns each tab's key and work, the newest first.
pub(super) fn all(mut on_error: impl FnMut(StoredError)) -> Vec<(String, Earlier)> {
    let read = |key: String| Some((key.clone(), storage::load(&key).map_err(&mut on_error).ok()??));
    let mut tabs: Vec<(_, Earlier)> =
        storage::keys_under(PREFIX).into_iter().filter_map(read).collect();
    tabs.sort_unstable_by(|a, b| b.1.replaced_at.total_cmp(&a.1.replaced_at));
    tabs
}

/// Removes the oldest work of other tabs, and any that says nothing new. A tab that is still open
/// hears of that, and saves its work again.
pub(super) fn tidy(own_key: &str) {
    let (own, others): (Vec<_>, Vec<_>) = all(drop).into_iter().partition(|it| it.0 == own_key);
    let mut kept = Vec::from_iter(own.into_iter().map(|(_, own)| own.work));
    for (key, Earlier { work, .. }) in others {
        let is_known = work.is_sample() || kept.iter().any(|other| other.has_same_inputs(&work));
        if is_known || kept.len() > MAX_OTHERS {
            storage::remove(&key);
        } else {
            kept.push(work);
        }
    }
}
