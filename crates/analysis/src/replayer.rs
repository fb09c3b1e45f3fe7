//! Decides the rows of logs one by one, with all that a decision log says of them.

use std::{borrow::BorrowMut, iter};

use tokenweir_core::{
    Decision, Gateway, OwnedRequest, Request, RequestError,
    driver::{DecideOptions, Detail, Ending, InPlace, Op, Operation, Outcome, Query, Task, Time},
};
use tokenweir_logs::{
    Row,
    recorded::{Call, Event, Omissions, Recorded, Undecided},
};

use crate::leases::Leases;

/// Decides rows one by one. A row of a decision log is decided as the service decided it.
#[derive(Clone, Debug)]
pub struct Replayer<G = Gateway> {
    /// Holds the states.
    pub gateway: G,
    op: Op,
    /// Which of the operation's requests the last row was, and how many of them have been run.
    /// There are several in an Envoy call.
    place: usize,
    call_size: usize,
    leases: Leases,
}

impl<G: BorrowMut<Gateway>> Replayer<G> {
    /// A replayer that goes on from the states of `gateway`.
    pub fn new(gateway: G) -> Self {
        let op = Op::new(gateway.borrow().policy().clone());
        Self { gateway, op, place: 0, call_size: 0, leases: Leases::default() }
    }

    /// Decides a row, unless the service that logged it could not.
    #[inline]
    pub fn decide(
        &mut self,
        row: &Row<'_>,
        detail: Detail,
    ) -> Result<Result<Outcome<'_>, Undecided>, RequestError> {
        self.prepare(row, detail)?;
        Ok(self.run(row))
    }

    /// The decision on `row`, which was the last to be decided, and with levels.
    pub fn decision(&self, row: &Row<'_>) -> Decision {
        match row.recorded().and_then(|recorded| recorded.undecided) {
            Some(Undecided { reason, degraded }) => Decision::undecided(reason, degraded),
            None => self.last_decision(),
        }
    }

    /// Does all that comes before a row is charged, which is all that can fail.
    #[inline]
    pub(crate) fn prepare(&mut self, row: &Row<'_>, detail: Detail) -> Result<(), RequestError> {
        let request = &row.request();
        let Some(recorded) = row.recorded() else {
            self.call_size = 0;
            return prepare_row(&mut self.op, request, detail);
        };
        recorded.before.iter().for_each(|event| self.apply(event));
        if recorded.undecided.is_some() || self.continues_call(recorded) {
            return Ok(());
        }
        self.call_size = 0;
        self.prepare_call(request, recorded, detail)
    }

    fn continues_call(&self, recorded: &Recorded) -> bool {
        matches!(recorded.call, Call::Later) && self.place + 1 < self.call_size
    }

    fn prepare_call(
        &mut self,
        first: &Request<'_>,
        recorded: &Recorded,
        detail: Detail,
    ) -> Result<(), RequestError> {
        let others = others_of(recorded).iter().map(|(request, it)| (request.as_request(), it));
        let requests: Vec<_> = iter::once((*first, &recorded.omissions)).chain(others).collect();
        let queries = requests.iter().map(|(request, omissions)| {
            let checks_only = omissions.checks_only;
            let ending = if omissions.is_from_proxy { Ending::WasUntold } else { Ending::Told };
            Query {
                request,
                options: DecideOptions { checks_only, ending, ..DecideOptions::default() },
            }
        });
        self.op
            .prepare(Task::Decide(&queries.collect::<Vec<_>>(), detail), recorded.time.wall_ms)?;

        let rules = self.gateway.borrow().policy().rules();
        self.op.pass_over(|request, charge| {
            let rule = rules[charge.rule as usize].name.as_str();
            requests[request].1.passed_over.iter().any(|name| name == rule)
        });
        self.op.name_lease(|| recorded.lease.unwrap_or_default());
        Ok(())
    }

    /// Charges a row that has been prepared.
    #[inline]
    pub(crate) fn run(&mut self, row: &Row<'_>) -> Result<Outcome<'_>, Undecided> {
        match row.recorded() {
            Some(&Recorded { undecided: Some(answer), .. }) => return Err(answer),
            Some(recorded) if self.continues_call(recorded) => self.place += 1,
            recorded => {
                let time = recorded.map_or(Time::at(row.timestamp_ms()), |it| it.time);
                self.gateway.borrow_mut().run(&mut self.op, time);
                if let Some(token) = recorded.and_then(|it| it.lease) {
                    self.leases.note(token, &self.op);
                }
                (self.place, self.call_size) =
                    (0, 1 + recorded.map_or(0, |it| others_of(it).len()));
            }
        }
        Ok(self.outcome())
    }

    /// Decides the request of an earlier row again, at `now_ms`.
    pub(crate) fn retry(&mut self, first: &Request<'_>, now_ms: u64, detail: Detail) {
        // If it cannot be decided under this hour's override, it gets that of its first try.
        _ = prepare_row(&mut self.op, &first.time(now_ms), detail)
            .or_else(|_| prepare_row(&mut self.op, first, detail));
        self.gateway.borrow_mut().run(&mut self.op, Time::at(now_ms));
        (self.place, self.call_size) = (0, 0);
    }

    /// What came of the last row or retry that was decided.
    pub(crate) fn outcome(&self) -> Outcome<'_> {
        self.op.outcome(self.place)
    }

    pub(crate) fn last_decision(&self) -> Decision {
        self.op.decision(self.place)
    }

    fn apply(&mut self, event: &Event) {
        match event {
            Event::Release(logged) => {
                if let Some(lease) = self.leases.take(logged.token()) {
                    self.gateway.borrow_mut().release(&lease);
                }
            }
            Event::Finish(time, logged, outcome) => {
                if let Some(lease) = self.leases.take(logged.token()) {
                    // An outcome is never at fault.
                    let task = Task::Finish(&lease, &outcome.as_request());
                    _ = self.gateway.borrow_mut().perform(task, *time, InPlace);
                }
            }
            Event::Adjust { time, rule, key, adjustment } => {
                // The config on trial may have no such state.
                let gateway = self.gateway.borrow_mut();
                if let Ok(state) = gateway.policy().state_key(rule, key, *adjustment) {
                    _ = gateway.perform(Task::Adjust(&[state], *adjustment), *time, InPlace);
                }
            }
            Event::GiveBack(time, request) => {
                // A config that cannot decide such a request has charged nothing for it.
                _ = self.gateway.borrow_mut().perform(
                    Task::GiveBack(&request.as_request()),
                    *time,
                    InPlace,
                );
            }
        }
    }
}

/// Prepares the decision on a request that is its own outcome.
#[inline]
pub(crate) fn prepare_row(
    op: &mut Op,
    request: &Request<'_>,
    detail: Detail,
) -> Result<(), RequestError> {
    let options = DecideOptions { ending: Ending::OwnOutcome, ..DecideOptions::default() };
    op.prepare(Task::Decide(&[Query { request, options }], detail), request.timestamp_ms())
}

fn others_of(recorded: &Recorded) -> &[(OwnedRequest, Omissions)] {
    if let Call::First(others) = &recorded.call { others } else { &[] }
}
