//! Keeps the usage of a node in memory over a restart.

mod file;
mod format;
mod opening;
mod place;
mod saver;

use std::path::PathBuf;

pub use self::place::state_folder;
pub(crate) use self::{opening::Opening, saver::Saver};

/// Which state file a server has.
#[derive(Default)]
pub(crate) enum Choice {
    /// One in the user's folder for state, named by the port and the config.
    #[default]
    Usual,
    File(PathBuf),
    None,
}

/// Usage that is gone after this long is not worth refusing to start for.
const BRIEF_USAGE_MS: u64 = 60_000;

const WAYS_OUT: &str = "pass --state-file FILE to choose another, or --state-file none to lose \
    all usage at each restart";
