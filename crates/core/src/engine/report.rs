//! From a settled bill to what callers read.

use alloc::{boxed::Box, sync::Arc, vec::Vec};

use super::{Bill, Charge, Detail, Figures, Moment, Shards, figures::denial};
use crate::{
    Decision, LeaseId, Policy, RuleExplanation, RuleLevel, RuleVerdict, StateName,
    decision::Extras, kind::Level, limits::MAX_REPORTED,
};

impl Bill {
    /// The charge that denied the request: the longest wait, and the first among equals.
    #[inline]
    pub fn denial(&self) -> Option<&Charge> {
        denial(self.charges(), self.settled_at)
    }

    /// The least wait from the request's time after which a rule allows it. `None` for never.
    #[inline]
    pub fn wait_ms(&self, charge: &Charge) -> Option<u64> {
        charge.wait_ms(self.settled_at)
    }

    /// The numbers of the decision on a bill that was settled with levels.
    #[inline(always)]
    pub fn figures(&self) -> Figures {
        Figures::of(self.charges(), self.reason, self.settled_at)
    }

    /// The decision on a bill that was settled at `moment` with `detail`, which gave it levels.
    #[inline]
    pub fn decision(&self, policy: &Policy, moment: &Moment, detail: Detail) -> Decision {
        let figures = self.figures();
        let rule = figures.other_denying_rule();
        let may_have_extras = policy.has_leases()
            | policy.has_shadow_rules()
            | (detail == Detail::Explanation)
            | rule.is_some();
        let extras = may_have_extras.then(|| self.extras(policy, moment, detail, rule));
        figures.into_decision(policy, extras.flatten())
    }

    fn extras(
        &self,
        policy: &Policy,
        moment: &Moment,
        detail: Detail,
        rule: Option<usize>,
    ) -> Option<Arc<Extras>> {
        let mut extras = Extras {
            rule: rule.map(|rule| policy.rules()[rule].name.clone()),
            shadow_denied: Vec::new(),
            lease_id: self.lease_id(policy, moment),
            explanation: (detail == Detail::Explanation).then(|| self.explanation(policy)),
        };
        let objecting = self.charges().iter().filter(|c| c.shadow && !c.verdict.allows());
        let mut objecting = objecting.map(|charge| &policy.rules()[charge.rule]);
        if extras == Extras::default() && objecting.clone().count() < 2 {
            return objecting.next()?.lone_objection.clone();
        }
        for rule in objecting {
            if !extras.shadow_denied.contains(&rule.name) {
                extras.shadow_denied.push(rule.name.clone());
            }
        }
        Some(Arc::new(extras))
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
                delay_ms: charge.delay_ms().min(MAX_REPORTED),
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
            let Level { remaining, limit, reset_after_ms } = reading.level;
            let [remaining, limit, reset_after_ms] =
                [remaining, limit, reset_after_ms].map(|n| n.min(MAX_REPORTED));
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
