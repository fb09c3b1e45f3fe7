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

    pub(super) fn get(&mut self, name: &KeyName) -> Option<Stored> {
        self.values.get(name).cloned()
    }

    pub(super) fn set(&mut self, name: KeyName, value: Option<Stored>) {
        let weight_of = |value: Option<&Stored>| value.map_or(0, |value| weight(&name, value));
        self.bytes += weight_of(value.as_ref());
        let old = match value {
            Some(value) => self.values.put(name.clone(), value),
            None => self.values.pop(&name),
        };
        self.bytes -= weight_of(old.as_ref());
        while self.bytes > MAX_BYTES
            && let Some((name, value)) = self.values.pop_lru()
        {
            self.bytes -= weight(&name, &value);
        }
    }
}

fn weight(name: &KeyName, value: &Stored) -> usize {
    name.as_str().len() + value.bytes().len() + ENTRY_OVERHEAD_BYTES
}
