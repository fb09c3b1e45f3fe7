//! A map from keys to values that also numbers them densely.

use alloc::{string::String, vec::Vec};
use core::ops::{Index, IndexMut};

use hashbrown::HashTable;

use super::{
    abridged::{Abridged, MOST_KEY_BYTES},
    key::{Key, KeyHasher, LONG, is_long},
};

/// A long key's bytes follow their length.
const LENGTH_BYTES: usize = size_of::<usize>();

/// Keeps each key beside its value, in one of the slots `0..len`.
///
/// The hash table holds four bytes for a key, so its spare room costs little.
#[derive(Clone, Debug)]
pub struct KeyMap<T> {
    slots: HashTable<u32>,
    entries: Vec<Entry<T>>,
    long_keys: Vec<u8>,
    /// How many bytes of `long_keys` belong to keys that were removed.
    dead_bytes: usize,
    /// Whether a very long key is kept [`Abridged`].
    abridges: bool,
    hasher: KeyHasher,
}

#[derive(Clone, Debug)]
struct Entry<T> {
    /// The key. For a long one: its hash, and its place in `long_keys`.
    words: [u64; 2],
    value: T,
}

impl<T> Default for KeyMap<T> {
    fn default() -> Self {
        let (slots, entries, long_keys, hasher) = Default::default();
        Self { slots, entries, long_keys, dead_bytes: 0, abridges: false, hasher }
    }
}

impl<T> KeyMap<T> {
    /// A map in which no key takes much room, and which cannot give a very long one back whole.
    pub(super) fn abridging() -> Self {
        Self { abridges: true, ..Self::default() }
    }

    /// How many keys it has.
    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The values of a slot's key, as it is kept.
    pub fn values_of(&self, slot: usize) -> Vec<String> {
        self.with_key(slot, |bytes| KeyHasher::default().key(bytes).values())
    }

    /// The key's slot.
    #[inline(always)]
    pub fn find(&self, key: Key<'_>) -> Option<usize> {
        if is_long(key.words) {
            return self.find_long(key.hash, key.long);
        }
        // Word by word, since a wider load would stall on words that were just written.
        let is_match = |&slot: &u32| {
            let words = &self.entries[slot as usize].words;
            (key.words[0] ^ words[0]) | (key.words[1] ^ words[1]) == 0
        };
        self.slots.find(key.hash, is_match).map(|&slot| slot as usize)
    }

    /// The slot that a key with this hash most likely has, which is found without reading any key.
    #[inline(always)]
    pub(crate) fn likely_slot(&self, hash: u64) -> Option<usize> {
        self.slots.find(hash, |_| true).map(|&slot| slot as usize)
    }

    /// Reads a little of the likely slot of a hash, to have it on its way from memory. Several of
    /// these in a short loop wait together, where whole look-ups would wait one after another.
    #[inline(always)]
    pub(crate) fn prefetch(&self, hash: u64) -> u8 {
        self.likely_slot(hash).map_or(0, |slot| self.touch(slot))
    }

    /// Reads a little of a slot's key, to have all of it on its way from memory.
    #[inline(always)]
    pub(crate) fn touch(&self, slot: usize) -> u8 {
        let place = self.entries.get(slot).map_or(0, |entry| entry.words[1] ^ LONG);
        // That is out of range for a short key.
        let end = usize::try_from(place).unwrap_or(usize::MAX).saturating_add(3 * LENGTH_BYTES);
        self.long_keys.get(end).copied().unwrap_or(place as u8)
    }

    #[inline(always)]
    pub(crate) fn is_slot_of(&self, slot: usize, key: Key<'_>) -> bool {
        self.entries.get(slot).is_some_and(|Entry { words, .. }| {
            words[0] == key.words[0]
                && if is_long(key.words) {
                    long_key(&self.long_keys, *words) == key.long
                } else {
                    words[1] == key.words[1]
                }
        })
    }

    #[inline(never)]
    fn find_long(&self, hash: u64, bytes: &[u8]) -> Option<usize> {
        if bytes.len() > MOST_KEY_BYTES && self.abridges {
            return self.find_abridged(hash, bytes);
        }
        let is_match = |&slot: &u32| {
            let words = self.entries[slot as usize].words;
            words[0] == hash && long_key(&self.long_keys, words) == bytes
        };
        self.slots.find(hash, is_match).map(|&slot| slot as usize)
    }

    /// Only a key that is very likely there pays for the digest.
    #[cold]
    fn find_abridged(&self, hash: u64, bytes: &[u8]) -> Option<usize> {
        self.has_hash(hash).then(|| self.find_long(hash, Abridged::of(bytes).bytes()))?
    }

    pub(crate) fn has_hash(&self, hash: u64) -> bool {
        let hash_of = hash_of_slot(&self.hasher, &self.entries);
        self.slots.find(hash, |slot| hash_of(slot) == hash).is_some()
    }

    /// Gives the next slot to a key that has none.
    pub fn push(&mut self, key: Key<'_>, value: T) -> usize {
        let mut words = key.words;
        if key.long.len() > MOST_KEY_BYTES && self.abridges {
            words[1] = append(&mut self.long_keys, Abridged::of(key.long).bytes());
        } else if is_long(words) {
            words[1] = append(&mut self.long_keys, key.long);
        }
        let slot = self.len();
        make_room(&mut self.entries, 1);
        self.entries.push(Entry { words, value });
        self.slots.insert_unique(key.hash, slot as u32, hash_of_slot(&self.hasher, &self.entries));
        slot
    }

    /// The key's value, which is made if it has none.
    #[inline(always)]
    pub fn get_or_default(&mut self, key: Key<'_>) -> &mut T
    where
        T: Default,
    {
        let slot = self.find(key).unwrap_or_else(|| self.push(key, T::default()));
        &mut self.entries[slot].value
    }

    /// Each key and its value, in the order of their slots.
    pub fn iter(&self) -> impl Iterator<Item = (Key<'_>, &T)> {
        let hasher = &self.hasher;
        self.entries.iter().map(move |Entry { words, value }| {
            let key = match is_long(*words) {
                true => hasher.key(long_key(&self.long_keys, *words)),
                false => Key { words: *words, hash: hasher.hash_of(*words), long: &[] },
            };
            (key, value)
        })
    }

    /// Lends a slot's key, as it is kept.
    pub(super) fn with_key<R>(&self, slot: usize, read: impl FnOnce(&[u8]) -> R) -> R {
        let words = self.entries[slot].words;
        Key { words, hash: 0, long: long_key(&self.long_keys, words) }.with_bytes(read)
    }

    /// Removes a slot's key, and moves the last key into that slot.
    pub(crate) fn swap_remove(&mut self, slot: usize) {
        let (removed, last) = (slot as u32, self.len() as u32 - 1);
        let hash_of = |slot: u32| self.hasher.hash_of(self.entries[slot as usize].words);
        if let Ok(entry) = self.slots.find_entry(hash_of(removed), |&at| at == removed) {
            entry.remove();
        }
        if last != removed
            && let Some(moved) = self.slots.find_mut(hash_of(last), |&at| at == last)
        {
            *moved = removed;
        }
        let Entry { words, .. } = self.entries.swap_remove(slot);
        if is_long(words) {
            self.dead_bytes += LENGTH_BYTES + long_key(&self.long_keys, words).len();
            // The removals have paid for a pass over both the bytes and the entries.
            if self.dead_bytes > self.len().max(self.long_keys.len() / 2) {
                self.drop_dead_bytes();
            }
        }
    }

    fn drop_dead_bytes(&mut self) {
        let mut live = Vec::with_capacity(self.long_keys.len() - self.dead_bytes);
        for Entry { words, .. } in self.entries.iter_mut().filter(|entry| is_long(entry.words)) {
            words[1] = append(&mut live, long_key(&self.long_keys, *words));
        }
        (self.long_keys, self.dead_bytes) = (live, 0);
    }

    /// Gives memory back, if most of it is unused.
    pub(crate) fn shrink_if_sparse(&mut self) {
        if self.entries.capacity() > 4 * self.len().max(64) {
            self.entries.shrink_to_fit();
            self.slots.shrink_to_fit(hash_of_slot(&self.hasher, &self.entries));
        }
    }
}

/// Grows by an eighth and not by doubling, since these lists are most of a limiter's memory.
fn make_room<T>(list: &mut Vec<T>, more: usize) {
    if list.len() + more > list.capacity() {
        list.reserve_exact(list.len() / 8 + 4 * more);
    }
}

/// Adds a long key, and returns the word that says where it is.
fn append(long_keys: &mut Vec<u8>, key: &[u8]) -> u64 {
    let place = long_keys.len();
    make_room(long_keys, LENGTH_BYTES + key.len());
    long_keys.extend_from_slice(&key.len().to_ne_bytes());
    long_keys.extend_from_slice(key);
    LONG | place as u64
}

#[inline]
fn long_key(long_keys: &[u8], words: [u64; 2]) -> &[u8] {
    let stored = long_keys.get((words[1] & !LONG) as usize..).filter(|_| is_long(words));
    let parts = stored.and_then(<[u8]>::split_first_chunk);
    parts.map_or(&[], |(&length, rest)| &rest[..usize::from_ne_bytes(length)])
}

fn hash_of_slot<T>(hasher: &KeyHasher, entries: &[Entry<T>]) -> impl Fn(&u32) -> u64 {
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
