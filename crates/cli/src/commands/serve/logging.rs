//! The service's own messages.

use std::io::{self, IsTerminal};

use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    fmt,
    prelude::*,
};

/// Lines for people on a terminal, and JSON Lines anywhere else.
pub(super) fn start(level: LevelFilter) {
    // Drivers log URLs and the lines of password files, so only this project's messages are shown.
    let registry =
        tracing_subscriber::registry().with(Targets::new().with_target("tokenweir", level));
    // A message that cannot be written is dropped, where reporting that would panic.
    let layer = fmt::layer().with_writer(io::stderr).with_target(false).log_internal_errors(false);
    if io::stderr().is_terminal() {
        registry.with(layer).init();
    } else {
        registry.with(layer.json().flatten_event(true)).init();
    }
}
