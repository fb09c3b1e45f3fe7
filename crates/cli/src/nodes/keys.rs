//! A node's keys.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Node;
use crate::failure::Failure;

/// What one rule has left for one key.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Level {
    pub(crate) rule: String,
    pub(crate) key: BTreeMap<String, String>,
    pub(crate) shadow: bool,
    pub(crate) limit: u64,
    pub(crate) remaining: u64,
    pub(crate) reset_after_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) banned_for_ms: Option<u64>,
    /// Where several nodes have keys of their own, the one that has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) node: Option<String>,
    #[serde(flatten)]
    rest: BTreeMap<String, Value>,
}

impl Node {
    /// The levels that `filters` admit, up to about `most`, and whether those are all.
    pub(crate) fn keys(
        &self,
        filters: &[(String, String)],
        most: usize,
    ) -> Result<(Vec<Level>, bool), Failure> {
        #[derive(Deserialize)]
        struct Page {
            keys: Vec<Level>,
            cursor: Option<String>,
        }
        let (mut levels, mut cursor) = (Vec::new(), None);
        loop {
            let call = self.get("/v1/keys").query_pairs(filters.iter().cloned());
            let page: Page = self.json(call.query_pairs(cursor.map(|it| ("cursor", it))).call())?;
            levels.extend(page.keys);
            cursor = page.cursor;
            if cursor.is_none() || levels.len() >= most {
                // A key may be on two pages.
                levels.sort_by(|a, b| (&a.rule, &a.key).cmp(&(&b.rule, &b.key)));
                levels.dedup_by(|a, b| (&a.rule, &a.key) == (&b.rule, &b.key));
                return Ok((levels, cursor.is_none()));
            }
        }
    }

    /// Posts to `/v1/keys/VERB`, and returns how many states that has changed.
    pub(crate) fn change_keys(&self, verb: &str, body: &Value) -> Result<u64, Failure> {
        #[derive(Deserialize)]
        struct Changed {
            changed: u64,
        }
        let sent = self.post(&format!("/v1/keys/{verb}")).send(body.to_string());
        self.json(sent).map(|Changed { changed }| changed)
    }
}
