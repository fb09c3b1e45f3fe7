//! What a decision log knows of a request beyond its attributes.

use std::{mem, sync::Arc};

use tokenweir_core::{
    LeaseId, OwnedRequest, Reason,
    driver::{Adjustment, Time},
    kind::LeaseToken,
};

use crate::Row;

/// How a service came to decide a row.
#[derive(Clone, Debug, Default)]
pub struct Recorded {
    /// When, on the limiter's clock and on the wall's.
    pub time: Time,
    /// What happened since the row before.
    pub before: Vec<Event>,
    /// What the caller left out.
    pub omissions: Omissions,
    /// Its place in an Envoy call.
    pub call: Call,
    /// The lease that it got.
    pub lease: Option<LeaseToken>,
    /// The service's answer, if it gave one without its states.
    pub undecided: Option<Undecided>,
    /// It stands for an event and no request. Such rows go no further than the ordering.
    pub(crate) is_event: bool,
}

/// A change of state that is no request. It is handed on with the request that follows it.
#[derive(Clone, Debug)]
pub enum Event {
    /// A lease was released.
    Release(LeaseId),
    /// A lease was finished, with this outcome.
    Finish(Time, LeaseId, OwnedRequest),
    /// A request's cost was given back.
    GiveBack(Time, OwnedRequest),
    /// An operator has changed a state.
    Adjust {
        /// When.
        time: Time,
        /// The name of its rule.
        rule: String,
        /// The attributes of its key.
        key: OwnedRequest,
        /// What was done to it.
        adjustment: Adjustment,
    },
}

/// The parts of a decision that its caller did without.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Omissions {
    /// The rules that were not asked.
    pub passed_over: Vec<String>,
    /// Whether nothing was taken.
    pub checks_only: bool,
    /// Whether a proxy asked, and so went past the resources that have `skipBehindProxy`.
    pub is_from_proxy: bool,
}

/// A request's place in an Envoy call.
#[derive(Clone, Debug, Default)]
pub enum Call {
    /// It was decided by itself.
    #[default]
    Alone,
    /// The first of a call, with all the others.
    First(Vec<(OwnedRequest, Omissions)>),
    /// One of those others.
    Later,
}

/// The answer to a request that the service gave without its states.
#[derive(Clone, Copy, Debug)]
pub struct Undecided {
    /// What the service answered.
    pub reason: Reason,
    /// Whether it said that it did so without its store.
    pub degraded: bool,
}

/// The events since the last request, among rows that are in their final order.
#[derive(Default)]
pub(crate) struct PendingEvents(Vec<Event>);

impl PendingEvents {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Keeps the event that a row stands for, and says whether it does stand for one.
    pub(crate) fn take_in(&mut self, row: &Row<'_>) -> bool {
        let event = row.recorded.filter(|recorded| recorded.is_event);
        event.inspect(|recorded| self.0.extend_from_slice(&recorded.before)).is_some()
    }

    /// What is recorded of a request, with the events before it, unless there are none.
    pub(crate) fn hand_to(&mut self, row: &Row<'_>) -> Option<Arc<Recorded>> {
        let plain = || Recorded { time: Time::at(row.timestamp_ms), ..Recorded::default() };
        (!self.is_empty()).then(|| {
            let recorded = row.recorded().map_or_else(plain, Clone::clone);
            Arc::new(Recorded { before: mem::take(&mut self.0), ..recorded })
        })
    }
}

impl Recorded {
    pub(crate) fn of_event(event: Event) -> Self {
        Self { before: vec![event], is_event: true, ..Self::default() }
    }

    /// Whether it says nothing that the row does not.
    pub(crate) fn is_plain(&self) -> bool {
        self.time.now_ms == self.time.wall_ms
            && self.omissions == Omissions::default()
            && matches!(self.call, Call::Alone)
            && self.lease.is_none()
            && self.undecided.is_none()
    }
}
