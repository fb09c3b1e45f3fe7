//! The most memory that a request takes, from being parsed to being answered. It has to be known
//! beforehand, since a request that was charged can no longer be refused.

use tokenweir::{Decision, LeaseId, Policy, Request};
use tokenweir_core::{
    ResourceExplanation, RuleExplanation,
    driver::{Charge, DecideOptions, Detail, Op, Operation, Query, Task},
};

use crate::question::Question;

/// A list that grows by doubling may have room for twice what it holds.
const SLACK: usize = 2;

/// The JSON of a decision, or of a rule's explanation, without its names and keys.
const JSON_BYTES: usize = 256;

/// The allocator's own bytes, and the handle, for one short text.
const TEXT_BYTES: usize = 48;

const REQUEST_BYTES: usize = SLACK * (size_of::<Question<'_>>() + size_of::<Decision>())
    + size_of::<Request<'_>>()
    + size_of::<Query<'_>>()
    + SLACK * JSON_BYTES;

/// What waits for a shared store, for each request and for each of its charges.
const PENDING_BYTES: usize = size_of::<Op>() + 1024;
const PENDING_CHARGE_BYTES: usize = 256;

/// Weighs requests under one policy.
pub(crate) struct Scale {
    op: Op,
    detail: Detail,
    has_shared_store: bool,
    /// Whether a decision may name resources without an explanation.
    has_blocks: bool,
    has_headers: bool,
}

impl Scale {
    pub(crate) fn new(policy: Policy, detail: Detail, has_shared_store: bool) -> Self {
        let has_blocks = policy.blocks().next().is_some();
        Self { op: Op::new(policy), detail, has_shared_store, has_blocks, has_headers: false }
    }

    pub(crate) fn with_headers(self, has_headers: bool) -> Self {
        Self { has_headers, ..self }
    }

    pub(crate) fn weigh(&mut self, question: &Question<'_>) -> usize {
        let mut bytes = REQUEST_BYTES + question.heap_bytes();
        let request = question.request();
        let queries = [Query { request: &request, options: DecideOptions::default() }];
        if self.op.prepare(Task::Decide(&queries, self.detail), 0).is_err() {
            // Deciding it will fail in the same way, and report why.
            return bytes;
        }
        if self.has_shared_store {
            bytes += PENDING_BYTES + request.get("path").map_or(0, str::len) * SLACK;
        }
        let unfinished_bytes = self.op.unfinished_bytes();
        if let Some(id) = unfinished_bytes {
            bytes += in_decision(id, id * 4 / 3);
            if self.has_shared_store {
                // This is for its ticket, and for the operation's notes on what to correct.
                bytes += PENDING_CHARGE_BYTES + 3 * id;
            }
        }
        let holds_lease = |charge: &Charge| charge.holds_lease(self.op.policy());
        if unfinished_bytes.is_some() || self.op.charges().iter().any(holds_lease) {
            bytes += size_of::<LeaseId>();
        }
        let mut longest_name = 0;
        for charge in self.op.charges() {
            let rule = self.op.policy().rule(charge.rule);
            let (key, name) = (self.op.key(charge), rule.name.len());
            let key_len = key.with_bytes(<[u8]>::len);
            longest_name = longest_name.max(name);
            if self.has_shared_store {
                // The key is in the operation, in the store's name for it and in the call.
                bytes += PENDING_CHARGE_BYTES + 3 * (name + key_len);
            }
            if charge.is_shadow {
                bytes += in_decision(name, name);
            }
            if rule.holds_leases() {
                bytes += in_decision(name + key_len, (name + key_len) * 4 / 3);
            }
            if self.detail == Detail::Explanation {
                let values = rule.key_names.iter().map(|it| TEXT_BYTES + it.len()).sum::<usize>();
                let held = size_of::<RuleExplanation>() + values + key_len;
                bytes += in_decision(held, JSON_BYTES + name + values + key.with_bytes(json_len));
            }
        }
        if self.detail == Detail::Explanation || self.has_blocks {
            let weigh = |name: &str| {
                in_decision(
                    size_of::<ResourceExplanation>(),
                    JSON_BYTES / 2 + json_len(name.as_bytes()),
                )
            };
            bytes += self.op.resource_names().map(weigh).sum::<usize>();
        }
        if self.has_headers {
            // Two of them have the rule's name, and escapes may make it four times as long.
            bytes += SLACK * (JSON_BYTES + 8 * longest_name);
        }
        bytes + SLACK * longest_name
    }
}

/// The keys in a lease id are decoded, and are then in the operation, in the store's names for them
/// and in the call. The decision log has the id once more.
pub(crate) fn weigh_finish(id: &str, outcome: &Question<'_>) -> usize {
    PENDING_BYTES + 6 * id.len() + outcome.heap_bytes()
}

/// For a part that is held once in the decision and once in its JSON.
fn in_decision(held: usize, as_json: usize) -> usize {
    TEXT_BYTES + held + SLACK * as_json
}

fn json_len(text: &[u8]) -> usize {
    let escaped_len = |byte: &u8| match byte {
        ..0x20 => "\\u0000".len(),
        b'"' | b'\\' => 2,
        _ => 1,
    };
    text.iter().map(escaped_len).sum()
}
