//! The bytes that pick a state, hashed once and short ones packed into two words.

use alloc::{string::String, vec::Vec};
use core::hash::{BuildHasher, Hasher};

use ahash::RandomState;

use super::abridged::{Abridged, MOST_KEY_BYTES};

/// The longest key that is stored inline. The sixteenth byte holds its length.
const INLINE_BYTES: usize = 15;

/// In place of a length, marks a key whose bytes are kept elsewhere.
pub(super) const LONG: u64 = 0xFF << 56;

/// Hashes keys. All in one process are equal, so a hash serves every table and every policy.
#[derive(Clone, Debug)]
pub(crate) struct KeyHasher(RandomState);

impl Default for KeyHasher {
    fn default() -> Self {
        Self(RandomState::with_seed(0))
    }
}

impl KeyHasher {
    #[inline(always)]
    pub(crate) fn key<'a>(&self, bytes: &'a [u8]) -> Key<'a> {
        if bytes.len() > INLINE_BYTES {
            let hash = self.hash_long(bytes);
            return Key { words: [hash, LONG], hash, long: bytes };
        }
        let words = pack(bytes);
        Key { words, hash: self.hash_short(words), long: &[] }
    }

    /// Hashes the key that has been written to `buffer` from `start` on, and takes it out again if
    /// it is short.
    #[inline(always)]
    pub(crate) fn stored_key(&self, buffer: &mut Vec<u8>, start: usize) -> StoredKey {
        let stored = self.key(&buffer[start..]).at(start);
        if !is_long(stored.words) {
            buffer.truncate(start);
        }
        stored
    }

    #[inline]
    fn hash_long(&self, bytes: &[u8]) -> u64 {
        match (bytes.first_chunk(), bytes.last_chunk()) {
            (Some(&first), Some(&last)) if bytes.len() <= 32 => {
                let [first, last] = [first, last].map(u128::from_le_bytes);
                self.0.hash_one((first, last, bytes.len()))
            }
            _ => self.hash_very_long(bytes),
        }
    }

    /// A key has the hash of its abridged form, which is all that a saved state has of it.
    #[inline(never)]
    fn hash_very_long(&self, bytes: &[u8]) -> u64 {
        if bytes.len() > MOST_KEY_BYTES {
            return self.key(Abridged::of(bytes).bytes()).hash;
        }
        let mut hasher = self.0.build_hasher();
        hasher.write(bytes);
        hasher.finish()
    }

    #[inline(always)]
    fn hash_short(&self, words: [u64; 2]) -> u64 {
        self.0.hash_one(u128::from(words[0]) | u128::from(words[1]) << 64)
    }

    /// The hash of a key, from its words alone.
    #[inline(never)]
    pub(super) fn hash_of(&self, words: [u64; 2]) -> u64 {
        if is_long(words) { words[0] } else { self.hash_short(words) }
    }
}

/// Up to 15 bytes as two words, which compare in two steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ShortKey(u64, u64);

impl ShortKey {
    #[inline(always)]
    pub(crate) fn of(bytes: &[u8]) -> Option<Self> {
        let [first, second] = (bytes.len() <= INLINE_BYTES).then(|| pack(bytes))?;
        Some(Self(first, second))
    }
}

/// A hashed key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key<'a> {
    /// All of a short key. For a long one, its hash and [`LONG`].
    pub(super) words: [u64; 2],
    /// Equal keys of any rules have equal hashes, within one process.
    pub hash: u64,
    /// Empty unless the key is too long for its words.
    pub(super) long: &'a [u8],
}

impl Key<'_> {
    /// Separates the values of a key. No UTF-8 text holds this byte, so two keys never run together.
    pub const SEPARATOR: u8 = 0xFF;

    #[inline(always)]
    pub(crate) fn store_in(self, buffer: &mut Vec<u8>) -> StoredKey {
        let stored = self.at(buffer.len());
        if is_long(self.words) {
            append_to_key(buffer, self.long);
        }
        stored
    }

    /// The key, if its bytes are in some buffer from `start` on.
    #[inline(always)]
    pub(crate) fn at(self, start: usize) -> StoredKey {
        let place = [start as u64, LONG | self.long.len() as u64];
        StoredKey { words: if is_long(self.words) { place } else { self.words }, hash: self.hash }
    }

    /// Lends the key's values, with [`Self::SEPARATOR`] between them.
    pub fn with_bytes<T>(self, read: impl FnOnce(&[u8]) -> T) -> T {
        if is_long(self.words) {
            return read(self.long);
        }
        let bytes = self.words.map(u64::to_le_bytes);
        read(&bytes.as_flattened()[..usize::from(bytes[1][7])])
    }

    /// The value of a key that has one, such as a client's id.
    pub fn text(self) -> String {
        self.with_bytes(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }

    /// The key's values, in the order of its rule's `key`. An empty key has one, "".
    pub fn values(self) -> Vec<String> {
        self.with_bytes(|bytes| {
            let values = bytes.split(|&byte| byte == Self::SEPARATOR);
            values.map(|value| String::from_utf8_lossy(value).into_owned()).collect()
        })
    }
}

/// A key that borrows nothing. The words of a long one say where in some buffer its bytes are.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct StoredKey {
    words: [u64; 2],
    pub(crate) hash: u64,
}

impl StoredKey {
    pub(crate) const EMPTY: Self = Self { words: [0; 2], hash: 0 };

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.words[1] == 0
    }

    /// The length of a key that is too long for its words.
    #[inline(always)]
    pub(super) fn long_len(&self) -> Option<usize> {
        is_long(self.words).then_some((self.words[1] & !LONG) as usize)
    }

    /// Whether two keys of one buffer are the same.
    #[inline(always)]
    pub(crate) fn equals(self, other: Self, buffer: &[u8]) -> bool {
        self.hash == other.hash
            && (self.words == other.words || self.within(buffer) == other.within(buffer))
    }

    #[inline(always)]
    pub(crate) fn within(self, buffer: &[u8]) -> Key<'_> {
        let Self { words, hash } = self;
        if !is_long(words) {
            return Key { words, hash, long: &[] };
        }
        let long = &buffer[words[0] as usize..][..(words[1] & !LONG) as usize];
        Key { words: [hash, LONG], hash, long }
    }
}

#[inline(always)]
pub(super) fn is_long(words: [u64; 2]) -> bool {
    words[1] >= LONG
}

/// Appends a key or a part of one. Most are so short that a call to `memcpy` costs more than the
/// copying, above all in wasm, so they are copied as two pieces of a fixed size that overlap.
#[inline(always)]
pub(crate) fn append_to_key(buffer: &mut Vec<u8>, bytes: &[u8]) {
    #[inline(always)]
    fn by_ends<const N: usize>(buffer: &mut Vec<u8>, bytes: &[u8]) {
        let last = bytes.len() - N;
        buffer.extend_from_slice(&bytes[..N]);
        buffer.truncate(buffer.len() - N + last);
        buffer.extend_from_slice(&bytes[last..][..N]);
    }
    match bytes.len() {
        16..=32 => by_ends::<16>(buffer, bytes),
        8..16 => by_ends::<8>(buffer, bytes),
        4..8 => by_ends::<4>(buffer, bytes),
        2..4 => by_ends::<2>(buffer, bytes),
        _ => buffer.extend_from_slice(bytes),
    }
}

/// Pads a short key with zeros, by overlapping loads: a call to `memcpy` costs more than the hash.
#[inline(always)]
fn pack(bytes: &[u8]) -> [u64; 2] {
    let len = bytes.len();
    let length_byte = (len as u64) << 56;
    if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let tail = u64::from_le_bytes(last) >> 8 >> (8 * (INLINE_BYTES - len));
        [u64::from_le_bytes(first), tail | length_byte]
    } else if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let tail = u64::from(u32::from_le_bytes(last)) << (8 * (len - 4));
        [u64::from(u32::from_le_bytes(first)) | tail, length_byte]
    } else {
        [bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)), length_byte]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_of_any_length_keeps_its_bytes() {
        let bytes: Vec<u8> = (0..40).map(|n| 255 - n).collect();
        for len in 0..bytes.len() {
            let mut buffer = alloc::vec![0; 3];
            let stored = KeyHasher::default().key(&bytes[..len]).store_in(&mut buffer);
            stored.within(&buffer).with_bytes(|kept| assert_eq!(kept, &bytes[..len]));
        }
    }

    #[test]
    fn a_part_of_any_length_is_appended_whole() {
        let bytes: Vec<u8> = (1..=43).collect();
        for end in 3..=bytes.len() {
            let mut buffer = bytes[..3].to_vec();
            append_to_key(&mut buffer, &bytes[3..end]);
            assert_eq!(buffer, bytes[..end]);
        }
    }

    #[test]
    fn trailing_zeros_make_another_key() {
        let hasher = KeyHasher::default();
        assert_ne!(hasher.key(b"a").words, hasher.key(b"a\0").words);
    }
}
