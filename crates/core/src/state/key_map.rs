//! A map from keys to values that also numbers them densely.

use alloc::{string::String, vec::Vec};
use core::ops::{Index, IndexMut};

use super::{
    abridged::{Abridged, MOST_KEY_BYTES},
    key::{Key, KeyHasher, LONG, StoredKey, is_long},
    slot_index::{Guess, Place, SlotIndex},
};
use crate::{
    engine::LOCATED_TOGETHER,
    prefetch::{prefetch, prefetch_all},
};

/// A long key's bytes follow their length.
const LENGTH_BYTES: usize = size_of::<u32>();

/// Keeps each key beside its value, in one of the slots `0..len`.
#[derive(Clone, Debug)]
pub struct KeyMap<T> {
    index: SlotIndex,
    entries: Vec<Entry<T>>,
    long_keys: Vec<u8>,
    /// How many bytes of `long_keys` belong to keys that were removed.
    dead_bytes: usize,
    /// Whether a very long key is kept [`Abridged`].
    abridges: bool,
    hasher: KeyHasher,
}

#[derive(Clone, Debug)]
#[repr(C)]
struct Entry<T> {
    value: T,
    /// The key. For a long one: its hash, and its place in `long_keys`.
    words: [u64; 2],
}

impl<T> Default for KeyMap<T> {
    fn default() -> Self {
        let (index, entries, long_keys, hasher) = Default::default();
        Self { index, entries, long_keys, dead_bytes: 0, abridges: false, hasher }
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
        let is_match = |it: Place| self.entries[it.slot as usize].has_short_key(key.words);
        self.index.find(key.hash, false, is_match).map(|it| it.slot as usize)
    }

    /// The slot that a key most likely has, or one that the map lacks. A long key's bytes are then
    /// on their way from memory.
    #[inline(always)]
    pub(crate) fn prefetch_key(&self, key: &StoredKey) -> u32 {
        let place = self.guess(key).place();
        self.ends_of_bytes(key, place).into_iter().flatten().for_each(prefetch);
        place.slot
    }

    /// Has the end of a slot's entry on its way from memory, and lends its value, which comes first.
    #[inline(always)]
    pub(crate) fn prefetch(&self, slot: usize) -> Option<&T> {
        let Entry { value, words } = self.entries.get(slot)?;
        prefetch(&words[1]);
        Some(value)
    }

    /// Like [`Self::prefetch_key`] for up to [`LOCATED_TOGETHER`] keys, and for their whole entries.
    /// `start_of` lends the first word of a value.
    #[inline(always)]
    pub(crate) fn prefetch_keys<'k>(
        &self,
        keys: impl Iterator<Item = &'k StoredKey> + Clone,
        start_of: impl Fn(&T) -> &u64,
    ) -> impl Iterator<Item = u32> {
        // Each step waits for memory, and in a short loop of its own those waits overlap.
        let (mut guesses, mut count) = ([Guess::NONE; LOCATED_TOGETHER], 0);
        for (guess, key) in guesses.iter_mut().zip(keys.clone()) {
            (*guess, count) = (self.guess(key), count + 1);
        }
        let mut places = [Guess::NONE.place(); LOCATED_TOGETHER];
        for (place, guess) in places.iter_mut().zip(&guesses[..count]) {
            *place = guess.place();
        }
        let entries = places[..count].iter().filter_map(|it| self.entries.get(it.slot as usize));
        prefetch_all(entries.map(|it| [start_of(&it.value), &it.words[1]]));
        if !self.long_keys.is_empty() {
            prefetch_all(keys.zip(&places).filter_map(|(key, it)| self.ends_of_bytes(key, *it)));
        }
        places.into_iter().map(|it| it.slot)
    }

    #[inline(always)]
    fn guess(&self, key: &StoredKey) -> Guess<'_> {
        self.index.guess(key.hash, key.long_len().is_some())
    }

    /// The first and the last byte of a long key, if it is at `place`.
    #[inline(always)]
    fn ends_of_bytes(&self, key: &StoredKey, place: Place) -> Option<[&u8; 2]> {
        let start = place.bytes_at as usize;
        let last = self.long_keys.get(start.wrapping_add(LENGTH_BYTES + key.long_len()? - 1))?;
        Some([self.long_keys.get(start)?, last])
    }

    /// Whether a slot has the key. For one that is kept abridged,
    /// only [`Self::find`] can tell.
    #[inline(always)]
    pub(crate) fn is_slot_of(&self, slot: usize, key: Key<'_>) -> bool {
        let Some(entry) = self.entries.get(slot) else { return false };
        match is_long(key.words) {
            true => entry.has_long_key(key.hash, key.long, &self.long_keys),
            false => entry.has_short_key(key.words),
        }
    }

    #[inline(never)]
    fn find_long(&self, hash: u64, bytes: &[u8]) -> Option<usize> {
        if bytes.len() > MOST_KEY_BYTES && self.abridges {
            return self.find_abridged(hash, bytes);
        }
        let is_match = |it: Place| {
            self.long_keys.get(it.bytes_at as usize).inspect(|&first| prefetch(first));
            self.entries[it.slot as usize].has_long_key(hash, bytes, &self.long_keys)
        };
        self.index.find(hash, true, is_match).map(|it| it.slot as usize)
    }

    /// Only a key that is very likely there pays for the digest.
    #[cold]
    fn find_abridged(&self, hash: u64, bytes: &[u8]) -> Option<usize> {
        self.has_hash(hash).then(|| self.find_long(hash, Abridged::of(bytes).bytes()))?
    }

    pub(crate) fn has_hash(&self, hash: u64) -> bool {
        self.index.has_hash(hash, &hash_of_slot(&self.hasher, &self.entries))
    }

    /// Gives the next slot to a key that has none.
    pub fn push(&mut self, key: Key<'_>, value: T) -> usize {
        let mut words = key.words;
        if key.long.len() > MOST_KEY_BYTES && self.abridges {
            words[1] = append(&mut self.long_keys, Abridged::of(key.long).bytes());
        } else if is_long(words) {
            words[1] = append(&mut self.long_keys, key.long);
        }
        let slot = self.len() as u32;
        make_room(&mut self.entries, 1);
        self.entries.push(Entry { words, value });
        let hash_of = hash_of_slot(&self.hasher, &self.entries);
        let place = Place { slot, bytes_at: words[1] as u32 };
        self.index.insert(key.hash, is_long(words), place, &hash_of);
        slot as usize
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
        let Entry { words, .. } = self.entries.swap_remove(slot);
        self.index.remove(self.hasher.hash_of(words), is_long(words), slot as u32);
        if let Some(&Entry { words, .. }) = self.entries.get(slot) {
            let (hash, last) = (self.hasher.hash_of(words), self.len() as u32);
            self.index.move_slot(hash, is_long(words), last, slot as u32);
        }
        if is_long(words) {
            self.dead_bytes += LENGTH_BYTES + long_key(&self.long_keys, words).len();
        }
        // The removals have paid for a pass over both the bytes and the entries.
        if self.dead_bytes > self.len().max(self.long_keys.len() / 2) {
            self.drop_dead_bytes();
        }
    }

    fn drop_dead_bytes(&mut self) {
        let mut live = Vec::with_capacity(self.long_keys.len() - self.dead_bytes);
        for Entry { words, .. } in self.entries.iter_mut().filter(|entry| is_long(entry.words)) {
            words[1] = append(&mut live, long_key(&self.long_keys, *words));
        }
        (self.long_keys, self.dead_bytes) = (live, 0);
        let bytes_at = |slot: u32| self.entries[slot as usize].words[1] as u32;
        self.index.move_bytes(&bytes_at, &hash_of_slot(&self.hasher, &self.entries));
    }

    /// Gives memory back, if most of it is unused.
    pub(crate) fn shrink_if_sparse(&mut self) {
        if self.entries.capacity() > 4 * self.len().max(64) {
            self.entries.shrink_to_fit();
            self.index.shrink_to_fit(&hash_of_slot(&self.hasher, &self.entries));
        }
    }
}

impl<T> Entry<T> {
    #[inline(always)]
    fn has_short_key(&self, words: [u64; 2]) -> bool {
        // Word by word, since a wider load would stall on words that were just written.
        (words[0] ^ self.words[0]) | (words[1] ^ self.words[1]) == 0
    }

    #[inline(always)]
    fn has_long_key(&self, hash: u64, bytes: &[u8], long_keys: &[u8]) -> bool {
        if self.words[0] != hash {
            return false;
        }
        let own = long_key(long_keys, self.words);
        // Most have up to 32 bytes, for which a call to `memcmp` does not pay.
        own.len() == bytes.len()
            && own.first_chunk::<16>() == bytes.first_chunk()
            && own.last_chunk::<16>() == bytes.last_chunk()
            && (bytes.len() <= 32 || own == bytes)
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
    long_keys.extend_from_slice(&(key.len() as u32).to_ne_bytes());
    long_keys.extend_from_slice(key);
    LONG | place as u64
}

/// The bytes of the key with these words, which are none if it is short.
#[inline(always)]
fn long_key(long_keys: &[u8], words: [u64; 2]) -> &[u8] {
    let stored = long_keys.get((words[1] & !LONG) as usize..).unwrap_or_default();
    match stored.split_first_chunk() {
        Some((&length, rest)) if is_long(words) => &rest[..u32::from_ne_bytes(length) as usize],
        _ => &[],
    }
}

fn hash_of_slot<T>(hasher: &KeyHasher, entries: &[Entry<T>]) -> impl Fn(u32) -> u64 {
    move |slot| hasher.hash_of(entries[slot as usize].words)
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
