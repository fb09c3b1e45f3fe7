//! From the bytes that a proxy passes on to an attribute's text.

use std::borrow::Cow;

use percent_encoding::{CONTROLS, percent_encode};
use tokenweir_core::driver::path_end;

/// The value of the attribute `name`. No rule reads a path's query, so it counts against no limit.
pub(crate) fn of<'a>(name: &str, bytes: &'a [u8]) -> Cow<'a, str> {
    match name {
        "path" => text(&bytes[..path_end(bytes)]),
        _ => text(bytes),
    }
}

/// Escapes what is not UTF-8, so that different values stay different.
pub(crate) fn text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| percent_encode(bytes, CONTROLS).into(), Cow::Borrowed)
}
