//! The three steps of every decision, in every driver: resolve a request to a [`Bill`] of
//! charges, settle the bill against the states, and report.

mod bill;
mod charge;
mod figures;
mod lone;
mod report;
mod resolve;
mod settle;
mod standard;

pub use bill::{Bill, Standing};
pub use charge::Charge;
pub use figures::Figures;
pub(crate) use lone::SmallIndex;
pub use lone::{LoneCharge, PreparedCharge};
pub use settle::{Detail, Moment, Shards, settle_together};
pub(crate) use standard::{StandardBills, is_standard};
