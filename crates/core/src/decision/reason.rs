use core::fmt;

use serde::{Deserialize, Serialize};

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
    /// A resource with `"action": "block"` matches it.
    Blocked,
}

impl Reason {
    /// Whether the request may go ahead.
    #[inline]
    pub fn allows(self) -> bool {
        self == Self::Ok
    }

    /// The status of an HTTP response that enforces it: 200, 429, 403 or 503.
    pub fn http_status(self) -> u16 {
        match self {
            Self::Ok => 200,
            Self::RateLimited => 429,
            Self::UnknownClient | Self::Blocked => 403,
            Self::StoreUnavailable => 503,
        }
    }

    /// The name in JSON, such as `RATE_LIMITED`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "OK",
            Self::RateLimited => "RATE_LIMITED",
            Self::UnknownClient => "UNKNOWN_CLIENT",
            Self::StoreUnavailable => "STORE_UNAVAILABLE",
            Self::Blocked => "BLOCKED",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
