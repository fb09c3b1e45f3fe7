//! The decision itself: advance every state, check them all, and take from all or from none.

use alloc::vec::Vec;

use super::{Answer, Charge, Detail, Moment, steps::Takings};
use crate::state::{Column, States, Ticket, with_column};

/// A driver's sole access to the states that an operation names, and to its ticket.
pub trait Shards {
    /// The states that hold every key with this hash.
    fn shard(&mut self, key_hash: u64) -> &mut States;

    /// Keeps a ticket until it is redeemed or has expired.
    #[inline(always)]
    fn issue(&mut self, ticket: Ticket, now_ms: u64) {
        self.shard(ticket.hash()).issue(ticket, now_ms);
    }

    /// Gives up a ticket, and says whether it was still kept.
    #[inline(always)]
    fn redeem(&mut self, ticket: Ticket) -> bool {
        self.shard(ticket.hash()).redeem(ticket)
    }
}

impl Shards for States {
    #[inline(always)]
    fn shard(&mut self, _key_hash: u64) -> &mut States {
        self
    }
}

/// What came of each of some charges, in their order.
#[derive(Clone, Debug, Default)]
pub(super) struct Answers {
    pub(super) list: Vec<Answer>,
    /// Each state's tokens before and after. Only an explanation or a reading has them.
    pub(super) tokens: Vec<[f64; 2]>,
}

impl Answers {
    #[inline(always)]
    pub(super) fn clear(&mut self) {
        self.list.clear();
        self.tokens.clear();
    }
}

/// Charges on distinct states.
#[derive(Clone, Copy)]
pub(super) struct Settlement<'a> {
    pub(super) charges: &'a [Charge],
    pub(super) keys: &'a [u8],
    /// The slots of the charges' states, if they have been looked up already.
    pub(super) slots: &'a [u32],
    pub(super) moment: &'a Moment,
}

impl Settlement<'_> {
    /// Decides the charges, and says whether they pass. Nothing is taken unless they `may_pass`.
    #[inline(always)]
    pub(super) fn run(
        self,
        shards: &mut impl Shards,
        may_pass: bool,
        answers: &mut Answers,
    ) -> bool {
        answers.clear();
        match self.sole_charge() {
            Some(charge) => {
                let answer = self.run_sole(charge, shards, may_pass);
                answers.list.push(answer);
                may_pass & answer.lets_pass(charge)
            }
            None => self.run_all(shards, may_pass, answers),
        }
    }

    /// The charge, if there is one alone and nothing to explain. With no lists to go through, the
    /// compiler keeps it in registers.
    #[inline(always)]
    fn sole_charge(&self) -> Option<&Charge> {
        let [charge] = self.charges else { return None };
        (self.moment.detail != Detail::Explanation).then_some(charge)
    }

    #[inline(always)]
    pub(super) fn run_sole(
        &self,
        charge: &Charge,
        shards: &mut impl Shards,
        may_pass: bool,
    ) -> Answer {
        let states = shards.shard(charge.key.hash);
        let slot = match self.slots {
            [slot, ..] => *slot as usize,
            [] => states.find_or_add(charge, self.keys, self.moment.time.now_ms),
        };
        with_column!(states.column(charge.rule), |column| {
            // A dynamic call needs these in memory. With copies, the inlined one does not pay for that.
            let (charge, moment, mut answer) = (&{ *charge }, &{ *self.moment }, Answer::NONE);
            column.check(slot, charge, moment.time, &mut answer);
            column.conclude(charge, &mut answer, moment, may_pass);
            answer
        })
    }

    fn run_all(self, shards: &mut impl Shards, may_pass: bool, answers: &mut Answers) -> bool {
        let (mut passes, mut has_steps) = (may_pass, false);
        let Self { charges, moment, .. } = self;
        let Answers { list, tokens } = answers;
        list.resize(charges.len(), Answer::NONE);
        // In a short loop of their own, the waits for memory overlap.
        for (index, (charge, answer)) in charges.iter().zip(&mut *list).enumerate() {
            answer.slot = match self.slots.get(index) {
                Some(&slot) => slot,
                None => shards.shard(charge.key.hash).prefetch(charge),
            };
        }
        for (charge, answer) in charges.iter().zip(&mut *list) {
            let states = shards.shard(charge.key.hash);
            let is_checked = with_column!(states.column(charge.rule), |column| {
                let is_right = !self.slots.is_empty()
                    || column.is_slot_of(answer.slot, charge.key.within(self.keys));
                if is_right {
                    column.check(answer.slot as usize, charge, moment.time, answer);
                }
                is_right
            });
            if !is_checked {
                self.check_elsewhere(charge, states, answer);
            }
            passes &= answer.lets_pass(charge);
            has_steps |= charge.step.is_later | charge.step.is_dry;
        }
        let takings = has_steps.then(|| Takings::of(charges, list, may_pass));
        // Taking cannot fail, so nothing is ever rolled back.
        for (charge, answer) in charges.iter().zip(list) {
            let column = shards.shard(charge.key.hash).column(charge.rule);
            let slot = answer.slot as usize;
            let before =
                (moment.detail == Detail::Explanation).then(|| column.tokens(slot, charge));
            let takes = takings.map_or(passes, |it| it.include(charge.step));
            with_column!(&mut *column, |column| column.conclude(charge, answer, moment, takes));
            if let Some(before) = before {
                tokens.push([before, column.tokens(slot, charge)]);
            }
        }
        passes
    }

    /// For a state that is new, or is not in its likely slot.
    #[cold]
    #[inline(never)]
    fn check_elsewhere(&self, charge: &Charge, states: &mut States, answer: &mut Answer) {
        let slot = states.find_or_add(charge, self.keys, self.moment.time.now_ms);
        states.column(charge.rule).check(slot, charge, self.moment.time, answer);
    }
}
