//! Fields with spaces between them, where a field in quotes may hold spaces and `\"`.

use std::borrow::Cow;

use memchr::memchr2;
use smallvec::SmallVec;
use tokenweir_core::ParseError;

use crate::lines::Line;

/// Refuses no-break spaces in `part`. A log that was copied from a web page has them between its
/// fields, where they look like spaces and separate nothing.
pub(super) fn check_spaces(line: Line<'_>, part: &str) -> Result<(), ParseError> {
    match part.matches('\u{a0}').next() {
        Some(space) => Err(line
            .error(space, "the row has no-break spaces, as text copied from a web page does")
            .with_hint("use the log file itself, or replace them with plain spaces")),
        None => Ok(()),
    }
}

/// The fields of what is left of a line.
pub(super) struct Words<'a>(pub(super) &'a str);

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    /// The next field, without its quotes. One whose quote is never closed runs to the end.
    fn next(&mut self) -> Option<&'a str> {
        let text = self.0.trim_ascii_start();
        let (word, rest) = match text.strip_prefix('"') {
            _ if text.is_empty() => return None,
            Some(inside) => split_at_closing_quote(inside).unwrap_or((inside, "")),
            None => text.split_at(text.find([' ', '\t']).unwrap_or(text.len())),
        };
        self.0 = rest;
        Some(word)
    }
}

/// Splits what follows an opening quote into the field and the rest. Not every server escapes
/// quotes, so one with more of the field right after it does not close it.
pub(super) fn split_at_closing_quote(text: &str) -> Option<(&str, &str)> {
    let bytes = text.as_bytes();
    // A quote after a backslash closes a field of a server that escapes nothing, if no other does.
    let (mut at, mut escaped_end) = (0, None);
    let ends_field = |quote: usize| bytes.get(quote + 1).is_none_or(u8::is_ascii_whitespace);
    let end = loop {
        let Some(step) = bytes.get(at..).and_then(|rest| memchr2(b'"', b'\\', rest)) else {
            break escaped_end?;
        };
        at += step;
        match bytes[at..] {
            [b'"', ..] if ends_field(at) => break at,
            [b'\\', b'"', ..] if ends_field(at + 1) => escaped_end = escaped_end.or(Some(at + 1)),
            _ => {}
        }
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    };
    Some((&text[..end], &text[end + 1..]))
}

/// Undoes Apache's and nginx's escapes of quotes, backslashes and UTF-8. Those of control characters
/// and of other bytes stay as they are written.
pub(super) fn unescape(field: &str) -> Cow<'_, str> {
    if !field.contains('\\') {
        return Cow::Borrowed(field);
    }
    let (mut text, mut rest) = (String::new(), field);
    while let Some(at) = rest.find('\\') {
        let (character, length) = escaped_character(&rest.as_bytes()[at..]).unwrap_or(('\\', 1));
        text.push_str(&rest[..at]);
        text.push(character);
        rest = &rest[at + length..];
    }
    Cow::Owned(text + rest)
}

/// The character that `text` begins with an escape of, and the length of that escape.
fn escaped_character(text: &[u8]) -> Option<(char, usize)> {
    const ESCAPE_BYTES: usize = br"\xC3".len();
    if let [_, quoted @ (b'"' | b'\\'), ..] = *text {
        return Some((quoted.into(), 2));
    }
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let byte = |escape: &[u8]| match *escape {
        [b'\\', b'x', high, low] => u8::try_from(digit(high)? * 16 + digit(low)?).ok(),
        _ => None,
    };
    let bytes: SmallVec<[u8; 4]> = text.chunks(ESCAPE_BYTES).take(4).map_while(byte).collect();
    let character = bytes.utf8_chunks().next()?.valid().chars().next()?;
    (!character.is_control()).then(|| (character, character.len_utf8() * ESCAPE_BYTES))
}

pub(crate) fn is_number(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit())
}

pub(super) fn is_status(word: &str) -> bool {
    word.len() == 3 && is_number(word)
}

/// Whether `word` is a method that clients commonly send.
pub(crate) fn is_method(word: &str) -> bool {
    matches!(word, "GET" | "HEAD" | "POST" | "PUT" | "DELETE" | "PATCH" | "OPTIONS" | "CONNECT")
}
