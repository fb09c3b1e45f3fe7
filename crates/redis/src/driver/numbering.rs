use std::{
    collections::HashMap,
    hash::{BuildHasherDefault, Hash},
};

use ahash::AHasher;

/// Numbers things from 0, in the order in which they are first seen. One alone needs no table.
pub(super) struct Numbering<T> {
    first: Option<T>,
    later: HashMap<T, usize, BuildHasherDefault<AHasher>>,
}

impl<T: Copy + Eq + Hash> Numbering<T> {
    pub(super) fn new() -> Self {
        Self { first: None, later: HashMap::default() }
    }

    pub(super) fn number_of(&mut self, thing: T) -> usize {
        if *self.first.get_or_insert(thing) == thing {
            return 0;
        }
        let next = self.later.len() + 1;
        *self.later.entry(thing).or_insert(next)
    }
}
