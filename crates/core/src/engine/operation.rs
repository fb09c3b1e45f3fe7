//! What a driver needs of a prepared task.

use super::{Action, Charge, Op, Outcome, Shards, Time};
use crate::{
    Decision, Policy, Reason,
    kind::LeaseToken,
    policy::Client,
    state::{Key, Ticket},
};

/// Runs operations on some states. See [`Op::perform`].
pub trait Driver {
    /// Begins a try, and gives its time. It may put `op` under a newer policy.
    fn begin(&mut self, op: &mut Op) -> Time;

    /// Gets sole access to the states that `op` names, and runs it. `false` asks for another try.
    fn drive(&mut self, op: &mut impl Operation, time: Time) -> bool;
}

/// Reads what a caller wants from an operation that has run.
pub trait Readout {
    /// What that is.
    type Output;

    /// Reads it.
    fn of(self, op: &mut impl Operation) -> Self::Output;
}

/// Reads the first decision.
#[derive(Clone, Copy, Debug)]
pub struct AsDecision;

impl Readout for AsDecision {
    type Output = Decision;

    #[inline(always)]
    fn of(self, op: &mut impl Operation) -> Decision {
        op.decision(0)
    }
}

/// Leaves everything in the [`Op`], for the caller to read there.
#[derive(Clone, Copy, Debug)]
pub struct InPlace;

impl Readout for InPlace {
    type Output = ();

    #[inline(always)]
    fn of(self, op: &mut impl Operation) {
        op.to_op();
    }
}

/// A prepared task. An [`Op`] can be any, and core may have leaner forms for common ones.
pub trait Operation {
    /// The policy that it is prepared under.
    fn policy(&self) -> &Policy;

    /// What it does.
    fn action(&self) -> Action;

    /// The charges of all its bills, which name its states.
    fn charges(&self) -> &[Charge];

    /// The key of one of its charges.
    fn key(&self, charge: &Charge) -> Key<'_>;

    /// The clients in whose stats it counts: those of a decision that the policy lets in.
    fn counted_clients(&self) -> impl Iterator<Item = Client>;

    /// Takes out the charges of these shadow rules.
    fn pass_over_shadows(&mut self, rules: &[u32]);

    /// Names the lease that a decision holds if it passes, unless it has a name or needs none.
    fn name_lease(&mut self, token: impl FnOnce() -> LeaseToken);

    /// The ticket that it issues if it passes, or that it redeems. That of a decision is there once its
    /// lease is named, and has its expiry once it has run.
    fn ticket(&self) -> Option<Ticket>;

    /// Runs it on states that are under its policy.
    fn run(&mut self, shards: &mut impl Shards, time: Time);

    /// Answers every request with `reason` in place of running, where no states can be had.
    fn leave_undecided(&mut self, reason: Reason, time: Time);

    /// Has its decisions say that they were made without the store.
    fn mark_degraded(&mut self);

    /// Once run: whether it is a decision that did not pass. Of several requests, some may have
    /// been allowed by their own rules even so.
    fn is_refused(&self) -> bool;

    /// Once run: what came of the request at `index`.
    fn outcome(&self, index: usize) -> Outcome<'_>;

    /// Once run with levels: the decision on the request at `index`.
    fn decision(&self, index: usize) -> Decision;

    /// All of it as it stands, in the [`Op`] that it was performed with.
    fn to_op(&mut self) -> &Op;
}
