//! A key that outlives its operation, as those of a lease do.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;

use super::{Key, KeyHasher};

/// It keeps its hash, and only a very long one allocates. It is written as its bytes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct OwnedKey {
    words: [u64; 2],
    hash: u64,
    long: SmallVec<[u8; 32]>,
}

impl OwnedKey {
    #[inline(always)]
    pub(crate) fn new(Key { words, hash, long }: Key<'_>) -> Self {
        Self { words, hash, long: SmallVec::from_slice(long) }
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> Key<'_> {
        Key { words: self.words, hash: self.hash, long: &self.long }
    }
}

impl Serialize for OwnedKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.get().with_bytes(|bytes| serializer.serialize_bytes(bytes))
    }
}

impl<'de> Deserialize<'de> for OwnedKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::new(KeyHasher::default().key(Deserialize::deserialize(deserializer)?)))
    }
}
