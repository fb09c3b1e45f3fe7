//! A short stand-in for a very long key, so that a state's size does not depend on what was sent.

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
    fn a_short_value_beside_a_long_one_is_kept_whole() {
        let abridged = Abridged::of(&[&[b'a'; 999][..], b"\xFF192.0.2.1"].concat());
        assert_eq!(&abridged.bytes()[VALUE_BYTES..], b"\xFF192.0.2.1");
    }
}
