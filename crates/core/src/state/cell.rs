//! One key's state under one rule, and the steps of a decision on it.

use crate::{
    ClientStats,
    engine::{Charge, Moment},
    kind::{RuleKind, Verdict},
};

#[derive(Clone)]
pub(super) struct Cell<State> {
    pub(super) clock: u64,
    pub(super) state: State,
    /// Counted only where the key is a client that is not listed. Here they cost no look-up.
    pub(super) stats: ClientStats,
}

impl<State: Default> Cell<State> {
    pub(super) fn fresh(now: u64) -> Self {
        Self { clock: now, state: State::default(), stats: ClientStats::default() }
    }

    /// A late request is decided at the state's clock, which never goes back.
    #[inline(always)]
    pub(super) fn advance(&mut self, kind: &impl RuleKind<State = State>, now: u64) {
        let now = now.max(self.clock);
        kind.advance(&mut self.state, self.clock, now);
        self.clock = now;
    }

    /// Advances the state, and writes its clock and the verdict to the charge.
    #[inline(always)]
    pub(super) fn check(
        &mut self,
        kind: &impl RuleKind<State = State>,
        charge: &mut Charge,
        now: u64,
    ) {
        self.advance(kind, now);
        charge.clock = self.clock;
        charge.verdict = match charge.cost {
            0 => Verdict::Allow,
            cost => kind.check(&self.state, self.clock, cost),
        };
    }

    /// Takes a checked charge if the request `passes` and the rule allows it, and then writes the
    /// level to it.
    #[inline(always)]
    pub(super) fn finish(
        &mut self,
        kind: &impl RuleKind<State = State>,
        charge: &mut Charge,
        moment: &Moment,
        passes: bool,
        wants_level: bool,
    ) {
        charge.taken = passes & charge.verdict.allows() & (charge.spend > 0);
        if charge.taken {
            kind.take(&mut self.state, self.clock, &moment.grant(charge));
        }
        if wants_level {
            charge.level = kind.level(&self.state, self.clock);
        }
    }
}
