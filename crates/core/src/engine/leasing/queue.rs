//! The leases of a driver on one thread: their tokens, and the finishes that a replay knows ahead.

use alloc::{boxed::Box, vec::Vec};

use super::{Correction, OwnFinish};
use crate::{
    Policy,
    engine::{Agenda, Answer, Charge, Ending, Op, Operation, Outcome, Time},
    kind::LeaseToken,
    state::States,
};

#[derive(Clone, Debug, Default)]
pub(crate) struct Leasing {
    first_token: u128,
    last_token: u128,
    due: Agenda<Due>,
}

#[derive(Clone, Debug)]
struct Due {
    charge: Charge,
    /// The bytes of its key, if that is long.
    key: Box<[u8]>,
    correction: Correction,
}

impl Leasing {
    pub(crate) fn next_token(&mut self) -> LeaseToken {
        self.last_token = self.last_token.wrapping_add(1);
        LeaseToken::from_bytes(self.last_token.to_le_bytes())
    }

    pub(crate) fn count_tokens_from(&mut self, start: u128) {
        (self.first_token, self.last_token) = (start, start);
    }

    pub(crate) fn has_issued(&self, token: LeaseToken) -> bool {
        let number = u128::from_le_bytes(token.to_bytes()).wrapping_sub(self.first_token);
        (1..=self.last_token.wrapping_sub(self.first_token)).contains(&number)
    }

    pub(crate) fn next_finish_ms(&self) -> Option<u64> {
        self.due.iter().next().map(|(at, _)| at)
    }

    pub(crate) fn waiting(&self) -> impl Iterator<Item = (u64, &Charge)> {
        self.due.iter().map(|(at, due)| (at, &due.charge))
    }

    /// Makes the finishes up to and including `now_ms`.
    #[inline(always)]
    pub(crate) fn finish_until(&mut self, now_ms: u64, states: &mut States) {
        if !self.due.is_empty() {
            self.finish_each_until(now_ms, states);
        }
    }

    fn finish_each_until(&mut self, now_ms: u64, states: &mut States) {
        while let Some((at, Due { charge, key, correction })) = self.due.take_due(now_ms) {
            states.correct(&charge, &key, correction, Time::at(at));
        }
    }

    /// Takes on the finish of an operation that has run, if its request is its own outcome.
    pub(crate) fn follow(&mut self, op: &Op, states: &mut States) {
        if op.ending == Ending::OwnOutcome && op.is_unfinished() {
            self.finish_after(&op.outcome(0), states);
        }
    }

    /// Corrects the charges of a request that is its own outcome: at once, or when it has ended.
    pub(in crate::engine) fn finish_after(&mut self, outcome: &Outcome<'_>, states: &mut States) {
        // A shadow rule that objected was not charged.
        let counts =
            |(_, answer): &(_, &Answer)| outcome.reason.allows() && answer.verdict.allows();
        for (&charge, answer) in outcome.settled().filter(counts) {
            let Some(OwnFinish { after_ms, first, last }) = outcome.bill.own_finish(&charge) else {
                continue;
            };
            let correction =
                Correction { first, last, charged_at: answer.clock, keeps_terms: false };
            let at = outcome.now_ms.saturating_add(after_ms);
            if after_ms == 0 {
                states.correct(&charge, outcome.bill.keys, correction, Time::at(at));
            } else {
                let mut bytes = Vec::new();
                let key = outcome.bill.key(&charge).store_in(&mut bytes);
                let due = Due { charge: Charge { key, ..charge }, key: bytes.into(), correction };
                self.due.add(at, due);
            }
        }
    }

    /// Has the waiting finishes go to the same rules in another policy, or else drops them.
    pub(crate) fn adopt(&mut self, old: &Policy, new: &Policy) {
        self.due.retain(|Due { charge, correction, .. }| {
            let rule = old.rule(charge.rule);
            let heir = new.rule_index(&rule.name).map(|it| it as u32);
            let Some(heir) = heir.filter(|&it| new.rule(it).fingerprint == rule.fingerprint) else {
                return false;
            };
            (charge.rule, charge.variant, correction.keeps_terms) = (heir, 0, true);
            true
        });
    }
}
