//! A key that outlives its operation, as those of a lease do.

use alloc::boxed::Box;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Key, KeyHasher};

/// It keeps its hash, and only a long one allocates. It is written as its bytes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct OwnedKey {
    words: [u64; 2],
    hash: u64,
    long: Option<Box<[u8]>>,
}

impl OwnedKey {
    #[inline(always)]
    pub(crate) fn new(Key { words, hash, long }: Key<'_>) -> Self {
        Self { words, hash, long: (!long.is_empty()).then(|| long.into()) }
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> Key<'_> {
        Key { words: self.words, hash: self.hash, long: self.long.as_deref().unwrap_or_default() }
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
