//! What a decision log knows of a request beyond its attributes, and how a gateway follows that.

use std::iter;

use tokenweir_core::{
    Gateway, LeaseId, OwnedRequest, Policy, Reason, Request, RequestError,
    driver::{Bill, Detail, Moment},
    kind::LeaseToken,
};

/// The time of a line, on the limiter's clock and on the wall's.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Time {
    pub(crate) now_ms: u64,
    pub(crate) wall_ms: u64,
}

/// A change of state that is no request. It is kept with the request that follows it.
#[derive(Clone, Debug)]
pub(crate) enum Event {
    Release(LeaseId),
    GiveBack(Time, OwnedRequest),
}

/// How a request was asked.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Manner {
    pub(crate) passed_over: Vec<String>,
    pub(crate) checks_only: bool,
}

/// A request's place in an Envoy call.
#[derive(Clone, Debug, Default)]
pub(crate) enum Call {
    #[default]
    Alone,
    /// The first of a call, with all the others.
    First(Vec<(OwnedRequest, Manner)>),
    Later,
}

/// The answer to a request that the service gave without its states.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Undecided {
    /// What the service answered.
    pub reason: Reason,
    /// Whether it said that it did so without its store.
    pub degraded: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Recorded {
    pub(crate) time: Time,
    pub(crate) before: Vec<Event>,
    pub(crate) manner: Manner,
    pub(crate) call: Call,
    pub(crate) lease: Option<LeaseToken>,
    pub(crate) undecided: Option<Undecided>,
}

impl Recorded {
    /// Whether it says nothing that the row does not.
    pub(crate) fn is_plain(&self) -> bool {
        self.time.now_ms == self.time.wall_ms
            && self.before.is_empty()
            && self.manner == Manner::default()
            && matches!(self.call, Call::Alone)
            && self.lease.is_none()
            && self.undecided.is_none()
    }

    /// Does to `gateway` what the service did, up to and with `request`.
    #[cold]
    pub(crate) fn settle(
        &self,
        request: &Request<'_>,
        gateway: &mut Gateway,
        detail: Detail,
    ) -> Result<Reason, RequestError> {
        self.before.iter().for_each(|event| event.apply(gateway));
        if self.undecided.is_some() {
            return Ok(gateway.pass_over_request());
        }
        let others = match &self.call {
            Call::Later if let Some(reason) = gateway.next_of_group() => return Ok(reason),
            Call::First(others) => others.as_slice(),
            Call::Alone | Call::Later => &[],
        };
        let others = others.iter().map(|(request, manner)| (request.as_request(), manner));
        let resolve = |(request, manner): (Request<'_>, &Manner)| {
            manner.resolve(gateway.policy(), &request, self.time)
        };
        let bills = iter::once((*request, &self.manner)).chain(others).map(resolve);
        let bills = bills.collect::<Result<_, _>>()?;
        let moment = Moment::at(self.time.now_ms).wall(self.time.wall_ms);
        Ok(gateway.settle_group(bills, moment.lease(self.lease.unwrap_or_default()), detail))
    }
}

impl Manner {
    fn resolve(
        &self,
        policy: &Policy,
        request: &Request<'_>,
        time: Time,
    ) -> Result<Bill, RequestError> {
        let mut bill = Bill::new();
        bill.resolve_at(policy, request, time.wall_ms)?;
        let is_passed_over = |rule: &str| self.passed_over.iter().any(|name| name == rule);
        bill.retain(|charge| !is_passed_over(policy.rules()[charge.rule()].name()));
        if self.checks_only {
            bill.check_only();
        }
        Ok(bill)
    }
}

impl Event {
    fn apply(&self, gateway: &mut Gateway) {
        match self {
            Self::Release(lease) => gateway.release(lease),
            Self::GiveBack(time, request) => {
                let (mut bill, request) = (Bill::new(), request.as_request().time(time.wall_ms));
                // A config that cannot decide such a request has charged nothing for it.
                if bill.resolve_give_back(gateway.policy(), &request).is_ok() {
                    bill.give_back(gateway.states_mut(), time.now_ms);
                }
            }
        }
    }
}
