//! The exceptions to all or nothing: a resource's `dryRun` and its `then`.

use super::{Answer, Charge};
use crate::kind::Verdict;

/// Where a resource names a rule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Step {
    /// Under `then`, so that it has no say in whether the first rules are charged.
    pub(crate) is_later: bool,
    /// Beside `dryRun`, so that it is charged as if it were enforced, and denies nothing.
    pub(crate) is_dry: bool,
}

impl Step {
    pub(crate) const FIRST: Self = Self { is_later: false, is_dry: false };
}

/// For each step, whether its charges are taken.
#[derive(Clone, Copy)]
pub(super) struct Takings([[bool; 2]; 2]);

impl Takings {
    /// Later charges are not asked once the first have denied, so their `answers` lose any objection.
    #[cold]
    pub(super) fn of(charges: &[Charge], answers: &mut [Answer], may_pass: bool) -> Self {
        let mut allow = [[true; 2]; 2];
        for (charge, answer) in charges.iter().zip(&*answers) {
            let Step { is_later, is_dry } = charge.step;
            allow[usize::from(is_later)][usize::from(is_dry)] &=
                if is_dry { answer.verdict.allows() } else { answer.lets_pass(charge) };
        }
        let first = may_pass && allow[0][0];
        let later = first && allow[1][0];
        let unasked = charges.iter().zip(answers).filter(|it| it.0.step.is_later && !allow[0][0]);
        unasked.for_each(|(_, answer)| answer.verdict = Verdict::Allow);
        Self([[first, first && allow[0][1]], [later, later && allow[1][1]]])
    }

    pub(super) fn include(self, step: Step) -> bool {
        self.0[usize::from(step.is_later)][usize::from(step.is_dry)]
    }
}
