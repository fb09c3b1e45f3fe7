//! What goes by how a request ends: a resource's `countIf` and `finalCost`, and a rule's `ban` and
//! `countDenied`.

use alloc::{boxed::Box, format};
use core::mem;

use super::Reader;
use crate::{
    config::{
        json::{Member, Node},
        vocabulary,
    },
    kind::KindEntry,
    policy::{Attribute, Finishing, KeyPart},
    state::Penalties,
    text::Quoted,
};

const USUAL_FINISH_WITHIN_MS: u64 = 10 * 60 * 1000;
const USUAL_FORGET_AFTER_MS: u64 = 24 * 60 * 60 * 1000;

impl Reader<'_> {
    pub(super) fn finishing(&mut self, resource: &Node<'_>) -> Option<Box<Finishing>> {
        let was_reading = mem::replace(&mut self.attributes.is_reading_outcomes, true);
        let count_if = resource.get("countIf").map(|node| self.condition(node, "countIf"));
        let final_cost = resource.get("finalCost").map(|node| self.cost(node, "finalCost"));
        self.attributes.is_reading_outcomes = was_reading;
        if count_if.is_none() && final_cost.is_none() {
            let others = ["finishWithin", "skipBehindProxy"].map(|name| resource.member(name));
            for Member { name, name_span, .. } in others.into_iter().flatten() {
                let cause =
                    format!("{} is for a resource with `countIf` or `finalCost`", Quoted(name));
                let hint = match &**name {
                    "skipBehindProxy" => "put it in the `concurrency` rule, or remove it",
                    _ => "add one of those, or remove it",
                };
                self.findings.error(name_span.clone(), cause).hint(hint);
            }
            return None;
        }
        let (count_if, final_cost) = (count_if.flatten(), final_cost.flatten());
        Some(Box::new(Finishing {
            reads: Finishing::attributes_of(count_if.as_ref(), final_cost.as_ref()),
            count_if,
            final_cost,
            skips_behind_proxy: self.flag(resource, "skipBehindProxy"),
            within_ms: self.duration_or(resource, "finishWithin", USUAL_FINISH_WITHIN_MS),
        }))
    }

    fn duration_or(&mut self, parent: &Node<'_>, name: &str, usual_ms: u64) -> u64 {
        parent.get(name).and_then(|node| self.duration_ms(node, name, 1)).unwrap_or(usual_ms)
    }

    pub(super) fn penalties(
        &mut self,
        rule: &Node<'_>,
        kind: &KindEntry,
        key: &[KeyPart],
    ) -> Penalties {
        let mut penalties =
            Penalties { counts_denied: self.flag(rule, "countDenied"), ..Penalties::default() };
        let is_of_one_caller = |part: &KeyPart| {
            matches!(part.attribute, Attribute::CLIENT | Attribute::IP) && part.networks.is_none()
        };
        if let Some(Member { name_span, .. }) =
            rule.member("countDenied").filter(|_| penalties.counts_denied)
        {
            if !kind.can_count_denied {
                let cause = format!("a `{}` rule cannot count denied requests", kind.name);
                self.findings
                    .error(name_span.clone(), cause)
                    .hint("use a `fixedWindow` or a `calendarWindow`");
            } else if !key.iter().any(is_of_one_caller) {
                let cause = "several clients share this rule's key, so one of them can use it up with \
                             requests that are denied";
                self.findings
                    .warn(name_span.clone(), cause)
                    .hint("add `client` to its `key`, or remove `countDenied`");
            }
        }
        if let Some(ban) = rule.get("ban")
            && self.fields(ban, "a `ban`", vocabulary::BAN, []).is_some()
        {
            let lengths =
                ban.get("for").map(|node| self.one_or_more(node, "for")).unwrap_or_default();
            penalties.bans_ms =
                lengths.iter().filter_map(|it| self.duration_ms(it, "for", 1)).collect();
            penalties.forget_after_ms = self.duration_or(ban, "forgetAfter", USUAL_FORGET_AFTER_MS);
            if key.is_empty() && !self.flag(rule, "shadow") {
                let cause = "all requests share this rule's key, so a ban stops everyone";
                self.findings
                    .warn(ban.span.clone(), cause)
                    .hint("key it by `client` or `ip`, or remove the `ban`");
            }
        }
        penalties
    }
}
