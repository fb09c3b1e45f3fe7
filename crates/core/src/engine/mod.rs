//! The three steps of every decision, in every driver: resolve a request to a [`Bill`] of
//! charges, settle the bill against the states, and report.

mod bill;
mod charge;
mod report;
mod resolve;
mod settle;

pub use bill::{Bill, Standing};
pub use charge::Charge;
pub use report::Figures;
pub use settle::{Detail, Moment, Shards, settle_together};
