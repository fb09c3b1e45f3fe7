//! A short stand-in for a very long key, so that a state's size does not depend on what was sent.

use alloc::{format, string::String, vec::Vec};
use core::iter;

use sha2::{Digest, Sha256};

use super::Key;

/// A state's key is kept as it is up to this length. Ordinary keys never pay for a digest.
pub(super) const MOST_KEY_BYTES: usize = 128;

/// The length of an abridged value, unless the key has too many values for that.
const VALUE_BYTES: usize = 48;

/// No UTF-8 text holds this byte, so an abridged value equals none that a request can have.
const MARK: u8 = 0xFE;
const DIGEST_BYTES: usize = 16;

/// A key in which each long value is replaced by its start, [`MARK`] and a digest of all of it.
///
/// The digest is cryptographic, so nobody can make up a key that shares another's state. It is
/// the same in every process, since saved states have it.
pub(super) struct Abridged {
    bytes: [u8; MOST_KEY_BYTES],
    len: usize,
}

impl Abridged {
    #[cold]
    #[inline(never)]
    pub(super) fn of(key: &[u8]) -> Self {
        let mut abridged = Self { bytes: [0; MOST_KEY_BYTES], len: 0 };
        let values = memchr::memchr_iter(Key::SEPARATOR, key).count() + 1;
        let room = ((MOST_KEY_BYTES + 1) / values).saturating_sub(1).min(VALUE_BYTES);
        if room <= DIGEST_BYTES {
            abridged.push_value(key, VALUE_BYTES);
            return abridged;
        }
        let mut start = 0;
        for end in memchr::memchr_iter(Key::SEPARATOR, key) {
            abridged.push_value(&key[start..end], room);
            abridged.push(&[Key::SEPARATOR]);
            start = end + 1;
        }
        abridged.push_value(&key[start..], room);
        abridged
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    fn push_value(&mut self, value: &[u8], room: usize) {
        if value.len() <= room {
            return self.push(value);
        }
        self.push(&value[..room - 1 - DIGEST_BYTES]);
        self.push(&[MARK]);
        self.push(&Sha256::digest(value)[..DIGEST_BYTES]);
    }

    fn push(&mut self, part: &[u8]) {
        self.bytes[self.len..][..part.len()].copy_from_slice(part);
        self.len += part.len();
    }
}

/// The values of a key that may be abridged. A digest may hold the byte that separates them.
pub(crate) fn values_of(key: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = Some(key);
    iter::from_fn(move || {
        let bytes = rest?;
        let end = memchr::memchr2(Key::SEPARATOR, MARK, bytes).map_or(bytes.len(), |at| {
            if bytes[at] == MARK { bytes.len().min(at + 1 + DIGEST_BYTES) } else { at }
        });
        rest = bytes.get(end + 1..);
        Some(&bytes[..end])
    })
}

/// Whether two values are equal, or one is the other abridged.
pub(crate) fn is_same_value(one: &[u8], other: &[u8]) -> bool {
    let abridges = |short: &[u8], whole: &[u8]| match short.split_last_chunk::<DIGEST_BYTES>() {
        Some(([start @ .., MARK], digest)) => {
            whole.starts_with(start) && Sha256::digest(whole).starts_with(digest)
        }
        _ => false,
    };
    one == other || abridges(one, other) || abridges(other, one)
}

/// A value as text. An abridged one has its start, an ellipsis, and its other bytes in hexadecimal.
pub(crate) fn show_value(value: &[u8]) -> String {
    let start = value.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let rest: String = value[start.len()..].iter().map(|byte| format!("{byte:02x}")).collect();
    if rest.is_empty() { start.into() } else { format!("{start}…{rest}") }
}

/// The abridged value that [`show_value`] has made `text` of, if it is such a text.
pub(crate) fn unshow_value(text: &str) -> Option<Vec<u8>> {
    let (start, rest) = text.rsplit_once('…')?;
    let byte = |at| u8::from_str_radix(rest.get(at..at + 2)?, 16).ok();
    let rest = (0..rest.len()).step_by(2).map(byte);
    let value: Vec<u8> = start.bytes().map(Some).chain(rest).collect::<Option<_>>()?;
    let is_one_value = values_of(&value).count() == 1;
    (is_one_value && *value.iter().nth_back(DIGEST_BYTES)? == MARK).then_some(value)
}

#[cfg(test)]
mod tests {
    use alloc::{collections::BTreeSet, vec, vec::Vec};

    use super::*;

    #[test]
    fn keys_of_any_number_of_values_stay_apart_whichever_byte_differs() {
        for values in [1, 2, 3, 7, 8, 200] {
            let key = vec![vec![b'a'; 200 / values]; values].join(&Key::SEPARATOR);
            let changed = |at: usize| {
                let mut key = key.clone();
                key[at] = b'b';
                Abridged::of(&key).bytes().to_vec()
            };
            let all: BTreeSet<Vec<u8>> = (0..key.len()).map(changed).collect();
            assert_eq!(all.len(), key.len(), "{values} values");
        }
    }

    #[test]
    fn an_abridged_value_is_known_by_its_whole_text_and_by_what_is_shown() {
        for count in 70..200 {
            let long = "é".repeat(count);
            let abridged = Abridged::of(&[long.as_bytes(), b"\xFFshort"].concat());
            let values: Vec<_> = values_of(abridged.bytes()).collect();
            assert_eq!(values[1..], [b"short"]);
            assert!(is_same_value(values[0], long.as_bytes()));
            assert!(!is_same_value(values[0], &long.as_bytes()[2..]));
            assert_eq!(unshow_value(&show_value(values[0])).as_deref(), Some(values[0]));
        }
        assert_eq!(unshow_value("and so on…"), None);
    }

    #[test]
    fn a_short_value_beside_a_long_one_is_kept_whole() {
        let abridged = Abridged::of(&[&[b'a'; 999][..], b"\xFF192.0.2.1"].concat());
        assert_eq!(&abridged.bytes()[VALUE_BYTES..], b"\xFF192.0.2.1");
    }
}
