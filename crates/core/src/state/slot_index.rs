//! From the hash of a key to its slot. It knows no values, so all maps share its code.

use hashbrown::HashTable;

use crate::engine::Answer;

/// It holds only a few bytes for a key, so its spare room costs little.
#[derive(Clone, Debug, Default)]
pub(super) struct SlotIndex {
    short: HashTable<u32>,
    long: HashTable<Place>,
}

/// Where a key and its value are.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub(super) slot: u32,
    /// Repeats where the entry says that a long key's bytes are, so that both can be fetched at
    /// once. It is only a hint, and wraps after 4 GB.
    pub(super) bytes_at: u32,
}

/// Where the index has the likely place of a key, which may not have come from memory yet.
#[derive(Clone, Copy)]
pub(super) struct Guess<'a> {
    slot: &'a u32,
    bytes_at: &'a u32,
}

impl Guess<'_> {
    /// That of a key which is surely not there. No map has its slot.
    pub(super) const NONE: Self = Self { slot: &Answer::NO_SLOT, bytes_at: &0 };

    #[inline(always)]
    pub(super) fn place(self) -> Place {
        Place { slot: *self.slot, bytes_at: *self.bytes_at }
    }
}

/// Gives the hash of the key in a slot.
pub(super) type HashOf<'a> = &'a dyn Fn(u32) -> u64;

impl SlotIndex {
    /// The first place under a hash that `is_match` accepts, among the long keys or the short ones.
    #[inline(always)]
    pub(super) fn find(
        &self,
        hash: u64,
        is_long: bool,
        mut is_match: impl FnMut(Place) -> bool,
    ) -> Option<Place> {
        let of_short = |slot| Place { slot, bytes_at: 0 };
        match is_long {
            true => self.long.find(hash, |&it| is_match(it)).copied(),
            false => self.short.find(hash, |&it| is_match(of_short(it))).copied().map(of_short),
        }
    }

    #[inline(always)]
    pub(super) fn guess(&self, hash: u64, is_long: bool) -> Guess<'_> {
        let found = match is_long {
            true => self
                .long
                .find(hash, |_| true)
                .map(|Place { slot, bytes_at }| Guess { slot, bytes_at }),
            false => self.short.find(hash, |_| true).map(|slot| Guess { slot, ..Guess::NONE }),
        };
        found.unwrap_or(Guess::NONE)
    }

    pub(super) fn has_hash(&self, hash: u64, hash_of: HashOf<'_>) -> bool {
        let has = |is_long| self.find(hash, is_long, |it| hash_of(it.slot) == hash).is_some();
        has(false) || has(true)
    }

    pub(super) fn insert(&mut self, hash: u64, is_long: bool, place: Place, hash_of: HashOf<'_>) {
        match is_long {
            true => _ = self.long.insert_unique(hash, place, |it| hash_of(it.slot)),
            false => _ = self.short.insert_unique(hash, place.slot, |&it| hash_of(it)),
        }
    }

    pub(super) fn remove(&mut self, hash: u64, is_long: bool, slot: u32) {
        match is_long {
            true => _ = self.long.find_entry(hash, |it| it.slot == slot).map(|it| it.remove()),
            false => _ = self.short.find_entry(hash, |&it| it == slot).map(|it| it.remove()),
        }
    }

    pub(super) fn move_slot(&mut self, hash: u64, is_long: bool, from: u32, to: u32) {
        let found = match is_long {
            true => self.long.find_mut(hash, |it| it.slot == from).map(|it| &mut it.slot),
            false => self.short.find_mut(hash, |&it| it == from),
        };
        if let Some(slot) = found {
            *slot = to;
        }
    }

    /// Asks anew where each long key's bytes are.
    pub(super) fn move_bytes(&mut self, bytes_at: &dyn Fn(u32) -> u32, hash_of: HashOf<'_>) {
        // Or going through a table that has emptied would cost more than its keys do.
        self.long.shrink_to(2 * self.long.len(), |it| hash_of(it.slot));
        self.long.iter_mut().for_each(|it| it.bytes_at = bytes_at(it.slot));
    }

    pub(super) fn shrink_to_fit(&mut self, hash_of: HashOf<'_>) {
        self.long.shrink_to_fit(|it| hash_of(it.slot));
        self.short.shrink_to_fit(|&it| hash_of(it));
    }
}
