//! What the spelling of one segment tells.

use crate::inspect::class::FILE_ENDINGS;

/// No name of a route is longer.
const LONGEST_NAME: usize = 64;

pub(super) enum Segment {
    /// It is a value whatever its neighbours are.
    Parameter(&'static str),
    /// It is a name, unless its neighbours show otherwise.
    Name,
}

impl Segment {
    /// `text` is in lower case.
    #[inline]
    pub(super) fn of(text: &str) -> Self {
        let stem = text.split_once('.').map_or(text, |(stem, _)| stem).as_bytes();
        let (mut digits, mut hex, mut dashes) = (0, 0, 0);
        for byte in stem {
            digits += usize::from(byte.is_ascii_digit());
            hex += usize::from(byte.is_ascii_hexdigit());
            dashes += usize::from(matches!(byte, b'-' | b'_'));
        }
        let is_hex = hex + dashes == stem.len();
        match stem.len() {
            length if digits > 0 && digits + dashes == length => Self::Parameter("id"),
            36 if is_hex && dashes == 4 => Self::Parameter("id"),
            length if is_hex && dashes == 0 && (length >= 16 || length >= 7 && digits > 0) => {
                Self::Parameter("hash")
            }
            // A pattern could not spell these, or would take them for something else.
            _ if text.len() > LONGEST_NAME
                || text.contains(['{', '}', '@', '%', ','])
                || matches!(text, "." | "..") =>
            {
                Self::Parameter("name")
            }
            // Such as `cus_n3kq81zzp4` and `order-104211`, but not `oauth2` or `service-003`.
            10.. if digits >= 4 || digits >= 2 && dashes == 0 && stem.len() >= 16 => {
                Self::Parameter("id")
            }
            _ => Self::Name,
        }
    }
}

pub(super) fn is_file(path: &str) -> bool {
    let tail = &path.as_bytes()[path.len().saturating_sub(12)..];
    tail.contains(&b'.') && FILE_ENDINGS.iter().any(|ending| path.ends_with(ending))
}

/// How much a name looks like a title that was made into a segment.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Wording {
    OneWord,
    TwoWords,
    /// Three words or more, or a word and a number.
    Title,
}

impl Wording {
    pub(super) fn of(name: &str) -> Self {
        let digits = name.bytes().filter(u8::is_ascii_digit).count();
        match name.split(['-', '_']).filter(|word| !word.is_empty()).count() {
            3.. => Self::Title,
            2 if digits > 0 => Self::Title,
            2 => Self::TwoWords,
            // `v2` is a version, and `p123` is not.
            _ if digits >= 2 => Self::Title,
            _ => Self::OneWord,
        }
    }
}
