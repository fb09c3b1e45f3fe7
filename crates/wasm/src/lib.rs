//! The engine of the npm package: the core and the analysis, as wasm.
//!
//! Only the package's own JavaScript, in `js/`, calls these exports. It checks the types of
//! arguments first, and gives users the documented interface.

mod analysis;
mod engine;
mod errors;
mod exchange;
mod input;
mod output;

pub use analysis::{check, diff, inspect, replay, test, tune};
pub use engine::{Engine, http_status};
pub use exchange::{Outcome, layout};
