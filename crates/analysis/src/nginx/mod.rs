//! What is said beside the usual report, if a config is nginx's.

mod agreement;
mod unfollowed;

pub use self::{
    agreement::{Agreement, Disagreement},
    unfollowed::{UnfollowedDirective, UnfollowedReport},
};
pub(crate) use self::{
    agreement::{Comparing, STATUS_COLUMN},
    unfollowed::count_unfollowed,
};
