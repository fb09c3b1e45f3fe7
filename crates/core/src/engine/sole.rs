//! A decision on one charge, which is what a plan file and many policies come to.
//!
//! It takes the same steps as an [`Op`], and has no lists to fill or to go through. A driver that
//! is compiled for it runs about twice as fast.

use core::slice;

use super::{
    Action, Answer, Bill, Charge, DecideOptions, Detail, Moment, Op, Operation, Outcome, Shards,
    StandardBills, Task, Time, settle::Settlement,
};
use crate::{
    Decision, Policy, Reason,
    kind::LeaseToken,
    policy::{Client, Standing},
    state::Key,
    state::Ticket,
};

#[derive(Clone, Copy)]
pub(super) struct SoleBill<'a> {
    client: Key<'a>,
    standing: Standing,
    resource: u32,
    /// Its rule is enforced, and holds no leases.
    charge: Charge,
    /// The client's id, where a long key has its bytes.
    keys: &'a [u8],
    detail: Detail,
}

impl<'a> SoleBill<'a> {
    /// The bill of `task`, if it is such a decision.
    #[inline(always)]
    pub(super) fn of(policy: &Policy, task: Task<'a>) -> Option<Self> {
        let Task::Decide([query], detail @ (Detail::Levels | Detail::Verdicts)) = task else {
            return None;
        };
        let (bills, request) = (policy.standard_bills(), query.request);
        let DecideOptions { checks_only, is_dry_run, is_waiting, .. } = query.options;
        if !bills.have_sole_charges() || checks_only | is_dry_run | is_waiting {
            return None;
        }
        let asker = request.asker();
        if !StandardBills::apply_to(request) || !policy.knows_as_written(asker) {
            return None;
        }
        let client = policy.hasher().key(asker.as_bytes());
        let standing = policy.standing_of(client);
        let sole =
            bills.sole_charge(policy.clients().profile_of(standing)?, request.method_class)?;
        let (resource, charge) = (sole.resource, sole.charge.of(client.at(0)));
        Some(Self { client, standing, resource, charge, keys: asker.as_bytes(), detail })
    }

    #[inline(always)]
    fn bill(&self) -> Bill<'_> {
        let Self { client, standing, keys, .. } = *self;
        let (resources, charges) = (slice::from_ref(&self.resource), slice::from_ref(&self.charge));
        Bill {
            client,
            standing,
            admission: Reason::Ok,
            resources,
            charges,
            lifted: &[],
            keys,
            unfinished: None,
        }
    }

    #[inline(always)]
    fn moment(&self, time: Time) -> Moment {
        Moment { time, detail: self.detail, ..Moment::default() }
    }
}

/// Calls that are not inlined get copies of its fields, so that the fields can stay in registers.
pub(super) struct Sole<'a> {
    op: &'a mut Op,
    bill: SoleBill<'a>,
    time: Time,
    answer: Answer,
    undecided: Option<Reason>,
    is_degraded: bool,
}

impl<'a> Sole<'a> {
    #[inline(always)]
    pub(super) fn new(op: &'a mut Op, bill: SoleBill<'a>) -> Self {
        let (time, answer) = (Time::default(), Answer::NONE);
        Self { op, bill, time, answer, undecided: None, is_degraded: false }
    }
}

impl Operation for Sole<'_> {
    #[inline(always)]
    fn policy(&self) -> &Policy {
        &self.op.policy
    }

    #[inline(always)]
    fn action(&self) -> Action {
        Action::Decide
    }

    #[inline(always)]
    fn charges(&self) -> &[Charge] {
        slice::from_ref(&self.bill.charge)
    }

    #[inline(always)]
    fn key(&self, charge: &Charge) -> Key<'_> {
        charge.key.within(self.bill.keys)
    }

    #[inline(always)]
    fn counted_clients(&self) -> impl Iterator<Item = Client> {
        let client = Client { hash: self.bill.client.hash, standing: self.bill.standing };
        (!self.bill.keys.is_empty()).then_some(client).into_iter()
    }

    #[inline(always)]
    fn pass_over_shadows(&mut self, _rules: &[u32]) {}

    #[inline(always)]
    fn name_lease(&mut self, _token: impl FnOnce() -> LeaseToken) {}

    #[inline(always)]
    fn ticket(&self) -> Option<Ticket> {
        None
    }

    #[inline(always)]
    fn run(&mut self, shards: &mut impl Shards, time: Time) {
        let (charge, moment) = (&self.bill.charge, &self.bill.moment(time));
        let (charges, keys) = (slice::from_ref(charge), self.bill.keys);
        let settlement = Settlement { charges, keys, slots: &[], moment };
        (self.answer, self.time) = (settlement.run_sole(charge, shards, true), time);
    }

    #[inline(always)]
    fn leave_undecided(&mut self, reason: Reason, time: Time) {
        (self.undecided, self.time) = (Some(reason), time);
    }

    #[inline(always)]
    fn mark_degraded(&mut self) {
        self.is_degraded = true;
    }

    #[inline(always)]
    fn is_refused(&self) -> bool {
        !self.undecided.map_or(self.answer.verdict.allows(), Reason::allows)
    }

    #[inline(always)]
    fn outcome(&self, _index: usize) -> Outcome<'_> {
        let outcome =
            Outcome::new(self.bill.bill(), slice::from_ref(&self.answer), self.time.now_ms);
        self.undecided.map_or(outcome, |reason| outcome.undecided(reason))
    }

    #[inline(always)]
    fn decision(&self, _index: usize) -> Decision {
        match self.undecided {
            None => Outcome::new(self.bill.bill(), slice::from_ref(&self.answer), self.time.now_ms)
                .decision(self.policy(), self.is_degraded),
            Some(reason) => Decision::undecided(reason, self.is_degraded),
        }
    }

    #[inline(always)]
    fn to_op(&mut self) -> &Op {
        let bill = self.bill;
        self.op.hold_decided(bill.bill(), self.answer, bill.moment(self.time));
        if let Some(reason) = self.undecided {
            self.op.leave_undecided(reason, self.time);
        }
        self.op.is_degraded = self.is_degraded;
        self.op
    }
}
