//! A batch of any requests, each with its whole bill.

use alloc::vec::Vec;
use core::ops::Range;

use crate::{
    Policy, Request, RequestError,
    engine::{
        Answer, Charge, Ending, Leasing, Moment, Outcome,
        bill::{Entry, Ledger},
        prepare::{Preparer, Purpose},
        settle::{Answers, Settlement},
    },
    state::{Column, Key, States, with_column},
};

#[derive(Debug, Default)]
pub(super) struct Bills {
    preparer: Preparer,
    /// Each request's bill and time.
    requests: Vec<(Entry, u64)>,
    /// Each request's duration, under a policy that has leases.
    durations: Vec<Option<u64>>,
    /// Each charge's slot, once it has been looked up.
    slots: Vec<u32>,
    by_rule: ByRule,
    answers: Answers,
}

impl Bills {
    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.requests.is_empty()
    }

    pub(super) fn clear(&mut self) {
        self.preparer.ledger.clear();
        self.requests.clear();
        self.durations.clear();
        self.slots.clear();
    }

    #[inline(always)]
    pub(super) fn push(
        &mut self,
        policy: &Policy,
        request: &Request<'_>,
    ) -> Result<(), RequestError> {
        let now_ms = request.timestamp_ms;
        let (entry, time) = self.requests.push_mut((Entry::EMPTY, 0));
        *time = now_ms;
        let duration = policy.has_leases().then(|| self.durations.push_mut(None));
        self.preparer.add(policy, Purpose::Decide(Ending::OwnOutcome), request, now_ms, entry)?;
        if let Some(duration) = duration {
            *duration = self.preparer.ledger.lease_duration_ms(
                policy,
                entry,
                request,
                Ending::OwnOutcome,
            )?;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn client(&self, index: usize) -> Key<'_> {
        self.requests[index].0.client.within(&self.preparer.ledger.keys)
    }

    #[inline]
    pub(super) fn time(&self, index: usize) -> u64 {
        self.requests[index].1
    }

    /// The charges of a request, each with its slot.
    #[inline(always)]
    fn located(&self, index: usize) -> impl Iterator<Item = (&Charge, u32)> {
        let places = self.requests[index].0.charges.range();
        self.preparer.ledger.charges[places.clone()].iter().zip(self.slots[places].iter().copied())
    }

    /// Gives other states the keys that were new when these requests were located.
    pub(super) fn add_new_keys(&self, states: &mut States) {
        for index in 0..self.requests.len() {
            for (charge, slot) in self.located(index) {
                if states.is_next_slot(charge, slot) {
                    states.add(charge, &self.preparer.ledger.keys, self.time(index));
                }
            }
        }
    }

    /// Has the states of some located requests on their way from memory.
    pub(super) fn prefetch(&self, requests: impl Iterator<Item = usize>, states: &mut States) {
        for index in requests {
            for (charge, slot) in self.located(index) {
                with_column!(states.column(charge.rule), |it| it.prefetch_slot(slot as usize));
            }
        }
    }

    /// Gives each charge of some requests its slot, which is made if need be.
    pub(super) fn locate(&mut self, group: Range<usize>, states: &mut States) {
        self.slots.resize(self.preparer.ledger.charges.len(), Answer::NO_SLOT);
        let (Ledger { charges, keys, .. }, requests) =
            (&self.preparer.ledger, &self.requests[group]);
        let start = requests[0].0.charges.range().start;
        let all = start..requests[requests.len() - 1].0.charges.range().end;
        self.by_rule.group(charges, all.clone(), |rule, chosen| {
            states.column(rule).find_all(charges, keys, chosen, &mut self.slots);
        });
        if !self.slots[all].contains(&Answer::NO_SLOT) {
            return;
        }
        for (entry, now_ms) in requests {
            for (charge, slot) in
                charges[entry.charges.range()].iter().zip(&mut self.slots[entry.charges.range()])
            {
                if *slot == Answer::NO_SLOT {
                    *slot = states.find_or_add(charge, keys, *now_ms) as u32;
                }
            }
        }
    }

    #[inline(always)]
    pub(super) fn settle(
        &mut self,
        index: usize,
        later_ms: u64,
        states: &mut States,
        leasing: &mut Leasing,
        visit: &mut impl FnMut(&Outcome<'_>),
    ) {
        let (entry, own_ms) = &self.requests[index];
        let now_ms = own_ms + later_ms;
        let mut moment = Moment::of_replay(now_ms);
        if let Some(&duration_ms) = self.durations.get(index) {
            (moment.lease, moment.duration_ms) = (leasing.next_token(), duration_ms);
            leasing.finish_until(now_ms, states);
        }
        let (bill, slots) = (self.preparer.ledger.bill(entry), &self.slots[entry.charges.range()]);
        let settlement =
            Settlement { charges: bill.charges, keys: bill.keys, slots, moment: &moment };
        settlement.run(states, bill.admission.allows(), &mut self.answers);
        let outcome = Outcome::new(bill, &self.answers.list, now_ms);
        visit(&outcome);
        if !entry.unfinished.range().is_empty() {
            leasing.finish_after(&outcome, states);
        }
    }
}

/// Groups charges by their rules.
#[derive(Debug, Default)]
struct ByRule {
    /// For each rule, the indices of its charges.
    lists: Vec<Vec<u32>>,
    /// The rules that have any.
    rules: Vec<u32>,
}

impl ByRule {
    #[inline]
    fn group(
        &mut self,
        charges: &[Charge],
        chosen: Range<usize>,
        mut visit: impl FnMut(u32, &[u32]),
    ) {
        for (charge, at) in charges[chosen.clone()].iter().zip(chosen) {
            let rule = charge.rule as usize;
            if self.lists.len() <= rule {
                self.lists.resize_with(rule + 1, Vec::new);
            }
            if self.lists[rule].is_empty() {
                self.rules.push(charge.rule);
            }
            self.lists[rule].push(at as u32);
        }
        for rule in self.rules.drain(..) {
            visit(rule, &self.lists[rule as usize]);
            self.lists[rule as usize].clear();
        }
    }
}
