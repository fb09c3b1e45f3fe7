//! A config's errors and warnings for the log.
//!
//! A client's id may be an API key, and in a text with errors any word may be an id. Messages put
//! every word that they take from the text in backticks, so each word in backticks is left out.

use tokenweir::{ConfigError, Diagnostic};

/// Follows a list of such remarks.
pub(super) const WHERE_TO_SEE_MORE: &str =
    "`tokenweir check` shows the words that are left out, and so does `--log-level debug`";

/// Words a remark without the config's own words, and logs it whole at `debug`.
pub(super) fn describe(diagnostic: &Diagnostic) -> String {
    tracing::debug!(%diagnostic, "a remark on the config, in full");
    let shown = diagnostic.message().split('`').enumerate().map(|(index, part)| {
        let is_quoted_word = index % 2 == 1 && part.contains(char::is_alphanumeric);
        if is_quoted_word { "..." } else { part }
    });
    let message = shown.collect::<Vec<_>>().join("`");
    let file = diagnostic.file().map(|it| format!("{}, ", it.escape_debug())).unwrap_or_default();
    format!("{file}line {}, column {}: {message}", diagnostic.line(), diagnostic.column())
}

/// The same for all the errors, one to a line.
pub(crate) fn describe_all(error: &ConfigError) -> String {
    let lines = error.errors().iter().map(|error| describe(error));
    lines.chain([WHERE_TO_SEE_MORE.into()]).collect::<Vec<_>>().join("\n")
}
