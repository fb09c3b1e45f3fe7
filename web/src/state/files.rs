//! The bytes of logs that are too large for the editor.
//!
//! They stay in memory as blobs, which are only handles, and a copy goes to the browser's cache
//! storage so that they survive a reload.

use std::collections::BTreeMap;

use leptos::prelude::*;
use tokenweir_web_model::log::{LogFile, Part};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, Cache, Request, Response};

use super::App;
use crate::browser::unique_name;

const CACHE: &str = "tokenweir.files.v1";

/// The largest log that is copied to storage.
const MAX_KEPT_BYTES: f64 = (256 << 20) as f64;

#[derive(Clone, Copy)]
pub(super) struct Files {
    blobs: StoredValue<BTreeMap<String, Blob>, LocalStorage>,
    /// The first lines of each file, by its key.
    pub(super) previews: RwSignal<BTreeMap<String, String>>,
}

impl Files {
    pub(super) fn new() -> Self {
        Self { blobs: StoredValue::new_local(BTreeMap::new()), previews: RwSignal::default() }
    }

    /// Returns a file's bytes, from this visit or an earlier one.
    pub(super) async fn blob(self, file: &LogFile) -> Result<Blob, JsValue> {
        if let Some(blob) = self.blobs.with_value(|blobs| blobs.get(&file.key).cloned()) {
            return Ok(blob);
        }
        let kept = JsFuture::from(cache().await?.match_with_str(&address(&file.key))).await?;
        JsFuture::from(kept.dyn_into::<Response>()?.blob()?).await?.dyn_into()
    }

    /// Copies a file to storage, unless it is there already. Returns whether it now is.
    pub(super) async fn keep(self, file: &LogFile) -> Result<bool, JsValue> {
        if file.size() > MAX_KEPT_BYTES {
            return Ok(false);
        }
        let (cache, address) = (cache().await?, address(&file.key));
        if JsFuture::from(cache.match_with_str(&address)).await?.is_undefined() {
            let response = Response::new_with_opt_blob(Some(&self.blob(file).await?))?;
            JsFuture::from(cache.put_with_str(&address, &response)).await?;
        }
        Ok(true)
    }
}

impl App {
    /// Joins named blobs into one log, without bringing their text into the page.
    pub(crate) fn keep_blobs(self, files: Vec<(String, Blob)>) -> Result<LogFile, JsValue> {
        let blobs: js_sys::Array = files.iter().map(|(_, blob)| blob).collect();
        let key = unique_name();
        self.files.blobs.write_value().insert(key.clone(), Blob::new_with_blob_sequence(&blobs)?);
        let parts = files.into_iter().map(|(name, blob)| Part { name, size: blob.size() });
        Ok(LogFile { key, parts: parts.collect(), edited_start: None })
    }
}

/// Removes the copies of all files but those with these keys.
pub(super) async fn forget_all_but(keys: &[String]) -> Result<(), JsValue> {
    let cache = cache().await?;
    for request in js_sys::Array::from(&JsFuture::from(cache.keys()).await?) {
        let url = request.unchecked_into::<Request>().url();
        if !keys.iter().any(|key| url.ends_with(&address(key))) {
            JsFuture::from(cache.delete_with_str(&url)).await?;
        }
    }
    Ok(())
}

async fn cache() -> Result<Cache, JsValue> {
    let caches = window().caches()?;
    // Pages that are served over plain HTTP have none, except on localhost.
    if caches.is_undefined() {
        return Err(JsValue::UNDEFINED);
    }
    JsFuture::from(caches.open(CACHE)).await?.dyn_into()
}

/// Cache storage names its entries by URL. Nothing is ever fetched from it.
fn address(key: &str) -> String {
    format!("/kept-log/{key}")
}
