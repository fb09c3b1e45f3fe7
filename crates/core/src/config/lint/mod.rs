//! Warnings about a policy that is valid, but cannot do what it says.

mod profiles;
mod unreachable;

use alloc::format;

use super::Findings;
use crate::{
    Policy,
    policy::{Mention, Resource, Rule, Supplied},
    text::Quoted,
};

pub(super) fn check(policy: &Policy, findings: &mut Findings) {
    for resource in policy.resources() {
        costs_that_never_pass(policy, resource, findings);
    }
    unreachable::overrides(policy, findings);
    unreachable::resources(policy, findings);
    profiles::check(policy, findings);
}

fn costs_that_never_pass(policy: &Policy, resource: &Resource, findings: &mut Findings) {
    let Some(cost) = resource.cost.stated().into_iter().max() else { return };
    for &Mention { rule, times, .. } in &*resource.mentions {
        let (rule, total) = (&policy.rules()[rule], cost.saturating_mul(times));
        if !never_allows(rule, total) {
            continue;
        }
        let name = Quoted(&rule.name);
        let cause = match times {
            _ if policy.is_plan_file() => {
                format!("POST, PUT and DELETE cost 2, so they can never pass on the plan {name}")
            }
            1 => format!("a cost of {cost} can never pass the rule {name}"),
            _ => format!(
                "a cost of {cost} can never pass the rule {name}, which is mentioned {times} times"
            ),
        };
        let hint = format!("it needs room for at least {total}");
        findings.warn(resource.cost_span.clone(), cause).hint(hint);
    }
}

fn never_allows(rule: &Rule, cost: u64) -> bool {
    let is_supplied =
        rule.supplies.iter().flatten().any(|it| rule.variants[0].number(it.field).is_ok());
    let under = |variant| rule.parameters.never_allows(variant, &Supplied::NONE, cost);
    !rule.can_be_lifted() && !is_supplied && (0..rule.variants.len()).all(under)
}
