//! What a caller can ask of the engine.

use super::Detail;
use crate::{LeaseId, Request, policy::StateKey, state::Adjustment};

/// What to prepare an [`Op`](super::Op) for. The time of any request in it does not count.
#[derive(Clone, Copy, Debug)]
pub enum Task<'a> {
    /// Decide one request, or several all or nothing.
    Decide(&'a [Query<'a>], Detail),
    /// Lower usage by a request's own cost, or else by its resources'.
    GiveBack(&'a Request<'a>),
    /// Free what a lease holds.
    Release(&'a LeaseId),
    /// Release a lease, and correct its costs by the attributes of an outcome.
    Finish(&'a LeaseId, &'a Request<'a>),
    /// Read the levels of the rules that a request meets.
    Read(&'a Request<'a>),
    /// Read the levels of the rules that are keyed only by a request's client, its profile and the
    /// attributes that it has. Without an `ip`, for example, rules keyed by that are left out.
    ReadClient(&'a Request<'a>),
    /// Reset, credit or ban some states.
    Adjust(&'a [StateKey], Adjustment),
}

/// A request to decide, and how.
#[derive(Clone, Copy, Debug)]
pub struct Query<'a> {
    /// What is asked.
    pub request: &'a Request<'a>,
    /// How it is asked.
    pub options: DecideOptions,
}

/// How a request is decided.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DecideOptions {
    /// Decide it at its cost, and take nothing.
    pub checks_only: bool,
    /// Give the decision that it would get, and change nothing.
    pub is_dry_run: bool,
    /// The caller will ask again after a denial, which so begins no ban and is not counted.
    pub is_waiting: bool,
    /// How the engine learns that the request has ended.
    pub ending: Ending,
}

/// How the engine learns that a request has ended, and with what outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// Its caller releases or finishes its lease.
    #[default]
    Told,
    /// The same, and its lease also ends after its `durationMs`.
    Timed,
    /// It is a row of a log, which has its own outcome and ends after its `durationMs`.
    OwnOutcome,
    /// Never, as behind a proxy. Rules that hold leases and resources that are to be finished are
    /// passed over. It is an error to meet one that has no `skipBehindProxy`.
    Untold,
    /// It is the record of such a request. Resources with `skipBehindProxy` are passed over, and the
    /// record names the rules that were.
    WasUntold,
}

/// What a prepared [`Op`](super::Op) does to its states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Advances and checks them all, and takes from all or none.
    Decide,
    /// Lowers their usage.
    GiveBack,
    /// Frees a lease in them.
    Release,
    /// Frees a lease in some, and corrects the others.
    Finish,
    /// Resets, credits or bans them.
    Adjust,
    /// Decides on copies of them.
    Preview,
    /// Nothing.
    Read,
}

impl Action {
    /// Whether it never changes a state.
    #[inline(always)]
    pub fn only_reads(self) -> bool {
        matches!(self, Self::Preview | Self::Read)
    }
}
