//! The parts of a request's target and host, as nginx reads them.

use alloc::{string::String, vec::Vec};

use percent_encoding::{percent_decode_str, percent_encode_byte};
use smol_str::SmolStr;

use crate::policy::path::{path_end, without_origin};

/// What follows the colon in `{path:uri}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Filter {
    Raw,
    Uri,
    Query,
    Argument(SmolStr),
    Host,
}

impl Filter {
    pub(crate) const NAMES: [&str; 5] = ["raw", "uri", "query", "query.NAME", "host"];

    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "raw" => Self::Raw,
            "uri" => Self::Uri,
            "query" => Self::Query,
            "host" => Self::Host,
            _ => Self::Argument(name.strip_prefix("query.").filter(|it| !it.is_empty())?.into()),
        })
    }

    /// Appends what it makes of `text`.
    pub(super) fn apply(&self, text: &str, value: &mut String) {
        let query = || {
            let rest = text[path_end(text.as_bytes())..].strip_prefix('?').unwrap_or_default();
            rest.split('#').next().unwrap_or_default()
        };
        match self {
            Self::Raw => value.push_str(without_origin(text)),
            Self::Uri => write_uri(without_origin(text), value),
            Self::Query => value.push_str(query()),
            Self::Argument(wanted) => {
                let mut all = query().split('&').filter_map(|it| it.split_once('='));
                value.extend(all.find(|it| it.0.eq_ignore_ascii_case(wanted)).map(|it| it.1));
            }
            Self::Host => {
                let end = text.find(']').map(|at| at + 1).or(text.find(':')).unwrap_or(text.len());
                let (start, host) = (value.len(), &text[..end]);
                value.push_str(host.strip_suffix('.').unwrap_or(host));
                value[start..].make_ascii_lowercase();
            }
        }
    }
}

/// Appends the path that nginx chooses a location by, or nothing if it refuses the target.
fn write_uri(target: &str, uri: &mut String) {
    let (start, path) = (uri.len(), &target[..path_end(target.as_bytes())]);
    let is_valid = path.starts_with('/')
        && match path.contains('%') {
            true => decoded(path).is_some_and(|path| write_resolved(&path, uri)),
            false => write_resolved(path, uri),
        };
    if !is_valid {
        uri.truncate(start);
    }
}

/// Bytes that are not UTF-8 stay escaped. `None` for a broken escape, or one of zero.
fn decoded(path: &str) -> Option<String> {
    let is_escape = |it: &str| it != "00" && it.bytes().all(|byte| byte.is_ascii_hexdigit());
    path.split('%').skip(1).all(|rest| rest.get(..2).is_some_and(is_escape)).then(|| {
        let (bytes, mut text) = (percent_decode_str(path).collect::<Vec<_>>(), String::new());
        for chunk in bytes.utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().copied().map(percent_encode_byte));
        }
        text
    })
}

/// Merges slashes and resolves dots. Says whether the path stays below the root.
fn write_resolved(path: &str, uri: &mut String) -> bool {
    let (start, mut is_folder) = (uri.len(), false);
    for segment in path.split('/') {
        is_folder = matches!(segment, "" | "." | "..");
        if segment == ".." {
            let Some(slash) = uri[start..].rfind('/') else { return false };
            uri.truncate(start + slash);
        } else if !is_folder {
            uri.extend(["/", segment]);
        }
    }
    uri.extend(is_folder.then_some('/'));
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filters_read_as_nginx_does() {
        for (name, text, want) in [
            ("uri", "//a///b/?x=/..", "/a/b/"),
            ("uri", "/a%2Fb/%2e%2E/c;d%3F", "/a/c;d?"),
            ("uri", "/a/b/..", "/a/"),
            ("uri", "/%252F%ff", "/%2F%FF"),
            ("uri", "https://example.com/A/.", "/A/"),
            ("uri", "/a/../..", ""),
            ("uri", "/100%", ""),
            ("uri", "/a%00", ""),
            ("uri", "*", ""),
            ("raw", "http://example.com//a?b=%20", "//a?b=%20"),
            ("query", "/a?b=1&c#d", "b=1&c"),
            ("query.key", "/a?monkey=1&key&KEY=%20&key=3", "%20"),
            ("host", "Shop.Example.:8080", "shop.example"),
            ("host", "[::1]:80", "[::1]"),
        ] {
            let mut value = String::new();
            Filter::named(name).unwrap().apply(text, &mut value);
            assert_eq!(value, want, "{name} of {text}");
        }
    }
}
