//! From an operation that has run to what callers read.

use alloc::{boxed::Box, string::ToString, sync::Arc, vec::Vec};

use super::{Answer, Charge, Detail, Op, Operation, Outcome, figures::reported};
use crate::{
    Decision, Policy, Reason, ResourceExplanation, RuleExplanation, RuleLevel, RuleVerdict,
    StateName,
    compact_sort::compact_collect,
    decision::{Denial, Explanation, Extras, Quota, Reported},
    policy::{Resource, Rule},
};

impl Outcome<'_> {
    /// Its decision, without its lease id and the [`Extras`].
    #[inline(always)]
    pub(super) fn decision(&self, policy: &Policy, is_degraded: bool) -> Decision {
        let figures = self.figures();
        let more_after_ms = |(_, it): (_, &Answer)| it.counted_from(self.now_ms, it.more_after_ms);
        let wait_ms =
            if self.reason.allows() { Some(figures.delay_ms) } else { figures.retry_after_ms };
        Decision {
            reason: self.reason,
            degraded: is_degraded,
            banned: figures.is_banned,
            remaining: Reported::new(figures.remaining),
            limit: Reported::new(figures.limit),
            reset_after_ms: Reported::new(figures.reset_after_ms),
            more_after_ms: figures.denial.or(figures.tightest).map_or(0, more_after_ms),
            wait_ms: Reported::new(wait_ms),
            quota: figures
                .tightest
                .map_or_else(Quota::default, |(charge, _)| quota(policy, charge)),
            lease_id: None,
            extras: None,
        }
    }
}

#[inline(always)]
fn quota(policy: &Policy, charge: &Charge) -> Quota {
    policy.rules()[charge.rule as usize].quotas[charge.variant as usize].clone()
}

impl Op {
    /// What the decision on the request at `index` has beyond its figures, which is mostly nothing.
    #[inline(always)]
    pub(super) fn extras_of(&self, index: usize, outcome: &Outcome<'_>) -> Option<Arc<Extras>> {
        let is_other = |denial: &(&Charge, _)| {
            outcome.figures().tightest.is_some_and(|it| !core::ptr::eq(it.0, denial.0))
        };
        let is_denied = outcome.reason == Reason::RateLimited;
        let other_denial = if is_denied { outcome.denial().filter(is_other) } else { None };
        let may_have_extras = self.policy.has_shadows()
            | (self.moment.detail == Detail::Explanation)
            | other_denial.is_some()
            | (is_denied && outcome.answers.iter().any(begins_ban));
        if may_have_extras { self.extras(index, other_denial) } else { None }
    }

    #[inline(always)]
    fn rule(&self, charge: &Charge) -> &Rule {
        &self.policy.rules()[charge.rule as usize]
    }

    fn got(&self, outcome: &Outcome<'_>) -> impl Iterator<Item = &Resource> {
        outcome.bill.resources.iter().map(|&index| &self.policy.resources()[index as usize])
    }

    fn extras(&self, index: usize, denial: Option<(&Charge, &Answer)>) -> Option<Arc<Extras>> {
        let outcome = self.outcome(index);
        let is_explained = self.moment.detail == Detail::Explanation && self.undecided.is_none();
        let (mut shadow_denied, mut new_bans, mut objecting) = (Vec::new(), Vec::new(), 0);
        for (charge, answer) in outcome.settled() {
            objecting += usize::from(objects(&(charge, answer)));
            if begins_ban(answer) {
                new_bans.push(self.rule(charge).name.clone());
            }
        }
        if self.policy.has_shadows() {
            shadow_denied
                .extend(self.got(&outcome).filter(|it| it.is_shadow).map(|it| it.name.clone()));
        }
        let mut objectors = outcome.settled().filter(objects).map(|(charge, _)| self.rule(charge));
        let has_more = denial.is_some() || is_explained;
        if !has_more && objecting < 2 && shadow_denied.is_empty() && new_bans.is_empty() {
            return objectors.next()?.sole_objection.clone();
        }
        for rule in objectors.take(objecting) {
            if !shadow_denied.contains(&rule.name) {
                shadow_denied.push(rule.name.clone());
            }
        }
        Some(Arc::new(Extras {
            denial: denial
                .map(|(charge, it)| Denial { quota: quota(&self.policy, charge), level: it.level }),
            shadow_denied,
            new_bans,
            explanation: is_explained.then(|| Explanation {
                resources: self.explained_resources(index),
                rules: self.explained_rules(index),
            }),
        }))
    }

    #[cold]
    fn explained_resources(&self, index: usize) -> Box<[ResourceExplanation]> {
        let explained = |(resource, place): (&Resource, usize)| {
            let hidden = self.preparer.ledger.hidden.iter().filter(|&&(by, _)| by == place);
            ResourceExplanation {
                name: resource.name.clone(),
                action: resource.action,
                shadow: resource.is_shadow,
                group: resource.group.as_ref().map(|group| group.name.clone()),
                hid: hidden
                    .map(|&(_, it)| self.policy.resources()[it as usize].name.clone())
                    .collect(),
            }
        };
        let places = self.entries[index].resources.range();
        self.got(&self.outcome(index)).zip(places).map(explained).collect()
    }

    #[cold]
    fn explained_rules(&self, index: usize) -> Box<[RuleExplanation]> {
        let outcome = self.outcome(index);
        let tokens = &self.answers.tokens[self.entries[index].charges.range()];
        let charged = outcome.settled().zip(tokens).map(|((charge, answer), &[before, after])| {
            let allows = answer.verdict.allows();
            RuleExplanation {
                state: self.state_name(charge),
                cost: reported(charge.cost),
                limit: Some(reported(answer.level.limit)),
                before: Some(before),
                after: Some(after),
                verdict: if allows { RuleVerdict::Allow } else { RuleVerdict::Deny },
                retry_after_ms: answer.wait_ms(outcome.now_ms).filter(|_| !allows).map(reported),
                delay_ms: reported(answer.delay_ms()),
                banned_for_ms: answer.banned_for_ms(outcome.now_ms),
            }
        });
        let lifted = outcome.bill.lifted.iter().map(|charge| RuleExplanation {
            state: self.state_name(charge),
            cost: 0,
            limit: None,
            before: None,
            after: None,
            verdict: RuleVerdict::Unlimited,
            retry_after_ms: None,
            delay_ms: 0,
            banned_for_ms: None,
        });
        charged.chain(lifted).collect()
    }

    /// The names that its decisions may hold: of the resources that were got or hidden, and their groups.
    pub fn resource_names(&self) -> impl Iterator<Item = &str> {
        let ledger = &self.preparer.ledger;
        let indices = ledger.resources.iter().chain(ledger.hidden.iter().map(|(_, hidden)| hidden));
        indices.flat_map(|&index| {
            let Resource { name, group, .. } = &self.policy.resources()[index as usize];
            [name].into_iter().chain(group.as_ref().map(|it| &it.name)).map(|it| it.as_str())
        })
    }

    /// Once a reading has run: the level of each of its states.
    pub fn levels(&self) -> Vec<RuleLevel> {
        let read = self.charges().iter().zip(self.answers()).zip(self.tokens());
        let level = |((charge, answer), tokens)| {
            RuleLevel::new(self.state_name(charge), answer, tokens, self.time().now_ms)
        };
        read.map(level).collect()
    }

    /// Once a reading has run: what each of its states has left, with any fraction.
    pub fn tokens(&self) -> impl Iterator<Item = f64> {
        self.answers.tokens.iter().map(|&[_, after]| after)
    }

    fn state_name(&self, charge: &Charge) -> StateName {
        self.key(charge).with_bytes(|key| StateName::new(self.rule(charge), charge, key))
    }
}

impl StateName {
    pub(crate) fn new(rule: &Rule, charge: &Charge, key: &[u8]) -> Self {
        Self {
            rule: rule.name.clone(),
            kind: rule.kind(),
            key: compact_collect(
                rule.values_of_key(key).map(|(name, value)| (name.to_string(), value)),
            ),
            override_index: (charge.variant as usize).checked_sub(1),
            shadow: charge.is_shadow,
        }
    }
}

impl RuleLevel {
    pub(crate) fn new(state: StateName, answer: &Answer, tokens: f64, now_ms: u64) -> Self {
        Self {
            state,
            remaining: reported(answer.level.remaining),
            limit: reported(answer.level.limit),
            reset_after_ms: reported(answer.level.reset_after_ms),
            tokens,
            banned_for_ms: answer.banned_for_ms(now_ms),
        }
    }
}

#[inline(always)]
fn objects((charge, answer): &(&Charge, &Answer)) -> bool {
    charge.is_shadow && !answer.verdict.allows()
}

#[inline(always)]
fn begins_ban(answer: &Answer) -> bool {
    matches!(answer.penalty, super::Penalty::BanBegins(_))
}
