//! What the end-to-end tests and the benchmarks share: programs, ports and child processes.
//!
//! A helper that cannot do its job panics with the reason, so a missing program fails a test and
//! never skips it.

mod certificates;
mod manual;
mod ports;
mod process;
mod programs;
mod redis;
mod wait;

pub use certificates::make_certificates;
pub use manual::{Block, blocks, manual_pages};
pub use ports::free_port;
pub use process::Process;
pub use programs::{find_tool, tokenweir, tokenweir_path, tool, workspace_root};
pub use redis::RedisServer;
pub use rustix::process::Signal;
pub use tempfile::{TempDir, tempdir};
pub use wait::wait_until;

/// Runs the Rust examples of the manual.
#[cfg(doctest)]
#[doc = include_str!("../../docs/library.md")]
#[doc = include_str!("../../docs/new-kinds.md")]
#[doc = include_str!("../../docs/redis.md")]
struct Manual;
