//! The resources that a request got, as its explanation has them.

use alloc::vec::Vec;

use serde::Serialize;
use smol_str::SmolStr;

use crate::Reason;

/// What a resource does to a request in place of charging rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum ResourceAction {
    /// Allows it, and no rule is met.
    Exempt,
    /// Denies it, and no rule is met.
    Block,
}

impl ResourceAction {
    pub(crate) fn reason(self) -> Reason {
        match self {
            Self::Exempt => Reason::Ok,
            Self::Block => Reason::Blocked,
        }
    }
}

/// One resource that a request got.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct ResourceExplanation {
    /// The resource's name.
    pub(crate) name: SmolStr,
    /// What it does in place of charging rules, if anything.
    pub(crate) action: Option<ResourceAction>,
    /// Whether its block is only reported.
    pub(crate) shadow: bool,
    /// The group that it is in.
    pub(crate) group: Option<SmolStr>,
    /// The later resources of that group, which the request matches too but did not get.
    pub(crate) hid: Vec<SmolStr>,
}

impl ResourceExplanation {
    /// The resource's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it does in place of charging rules, if anything.
    pub fn action(&self) -> Option<ResourceAction> {
        self.action
    }

    /// Whether its block is only reported.
    pub fn is_shadow(&self) -> bool {
        self.shadow
    }

    /// The group that it is in.
    pub fn group(&self) -> Option<&str> {
        self.group.as_deref()
    }

    /// The later resources of that group, which the request matches too but did not get.
    pub fn hid(&self) -> impl ExactSizeIterator<Item = &str> {
        self.hid.iter().map(SmolStr::as_str)
    }
}
