//! The answer to a request.

mod explanation;
mod headers;
mod json;
mod reason;
mod resources;

use alloc::{boxed::Box, sync::Arc, vec::Vec};
use core::{fmt, num::NonZeroU64};

pub use explanation::{RuleExplanation, RuleLevel, RuleVerdict, StateName};
pub(crate) use headers::Quota;
pub use reason::Reason;
pub use resources::{ResourceAction, ResourceExplanation};
use smol_str::SmolStr;

use crate::{LeaseId, kind::Level};

/// The answer to one request. Verdicts are exact, and numbers are at most 2^53 − 1.
#[derive(Clone, PartialEq)]
pub struct Decision {
    pub(crate) reason: Reason,
    pub(crate) degraded: bool,
    pub(crate) banned: bool,
    pub(crate) remaining: Reported,
    pub(crate) limit: Reported,
    pub(crate) reset_after_ms: Reported,
    /// The time until the denying rule, or else the tightest, has more left than now.
    pub(crate) more_after_ms: u64,
    /// The wait before a retry if it is denied, and otherwise the delay.
    pub(crate) wait_ms: Reported,
    /// The tightest rule, or the name of the resource that blocks.
    pub(crate) quota: Quota,
    pub(crate) lease_id: Option<Box<LeaseId>>,
    pub(crate) extras: Option<Arc<Extras>>,
}

/// What few decisions have. Keeping it apart keeps the others small.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Extras {
    /// The denying rule, where that is not the tightest.
    pub(crate) denial: Option<Denial>,
    pub(crate) shadow_denied: Vec<SmolStr>,
    pub(crate) new_bans: Vec<SmolStr>,
    pub(crate) explanation: Option<Explanation>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Explanation {
    pub(crate) resources: Box<[ResourceExplanation]>,
    pub(crate) rules: Box<[RuleExplanation]>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Denial {
    pub(crate) quota: Quota,
    pub(crate) level: Level,
}

/// A number that JSON holds exactly, or none, in one word.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Reported(Option<NonZeroU64>);

impl Reported {
    #[inline]
    pub(crate) fn new(number: Option<u64>) -> Self {
        Self(NonZeroU64::new(number.map_or(0, |number| number + 1)))
    }

    #[inline]
    fn get(self) -> Option<u64> {
        self.0.map(|stored| stored.get() - 1)
    }
}

impl Decision {
    /// Whether the request may go ahead.
    #[inline]
    pub fn allowed(&self) -> bool {
        self.reason.allows()
    }

    /// Why, or why not.
    #[inline]
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// The whole tokens left in the tightest enforced rule. `None` if the request met none, and 0
    /// for an unknown client or a blocked request.
    #[inline]
    pub fn remaining(&self) -> Option<u64> {
        self.remaining.get()
    }

    /// That rule's capacity or limit.
    pub fn limit(&self) -> Option<u64> {
        self.limit.get()
    }

    /// The time until that rule is unused again.
    pub fn reset_after_ms(&self) -> Option<u64> {
        self.reset_after_ms.get()
    }

    /// If rate-limited, the least wait after which the request would pass with no other traffic.
    /// `None` if it never would. For `concurrency` it counts on expiry, so it is an upper bound.
    pub fn retry_after_ms(&self) -> Option<u64> {
        self.wait_ms.get().filter(|_| !self.allowed())
    }

    /// If rate-limited, the denying rule with the longest wait. For a plan file, the plan. If
    /// blocked, the first resource that blocks.
    pub fn rule(&self) -> Option<&str> {
        let quota = self.other_denial().map_or(&self.quota, |denial| &denial.quota);
        Some(&*quota.name).filter(|_| matches!(self.reason, Reason::RateLimited | Reason::Blocked))
    }

    fn other_denial(&self) -> Option<&Denial> {
        self.extras.as_ref()?.denial.as_ref()
    }

    /// How long an allowed request should be held, rounded up.
    #[inline]
    pub fn delay_ms(&self) -> u64 {
        self.wait_ms.get().filter(|_| self.allowed()).unwrap_or(0)
    }

    /// The shadow rules and blocks that would have denied the request, each once.
    pub fn shadow_denied(&self) -> impl ExactSizeIterator<Item = &str> {
        self.shadow_names().iter().map(SmolStr::as_str)
    }

    fn shadow_names(&self) -> &[SmolStr] {
        self.extras.as_ref().map_or(&[], |extras| &extras.shadow_denied)
    }

    /// Whether a live driver decided without its store.
    pub fn degraded(&self) -> bool {
        self.degraded
    }

    /// Whether an enforced rule has the request's key banned, whichever [`Self::rule`] names.
    pub fn banned(&self) -> bool {
        self.banned
    }

    /// What to release or finish when the request ends, if there is anything.
    #[inline]
    pub fn lease_id(&self) -> Option<&LeaseId> {
        self.lease_id.as_deref()
    }

    /// Each rule's part in the decision. Empty unless an explanation was asked for.
    pub fn explanation(&self) -> &[RuleExplanation] {
        self.explained().map_or(&[], |explanation| &explanation.rules)
    }

    /// The resources that the request got. Empty unless an explanation was asked for.
    pub fn resources(&self) -> &[ResourceExplanation] {
        self.explained().map_or(&[], |explanation| &explanation.resources)
    }

    fn explained(&self) -> Option<&Explanation> {
        self.extras.as_ref()?.explanation.as_ref()
    }

    /// The rules in which this request began a ban, shadow rules included.
    #[doc(hidden)]
    pub fn new_bans(&self) -> impl Iterator<Item = &str> {
        self.extras.iter().flat_map(|extras| &extras.new_bans).map(SmolStr::as_str)
    }

    /// The name of the tightest rule, and its window in milliseconds, which is 0 if it has none.
    #[doc(hidden)]
    pub fn quota(&self) -> (&str, u64) {
        let Quota { name, window_s, rounding_ms, .. } = &self.quota;
        (name, u64::from(*window_s) * 1000 - u64::from(*rounding_ms))
    }

    /// The answer to a request that no rule decides, for want of a store.
    #[doc(hidden)]
    pub fn undecided(reason: Reason, degraded: bool) -> Self {
        let none = Reported::new(None);
        Self {
            reason,
            degraded,
            banned: false,
            remaining: none,
            limit: none,
            reset_after_ms: none,
            more_after_ms: 0,
            wait_ms: none,
            quota: Quota::default(),
            lease_id: None,
            extras: None,
        }
    }
}

impl fmt::Debug for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        json::Decision::from(self).fmt(f)
    }
}
