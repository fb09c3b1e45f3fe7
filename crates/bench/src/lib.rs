//! What the benchmark's rows share: sizes, a workload, ways to measure, and the report.
//!
//! A time means little on its own, so each is reported as a ratio to a peer that did the same work
//! in the same run.

mod comparison;
mod delay;
mod figure;
mod http_load;
mod node;
mod program;
mod settings;
mod workload;

pub use allocation_counter::measure as count_allocations;
pub use comparison::{Comparison, Lap};
pub use delay::delayed;
pub use figure::{Target, figure};
pub use http_load::{HttpLoad, on_core};
pub use node::{ADMIN_TOKEN, Node};
pub use program::{node_script, output, peak_memory, sibling_program};
pub use settings::Settings;
pub use workload::{Files, Row, Workload};
