//! Numbers texts, and keeps each distinct one once.

use std::{hash::BuildHasher, ops::Range};

use hashbrown::{DefaultHashBuilder, HashTable};
use tokenweir_core::driver::prefetch_all;

use crate::{lines::are_equal, row::Span};

/// How many values are looked up at once, so that the waits for memory overlap.
const FOUND_TOGETHER: usize = 64;

/// An index of this many texts just fills a table that stays in the processor's cache.
const CACHED_TEXTS: usize = 28_672;

/// This much text stays in the processor's cache.
const CACHED_BYTES: usize = 32 << 10;

/// Up to this much text, a large index costs more time than the repeats that it finds cost memory.
const CHEAP_BYTES: usize = 64 << 20;

/// Where hardly any value of a call was found, this many further calls do not look.
const BLIND_CALLS: u8 = 7;

#[derive(Clone, Debug, Default)]
pub(super) struct Dictionary {
    pub(super) text: String,
    spans: Vec<Span>,
    /// Only needed while texts are added.
    index: HashTable<Entry>,
    hasher: DefaultHashBuilder,
    may_repeat: bool,
    blind_calls_left: u8,
}

/// With its hash at hand, the index grows without reading the texts again.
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
    /// For texts of which most may be new, such as paths. One that first comes after many
    /// others is kept anew each time, until there is much text.
    pub(super) fn with_repeats() -> Self {
        Self { may_repeat: true, ..Self::default() }
    }

    /// The number of each value. They are counted from 0, in the order in which they first came.
    pub(super) fn numbers(&mut self, values: &[&str]) -> Vec<u32> {
        if self.blind_calls_left > 0 {
            self.blind_calls_left -= 1;
            return values.iter().map(|value| self.push(value)).collect();
        }
        let known = self.len();
        let numbers = self.look_up(values);
        let found = values.len() - (self.len() - known);
        if self.keeps_repeats() && found < values.len() / 16 {
            self.blind_calls_left = BLIND_CALLS;
        }
        numbers
    }

    fn keeps_repeats(&self) -> bool {
        self.may_repeat && self.index.len() >= CACHED_TEXTS && self.text.len() <= CHEAP_BYTES
    }

    fn look_up(&mut self, values: &[&str]) -> Vec<u32> {
        let mut numbers = Vec::with_capacity(values.len());
        for values in values.chunks(FOUND_TOGETHER) {
            // Each step waits for memory, so each has a short loop of its own.
            let (mut hashes, mut likely) = ([0; FOUND_TOGETHER], [&u32::MAX; FOUND_TOGETHER]);
            for (hash, value) in hashes.iter_mut().zip(values) {
                *hash = self.hasher.hash_one(value) as u32;
            }
            for (number, &hash) in likely.iter_mut().zip(&hashes[..values.len()]) {
                *number = self.index.find(widened(hash), |_| true).map_or(number, |it| &it.number);
            }
            let start = numbers.len();
            numbers.extend(likely[..values.len()].iter().copied());
            self.touch(numbers[start..].iter().copied());
            for ((number, hash), value) in numbers[start..].iter_mut().zip(hashes).zip(values) {
                if !self.bytes(*number).is_some_and(|own| are_equal(own, value.as_bytes())) {
                    *number = self.find_or_add(hash, value);
                }
            }
        }
        numbers
    }

    fn find_or_add(&mut self, hash: u32, value: &str) -> u32 {
        let is_it = |it: &Entry| it.hash == hash && self.get(it.number) == value;
        if let Some(entry) = self.index.find(widened(hash), is_it) {
            return entry.number;
        }
        let number = self.push(value);
        if !self.keeps_repeats() {
            self.index.insert_unique(widened(hash), Entry { hash, number }, |it| widened(it.hash));
        }
        number
    }

    #[inline(always)]
    fn push(&mut self, value: &str) -> u32 {
        self.spans.push(Span::new(self.text.len()..self.text.len() + value.len()));
        self.text.push_str(value);
        self.spans.len() as u32 - 1
    }

    /// Has some texts on their way from memory.
    #[inline(always)]
    pub(super) fn touch(&self, numbers: impl Iterator<Item = u32>) {
        self.touch_spans(numbers.filter_map(|number| self.spans.get(number as usize).copied()));
    }

    #[inline(always)]
    pub(super) fn touch_spans(&self, spans: impl Iterator<Item = Span>) {
        let text = self.text.as_bytes();
        let ends = |Range::<usize> { start, end }| {
            Some([text.get(start)?, text.get(end.wrapping_sub(1))?])
        };
        if self.text.len() > CACHED_BYTES {
            prefetch_all(spans.map(Span::range).filter_map(ends));
        }
    }

    #[inline(always)]
    fn bytes(&self, number: u32) -> Option<&[u8]> {
        self.text.as_bytes().get(self.spans.get(number as usize)?.range())
    }

    #[inline(always)]
    pub(super) fn span(&self, number: u32) -> Span {
        self.spans[number as usize]
    }

    #[inline(always)]
    pub(super) fn get(&self, number: u32) -> &str {
        self.span(number).of(&self.text)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_gets_its_own_text_back_and_only_a_rare_path_is_kept_twice() {
        let texts =
            Vec::from_iter((0..2 * CACHED_TEXTS).map(|n| "/".repeat(n % 19) + &n.to_string()));
        let values = Vec::from_iter(texts.iter().chain(&texts).map(String::as_str));
        for (mut dictionary, kept) in [(Dictionary::default(), 2), (Dictionary::with_repeats(), 3)]
        {
            let numbers = dictionary.numbers(&values);
            assert!(
                numbers.iter().map(|&number| dictionary.get(number)).eq(values.iter().copied())
            );
            assert_eq!(dictionary.len(), kept * CACHED_TEXTS);
        }
    }

    #[test]
    fn paths_are_looked_up_again_once_they_repeat() {
        let texts = Vec::from_iter((0..2 * CACHED_TEXTS).map(|n| format!("/{n}")));
        let mut dictionary = Dictionary::with_repeats();
        dictionary.numbers(&Vec::from_iter(texts.iter().map(String::as_str)));
        let numbers = Vec::from_iter((0..20).map(|_| dictionary.numbers(&["/5"])[0]));
        assert!(numbers.iter().all(|&number| dictionary.get(number) == "/5"));
        assert_eq!(numbers[usize::from(BLIND_CALLS)..], [5; 13]);
    }
}
