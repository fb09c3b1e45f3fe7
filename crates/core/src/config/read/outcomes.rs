//! What goes by how a request ends: a resource's `countIf` and `finalCost`, and a rule's `ban` and
//! `countDenied`.

use alloc::{boxed::Box, format, string::String, vec::Vec};
use core::{mem, ops::Range};

use super::Reader;
use crate::{
    config::{
        json::{Member, Node, Value},
        vocabulary,
    },
    kind::KindEntry,
    policy::{Attribute, Condition, Finishing, KeyPart},
    state::Penalties,
    text::{Quoted, whole_number},
};

const USUAL_FINISH_WITHIN_MS: u64 = 10 * 60 * 1000;
const USUAL_FORGET_AFTER_MS: u64 = 24 * 60 * 60 * 1000;

impl Reader<'_> {
    pub(super) fn finishing(&mut self, resource: &Node<'_>) -> Option<Box<Finishing>> {
        let was_reading = mem::replace(&mut self.attributes.is_reading_outcomes, true);
        let count_if = resource.get("countIf").map(|node| self.count_if(node));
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

    fn count_if(&mut self, node: &Node<'_>) -> Option<Condition> {
        let is_bare = |it: &Node<'_>| matches!(it.value, Value::Text(_) | Value::Number(_));
        if is_bare(node) || matches!(&node.value, Value::List(items) if items.iter().any(is_bare)) {
            self.findings
                .error(node.span.clone(), "`countIf` must name the attribute that it tests")
                .hint("write it like `{\"status\": [401, 403]}`");
            return None;
        }
        self.condition(node, "countIf")
    }

    /// For an attribute that is read before a request is decided.
    pub(super) fn warn_if_status(&mut self, name: &str, span: &Range<usize>) {
        let attribute = self.attributes.read(name);
        if name == "status" && !self.attributes.is_set_by_profiles(attribute) {
            let cause = "a log has a `status`, but no live request has one yet when it is decided";
            self.findings.warn(span.clone(), cause).hint("test it in a resource's `countIf`");
        }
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
        if let Some(ban) = rule.get("ban") {
            penalties.bans_ms = self.ban_lengths_ms(ban);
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

    fn ban_lengths_ms(&mut self, ban: &Node<'_>) -> Vec<u64> {
        if ban.members().is_none() {
            let cause = format!("a `ban` must be an object, not {}", ban.sort());
            self.findings.error(ban.span.clone(), cause).hint("write it like `{\"for\": \"15m\"}`");
            return Vec::new();
        }
        self.fields(ban, "a `ban`", vocabulary::BAN, []);
        let Some(lengths) = ban.get("for") else { return Vec::new() };
        if matches!(&lengths.value, Value::List(items) if items.is_empty()) {
            self.findings
                .error(lengths.span.clone(), "the list for `for` is empty")
                .hint("add a duration, like `\"15m\"`, or remove the `ban`");
            return Vec::new();
        }
        let lengths = self.one_or_more(lengths, "for");
        lengths.iter().filter_map(|it| self.duration_ms(it, "for", 1)).collect()
    }
}

/// The fix for one of these fields in the wrong object.
pub(super) fn place_of(field: &str) -> Option<String> {
    let place = match field {
        "countIf" | "finalCost" | "finishWithin" => "a resource",
        "ban" | "reserve" => "a rule that is not `linked`, beside its `kind`",
        "countDenied" => "a `fixedWindow` or `calendarWindow` rule, beside its `kind`",
        "forgetAfter" => "a rule's `ban`",
        _ => return None,
    };
    Some(format!("put it in {place}"))
}

/// The fix for a value that is meant as several statuses, such as `4xx` or `>=500`. No request has
/// that status, so a `countIf` on it would count nothing.
pub(super) fn statuses_meant_by(value: &str) -> Option<String> {
    let is_sign = |it: char| "xX*?-.<>=+,| ".contains(it);
    let has_digits = value.contains(|it: char| it.is_ascii_digit());
    let is_pattern = value.chars().all(|it| it.is_ascii_digit() || is_sign(it));
    (has_digits && is_pattern && whole_number(value).is_none()).then(|| {
        "write a range like `{\"min\": 400, \"max\": 499}`, or a list like `[401, 403]`".into()
    })
}
