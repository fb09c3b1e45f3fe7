//! Where usage is kept: for each rule, a column of states by key.

mod any_column;
mod cell;
mod column;
mod key;
mod key_map;
mod presence;
mod states;
mod table;

pub(crate) use any_column::AnyColumn;
pub(crate) use column::{Column, Parameters, Reading, Stats};
pub(crate) use key::Digest;
pub use key::{Key, KeyHasher};
pub(crate) use key_map::KeyMap;
pub use states::{DamagedState, States};
pub(crate) use table::parse_parameters;
