//! Keeps each distinct text of a column once.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::row::Span;

#[derive(Clone, Debug, Default)]
pub(super) struct Dictionary {
    pub(super) text: String,
    spans: Vec<Span>,
    /// Only needed while texts are added. Each column has its own, so that a million paths do not
    /// push the few methods and addresses out of the processor's cache.
    indexes: Vec<HashTable<Entry>>,
    hasher: DefaultHashBuilder,
}

/// With its hash at hand, an index grows without reading the texts again.
#[derive(Clone, Copy, Debug)]
struct Entry {
    hash: u32,
    number: u32,
}

/// A table goes by a hash's highest bits as well as its lowest.
fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Dictionary {
    /// The number of a `column`'s `value`. They are counted from 0, in the order in which they first came.
    #[inline]
    pub(super) fn number(&mut self, column: usize, value: &str) -> u32 {
        let Self { text, spans, indexes, hasher } = self;
        if column >= indexes.len() {
            indexes.resize_with(column + 1, HashTable::new);
        }
        let (index, hash) = (&mut indexes[column], hasher.hash_one(value) as u32);
        let is_it = |it: &Entry| it.hash == hash && spans[it.number as usize].of(text) == value;
        if let Some(entry) = index.find(widened(hash), is_it) {
            return entry.number;
        }
        let number = spans.len() as u32;
        spans.push(Span::new(text.len()..text.len() + value.len()));
        text.push_str(value);
        index.insert_unique(widened(hash), Entry { hash, number }, |it| widened(it.hash));
        number
    }

    pub(super) fn span(&mut self, column: usize, value: &str) -> Span {
        let number = self.number(column, value);
        self.spans[number as usize]
    }

    #[inline]
    pub(super) fn get(&self, number: u32) -> &str {
        self.spans[number as usize].of(&self.text)
    }

    pub(super) fn len(&self) -> usize {
        self.spans.len()
    }

    /// Frees what only adding needs.
    pub(super) fn seal(&mut self) {
        self.indexes = Vec::new();
        self.text.shrink_to_fit();
        self.spans.shrink_to_fit();
    }
}
