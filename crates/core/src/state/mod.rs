//! Where usage is kept: for each rule, a column of states by key.

mod abridged;
mod adjustment;
mod any_column;
mod cell;
mod column;
mod envelope;
mod key;
mod key_map;
mod listing;
mod merge;
mod owned_key;
mod page;
mod penalties;
mod reserve;
mod saved;
mod scan;
mod sharing;
mod states;
mod table;
mod terms;

pub(crate) use abridged::{is_same_value, show_value, unshow_value, values_of};
pub use adjustment::Adjustment;
pub(crate) use any_column::{AnyColumn, with_column};
pub(crate) use column::{Column, Parameters};
pub use key::Key;
pub(crate) use key::{KeyHasher, ShortKey, StoredKey};
pub use key_map::KeyMap;
pub(crate) use owned_key::OwnedKey;
pub use page::restore_page;
pub use penalties::Ban;
pub(crate) use penalties::Penalties;
pub(crate) use reserve::HAND_BACK_WITHIN_MS;
pub use reserve::Reserve;
pub use scan::{Cursor, RuleId};
pub use states::{DamagedState, States};
pub(crate) use terms::parse_parameters;
