//! From a settled bill to what callers read.

use alloc::{boxed::Box, vec::Vec};

use super::{Bill, Charge, Detail, Moment, Shards};
use crate::{
    Decision, LeaseId, Policy, Reason, RuleExplanation, RuleLevel, RuleVerdict,
    explanation::StateName,
    headers::Quota,
    kind::{Level, Verdict},
    limits::MAX_REPORTED,
};

/// The numbers of a [`Decision`], which are had without copying any text.
#[derive(Clone, Copy, Debug)]
pub struct Figures<'a> {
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
    /// The charge of the rule that denied the request.
    pub denial: Option<&'a Charge>,
    tightest: Option<&'a Charge>,
}

impl Bill {
    /// The charge that denied the request: the longest wait, and the first among equals.
    #[inline]
    pub fn denial(&self) -> Option<&Charge> {
        let denying = self.charges().iter().filter(|c| !c.shadow && !c.verdict.allows());
        denying.min_by_key(|charge| core::cmp::Reverse(self.wait_ms(charge).ok_or(())))
    }

    /// The least wait from the request's time after which a rule allows it. `None` for never.
    #[inline]
    pub fn wait_ms(&self, charge: &Charge) -> Option<u64> {
        match charge.verdict {
            Verdict::Wait(wait) => Some(wait.saturating_add(charge.clock - self.settled_at)),
            Verdict::Never => None,
            Verdict::Allow | Verdict::Delay(_) => Some(0),
        }
    }

    /// The numbers of the decision on a bill that was settled with levels.
    #[inline(always)]
    pub fn figures(&self) -> Figures<'_> {
        let enforced = self.charges().iter().filter(|charge| !charge.shadow);
        let tightest = enforced.clone().min_by_key(|charge| charge.level.remaining);
        let level = tightest.map(|it| reported(it.level, it.clock - self.settled_at));
        let denial = self.denial();
        Figures {
            remaining: level.map(|level| level.remaining).or(remaining_with_no_rule(self.reason)),
            limit: level.map(|level| level.limit),
            reset_after_ms: level.map(|level| level.reset_after_ms),
            retry_after_ms: denial.and_then(|it| self.wait_ms(it)).map(|it| it.min(MAX_REPORTED)),
            delay_ms: if denial.is_some() { 0 } else { enforced.map(delay_ms).max().unwrap_or(0) },
            tightest,
            denial,
        }
    }

    /// The decision on a bill that was settled at `moment` with `detail`, which gave it levels.
    #[inline]
    pub fn decision(&self, policy: &Policy, moment: &Moment, detail: Detail) -> Decision {
        let Figures {
            remaining,
            limit,
            reset_after_ms,
            retry_after_ms,
            delay_ms,
            tightest,
            denial,
        } = self.figures();
        let rule_of = |charge: &Charge| &policy.rules()[charge.rule];
        let mut decision = Decision {
            remaining,
            limit,
            reset_after_ms,
            retry_after_ms,
            delay_ms,
            rule: denial.map(|charge| rule_of(charge).name.clone()),
            quota: tightest.map(|it| Quota::of(rule_of(it), it.variant)).unwrap_or_default(),
            ..Decision::bare(self.reason)
        };
        if policy.has_shadow_rules() {
            self.name_shadow_denials(policy, &mut decision);
        }
        if policy.has_leases() {
            decision.lease_id = self.lease_id(policy, moment);
        }
        if detail == Detail::Explanation {
            decision.explanation = Some(self.explanation(policy));
        }
        decision
    }

    fn name_shadow_denials(&self, policy: &Policy, decision: &mut Decision) {
        for charge in self.charges().iter().filter(|c| c.shadow && !c.verdict.allows()) {
            let name = &policy.rules()[charge.rule].name;
            if !decision.shadow_denied.contains(name) {
                decision.shadow_denied.push(name.clone());
            }
        }
    }

    fn lease_id(&self, policy: &Policy, moment: &Moment) -> Option<LeaseId> {
        let holdings: Vec<_> = (self.charges().iter().filter(|charge| charge.taken))
            .map(|charge| (&policy.rules()[charge.rule], charge))
            .filter(|(rule, _)| rule.holds_leases())
            .map(|(rule, charge)| (rule.name.clone(), self.key_bytes(charge)))
            .collect();
        (!holdings.is_empty()).then(|| LeaseId::new(moment.lease, holdings))
    }

    #[cold]
    fn explanation(&self, policy: &Policy) -> Box<[RuleExplanation]> {
        let charged = self.charges().iter().zip(&self.readings).map(|(charge, [before, after])| {
            let allows = charge.verdict.allows();
            RuleExplanation {
                state: self.state_name(policy, charge),
                cost: charge.cost.min(MAX_REPORTED),
                limit: Some(before.level.limit.min(MAX_REPORTED)),
                before: Some(before.tokens),
                after: Some(after.tokens),
                verdict: if allows { RuleVerdict::Allow } else { RuleVerdict::Deny },
                retry_after_ms: self
                    .wait_ms(charge)
                    .filter(|_| !allows)
                    .map(|w| w.min(MAX_REPORTED)),
                delay_ms: delay_ms(charge),
            }
        });
        let lifted = self.lifted.iter().map(|charge| RuleExplanation {
            state: self.state_name(policy, charge),
            cost: 0,
            limit: None,
            before: None,
            after: None,
            verdict: RuleVerdict::Unlimited,
            retry_after_ms: None,
            delay_ms: 0,
        });
        charged.chain(lifted).collect()
    }

    /// The level of each charge's state at `now`. It changes nothing.
    pub fn levels(&self, policy: &Policy, shards: &mut impl Shards, now: u64) -> Vec<RuleLevel> {
        let level_of = |charge: &Charge| {
            let reading = self.read(shards, charge, now);
            let Level { remaining, limit, reset_after_ms } = reported(reading.level, 0);
            let state = self.state_name(policy, charge);
            RuleLevel { state, remaining, limit, reset_after_ms, tokens: reading.tokens }
        };
        self.charges().iter().map(level_of).collect()
    }

    /// The level of one charge's state at `now`, and its tokens with any fraction.
    pub fn level_at(&self, shards: &mut impl Shards, charge: &Charge, now: u64) -> (Level, f64) {
        let reading = self.read(shards, charge, now);
        (reading.level, reading.tokens)
    }

    fn state_name(&self, policy: &Policy, charge: &Charge) -> StateName {
        let rule = &policy.rules()[charge.rule];
        StateName {
            rule: rule.name.clone(),
            kind: rule.kind(),
            key: rule.key_names().map(Into::into).zip(self.key_values(charge)).collect(),
            override_index: charge.override_index(),
            shadow: charge.shadow,
        }
    }
}

#[inline]
fn delay_ms(charge: &Charge) -> u64 {
    if let Verdict::Delay(delay) = charge.verdict { delay.min(MAX_REPORTED) } else { 0 }
}

/// A level as a request sees it that came `late_ms` behind the state's clock.
#[inline]
fn reported(level: Level, late_ms: u64) -> Level {
    let reset_after_ms = match level.reset_after_ms {
        0 => 0,
        wait => wait.saturating_add(late_ms),
    };
    let [remaining, limit, reset_after_ms] =
        [level.remaining, level.limit, reset_after_ms].map(|n| n.min(MAX_REPORTED));
    Level { remaining, limit, reset_after_ms }
}

#[inline]
fn remaining_with_no_rule(reason: Reason) -> Option<u64> {
    (reason == Reason::UnknownClient).then_some(0)
}

impl Decision {
    /// A decision that no rule had a part in.
    #[inline]
    pub(crate) fn bare(reason: Reason) -> Self {
        Self {
            allowed: reason.allows(),
            reason,
            remaining: remaining_with_no_rule(reason),
            limit: None,
            reset_after_ms: None,
            retry_after_ms: None,
            rule: None,
            delay_ms: 0,
            shadow_denied: Default::default(),
            degraded: false,
            lease_id: None,
            explanation: None,
            quota: Quota::default(),
        }
    }
}
