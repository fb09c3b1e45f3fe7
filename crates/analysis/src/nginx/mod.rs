//! What is said beside the usual report, if a config is nginx's.

mod agreement;
mod unfollowed;

pub(crate) use self::agreement::{Comparing, STATUS_COLUMN};
pub use self::{
    agreement::{Agreement, Disagreement},
    unfollowed::{UnfollowedDirective, UnfollowedReport, count_unfollowed},
};
