//! What a decision log is told.

use tokenweir_core::{Decision, LeaseId, Policy, Request, driver::Bill};

use crate::clock::Time;

/// Hears of everything that changes a state.
///
/// In memory it is called while the states are locked, so it hears of each state's changes in the
/// order in which they happened. It must be quick, never block, and not call the limiter.
pub trait Recorder: Send + Sync + 'static {
    /// Notes one event.
    fn record(&self, time: Time, event: Event<'_>);
}

/// Something that happened to the states.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// One request was decided.
    Decided(&'a Decided<'a>),
    /// Several were, all or nothing.
    DecidedTogether(&'a [Decided<'a>]),
    /// A request's cost was given back.
    GaveBack(&'a Request<'a>),
    /// A lease was released.
    Released(&'a LeaseId),
    /// Another policy came into force.
    Reconfigured,
}

/// A request and its decision.
#[derive(Clone, Copy, Debug)]
pub struct Decided<'a> {
    /// What was asked. Its own time means nothing.
    pub request: &'a Request<'a>,
    /// The answer.
    pub decision: &'a Decision,
    /// Whether it was only checked, with nothing to be taken.
    pub checks_only: bool,
    /// Its charges.
    pub bill: &'a Bill,
    /// The policy in force.
    pub policy: &'a Policy,
}

impl<'a> Decided<'a> {
    /// The rules that the request met, but that had no part in its decision.
    pub fn passed_over(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let rules = self.policy.rules();
        self.bill.passed_over().iter().map(|&rule| rules[rule].name())
    }
}
