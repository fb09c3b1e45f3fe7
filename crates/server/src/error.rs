//! Why a service cannot start.

use std::fmt;

use tokenweir_core::ConfigError;

/// Why a [`Server`](crate::Server) cannot start. Its message holds no password or token.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The config has errors. The message leaves out the config's own words, which may be clients'
    /// ids, and `error` has them.
    #[error("{name} is not a valid config:\n{}", crate::config::describe_errors(.error))]
    #[non_exhaustive]
    InvalidConfig {
        /// The file, or the version in the database.
        name: String,
        /// What is wrong with it.
        error: ConfigError,
    },
    /// A setting is wrong, or a file, an address or a database cannot be used.
    #[error("{0}")]
    Unusable(String),
}

impl StartError {
    pub(crate) fn unusable(cause: impl fmt::Display) -> Self {
        Self::Unusable(cause.to_string())
    }
}
