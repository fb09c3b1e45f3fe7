//! What a caller asks to have added to its decisions.

use axum::http::Uri;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};
use tokenweir::Decision;
use tokenweir_core::{Quoted, driver::Detail};

use super::{Problem, parameter};

#[derive(Clone, Copy)]
pub(super) struct Asked {
    pub(super) detail: Detail,
    pub(super) headers: bool,
    /// Whether a batch goes on without the requests that the config refuses.
    pub(super) skips_bad: bool,
}

/// What came of one request of a batch.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "BatchAnswer")]
pub(super) enum Answer<'a> {
    Plain(&'a Decision),
    /// With `?skipBad=true`, for a request that the config refuses.
    Bad {
        error: String,
    },
    // The schema of a decision has its `headers`.
    #[schemars(skip)]
    WithHeaders {
        #[serde(flatten)]
        decision: &'a Decision,
        #[serde(serialize_with = "headers_of")]
        headers: &'a Decision,
    },
}

impl Asked {
    pub(super) fn by(uri: &Uri) -> Result<Self, Problem> {
        let detail = if switch(uri, "explain")? { Detail::Explanation } else { Detail::Levels };
        Ok(Self { detail, headers: switch(uri, "headers")?, skips_bad: switch(uri, "skipBad")? })
    }

    pub(super) fn answer(self, decision: &Decision) -> Answer<'_> {
        match self.headers {
            true => Answer::WithHeaders { decision, headers: decision },
            false => Answer::Plain(decision),
        }
    }
}

fn headers_of<S: Serializer>(decision: &Decision, json: S) -> Result<S::Ok, S::Error> {
    json.collect_map(decision.headers())
}

pub(super) fn switch(uri: &Uri, name: &str) -> Result<bool, Problem> {
    match parameter(uri, name).map(|value| value.to_ascii_lowercase()).as_deref() {
        None | Some("false" | "0") => Ok(false),
        Some("true" | "1" | "") => Ok(true),
        Some(other) => Err(Problem::bad_request(format!(
            "`{name}` must be `true` or `false`, and is {}",
            Quoted(other)
        ))),
    }
}
