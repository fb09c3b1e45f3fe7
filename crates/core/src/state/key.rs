//! The bytes that pick a state, hashed once and short ones packed into two words.

use alloc::{string::String, vec::Vec};

use ahash::RandomState;

/// The longest key that is stored inline. The sixteenth byte holds its length.
const INLINE_BYTES: usize = 15;

/// In place of a length, marks a key whose bytes are kept elsewhere.
pub(super) const LONG: u64 = 0xFF << 56;

/// Hashes keys. All in one process are equal, so a hash serves every table and every policy.
#[derive(Clone, Debug)]
pub struct KeyHasher(RandomState);

impl Default for KeyHasher {
    fn default() -> Self {
        Self(RandomState::with_seed(0))
    }
}

impl KeyHasher {
    /// Hashes a key.
    #[inline(always)]
    pub fn key<'a>(&self, bytes: &'a [u8]) -> Key<'a> {
        if bytes.len() > INLINE_BYTES {
            let hash = self.hash_long(bytes);
            return Key { digest: Digest { words: [hash, LONG], hash }, long: bytes };
        }
        let words = pack(bytes);
        Key { digest: Digest { words, hash: self.hash_short(words) }, long: &[] }
    }

    #[inline(never)]
    fn hash_long(&self, bytes: &[u8]) -> u64 {
        self.0.hash_one(bytes)
    }

    #[inline(always)]
    fn hash_short(&self, words: [u64; 2]) -> u64 {
        self.0.hash_one(u128::from(words[0]) | u128::from(words[1]) << 64)
    }

    /// The hash of a key, from its words alone.
    #[inline]
    pub(crate) fn hash_of(&self, words: [u64; 2]) -> u64 {
        if is_long(words) { words[0] } else { self.hash_short(words) }
    }
}

/// All of a short key, or the hash of a long one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Digest {
    pub(crate) words: [u64; 2],
    pub(crate) hash: u64,
}

impl Digest {
    /// Compares word by word. A wider load would stall on words that were just written.
    #[inline(always)]
    pub(crate) fn is(&self, words: &[u64; 2]) -> bool {
        (self.words[0] ^ words[0]) | (self.words[1] ^ words[1]) == 0
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.words[1] == 0
    }

    #[inline]
    pub(crate) fn is_long(&self) -> bool {
        is_long(self.words)
    }
}

/// A hashed key. `long` is empty unless the key is too long for its digest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key<'a> {
    pub(crate) digest: Digest,
    pub(crate) long: &'a [u8],
}

impl Key<'_> {
    /// The hash.
    #[inline]
    pub fn hash(&self) -> u64 {
        self.digest.hash
    }

    pub(crate) fn to_text(self) -> String {
        String::from_utf8_lossy(&self.to_bytes()).into_owned()
    }

    pub(crate) fn to_bytes(self) -> Vec<u8> {
        if self.digest.is_long() {
            return self.long.to_vec();
        }
        let bytes = self.digest.words.map(u64::to_le_bytes);
        bytes.as_flattened()[..usize::from(bytes[1][7])].to_vec()
    }
}

#[inline]
pub(super) fn is_long(words: [u64; 2]) -> bool {
    words[1] >= LONG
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
            assert_eq!(KeyHasher::default().key(&bytes[..len]).to_bytes(), &bytes[..len]);
        }
    }

    #[test]
    fn trailing_zeros_make_another_key() {
        let hasher = KeyHasher::default();
        assert_ne!(hasher.key(b"a").digest.words, hasher.key(b"a\0").digest.words);
    }
}
