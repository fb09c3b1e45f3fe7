use lru::LruCache;

use crate::{key_name::KeyName, value::Stored};

const MAX_BYTES: usize = 64 << 20;

/// About what an entry costs beyond its name and value.
const ENTRY_OVERHEAD_BYTES: usize = 128;

/// The values last seen. They are only guesses that save a round trip, since Redis confirms each.
pub(super) struct Cache {
    values: LruCache<KeyName, Stored, ahash::RandomState>,
    bytes: usize,
}

impl Cache {
    pub(super) fn new() -> Self {
        Self { values: LruCache::unbounded_with_hasher(ahash::RandomState::new()), bytes: 0 }
    }

    pub(super) fn take(&mut self, name: &str) -> Option<Stored> {
        self.values.pop(name).inspect(|value| self.bytes -= weight(name, value))
    }

    /// Keeps a value whose key was taken out before.
    pub(super) fn put(&mut self, name: KeyName, value: Stored) {
        self.bytes += weight(&name, &value);
        self.values.put(name, value);
        while self.bytes > MAX_BYTES
            && let Some((name, value)) = self.values.pop_lru()
        {
            self.bytes -= weight(&name, &value);
        }
    }
}

fn weight(name: &str, value: &Stored) -> usize {
    name.len() + value.bytes().len() + ENTRY_OVERHEAD_BYTES
}
