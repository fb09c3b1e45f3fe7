//! What a replay tells.

use std::collections::BTreeMap;

use serde::Serialize;
use tokenweir_logs::Reading;

use crate::{Agreement, BannedKey, RetryReport, Timeline, UnfollowedReport, Waits};

/// How a config decides some logs. Times are in milliseconds since the Unix epoch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ReplayReport {
    /// The requests that were allowed.
    pub allowed: u64,
    /// The requests that a rule denied.
    pub rate_limited: u64,
    /// The same, with each client's requests of a second spread evenly over it. It is there only
    /// if all times are whole seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate_limited_if_spread: Option<u64>,
    /// The requests of clients that the config refuses.
    pub unknown_client: u64,
    /// The requests that a resource blocked.
    pub blocked: u64,
    /// The rows of a decision log that say `STORE_UNAVAILABLE`. They are not decided again.
    pub store_unavailable: u64,
    /// Its other rows that say `degraded`. Nor are they.
    pub degraded: u64,
    /// The minute of the clock with the most rate-limited requests, and the earliest among equals.
    pub worst_minute: Option<WorstMinute>,
    /// Each client that sent a request, other than as an unknown client.
    pub clients: BTreeMap<String, ClientReport>,
    /// Each client that the config refuses, with how many requests it sent.
    pub unknown_clients: BTreeMap<String, u64>,
    /// Each enforced rule. In a plan file, each plan.
    pub rules: BTreeMap<String, RuleReport>,
    /// Each shadow rule, and each rule in a dry run, with what it would have denied.
    pub shadow_rules: BTreeMap<String, RuleReport>,
    /// How many bans enforced rules began.
    pub bans: u64,
    /// Each key that one of them banned, the longest banned first.
    pub banned_keys: Vec<BannedKey>,
    /// The same for shadow rules, whose bans deny nothing.
    pub shadow_banned_keys: Vec<BannedKey>,
    /// Each resource that blocks.
    pub blocks: BTreeMap<String, BlockReport>,
    /// Each shadow block, with what it would have denied.
    pub shadow_blocks: BTreeMap<String, BlockReport>,
    /// Each resource. A plan file has none.
    pub resources: BTreeMap<String, ResourceReport>,
    /// The counts by the attributes that were asked for, the most denied first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<GroupReport>>,
    /// Those attributes, in the order in which they were asked for.
    #[serde(skip)]
    pub grouped_by: Vec<String>,
    /// The allowed requests that were held, if the config can hold any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delays: Option<Waits>,
    /// What retries did, if there were to be any. All else counts each row once, by its last try.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retries: Option<RetryReport>,
    /// Under an nginx config, how the verdicts compare with the logs' `$limit_req_status`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agreement: Option<Agreement>,
    /// The rows that could meet what such a config has and cannot be followed, if there are any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unfollowed: Option<UnfollowedReport>,
    /// The `allowed` and the `denied` over time.
    pub timeline: Timeline,
    /// How many rows were decided and not reported, if rows were chosen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_out_rows: Option<u64>,
    /// How the logs were read.
    #[serde(flatten)]
    pub reading: Reading,
}

/// The minute with the most denials.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct WorstMinute {
    /// When it begins.
    pub start_ms: u64,
    /// The requests that were rate-limited in it.
    pub denied: u64,
}

/// How one client fared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ClientReport {
    /// Its requests that were allowed.
    pub allowed: u64,
    /// Its requests that were rate-limited or blocked.
    pub denied: u64,
    /// The time of the first request that it was denied.
    pub first_denial_ms: Option<u64>,
    /// Its most denials in a row, and the first such run among equals.
    pub longest_run: Option<DenialRun>,
    /// The user agent of that first request, if it was read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_agent: Option<String>,
    /// How many of its allowed requests were held, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delayed: Option<u64>,
    /// For how long at most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub longest_delay_ms: Option<u64>,
}

/// Denials of one client with no allowed request of its own between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct DenialRun {
    /// How many there were.
    pub denied: u64,
    /// The time of the earliest.
    pub start_ms: u64,
    /// The time of the latest.
    pub end_ms: u64,
}

/// What one rule did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RuleReport {
    /// The requests that met it.
    pub requests: u64,
    /// The requests whose decision names it. Over all enforced rules they add up to `rateLimited`.
    pub denied: u64,
    /// The requests that it did not allow, even where another rule had a longer wait.
    pub over_limit: u64,
}

/// What one resource with `"action": "block"` did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[non_exhaustive]
pub struct BlockReport {
    /// The requests whose decision names it. Over all enforced blocks they add up to `blocked`.
    pub denied: u64,
    /// How many of those each client sent.
    pub clients: BTreeMap<String, u64>,
}

/// How the requests that got one resource fared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ResourceReport {
    /// Those that were allowed.
    pub allowed: u64,
    /// Those that were denied, by any rule or block.
    pub denied: u64,
}

/// How the requests with some values fared. One with several resources counts in the group of each.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct GroupReport {
    /// The value of each attribute.
    pub by: BTreeMap<String, String>,
    /// The requests that were allowed.
    pub allowed: u64,
    /// Those that were denied, for any reason.
    pub denied: u64,
    /// What the allowed ones cost in the end, by their resources.
    pub allowed_cost: u64,
    /// What the denied ones would have.
    pub denied_cost: u64,
}
