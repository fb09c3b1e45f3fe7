//! What an allowed request leaves open: leases to release, and costs to correct when it ends.
//!
//! A live request gets a lease id, which carries its charges, and a *ticket*. The first finish
//! redeems that, so that no later one counts. In a replay each row is its
//! own outcome, so its corrections are known at once and wait in a queue.

mod finish;
mod issue;
mod queue;
mod unfinished;

pub use self::unfinished::{FinalCost, OwnFinish};
pub(crate) use self::{finish::Correction, queue::Leasing};
pub(super) use self::{finish::Corrections, unfinished::Unfinished};
