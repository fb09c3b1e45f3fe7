//! Counts of decisions.

use serde::Serialize;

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
    #[doc(hidden)]
    pub fn new(allowed: u64, denied: u64) -> Self {
        Self { allowed, denied }
    }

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
    pub(crate) fn count(&mut self, allowed: bool) {
        self.allowed += u64::from(allowed);
        self.denied += u64::from(!allowed);
    }

    /// Adds what was counted while the client was listed to what was counted while it was not.
    #[doc(hidden)]
    pub fn merge(listed: Option<Self>, unlisted: Option<Self>) -> Option<Self> {
        let parts = listed.into_iter().chain(unlisted);
        parts.reduce(|a, b| Self::new(a.allowed + b.allowed, a.denied + b.denied))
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

    #[inline]
    #[doc(hidden)]
    pub fn count(&mut self, reason: Reason) {
        self.allowed += u64::from(reason == Reason::Ok);
        self.rate_limited += u64::from(reason == Reason::RateLimited);
        self.unknown_client += u64::from(reason == Reason::UnknownClient);
    }
}
