//! What forward-auth and Envoy's gRPC share: both ask on behalf of an end user, who may lie.

mod misconfigured;
mod trust;
pub(crate) mod value;

pub(crate) use misconfigured::{Misconfigured, MisconfiguredLog};
pub(crate) use trust::{Trust, TrustSettings};

/// Tells a proxy why a request is denied, where one status stands for several reasons.
pub(crate) const REASON_HEADER: &str = "x-tokenweir-reason";

/// Stands for a decision's `banned`, and is left out where that is.
pub(crate) const BANNED_HEADER: &str = "x-tokenweir-banned";
