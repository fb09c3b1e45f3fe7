//! A map from keys to values that also numbers them densely.

use alloc::{boxed::Box, vec::Vec};
use core::ops::{Index, IndexMut};

use hashbrown::HashTable;

use super::key::{Digest, Key, KeyHasher, LONG, is_long};

/// From this many keys, a table is unlikely to be in the processor's cache.
const UNCACHED_KEYS: usize = 2048;

/// Keeps each key beside its value, in one of the slots `0..len`.
///
/// The hash table holds four bytes for a key, so its spare room costs little.
#[derive(Clone, Debug)]
pub(crate) struct KeyMap<T> {
    slots: HashTable<u32>,
    entries: Vec<Entry<T>>,
    long_keys: Vec<Box<[u8]>>,
    free_long_keys: Vec<usize>,
}

#[derive(Clone, Debug)]
struct Entry<T> {
    /// The key. For a long one: its hash, and its place in `long_keys`.
    words: [u64; 2],
    value: T,
}

impl<T> KeyMap<T> {
    pub(crate) fn new() -> Self {
        let (long_keys, free_long_keys) = Default::default();
        Self { slots: HashTable::new(), entries: Vec::new(), long_keys, free_long_keys }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline(always)]
    pub(crate) fn find(&self, key: Key<'_>) -> Option<usize> {
        if key.digest.is_long() {
            core::hint::cold_path();
            return self.find_long(key.digest.hash, key.long);
        }
        let is_match = |&slot: &u32| key.digest.is(&self.entries[slot as usize].words);
        self.slots.find(key.digest.hash, is_match).map(|&slot| slot as usize)
    }

    /// Like [`Self::find`], for a caller that waits for this one key. It may be in the slot `guess`.
    #[inline(always)]
    pub(crate) fn find_at(&self, key: Key<'_>, guess: usize) -> Option<usize> {
        let is_there = self.entries.get(guess).is_some_and(|entry| key.digest.is(&entry.words));
        if is_there && !key.digest.is_long() {
            return Some(guess);
        }
        if self.len() >= UNCACHED_KEYS {
            // The key's bucket is at or near this one, so it is fetched while the table is probed.
            let home = key.digest.hash as usize & (self.slots.num_buckets() - 1);
            core::hint::black_box(self.slots.get_bucket(home).copied());
        }
        self.find(key)
    }

    #[inline(never)]
    fn find_long(&self, hash: u64, bytes: &[u8]) -> Option<usize> {
        let is_match = |&slot: &u32| {
            let words = self.entries[slot as usize].words;
            words[0] == hash && self.long_key(words) == bytes
        };
        self.slots.find(hash, is_match).map(|&slot| slot as usize)
    }

    /// Gives the next slot to a key that has none.
    pub(crate) fn push(&mut self, key: Key<'_>, value: T) -> usize {
        let mut words = key.digest.words;
        if key.digest.is_long() {
            let place = self.free_long_keys.pop().unwrap_or_else(|| {
                self.long_keys.push(Box::default());
                self.long_keys.len() - 1
            });
            self.long_keys[place] = key.long.into();
            words[1] = LONG | place as u64;
        }
        let slot = self.len();
        if slot == self.entries.capacity() {
            // By an eighth and not by doubling, since entries are most of a limiter's memory.
            self.entries.reserve_exact(slot / 8 + 4);
        }
        self.entries.push(Entry { words, value });
        self.slots.insert_unique(key.digest.hash, slot as u32, hash_of_slot(&self.entries));
        slot
    }

    pub(crate) fn key(&self, slot: usize) -> Key<'_> {
        let stored = self.entries[slot].words;
        let words = if is_long(stored) { [stored[0], LONG] } else { stored };
        let digest = Digest { words, hash: KeyHasher::default().hash_of(words) };
        Key { digest, long: self.long_key(stored) }
    }

    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.entries.iter_mut().map(|entry| &mut entry.value)
    }

    /// Removes a slot's key, and moves the last key into that slot.
    pub(crate) fn swap_remove(&mut self, slot: usize) {
        let (removed, last) = (slot as u32, self.len() as u32 - 1);
        let [removed_hash, moved_hash] = [&removed, &last].map(hash_of_slot(&self.entries));
        if let Ok(entry) = self.slots.find_entry(removed_hash, |&at| at == removed) {
            entry.remove();
        }
        if let Some(moved) = self.slots.find_mut(moved_hash, |&at| at == last) {
            *moved = removed;
        }
        let Entry { words, .. } = self.entries.swap_remove(slot);
        if is_long(words) {
            self.long_keys[long_place(words)] = Box::default();
            self.free_long_keys.push(long_place(words));
        }
    }

    /// Gives memory back, if most of it is unused.
    pub(crate) fn shrink_if_sparse(&mut self) {
        if self.entries.capacity() <= 4 * self.len().max(64) {
            return;
        }
        self.entries.shrink_to_fit();
        self.slots.shrink_to_fit(hash_of_slot(&self.entries));
        if self.free_long_keys.len() == self.long_keys.len() {
            (self.long_keys, self.free_long_keys) = Default::default();
        }
    }

    fn long_key(&self, words: [u64; 2]) -> &[u8] {
        if is_long(words) { &self.long_keys[long_place(words)] } else { &[] }
    }
}

fn long_place(words: [u64; 2]) -> usize {
    (words[1] & !LONG) as usize
}

fn hash_of_slot<T>(entries: &[Entry<T>]) -> impl Fn(&u32) -> u64 {
    let hasher = KeyHasher::default();
    move |&slot| hasher.hash_of(entries[slot as usize].words)
}

impl<T> Index<usize> for KeyMap<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, slot: usize) -> &T {
        &self.entries[slot].value
    }
}

impl<T> IndexMut<usize> for KeyMap<T> {
    #[inline(always)]
    fn index_mut(&mut self, slot: usize) -> &mut T {
        &mut self.entries[slot].value
    }
}
