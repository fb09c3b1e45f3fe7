//! Keeps each distinct text once.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::row::Span;

#[derive(Clone, Debug, Default)]
pub(super) struct Dictionary {
    pub(super) text: String,
    spans: Vec<Span>,
    /// Only needed while texts are added.
    index: HashTable<u32>,
    hasher: DefaultHashBuilder,
}

impl Dictionary {
    /// The number of `value`. They are counted from 0, in the order in which they first came.
    #[inline]
    pub(super) fn number(&mut self, value: &str) -> u32 {
        let Self { text, spans, index, hasher } = self;
        let hash = hasher.hash_one(value);
        if let Some(&number) = index.find(hash, |&it| spans[it as usize].of(text) == value) {
            return number;
        }
        let number = spans.len() as u32;
        spans.push(Span::new(text.len()..text.len() + value.len()));
        text.push_str(value);
        index.insert_unique(hash, number, |&it| hasher.hash_one(spans[it as usize].of(text)));
        number
    }

    pub(super) fn span(&mut self, value: &str) -> Span {
        let number = self.number(value);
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
        self.index = HashTable::new();
        self.text.shrink_to_fit();
        self.spans.shrink_to_fit();
    }
}
