//! Giving a decision its lease: the token, the ticket and the id.

use alloc::vec::Vec;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};

use crate::{
    LeaseId,
    engine::{Action, Charge, Ending, Op, Operation, Outcome, bill::Ledger},
    kind::LeaseToken,
    lease::{Holding, Part, Share, UnfinishedResource},
    state::{Key, OwnedKey, StoredKey},
};

/// The length of a token in base64.
const TOKEN_TEXT_BYTES: usize = 22;

/// As much of a token as a short key holds.
const TOKEN_KEY_BYTES: usize = 15;

impl Op {
    /// Says of a prepared task that its states are in a store which several nodes share.
    /// It must come before [`Operation::name_lease`].
    pub fn go_to_shared_store(&mut self) {
        self.is_in_shared_store = true;
    }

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
        let key = match self.is_in_shared_store {
            true => self.shared_ticket_key(token),
            false => self.policy.hasher().key(&token.to_bytes()[..TOKEN_KEY_BYTES]).at(0),
        };
        let Ledger { charges, unfinished, .. } = &mut self.preparer.ledger;
        let good_for_ms = unfinished.resources.iter().map(|it| it.within_ms).max().unwrap_or(0);
        charges.push(Charge {
            cost: good_for_ms,
            spend: good_for_ms,
            ..Charge::of_nothing(rule, key)
        });
    }

    /// It begins as the first share's key does, so a store that is split by that has both together.
    fn shared_ticket_key(&mut self, token: LeaseToken) -> StoredKey {
        let Ledger { keys, unfinished, .. } = &mut self.preparer.ledger;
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
        self.policy.hasher().stored_key(keys, start)
    }

    /// The id of what the request at `index` holds or leaves to be finished, if there is anything.
    #[inline]
    pub(in crate::engine) fn lease_id(
        &self,
        index: usize,
        outcome: &Outcome<'_>,
    ) -> Option<LeaseId> {
        let is_charged = self.action == Action::Decide && self.passed && self.undecided.is_none();
        let is_unfinished = is_charged && self.is_unfinished();
        // The ticket follows the charges of the bill.
        let own = self.entries[index].charges.range();
        let places = own.start..if is_unfinished { self.charges().len() } else { own.end };
        let settled = self.charges()[places.clone()].iter().zip(&self.answers()[places]);
        let held = settled.filter(|(it, answer)| answer.is_taken && it.holds_lease(&self.policy));
        let unfinished =
            if is_unfinished { self.preparer.ledger.unfinished.part_count() } else { 0 };
        let count = Some(held.clone().count() + unfinished).filter(|&count| count > 0)?;
        let mut parts = Vec::with_capacity(count);
        for (charge, _) in held {
            let rule = self.policy.rule(charge.rule).name.clone();
            parts.push(Part::Holding(Holding { rule, key: OwnedKey::new(self.key(charge)) }));
        }
        if is_unfinished {
            self.add_unfinished(outcome, &mut parts);
        }
        Some(LeaseId { token: self.moment.lease, parts })
    }

    #[inline]
    fn add_unfinished(&self, outcome: &Outcome<'_>, parts: &mut Vec<Part>) {
        let unfinished = &self.preparer.ledger.unfinished;
        for open in &unfinished.resources {
            parts.push(Part::Resource(UnfinishedResource {
                name: self.policy.resources()[open.index as usize].name.clone(),
                config: self.policy.id().0,
                cost: open.cost,
                deadline: outcome.now_ms.saturating_add(open.within_ms),
                attributes: unfinished.attributes(open),
            }));
            for (charge, times, answer) in unfinished.counted(open, outcome) {
                let rule = self.policy.rule(charge.rule);
                // The clock of a reserve's view runs ahead, and would seem to come after a reset.
                let is_ahead = self.is_in_shared_store && rule.reserve > 0;
                parts.push(Part::Share(Share {
                    rule: rule.name.clone(),
                    fingerprint: rule.fingerprint,
                    key: OwnedKey::new(self.key(charge)),
                    variant: charge.variant,
                    supplied: charge.supplied,
                    times,
                    charged_at: if is_ahead { outcome.now_ms } else { answer.clock },
                }));
            }
        }
    }
}
