//! Numbers keys densely, so that what belongs to them can stand in plain vectors.

use alloc::{boxed::Box, vec::Vec};

use hashbrown::HashTable;

use super::key::{Digest, Key, KeyHasher, LONG, is_long};

/// Maps keys to the slots `0..len`.
///
/// The hash table holds four bytes for a key, so its spare room costs little.
#[derive(Clone, Debug, Default)]
pub(crate) struct KeyIndex {
    hasher: KeyHasher,
    slots: HashTable<u32>,
    /// Each slot's key. For a long one: its hash, and its place in `long_keys`.
    words: Vec<[u64; 2]>,
    long_keys: Vec<Box<[u8]>>,
    free_long_keys: Vec<usize>,
}

impl KeyIndex {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.words.len()
    }

    #[inline(always)]
    pub(crate) fn find(&self, key: Key<'_>) -> Option<usize> {
        if key.digest.is_long() {
            return self.find_long(key.digest.hash, key.long);
        }
        let is_match = |&slot: &u32| key.digest.is(&self.words[slot as usize]);
        self.slots.find(key.digest.hash, is_match).map(|&slot| slot as usize)
    }

    #[inline(never)]
    fn find_long(&self, hash: u64, bytes: &[u8]) -> Option<usize> {
        let is_match = |&slot: &u32| {
            let words = self.words[slot as usize];
            words[0] == hash && self.long_key(words) == bytes
        };
        self.slots.find(hash, is_match).map(|&slot| slot as usize)
    }

    /// Gives the next slot to a key that has none.
    pub(crate) fn push(&mut self, key: Key<'_>) -> usize {
        let mut words = key.digest.words;
        if key.digest.is_long() {
            let place = self.free_long_keys.pop().unwrap_or_else(|| {
                self.long_keys.push(Box::default());
                self.long_keys.len() - 1
            });
            self.long_keys[place] = key.long.into();
            words[1] = LONG | place as u64;
        }
        let slot = self.words.len();
        push_thriftily(&mut self.words, words);
        let rehash = |&slot: &u32| self.hasher.hash_of(self.words[slot as usize]);
        self.slots.insert_unique(key.digest.hash, slot as u32, rehash);
        slot
    }

    pub(crate) fn key(&self, slot: usize) -> Key<'_> {
        let stored = self.words[slot];
        let words = if is_long(stored) { [stored[0], LONG] } else { stored };
        let digest = Digest { words, hash: self.hasher.hash_of(words) };
        Key { digest, long: self.long_key(stored) }
    }

    /// Removes a slot's key, and moves the last key into that slot.
    pub(crate) fn swap_remove(&mut self, slot: usize) {
        let last = self.words.len() - 1;
        let [removed_hash, moved_hash] = [slot, last].map(|at| self.hasher.hash_of(self.words[at]));
        if let Ok(entry) = self.slots.find_entry(removed_hash, |&at| at as usize == slot) {
            entry.remove();
        }
        if let Some(moved) = self.slots.find_mut(moved_hash, |&at| at as usize == last) {
            *moved = slot as u32;
        }
        let removed = self.words.swap_remove(slot);
        if is_long(removed) {
            let place = (removed[1] & !LONG) as usize;
            self.long_keys[place] = Box::default();
            self.free_long_keys.push(place);
        }
    }

    /// Whether most of the memory is unused.
    pub(crate) fn is_sparse(&self) -> bool {
        self.words.capacity() > 4 * self.words.len().max(64)
    }

    pub(crate) fn shrink(&mut self) {
        self.words.shrink_to_fit();
        self.slots.shrink_to_fit(|&slot| self.hasher.hash_of(self.words[slot as usize]));
        if self.free_long_keys.len() == self.long_keys.len() {
            (self.long_keys, self.free_long_keys) = Default::default();
        }
    }

    fn long_key(&self, words: [u64; 2]) -> &[u8] {
        if is_long(words) { &self.long_keys[(words[1] & !LONG) as usize] } else { &[] }
    }
}

/// Grows by an eighth and not by doubling, since these vectors are most of a limiter's memory.
pub(super) fn push_thriftily<T>(items: &mut Vec<T>, item: T) {
    if items.len() == items.capacity() {
        items.reserve_exact(items.len() / 8 + 4);
    }
    items.push(item);
}
