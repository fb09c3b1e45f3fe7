//! What a request's settled charges come to.

use alloc::sync::Arc;
use core::cmp::Reverse;

use super::Charge;
use crate::{
    Decision, Policy, Reason,
    decision::{Extras, Quota, Reported},
    limits::MAX_REPORTED,
};

/// The numbers of a [`Decision`], which are had without copying any text.
#[derive(Clone, Copy, Debug)]
pub struct Figures {
    /// The whole tokens left in the tightest enforced rule.
    pub remaining: Option<u64>,
    /// That rule's capacity or limit.
    pub limit: Option<u64>,
    /// The time until that rule is unused again.
    pub reset_after_ms: Option<u64>,
    /// The least wait after which a denied request would pass.
    pub retry_after_ms: Option<u64>,
    /// How long an allowed request should be held.
    pub delay_ms: u64,
    /// The index of the rule that denied the request.
    pub denying_rule: Option<usize>,
    /// Whether the request passed, or why not.
    pub reason: Reason,
    /// The indices of the tightest rule and of its variant.
    tightest: Option<(usize, usize)>,
}

/// The charge that denies a request of time `now`: the longest wait, and the first among equals.
#[inline(always)]
pub(super) fn denial(charges: &[Charge], now: u64) -> Option<&Charge> {
    let denying = charges.iter().filter(|charge| !charge.lets_pass());
    denying.min_by_key(|charge| Reverse(charge.wait_ms(now).ok_or(())))
}

impl Figures {
    /// For charges that were settled with levels, and a request of time `now`.
    #[inline(always)]
    pub(super) fn of(charges: &[Charge], reason: Reason, now: u64) -> Self {
        let enforced = charges.iter().filter(|charge| !charge.shadow);
        let tightest = enforced.clone().min_by_key(|charge| charge.level.remaining);
        let delay_ms = enforced.map(Charge::delay_ms).max().unwrap_or(0);
        Self::new(tightest, denial(charges, now), delay_ms, reason, now)
    }

    /// The figures of a request with this tightest charge, this denying one and this longest delay.
    #[inline(always)]
    pub(super) fn new(
        tightest: Option<&Charge>,
        denial: Option<&Charge>,
        delay_ms: u64,
        reason: Reason,
        now: u64,
    ) -> Self {
        // Like a wait, it runs from the request's time, which may be behind the state's clock.
        let reset_after_ms = |charge: &Charge| match charge.level.reset_after_ms {
            0 => 0,
            wait => wait.saturating_add(charge.clock - now),
        };
        let reported = |number: u64| number.min(MAX_REPORTED);
        let of_stranger = (reason == Reason::UnknownClient).then_some(0);
        Self {
            remaining: tightest.map(|charge| reported(charge.level.remaining)).or(of_stranger),
            limit: tightest.map(|charge| reported(charge.level.limit)),
            reset_after_ms: tightest.map(reset_after_ms).map(reported),
            retry_after_ms: denial.and_then(|charge| charge.wait_ms(now)).map(reported),
            delay_ms: if denial.is_none() { reported(delay_ms) } else { 0 },
            denying_rule: denial.map(Charge::rule),
            tightest: tightest.map(|charge| (charge.rule, charge.variant)),
            reason,
        }
    }

    /// The denying rule, if that is not the tightest.
    #[inline(always)]
    pub(super) fn other_denying_rule(&self) -> Option<usize> {
        self.denying_rule.filter(|&rule| self.tightest.is_some_and(|(other, _)| other != rule))
    }

    #[inline(always)]
    pub(super) fn into_decision(self, policy: &Policy, extras: Option<Arc<Extras>>) -> Decision {
        let wait_ms = if self.reason.allows() { Some(self.delay_ms) } else { self.retry_after_ms };
        Decision {
            quota: match self.tightest {
                Some((rule, variant)) => policy.rules()[rule].quotas[variant].clone(),
                None => Quota::default(),
            },
            reason: self.reason,
            degraded: false,
            remaining: Reported::new(self.remaining),
            limit: Reported::new(self.limit),
            reset_after_ms: Reported::new(self.reset_after_ms),
            wait_ms: Reported::new(wait_ms),
            extras,
        }
    }
}
