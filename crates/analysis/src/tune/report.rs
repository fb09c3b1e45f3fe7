//! What tuning tells.

use std::{collections::BTreeMap, io};

use serde::Serialize;
use tokenweir_logs::{LogError, Reading};

/// Limits that fit some logs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TuneReport {
    /// For each plan or rule in the config's order, an answer for each refill in the order given.
    pub options: Vec<TunedLimit>,
    /// For each plan or rule, some amounts at its own refill, from one that hurts most keys up to one
    /// that hurts none.
    #[doc(hidden)]
    #[serde(skip)]
    pub trade_offs: Vec<TunedLimit>,
    /// The suggested options, ready to paste: a whole JSON policy, the lines of a plan file's plans,
    /// or those of an nginx config that change.
    pub config: Option<String>,
    /// How many rows were not chosen, if there was a choice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_out_rows: Option<u64>,
    /// How the logs were read.
    #[serde(flatten)]
    pub reading: Reading,
}

/// Amounts that fit: a token bucket's `refill`, `per` and `capacity`, or another kind's `limit`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TunedLimit {
    /// The plan or rule of the config that it is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The resource that it is for, if each was to have its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,
    /// The rule's override that it is for, counted from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub override_index: Option<usize>,
    /// Whether it is for the rule and all its overrides, whose keys carry usage between them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(feature = "typescript", tsify(optional))]
    pub covers_overrides: bool,
    /// The tokens that a bucket gains each `per`.
    #[serde(skip_serializing_if = "is_zero")]
    #[cfg_attr(feature = "typescript", tsify(optional))]
    pub refill: u64,
    /// The time in which it gains them, as a policy writes it.
    #[serde(skip_serializing_if = "String::is_empty")]
    #[cfg_attr(feature = "typescript", tsify(optional))]
    pub per: String,
    /// A bucket's least capacity that does what was asked, with any headroom.
    #[serde(skip_serializing_if = "is_zero")]
    #[cfg_attr(feature = "typescript", tsify(optional))]
    pub capacity: u64,
    /// For a `limit_req`, the refill as nginx writes it, such as `10r/s`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate: Option<String>,
    /// Its `burst`, which is one less than the capacity.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub burst: Option<u64>,
    /// How long it then takes to fill.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fill_ms: Option<u64>,
    /// The same answer for a window or a `concurrency` rule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<u64>,
    /// How many requests it denies.
    pub denied: u64,
    /// How many requests it decides.
    pub requests: u64,
    /// How many keys those have.
    pub keys: u64,
    /// How many of the keys it ever denies.
    pub keys_denied: u64,
    /// Those keys, up to 1,000 of them, the one that needs most first.
    pub keys_above: Vec<KeyAbove>,
    /// The client that is denied the largest share of its own requests.
    pub worst_client: Option<WorstClient>,
    /// The client whose key needs the most.
    pub client: Option<String>,
    /// That key.
    pub key: BTreeMap<String, String>,
    /// The time of the request at which it does so.
    pub peak_ms: Option<u64>,
    /// Whether this is the option in the report's `config`.
    pub suggested: bool,
}

impl TunedLimit {
    /// Its `capacity` or its `limit`.
    pub fn amount(&self) -> u64 {
        self.limit.unwrap_or(self.capacity)
    }
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

/// A key that needs more than an answer gives it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct KeyAbove {
    /// The value of each attribute in the rule's key.
    pub key: BTreeMap<String, String>,
    /// The client of its first request.
    pub client: String,
    /// The least capacity, limit or `burst` under which it is never denied.
    pub needs: u64,
    /// Its requests that are denied.
    pub denied: u64,
    /// All of its requests.
    pub requests: u64,
}

/// The client that an answer hits hardest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct WorstClient {
    /// Its id.
    pub client: String,
    /// Its requests that are denied.
    pub denied: u64,
    /// All of its requests that meet the rule.
    pub requests: u64,
}

/// Why tuning gave no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TuneError {
    /// An option is out of range, or the config has nothing to tune.
    #[error("{0}")]
    Options(String),
    /// The logs could not be read.
    #[error(transparent)]
    Log(#[from] LogError),
    /// The notes on long logs could not be kept in a temporary file.
    #[error("cannot use a temporary file: {0}. Set `TMPDIR` to a folder that has room")]
    Storage(#[from] io::Error),
}
