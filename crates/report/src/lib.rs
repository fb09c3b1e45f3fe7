//! tokenweir's reports for people. It serves the command line and the npm package, and is not part
//! of the public API.
//!
//! Each report is first described as a [`Document`], which is then written in one of three forms.

mod describe;
mod document;
mod write;

pub use describe::{diff, inspect, key_text, replay, tests, tune};
pub use document::Document;
pub use write::{junit, text_table};

/// How many rows a table shows, unless the user says otherwise.
pub const DEFAULT_TOP: usize = 15;
