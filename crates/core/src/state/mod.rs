//! Where usage is kept: for each rule, a column of states by key.

mod column;
mod key;
mod key_index;
mod presence;
mod states;
mod table;

pub(crate) use column::{Column, Parameters, Reading};
pub(crate) use key::Digest;
pub use key::{Key, KeyHasher};
pub(crate) use key_index::KeyIndex;
pub use states::{DamagedState, States};
pub(crate) use table::parse_parameters;
