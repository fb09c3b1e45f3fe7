//! Giving a decision its lease: the token, the ticket and the id.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};

use crate::{
    LeaseId,
    engine::{Charge, Ending, Op, Operation, Outcome, bill::Ledger},
    kind::LeaseToken,
    lease::{Holding, LeaseWriter, Share, UnfinishedResource},
    state::Key,
};

/// The length of a token in base64.
const TOKEN_TEXT_BYTES: usize = 22;

impl Op {
    /// Whether it is one request that has got a resource which is to be finished.
    #[inline]
    pub(in crate::engine) fn is_unfinished(&self) -> bool {
        matches!(&self.entries[..], [only] if !only.unfinished.range().is_empty())
    }

    /// Names the lease of a decision, and adds the charge that takes its ticket if it needs one.
    /// That charge is in no bill.
    pub(in crate::engine) fn set_lease(&mut self, token: LeaseToken) {
        self.moment.lease = token;
        let needs_ticket = self.is_unfinished() && self.ending != Ending::OwnOutcome;
        let Some(rule) = self.policy.ticket_rule().filter(|_| needs_ticket) else { return };
        let Ledger { charges, keys, unfinished, .. } = &mut self.preparer.ledger;

        // A store that is split by the first value of each key then has it beside that charge.
        let start = keys.len();
        if let Some(first) = unfinished.first_share() {
            let rule = self.policy.rule(first.rule);
            match rule.key.is_empty() {
                true => keys.extend_from_slice(rule.name.as_bytes()),
                false => first.key.append_first_value(keys),
            }
        }
        let mut text = [0; TOKEN_TEXT_BYTES];
        _ = URL_SAFE_NO_PAD.encode_slice(token.to_bytes(), &mut text);
        keys.push(Key::SEPARATOR);
        keys.extend_from_slice(&text);

        let key = self.policy.hasher().stored_key(keys, start);
        let good_for_ms = unfinished.resources.iter().map(|it| it.within_ms).max().unwrap_or(0);
        charges.push(Charge {
            cost: good_for_ms,
            spend: good_for_ms,
            ..Charge::of_nothing(rule, key)
        });
    }

    /// The id of what the request at `index` holds or leaves to be finished, if there is anything.
    pub(in crate::engine) fn lease_id(
        &self,
        index: usize,
        outcome: &Outcome<'_>,
    ) -> Option<LeaseId> {
        let is_unfinished = self.is_unfinished() && self.passed && self.undecided.is_none();
        // The ticket follows the charges of the bill.
        let own = self.entries[index].charges.range();
        let places = own.start..if is_unfinished { self.charges().len() } else { own.end };
        let settled = self.charges()[places.clone()].iter().zip(&self.answers()[places]);
        let held = settled.filter(|(it, answer)| answer.is_taken && it.holds_lease(&self.policy));
        let count = held.clone().count();
        if count == 0 && !is_unfinished {
            return None;
        }
        let mut id = LeaseWriter::new(self.moment.lease, count);
        for (charge, _) in held {
            let rule = &self.policy.rule(charge.rule).name;
            self.key(charge).with_bytes(|key| id.add(&Holding { rule, key }));
        }
        if is_unfinished {
            self.write_unfinished(outcome, &mut id);
        }
        Some(id.into_id())
    }

    fn write_unfinished(&self, outcome: &Outcome<'_>, id: &mut LeaseWriter) {
        let unfinished = &self.preparer.ledger.unfinished;
        for open in &unfinished.resources {
            let counted = unfinished.counted(open, outcome);
            id.add(&UnfinishedResource {
                name: &self.policy.resources()[open.index as usize].name,
                config: self.policy.id().0,
                cost: open.cost,
                deadline: outcome.now_ms.saturating_add(open.within_ms),
                attributes: unfinished.attributes(open),
                shares: counted.clone().count(),
            });
            for (charge @ &Charge { variant, supplied, .. }, times, answer) in counted {
                let (own, charged_at) = (self.policy.rule(charge.rule), answer.clock);
                let (rule, fingerprint) = (own.name.as_str(), own.fingerprint);
                self.key(charge).with_bytes(|key| {
                    id.add(&Share { rule, fingerprint, key, variant, supplied, times, charged_at });
                });
            }
        }
    }
}
