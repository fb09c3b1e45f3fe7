//! What is left of an [`Op`] that a store has committed in part, or could not commit.

use super::{Action, Op, Operation};
use crate::Reason;

impl Op {
    /// Once run: whether the charge at `index` counts whatever becomes of its request. That is so
    /// under `countDenied`, and for what an earlier step took before a later one refused.
    pub(super) fn stands(&self, index: usize) -> bool {
        let is_taken = self.answers().get(index).is_some_and(|it| it.is_taken);
        is_taken && !self.passed || self.policy.rule(self.charges()[index].rule).counts_denied()
    }

    /// Once refused: whether the charge at `index` left a ban or a cost behind even so.
    pub fn is_penalised(&self, index: usize) -> bool {
        let (rule, answer) = (self.policy.rule(self.charges()[index].rule), self.answers()[index]);
        answer.is_taken || answer.has_changed && !rule.penalties.are_none()
    }

    /// Becomes a decision that leaves the same behind on the charges at these indices.
    pub fn keep_refused(&mut self, indices: &[usize]) {
        // Rules that were charged before a later step refused must pass to be charged again.
        let has_passed_a_step = indices.iter().any(|&index| {
            let penalties = &self.policy.rule(self.charges()[index].rule).penalties;
            self.answers()[index].is_taken && !penalties.counts_denied
        });
        self.keep(indices);
        if !has_passed_a_step {
            self.entries.iter_mut().for_each(|entry| entry.admission = Reason::RateLimited);
        }
    }

    /// Becomes the release of what the charges at these indices hold. A ticket stays good.
    pub fn keep_as_release(&mut self, indices: &[usize]) {
        self.keep(indices);
        self.action = Action::Release;
    }

    /// Has the charge at `index` take nothing in later runs, if no undo takes back its first.
    pub fn count_only_once(&mut self, index: usize) {
        if self.stands(index) {
            self.preparer.ledger.charges[index].spend = 0;
        }
    }

    /// What is kept neither issues a ticket nor redeems one.
    fn keep(&mut self, indices: &[usize]) {
        let mut all = 0..;
        self.pass_over(|_, _| all.next().is_none_or(|index| !indices.contains(&index)));
        self.ticket = None;
    }
}
