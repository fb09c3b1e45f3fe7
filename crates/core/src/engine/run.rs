//! How an [`Op`] runs on its states, and what a driver reads of it.

use alloc::vec::Vec;

use super::{
    Action, Answer, Charge, Moment, Op, Operation, Outcome, Shards, Time,
    bill::Ledger,
    prepare::Preparer,
    settle::{Answers, Settlement},
};
use crate::{
    Decision, Policy, Reason,
    decision::Quota,
    kind::LeaseToken,
    policy::{Client, Standing},
    state::{Key, States, Ticket},
};

impl Operation for Op {
    #[inline(always)]
    fn policy(&self) -> &Policy {
        &self.policy
    }

    #[inline(always)]
    fn action(&self) -> Action {
        self.action
    }

    #[inline(always)]
    fn charges(&self) -> &[Charge] {
        &self.preparer.ledger.charges
    }

    #[inline(always)]
    fn key(&self, charge: &Charge) -> Key<'_> {
        charge.key.within(&self.preparer.ledger.keys)
    }

    #[inline(always)]
    fn counted_clients(&self) -> impl Iterator<Item = Client> {
        let decided = if self.action == Action::Decide { &self.entries[..] } else { &[] };
        let counted =
            decided.iter().filter(|it| it.standing != Standing::Unknown && !it.client.is_empty());
        counted.map(|entry| Client { hash: entry.client.hash, standing: entry.standing })
    }

    fn pass_over_shadows(&mut self, rules: &[u32]) {
        self.pass_over(|_, charge| rules.contains(&charge.rule));
    }

    #[inline(always)]
    fn name_lease(&mut self, token: impl FnOnce() -> LeaseToken) {
        if self.policy.has_leases()
            && self.action == Action::Decide
            && self.moment.lease == LeaseToken::default()
            && (self.is_unfinished() || self.may_hold_lease())
        {
            self.set_lease(token());
        }
    }

    #[inline(always)]
    fn ticket(&self) -> Option<Ticket> {
        self.ticket
    }

    #[inline(always)]
    fn run(&mut self, shards: &mut impl Shards, time: Time) {
        self.moment.time = time;
        let Ledger { charges, keys, .. } = &self.preparer.ledger;
        match (self.action, &self.entries[..]) {
            (Action::Decide, [only]) => {
                let settlement = Settlement { charges, keys, slots: &[], moment: &self.moment };
                let may_pass = only.admission.allows();
                self.passed = settlement.run(shards, may_pass, &mut self.answers);
                if self.ticket.is_some() && self.passed {
                    self.issue_ticket(shards);
                }
            }
            (Action::Decide, _) => self.decide_together(shards),
            (Action::Finish, _) => self.run_finish(shards, time),
            (Action::Release, _) => {
                self.has_redeemed = self.ticket.is_some_and(|ticket| shards.redeem(ticket));
                self.visit_states(shards);
            }
            (Action::Adjust, _) => self.run_adjustment(shards, time),
            (Action::Preview, _) => self.preview(shards),
            _ => self.visit_states(shards),
        }
    }

    fn leave_undecided(&mut self, reason: Reason, time: Time) {
        self.preparer.ledger.charges.clear();
        for entry in &mut self.entries {
            (entry.charges, entry.lifted) = Default::default();
        }
        self.answers.clear();
        self.passed = reason.allows() && self.admits_all();
        (self.undecided, self.moment.time) = (Some(reason), time);
    }

    fn mark_degraded(&mut self) {
        self.is_degraded = true;
    }

    #[inline(always)]
    fn is_refused(&self) -> bool {
        self.action == Action::Decide && !self.passed
    }

    #[inline(always)]
    fn outcome(&self, index: usize) -> Outcome<'_> {
        let entry = &self.entries[index];
        let answers = &self.answers.list[entry.charges.range()];
        let outcome = Outcome::new(self.bill(entry), answers, self.moment.time.now_ms);
        self.undecided.map_or(outcome, |reason| outcome.undecided(reason))
    }

    #[inline(always)]
    fn decision(&self, index: usize) -> Decision {
        let outcome = self.outcome(index);
        let decision = outcome.decision(&self.policy, self.is_degraded);
        let extras = self.extras_of(index, &outcome);
        let lease_id = if self.policy.has_leases() { self.lease_id(index) } else { None };
        match outcome.blocker(&self.policy) {
            Some(name) => {
                Decision { quota: Quota::new(name.clone(), None, false), extras, ..decision }
            }
            None => Decision { lease_id, extras, ..decision },
        }
    }

    #[inline(always)]
    fn to_op(&mut self) -> &Op {
        self
    }
}

impl Op {
    /// Several requests may meet one state, which must then hold all of their costs.
    fn decide_together(&mut self, shards: &mut impl Shards) {
        let may_pass = self.admits_all();
        let Preparer { ledger: Ledger { charges, keys, .. }, scratch, .. } = &mut self.preparer;
        let (mut merged, mut answers) = (Vec::new(), Answers::default());
        let place = |&charge: &Charge| scratch.merger.add(charge, &mut merged, 0, keys);
        let places: Vec<usize> = charges.iter().map(place).collect();

        let settlement = Settlement { charges: &merged, keys, slots: &[], moment: &self.moment };
        self.passed = settlement.run(shards, may_pass, &mut answers);

        self.answers.clear();
        for (charge, place) in charges.iter().zip(places) {
            let answer = answers.list[place];
            self.answers
                .list
                .push(Answer { is_taken: answer.is_taken && charge.spend > 0, ..answer });
            self.answers.tokens.extend(answers.tokens.get(place));
        }
    }

    #[inline(never)]
    fn preview(&mut self, shards: &mut impl Shards) {
        let (mut copies, mut bytes) = (States::new(self.policy.clone(), 1), Vec::new());
        for charge in self.charges() {
            let key = self.key(charge);
            bytes.clear();
            let is_saved = shards.shard(key.hash).save(charge, key, &mut bytes).is_some();
            // The engine reads what it has just written.
            _ = copies.load(charge, key, is_saved.then_some(&bytes));
        }
        self.decide_together(&mut copies);
        self.answers.list.iter_mut().for_each(|it| (it.is_taken, it.has_changed) = (false, false));
    }

    /// Runs an action that takes each state by itself, and makes none.
    fn visit_states(&mut self, shards: &mut impl Shards) {
        let Moment { time, lease, .. } = self.moment;
        let Ledger { charges, keys, .. } = &self.preparer.ledger;
        self.answers.clear();
        for charge in charges {
            let (states, key) = (shards.shard(charge.key.hash), charge.key.within(keys));
            let (slot, mut answer) = (states.find(charge, key), Answer::NONE);
            match (self.action, slot) {
                (Action::Read, _) => {
                    let tokens;
                    (answer, tokens) = states.column(charge.rule).read(key, charge, time);
                    self.answers.tokens.push([tokens; 2]);
                }
                (Action::GiveBack, Some(slot)) => {
                    states.column(charge.rule).give_back(slot, charge, time);
                    answer.has_changed = true;
                }
                (Action::Release, Some(slot)) => {
                    answer.has_changed = states.column(charge.rule).release(slot, lease);
                }
                _ => {}
            }
            self.answers.list.push(answer);
        }
    }
}
