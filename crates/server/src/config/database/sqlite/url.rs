//! Reads a `sqlite://` URL.

use std::path::PathBuf;

use tokenweir_core::Quoted;

/// Returns the file, and whether it may be made. Up to any `?`, all after `sqlite://` is a
/// path as it stands.
pub(super) fn parse(after_scheme: &str) -> Result<(PathBuf, bool), String> {
    let rest = after_scheme.strip_prefix("//").unwrap_or(after_scheme);
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    if matches!(path, "" | ":memory:") {
        return Err("its URL must name a file, as in `sqlite://config.db`".into());
    }
    let mut may_create = true;
    for option in query.split('&').filter(|option| !option.is_empty()) {
        may_create = match option {
            "mode=rwc" => true,
            "mode=rw" => false,
            other => {
                return Err(format!(
                    "its URL has the option {}, and takes only `mode=rwc` or `mode=rw`",
                    Quoted(other)
                ));
            }
        };
    }
    // SQLite would read a name that begins with `file:` as a URL of its own.
    Ok((PathBuf::from(".").join(path), may_create))
}
