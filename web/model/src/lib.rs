//! What the playground knows without a DOM or an engine.
//!
//! The page and its worker share the [`protocol`]. The rest is the page's logic, kept here so that
//! it is tested natively.

pub mod amounts;
pub mod axis;
pub mod fold;
pub mod highlight;
pub mod history;
pub mod launch;
pub mod link;
pub mod log;
pub mod outbox;
pub mod protocol;
pub mod samples;
pub mod span;
pub mod stored;
pub mod words;
pub mod work;
pub mod zone;

pub use tokenweir_nginx::Sort;
