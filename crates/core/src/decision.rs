//! The answer to a request.

use alloc::boxed::Box;
use core::fmt;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use smol_str::SmolStr;

use crate::{LeaseId, RuleExplanation, headers::Quota};

/// Why a request was allowed or denied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum Reason {
    /// Every rule allows it.
    #[default]
    Ok,
    /// A rule denies it.
    RateLimited,
    /// The config does not list the client, and refuses those that it does not.
    UnknownClient,
    /// A live driver could not reach its store, or has no room for a new key.
    StoreUnavailable,
}

impl Reason {
    /// Whether the request may go ahead.
    #[inline]
    pub fn allows(self) -> bool {
        self == Self::Ok
    }

    /// The name in JSON, such as `RATE_LIMITED`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "OK",
            Self::RateLimited => "RATE_LIMITED",
            Self::UnknownClient => "UNKNOWN_CLIENT",
            Self::StoreUnavailable => "STORE_UNAVAILABLE",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// The answer to one request. Verdicts are exact, and numbers are at most 2^53 − 1.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    /// Whether the request may go ahead.
    pub(crate) allowed: bool,
    /// Why, or why not.
    pub(crate) reason: Reason,
    /// The whole tokens left in the tightest enforced rule.
    pub(crate) remaining: Option<u64>,
    /// That rule's capacity or limit.
    pub(crate) limit: Option<u64>,
    /// The time until that rule is unused again.
    pub(crate) reset_after_ms: Option<u64>,
    /// If rate-limited, the least wait after which the request would pass, unless it never would.
    pub(crate) retry_after_ms: Option<u64>,
    /// If rate-limited, the denying rule with the longest wait.
    pub(crate) rule: Option<SmolStr>,
    /// How long an allowed request should be held.
    pub(crate) delay_ms: u64,
    /// The shadow rules that would have denied it.
    pub(crate) shadow_denied: SmallVec<[SmolStr; 1]>,
    /// Whether it was decided without the store.
    pub(crate) degraded: bool,
    /// What to release when the request ends, if it holds something.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schemas", schemars(with = "Option<SmolStr>"))]
    pub(crate) lease_id: Option<LeaseId>,
    /// Each rule's part, if that was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) explanation: Option<Box<[RuleExplanation]>>,
    #[serde(skip)]
    pub(crate) quota: Quota,
}

impl Decision {
    /// Whether the request may go ahead.
    #[inline]
    pub fn allowed(&self) -> bool {
        self.allowed
    }

    /// Why, or why not.
    #[inline]
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// The whole tokens left in the tightest enforced rule. `None` if the request met none, and 0
    /// for an unknown client.
    #[inline]
    pub fn remaining(&self) -> Option<u64> {
        self.remaining
    }

    /// That rule's capacity or limit.
    pub fn limit(&self) -> Option<u64> {
        self.limit
    }

    /// The time until that rule is unused again.
    pub fn reset_after_ms(&self) -> Option<u64> {
        self.reset_after_ms
    }

    /// If rate-limited, the least wait after which the request would pass with no other traffic.
    /// `None` if it never would. For `concurrency` it counts on expiry, so it is an upper bound.
    pub fn retry_after_ms(&self) -> Option<u64> {
        self.retry_after_ms
    }

    /// If rate-limited, the denying rule with the longest wait. For a plan file, the plan.
    pub fn rule(&self) -> Option<&str> {
        self.rule.as_deref()
    }

    /// How long an allowed request should be held, rounded up.
    #[inline]
    pub fn delay_ms(&self) -> u64 {
        self.delay_ms
    }

    /// The shadow rules that would have denied the request, each once.
    pub fn shadow_denied(&self) -> impl ExactSizeIterator<Item = &str> {
        self.shadow_denied.iter().map(SmolStr::as_str)
    }

    /// Whether a live driver decided without its store.
    pub fn degraded(&self) -> bool {
        self.degraded
    }

    /// What to release when the request ends, if it holds something.
    #[inline]
    pub fn lease_id(&self) -> Option<&LeaseId> {
        self.lease_id.as_ref()
    }

    /// Each rule's part in the decision. Empty unless an explanation was asked for.
    pub fn explanation(&self) -> &[RuleExplanation] {
        self.explanation.as_deref().unwrap_or_default()
    }

    /// The name of the tightest rule, and its window in seconds, which is 0 if it has none.
    #[doc(hidden)]
    pub fn quota(&self) -> (&str, u32) {
        (&self.quota.name, self.quota.window_s)
    }

    /// The answer of a live driver that has no store to ask: it lets in, or refuses.
    #[doc(hidden)]
    pub fn without_store(allowed: bool) -> Self {
        Self::bare(if allowed { Reason::Ok } else { Reason::StoreUnavailable })
    }

    /// What a decision log says of a request that a replay does not decide.
    #[doc(hidden)]
    pub fn undecided(reason: Reason, degraded: bool) -> Self {
        Self { degraded, ..Self::bare(reason) }
    }

    /// Marks the decision as made without the shared store.
    #[doc(hidden)]
    #[must_use]
    pub fn into_degraded(self) -> Self {
        Self { degraded: true, ..self }
    }
}
