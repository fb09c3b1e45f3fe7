//! What a diff tells.

use std::collections::BTreeMap;

use serde::Serialize;
use tokenweir_core::Totals;
use tokenweir_logs::Reading;

use crate::{BannedKey, GateVerdict, Held, RetryReport, Timeline, UnmetChange, Waits};

/// How two configs differ on the same requests. A blocked request, or an unknown client's, counts
/// as denied.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct DiffReport {
    /// The requests that the old config allows and the new one denies.
    pub newly_denied: u64,
    /// The same, with each client's requests of a second spread evenly over it. It is there only
    /// if all times are whole seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub newly_denied_if_spread: Option<u64>,
    /// The requests that the old config denies and the new one allows.
    pub newly_allowed: u64,
    /// All decisions under the old config.
    pub old: Totals,
    /// All decisions under the new config.
    pub new: Totals,
    /// Each client for which any decision changes.
    pub clients: BTreeMap<String, Change>,
    /// Each rule or block that newly denies a request, or that denied one which is newly allowed.
    pub rules: BTreeMap<String, Change>,
    /// Each key that an enforced rule of the old config bans, the longest banned first.
    pub old_banned_keys: Vec<BannedKey>,
    /// The same under the new config.
    pub new_banned_keys: Vec<BannedKey>,
    /// Each change between the configs that no row met. The counts say nothing about these.
    pub unmet_changes: Vec<UnmetChange>,
    /// The changes by the attributes that were asked for, the most newly denied first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<GroupChange>>,
    /// Those attributes, in the order in which they were asked for.
    #[serde(skip)]
    pub grouped_by: Vec<String>,
    /// The allowed requests that the old config holds, if either config can hold any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_delays: Option<Waits>,
    /// The same under the new config.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_delays: Option<Waits>,
    /// Each client whose requests are held differently.
    pub delayed_clients: BTreeMap<String, DelayChange>,
    /// What retries do under the old config, if there were to be any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_retries: Option<RetryReport>,
    /// The same under the new config.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_retries: Option<RetryReport>,
    /// The `newlyDenied` and the `newlyAllowed` over time, and the `unchanged`.
    pub timeline: Timeline,
    /// How many rows were decided and not reported, if rows were chosen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_out_rows: Option<u64>,
    /// What a [`Gate`](crate::Gate) has made of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gate: Option<GateVerdict>,
    /// How the logs were read.
    #[serde(flatten)]
    pub reading: Reading,
}

/// The decisions that change for one client, or through one rule or block.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Change {
    /// The requests that only the new config denies.
    pub newly_denied: u64,
    /// The requests that only the new config allows.
    pub newly_allowed: u64,
    /// The time of the earliest that only the new config denies.
    pub first_newly_denied_ms: Option<u64>,
    /// For a client, the user agent of its first request that changes, if that was read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_agent: Option<String>,
}

impl Change {
    pub(super) fn count(&mut self, is_now_allowed: bool, time: u64) {
        if is_now_allowed {
            self.newly_allowed += 1;
        } else {
            self.newly_denied += 1;
            self.first_newly_denied_ms = Some(self.first_newly_denied_ms.unwrap_or(time).min(time));
        }
    }
}

/// How the requests with some values fare. One with several resources counts in the group of each.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct GroupChange {
    /// The value of each attribute.
    pub by: BTreeMap<String, String>,
    /// All of its requests.
    pub requests: u64,
    /// Those that only the new config denies.
    pub newly_denied: u64,
    /// Those that only the new config allows.
    pub newly_allowed: u64,
}

/// The requests of one client that each config holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct DelayChange {
    /// Under the old config.
    pub old: Held,
    /// Under the new one.
    pub new: Held,
}
