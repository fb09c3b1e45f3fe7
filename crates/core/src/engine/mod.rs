//! The one way through the engine: prepare an [`Op`] from a policy, run it on the states that it
//! names, and read its [`Outcome`]. A [`Batch`] does the same for many decisions at once.

mod agenda;
mod batch;
mod bill;
mod biller;
mod by_key;
mod charge;
mod figures;
mod leasing;
mod moment;
mod op;
mod operation;
mod outcome;
mod prepare;
mod remainder;
mod report;
mod run;
mod select;
mod settle;
mod sight;
mod sole;
mod standard;
mod steps;
mod task;

pub use agenda::Agenda;
pub use batch::Batch;
pub(crate) use batch::LOCATED_TOGETHER;
pub use bill::Bill;
pub use charge::{Answer, Charge, Penalty, Receipt};
pub use figures::Figures;
pub(crate) use leasing::{Correction, Leasing};
pub use leasing::{FinalCost, OwnFinish};
pub(crate) use moment::Moment;
pub use moment::{Detail, Time};
pub use op::Op;
pub use operation::{AsDecision, Driver, InPlace, Operation, Readout};
pub use outcome::Outcome;
pub use settle::Shards;
pub use sight::Sight;
pub(crate) use standard::StandardBills;
pub(crate) use steps::Step;
pub use task::{Action, DecideOptions, Ending, Query, Task};
