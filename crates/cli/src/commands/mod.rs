//! The subcommands, one to a file. Each has its `Args` and a `run`.

pub(crate) mod admin;
pub(crate) mod check;
pub(crate) mod convert;
pub(crate) mod diff;
pub(crate) mod inspect;
pub(crate) mod playground;
pub(crate) mod replay;
mod replaying;
pub(crate) mod sample;
mod selecting;
pub(crate) mod serve;
pub(crate) mod test;
pub(crate) mod tune;
