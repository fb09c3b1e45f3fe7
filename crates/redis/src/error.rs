use std::{fmt, sync::Arc};

/// Why a store cannot be built, or Redis is not reached. It never holds a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: Arc<str>,
    /// Whether Redis has answered, and is of no use until somebody changes a setting.
    pub(crate) is_refusal: bool,
}

impl Error {
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string().into(), is_refusal: false }
    }

    pub(crate) fn refusal(message: impl fmt::Display) -> Self {
        Self { is_refusal: true, ..Self::new(message) }
    }

    pub(crate) fn prefixed(&self, context: impl fmt::Display) -> Self {
        Self { is_refusal: self.is_refusal, ..Self::new(format_args!("{context}: {self}")) }
    }
}
