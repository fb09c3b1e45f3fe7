//! What tuning tells.

use std::collections::BTreeMap;

use serde::Serialize;
use tokenweir_logs::{LogError, Reading};

/// Limits that fit some logs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TuneReport {
    /// For each plan or rule in the config's order, an answer for each refill in the order given.
    pub options: Vec<TunedBucket>,
    /// The suggested options, ready to paste: a whole JSON policy, or the lines of a plan file's plans.
    pub config: Option<String>,
    /// How the logs were read.
    #[serde(flatten)]
    pub reading: Reading,
}

/// A token bucket that fits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TunedBucket {
    /// The plan or rule of the config that it is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The rule's override that it is for, counted from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub override_index: Option<usize>,
    /// Whether it is for the rule and all its overrides, whose keys carry usage between them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub covers_overrides: bool,
    /// The tokens that it gains each `per`.
    pub refill: u64,
    /// The time in which it gains them, as a policy writes it.
    pub per: String,
    /// The least capacity that denies no more than was allowed.
    pub capacity: u64,
    /// How many requests it denies.
    pub denied: u64,
    /// How many requests it decides.
    pub requests: u64,
    /// The client that needs the most capacity at this refill.
    pub client: Option<String>,
    /// The key under which it does so.
    pub key: BTreeMap<String, String>,
    /// The time of the request at which it does so.
    pub peak_ms: Option<u64>,
    /// Whether this is the option in the report's `config`.
    pub suggested: bool,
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
}
