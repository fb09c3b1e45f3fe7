use alloc::{boxed::Box, format, string::String};

use crate::text::Quoted;

/// Why a request cannot be decided. Nothing was charged for it.
///
/// A denial is not an error: it is a [`Decision`](crate::Decision).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{}", .0.message, .0.hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default())]
pub struct RequestError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    attribute: String,
    message: String,
    hint: Option<String>,
}

impl RequestError {
    #[cold]
    pub(crate) fn new(attribute: &str, message: String, hint: Option<String>) -> Self {
        Self(Box::new(Details { attribute: attribute.into(), message, hint }))
    }

    #[cold]
    pub(crate) fn not_whole(attribute: &str, value: &str) -> Self {
        let is_digits = value.bytes().all(|byte| byte.is_ascii_digit());
        let fault = if is_digits { "too large" } else { "not a whole number" };
        let message = format!("{} is {}, which is {fault}", Quoted(attribute), Quoted(value));
        Self::new(attribute, message, None)
    }

    #[cold]
    pub(crate) fn never_released(rule: &str) -> Self {
        let message =
            format!("the rule {} holds a lease, which a proxy would never release", Quoted(rule));
        let hint = "set `skipBehindProxy` to true in the rule, or ask through /v1/check";
        Self::new("resource", message, Some(hint.into()))
    }

    #[cold]
    pub(crate) fn never_finished(resource: &str) -> Self {
        let message = format!(
            "the resource {} goes by how a request ends, which a proxy never says",
            Quoted(resource)
        );
        let hint = "set `skipBehindProxy` to true in the resource, or ask through /v1/check";
        Self::new("resource", message, Some(hint.into()))
    }

    /// The name of the attribute that is at fault.
    pub fn attribute(&self) -> &str {
        &self.0.attribute
    }

    /// The cause.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The fix, where there is an obvious one.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }
}
