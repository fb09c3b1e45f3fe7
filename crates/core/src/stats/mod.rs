//! Counts of decisions.

mod table;

use serde::Serialize;
pub use table::StatsTable;

use crate::Reason;

/// How many of one client's requests were allowed and denied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct ClientStats {
    /// The requests that were allowed.
    allowed: u64,
    /// The requests that were denied.
    denied: u64,
}

impl ClientStats {
    /// The requests that were allowed.
    #[inline]
    pub fn allowed(self) -> u64 {
        self.allowed
    }

    /// The requests that were denied.
    pub fn denied(self) -> u64 {
        self.denied
    }

    #[inline]
    fn count(&mut self, allowed: bool) {
        self.allowed += u64::from(allowed);
        self.denied += u64::from(!allowed);
    }

    fn plus(self, other: Self) -> Self {
        Self { allowed: self.allowed + other.allowed, denied: self.denied + other.denied }
    }
}

/// How the requests of one replay were decided.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    /// The requests that were allowed.
    allowed: u64,
    /// The requests that a rule denied.
    rate_limited: u64,
    /// The requests of clients that the config refuses.
    unknown_client: u64,
    /// The requests that a resource blocked. It is left out if there were none.
    #[serde(skip_serializing_if = "is_zero")]
    #[cfg_attr(feature = "typescript", tsify(optional))]
    blocked: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Totals {
    /// The requests that were allowed.
    pub fn allowed(self) -> u64 {
        self.allowed
    }

    /// The requests that a rule denied.
    pub fn rate_limited(self) -> u64 {
        self.rate_limited
    }

    /// The requests of clients that the config refuses.
    pub fn unknown_client(self) -> u64 {
        self.unknown_client
    }

    /// The requests that a resource blocked.
    pub fn blocked(self) -> u64 {
        self.blocked
    }

    #[inline]
    #[doc(hidden)]
    pub fn count(&mut self, reason: Reason) {
        self.allowed += u64::from(reason == Reason::Ok);
        self.rate_limited += u64::from(reason == Reason::RateLimited);
        self.unknown_client += u64::from(reason == Reason::UnknownClient);
        self.blocked += u64::from(reason == Reason::Blocked);
    }
}
