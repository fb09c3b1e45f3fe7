//! What every server does to a path before it routes it.

use alloc::{string::String, vec::Vec};

use percent_encoding::{percent_decode_str, percent_encode_byte};

pub(super) const ESCAPED_SLASH: &str = "%2F";

/// Decoding these would make a new segment, or a new escape.
const KEPT_ESCAPES: [&str; 2] = [ESCAPED_SLASH, "%25"];

/// Where the query or the fragment of a request's target begins, or else its length.
pub fn path_end(target: &[u8]) -> usize {
    memchr::memchr2(b'?', b'#', target).unwrap_or(target.len())
}

/// Returns the path of a request's target, without any scheme, host, query or fragment.
pub(super) fn path_of(target: &str) -> &str {
    without_origin(&target[..path_end(target.as_bytes())])
}

/// Returns a request's target without any scheme and host.
pub(crate) fn without_origin(target: &str) -> &str {
    match target.find(['/', '?']).filter(|&at| target[..at].ends_with(':')) {
        Some(at) if let Some(rest) = target[at..].strip_prefix("//") => {
            rest.find('/').map_or("", |at| &rest[at..])
        }
        _ => target,
    }
}

/// A part of a path in a config, spelt as the readings that it is compared with are.
pub(crate) fn as_read(written: &str, ignores_case: bool) -> String {
    let mut text = String::new();
    unescape(written, &mut Vec::new(), &mut text);
    if ignores_case {
        text.make_ascii_lowercase();
    }
    text
}

/// Appends `text` with its escapes decoded. [`KEPT_ESCAPES`] and bytes that are not UTF-8 stay
/// escaped, in upper case. `bytes` is scratch space.
pub(super) fn unescape(text: &str, bytes: &mut Vec<u8>, decoded: &mut String) {
    bytes.clear();
    let mut start = 0;
    for (at, _) in text.match_indices('%') {
        let escape = text.get(at..at + 3).unwrap_or_default();
        if let Some(kept) = KEPT_ESCAPES.iter().find(|kept| kept.eq_ignore_ascii_case(escape)) {
            bytes.extend(percent_decode_str(&text[start..at]).chain(kept.bytes()));
            start = at + kept.len();
        }
    }
    bytes.extend(percent_decode_str(&text[start..]));
    for chunk in bytes.utf8_chunks() {
        decoded.push_str(chunk.valid());
        decoded.extend(chunk.invalid().iter().copied().map(percent_encode_byte));
    }
}
