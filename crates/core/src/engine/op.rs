//! The one operation that every driver runs.

use alloc::{string::String, vec::Vec};

use super::{
    Action, Answer, Bill, Charge, Detail, Driver, Ending, Moment, Operation, Query, Readout,
    Receipt, Task, Time,
    bill::{Entry, Span},
    prepare::{Preparer, Purpose},
    settle::Answers,
    sole::{Sole, SoleBill},
};
use crate::{
    Policy, Reason, Request, RequestError,
    kind::LeaseToken,
    state::{Adjustment, Ticket},
};

/// A [`Task`] that is ready to run on some states, and then holds what came of it.
///
/// Preparing reads no state, so any thread can do it. Running may be repeated on newer states.
/// Keep one and prepare it again for each task, and nothing is allocated.
#[derive(Clone, Debug)]
pub struct Op {
    pub(super) policy: Policy,
    pub(super) action: Action,
    pub(super) preparer: Preparer,
    /// A bill for each request, or one for a lease.
    pub(super) entries: Vec<Entry>,
    /// Charges that have no part in it, each with the index of its bill.
    passed_over: Vec<(usize, Charge)>,
    pub(super) moment: Moment,
    /// That of its last request.
    pub(super) ending: Ending,
    pub(super) ticket: Option<Ticket>,
    /// Where a shared store keeps that.
    pub(super) ticket_place: String,
    pub(super) is_in_shared_store: bool,
    /// What [`Action::Adjust`] does.
    pub(super) adjustment: Adjustment,

    pub(super) answers: Answers,
    pub(super) passed: bool,
    /// Whether it is a release or a finish that found its ticket.
    pub(super) has_redeemed: bool,
    /// The answer to every request, if no state had a say.
    pub(super) undecided: Option<Reason>,
    pub(super) is_degraded: bool,
}

impl Op {
    /// An operation under `policy`, with nothing to do yet.
    pub fn new(policy: Policy) -> Self {
        Self {
            policy,
            action: Action::Read,
            preparer: Preparer::default(),
            entries: Vec::new(),
            passed_over: Vec::new(),
            moment: Moment::default(),
            ending: Ending::Told,
            ticket: None,
            ticket_place: String::new(),
            is_in_shared_store: false,
            adjustment: Adjustment::Reset,
            answers: Answers::default(),
            passed: false,
            has_redeemed: false,
            undecided: None,
            is_degraded: false,
        }
    }

    /// Prepares `task`, has `driver` run it, and reads what came of it. Afterwards this holds the
    /// operation only if it has been asked for with [`Operation::to_op`].
    #[inline(always)]
    pub fn perform<R: Readout>(
        &mut self,
        task: Task<'_>,
        mut driver: impl Driver,
        readout: R,
    ) -> Result<R::Output, RequestError> {
        loop {
            let time = driver.begin(self);
            let Some(bill) = SoleBill::of(&self.policy, task) else {
                self.prepare(task, time.wall_ms)?;
                if driver.drive(self, time) {
                    return Ok(readout.of(self));
                }
                continue;
            };
            let mut sole = Sole::new(self, bill);
            if driver.drive(&mut sole, time) {
                return Ok(readout.of(&mut sole));
            }
        }
    }

    /// Works out the states that `task` names, in place of whatever this held.
    /// `wall_ms` places overrides by time of day.
    #[inline(always)]
    pub fn prepare(&mut self, task: Task<'_>, wall_ms: u64) -> Result<(), RequestError> {
        self.clear();
        let Task::Decide(queries, detail) = task else { return self.prepare_other(task, wall_ms) };
        (self.action, self.moment.detail) = (Action::Decide, detail);
        for query in queries {
            (self.ending, self.moment.is_waiting) =
                (query.options.ending, query.options.is_waiting);
            let purpose = match detail {
                Detail::Explanation => Purpose::Explain(self.ending),
                _ => Purpose::Decide(self.ending),
            };
            self.add_bill(purpose, query.request, wall_ms)?;
            if query.options.is_dry_run {
                self.action = Action::Preview;
            }
            if query.options.checks_only || self.policy.has_leases() {
                self.follow_options(query)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn clear(&mut self) {
        self.preparer.ledger.clear();
        self.entries.clear();
        self.passed_over.clear();
        (self.moment, self.undecided, self.is_degraded) = (Moment::default(), None, false);
        (self.ticket, self.has_redeemed, self.is_in_shared_store) = (None, false, false);
        self.ticket_place.clear();
    }

    /// Becomes the decision on a bill of one enforced charge.
    pub(super) fn hold_decided(&mut self, bill: Bill<'_>, answer: Answer, moment: Moment) {
        self.clear();
        self.entries.push(self.preparer.ledger.copy_first(bill));
        self.answers.clear();
        self.answers.list.push(answer);
        (self.action, self.moment, self.passed) = (Action::Decide, moment, answer.verdict.allows());
    }

    fn prepare_other(&mut self, task: Task<'_>, wall_ms: u64) -> Result<(), RequestError> {
        let (action, purpose, request) = match task {
            Task::GiveBack(request) => (Action::GiveBack, Purpose::GiveBack, request),
            Task::Read(request) => (Action::Read, Purpose::Levels, request),
            Task::ReadClient(request) => (Action::Read, Purpose::ClientLevels, request),
            Task::Adjust(states, adjustment) => {
                self.prepare_adjustment(states, adjustment, wall_ms);
                return Ok(());
            }
            Task::Release(lease) => {
                self.prepare_lease(lease, None);
                return Ok(());
            }
            Task::Finish(lease, outcome) => {
                self.prepare_lease(lease, Some(outcome));
                return Ok(());
            }
            Task::Decide(..) => return self.prepare(task, wall_ms),
        };
        self.action = action;
        self.add_bill(purpose, request, wall_ms)
    }

    #[inline(always)]
    fn add_bill(
        &mut self,
        purpose: Purpose,
        request: &Request<'_>,
        wall_ms: u64,
    ) -> Result<(), RequestError> {
        let entry = self.entries.push_mut(Entry::EMPTY);
        self.preparer.add(&self.policy, purpose, request, wall_ms, entry)
    }

    /// Applies a query's options to its bill, which is the last.
    fn follow_options(
        &mut self,
        &Query { request, options }: &Query<'_>,
    ) -> Result<(), RequestError> {
        let last = self.entries.len() - 1;
        if options.checks_only {
            let charges = &mut self.preparer.ledger.charges[self.entries[last].charges.range()];
            charges.iter_mut().for_each(|charge| charge.spend = 0);
        }
        if options.ending == Ending::Untold {
            let policy = self.policy.clone();
            let charges = &self.preparer.ledger.charges[self.entries[last].charges.range()];
            let mut rules = charges.iter().map(|charge| &policy.rules()[charge.rule as usize]);
            if let Some(rule) = rules.find(|rule| rule.refuses_proxies()) {
                return Err(RequestError::never_released(&rule.name));
            }
            self.pass_over(|bill, charge| bill == last && charge.holds_lease(&policy));
        }
        self.moment.duration_ms = self.preparer.ledger.lease_duration_ms(
            &self.policy,
            &self.entries[last],
            request,
            options.ending,
        )?;
        Ok(())
    }

    /// Takes out the charges that `choose` picks by the index of their bill.
    pub fn pass_over(&mut self, mut choose: impl FnMut(usize, &Charge) -> bool) {
        let (charges, mut kept) = (&mut self.preparer.ledger.charges, 0);
        for (bill, entry) in self.entries.iter_mut().enumerate() {
            let start = kept;
            for index in entry.charges.range() {
                if choose(bill, &charges[index]) {
                    self.passed_over.push((bill, charges[index]));
                } else {
                    charges[kept] = charges[index];
                    kept += 1;
                }
            }
            entry.charges = Span::since(start, &charges[..kept]);
        }
        charges.truncate(kept);
    }

    /// Whether none of its requests is refused before any rule is asked.
    pub(super) fn admits_all(&self) -> bool {
        self.entries.iter().all(|entry| entry.admission.allows())
    }

    pub(super) fn may_hold_lease(&self) -> bool {
        self.charges().iter().any(|charge| charge.holds_lease(&self.policy))
    }

    #[inline(always)]
    pub(super) fn bill(&self, entry: &Entry) -> Bill<'_> {
        self.preparer.ledger.bill(entry)
    }

    /// The names of the rules that one of its requests met, but that were passed over.
    pub fn passed_over(&self, bill: usize) -> Vec<&str> {
        let mut names = Vec::new();
        for (_, charge) in self.passed_over.iter().filter(|&&(of, _)| of == bill) {
            let name = self.policy.rules()[charge.rule as usize].name.as_str();
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }

    /// Whether it is refused whatever the states hold, so that waiting cannot help.
    pub fn can_never_pass(&self) -> bool {
        let is_hopeless = |charge: &Charge| {
            let parameters = &self.policy.rule(charge.rule).parameters;
            !charge.is_shadow
                && parameters.never_allows(charge.variant as usize, &charge.supplied, charge.cost)
        };
        !self.admits_all() || self.charges().iter().any(is_hopeless)
    }

    /// Once run: what came of each of [`Self::charges`].
    #[inline(always)]
    pub fn answers(&self) -> &[Answer] {
        &self.answers.list
    }

    /// The token of the lease that it takes, releases or finishes.
    pub fn lease(&self) -> LeaseToken {
        self.moment.lease
    }

    /// Once run: when that was.
    #[inline(always)]
    pub fn time(&self) -> Time {
        self.moment.time
    }

    /// Once run: what the charge at `index` took, if that can be undone.
    pub fn receipt(&self, index: usize) -> Option<Receipt> {
        let (charge, Answer { is_taken, clock, .. }) =
            (self.charges()[index], self.answers()[index]);
        (is_taken && !self.stands(index)).then(|| Receipt {
            charge,
            grant: self.moment.grant(&charge, clock),
            at: clock,
        })
    }
}
