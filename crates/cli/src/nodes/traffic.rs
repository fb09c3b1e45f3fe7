//! A node's recent rows.

use std::borrow::Cow;

use serde::Deserialize;

use super::{Node, node::header};
use crate::failure::Failure;

/// Some 10 MB, which a node does not wait long to be rid of.
const ROWS_IN_A_CALL: &str = "30000";

/// Reads a node's rows, and then those that have come since.
pub(crate) struct Follower {
    pub(crate) since: Option<String>,
    pub(crate) only_denied: bool,
    pub(crate) cursor: Option<String>,
}

/// What is read here of a line of the decision log.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Row<'a> {
    pub(crate) timestamp_ms: u64,
    #[serde(borrow)]
    pub(crate) client_id: Cow<'a, str>,
    pub(crate) method: Cow<'a, str>,
    pub(crate) path: Cow<'a, str>,
    pub(crate) allowed: Option<bool>,
    #[serde(borrow)]
    pub(crate) reason: Cow<'a, str>,
    pub(crate) rule: Option<String>,
    pub(crate) banned: bool,
    pub(crate) shadow_denied: Vec<String>,
    pub(crate) lost_rows: u64,
}

impl<'a> Row<'a> {
    pub(crate) fn of(line: &'a [u8]) -> Self {
        serde_json::from_slice(line).unwrap_or_default()
    }

    /// Each line of a log, with its line end.
    pub(crate) fn lines(log: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
        log.split_inclusive(|&byte| byte == b'\n')
    }
}

impl Follower {
    pub(crate) fn all(since: Option<String>) -> Self {
        Self { since, only_denied: false, cursor: None }
    }

    /// The rows that it has not returned yet.
    pub(crate) fn next_rows(&mut self, node: &Node) -> Result<Vec<u8>, Failure> {
        let (mut rows, mut cursor) = (Vec::new(), self.cursor.clone());
        loop {
            let start =
                cursor.map(|it| ("cursor", it)).or(self.since.clone().map(|it| ("since", it)));
            let call = node.get("/v1/traffic").query("limit", ROWS_IN_A_CALL).query_pairs(start);
            let call = call.query_pairs(self.only_denied.then_some(("only", "denied")));
            let answer = node.accepted(node.receive(call.call())?)?;
            cursor =
                Some(header(&answer, "x-tokenweir-cursor").ok_or_else(|| node.strange_answer())?);
            rows.extend(answer.body());
            if header(&answer, "x-tokenweir-more").is_none() {
                self.cursor = cursor;
                return Ok(rows);
            }
        }
    }
}
