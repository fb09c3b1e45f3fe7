//! The leases of a driver on one thread: their tokens, and the finishes that a replay knows ahead.

use alloc::{boxed::Box, collections::BTreeMap, vec::Vec};

use super::{Correction, Unfinished};
use crate::{
    Policy,
    engine::{Charge, Ending, Op, Operation, Outcome, Time, bill::Span},
    kind::LeaseToken,
    state::States,
};

#[derive(Clone, Debug, Default)]
pub(crate) struct Leasing {
    last_token: u128,
    /// By their time, and then in the order of their rows.
    due: BTreeMap<(u64, u64), Due>,
    queued: u64,
    /// One request's, while they are added up.
    sums: Vec<(Charge, Correction)>,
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
        self.last_token = start;
    }

    pub(crate) fn next_finish_ms(&self) -> Option<u64> {
        self.due.first_key_value().map(|(&(at, _), _)| at)
    }

    pub(crate) fn waiting(&self) -> impl Iterator<Item = (u64, &Charge)> {
        self.due.iter().map(|(&(at, _), due)| (at, &due.charge))
    }

    /// Makes the finishes up to and including `now_ms`.
    #[inline(always)]
    pub(crate) fn finish_until(&mut self, now_ms: u64, states: &mut States) {
        if !self.due.is_empty() {
            self.finish_each_until(now_ms, states);
        }
    }

    fn finish_each_until(&mut self, now_ms: u64, states: &mut States) {
        while let Some(first) = self.due.first_entry().filter(|first| first.key().0 <= now_ms) {
            let ((at, _), Due { charge, key, correction }) = first.remove_entry();
            states.correct(&charge, &key, correction, Time::at(at));
        }
    }

    /// Takes on the finish of an operation that has run, if its request is its own outcome.
    pub(crate) fn follow(&mut self, op: &Op, states: &mut States) {
        if op.ending == Ending::OwnOutcome && op.is_unfinished() {
            let (unfinished, own) = (&op.preparer.ledger.unfinished, op.entries[0].unfinished);
            self.finish_after(op.moment.duration_ms, (unfinished, own), &op.outcome(0), states);
        }
    }

    /// Corrects the charges of a request that is its own outcome: at once, or when it has ended.
    pub(in crate::engine) fn finish_after(
        &mut self,
        duration_ms: Option<u64>,
        (unfinished, own): (&Unfinished, Span),
        outcome: &Outcome<'_>,
        states: &mut States,
    ) {
        let duration_ms = duration_ms.unwrap_or(0);
        let counts = |within_ms: u64| outcome.reason.allows() && duration_ms < within_ms;
        for open in unfinished.resources[own.range()].iter().filter(|it| counts(it.within_ms)) {
            for (charge, times, answer) in unfinished.counted(open, outcome) {
                let [first, last] = [open.cost, open.final_cost].map(|it| it.saturating_mul(times));
                let part = Correction { first, last, charged_at: answer.clock, keeps_terms: false };
                let is_same = |it: &Charge| {
                    it.rule == charge.rule && outcome.bill.key(it) == outcome.bill.key(charge)
                };
                match self.sums.iter_mut().find(|(other, _)| is_same(other)) {
                    Some((_, sum)) => *sum = sum.plus(part),
                    None => self.sums.push((*charge, part)),
                }
            }
        }
        let at = outcome.now_ms.saturating_add(duration_ms);
        for (charge, correction) in self.sums.drain(..) {
            if duration_ms == 0 {
                states.correct(&charge, outcome.bill.keys, correction, Time::at(at));
            } else {
                let mut bytes = Vec::new();
                let key = outcome.bill.key(&charge).store_in(&mut bytes);
                self.queued += 1;
                let due = Due { charge: Charge { key, ..charge }, key: bytes.into(), correction };
                self.due.insert((at, self.queued), due);
            }
        }
    }

    /// Has the waiting finishes go to the same rules in another policy, or else drops them.
    pub(crate) fn adopt(&mut self, old: &Policy, new: &Policy) {
        self.due.retain(|_, Due { charge, correction, .. }| {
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
