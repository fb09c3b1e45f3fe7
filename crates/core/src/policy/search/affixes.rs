//! Finds which of many texts a value begins or ends with, by one binary search.

use crate::compact_sort::CompactSort;
use alloc::{boxed::Box, vec::Vec};

use smol_str::SmolStr;

/// The end of a value at which the texts must stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    Start,
    Finish,
}

#[derive(Clone, Debug)]
pub(super) struct Affixes {
    end: End,
    /// Sorted by their bytes.
    entries: Vec<Entry>,
    /// How many bytes all of them begin with.
    common: usize,
    /// The next eight of each. Numbers are much quicker to search than bytes.
    heads: Vec<u64>,
}

#[derive(Clone, Debug)]
struct Entry {
    /// From `end` inwards, so a suffix is reversed.
    bytes: Box<[u8]>,
    /// The index of its text.
    index: u32,
    /// The longest other entry that it begins with.
    shorter: Option<u32>,
}

impl Affixes {
    pub(super) fn new(end: End, texts: &[SmolStr]) -> Self {
        let entry = |(text, index): (&SmolStr, u32)| {
            let mut bytes = Box::<[u8]>::from(text.as_bytes());
            if end == End::Finish {
                bytes.reverse();
            }
            Entry { bytes, index, shorter: None }
        };
        let mut entries: Vec<_> = texts.iter().zip(0..).map(entry).collect();
        entries.compact_sort_by(|a, b| a.bytes.cmp(&b.bytes));
        let mut open: Vec<u32> = Vec::new();
        for at in 0..entries.len() {
            let is_over =
                |it: &mut u32| !entries[at].bytes.starts_with(&entries[*it as usize].bytes);
            while open.pop_if(is_over).is_some() {}
            entries[at].shorter = open.last().copied();
            open.push(at as u32);
        }
        let outermost = entries.first().zip(entries.last());
        let common = outermost.map_or(0, |(first, last)| first.shared_with(last.bytes.iter()));
        let heads = entries.iter().map(|it| head(it.bytes[common..].iter())).collect();
        Self { end, entries, common, heads }
    }

    /// Shows `visit` the index of each text that `value` has at that end.
    pub(super) fn for_each_of(&self, value: &[u8], visit: impl FnMut(usize)) {
        match self.end {
            End::Start => self.search(value.iter(), visit),
            End::Finish => self.search(value.iter().rev(), visit),
        }
    }

    /// Whatever fits the value also begins the last entry that does not sort after the value.
    /// One that lacks the common bytes may land anywhere, and then nothing fits.
    fn search<'a>(
        &self,
        value: impl Iterator<Item = &'a u8> + Clone,
        mut visit: impl FnMut(usize),
    ) {
        let own = head(value.clone().skip(self.common));
        let mut after = self.heads.partition_point(|&it| it <= own);
        if self.heads[..after].last() == Some(&own) {
            let equal = self.heads[..after].partition_point(|&it| it < own);
            let is_before = |it: &Entry| it.bytes.iter().le(value.clone());
            after = equal + self.entries[equal..after].partition_point(is_before);
        }
        let Some(nearest) = self.entries[..after].last() else { return };
        let shared = nearest.shared_with(value);
        if shared < self.common {
            return;
        }
        let shorter = |entry: &&Entry| Some(&self.entries[entry.shorter? as usize]);
        let fitting = core::iter::successors(Some(nearest), shorter);
        fitting.filter(|entry| entry.bytes.len() <= shared).for_each(|it| visit(it.index as usize));
    }
}

impl Entry {
    fn shared_with<'a>(&self, value: impl Iterator<Item = &'a u8>) -> usize {
        self.bytes.iter().zip(value).take_while(|(a, b)| a == b).count()
    }
}

/// Up to eight bytes, as a number that sorts as they do.
fn head<'a>(bytes: impl Iterator<Item = &'a u8>) -> u64 {
    bytes.zip((0..8).rev()).fold(0, |head, (&byte, place)| head | u64::from(byte) << (8 * place))
}

#[cfg(test)]
mod tests {
    use proptest::{collection::btree_set, prelude::*, test_runner::RngSeed};

    use super::*;

    /// Some agree in more than their heads.
    const TEXT: &str = "[abé\0]{0,2}(éééé)?[ab]{0,2}";

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn it_finds_what_a_scan_does(texts in btree_set(TEXT, 0..12), value in TEXT) {
            let texts: Vec<SmolStr> = texts.into_iter().map(Into::into).collect();
            for end in [End::Start, End::Finish] {
                let mut found = Vec::new();
                Affixes::new(end, &texts).for_each_of(value.as_bytes(), |index| found.push(index));
                found.sort_unstable();
                let fits = |&index: &usize| match end {
                    End::Start => value.starts_with(&*texts[index]),
                    End::Finish => value.ends_with(&*texts[index]),
                };
                prop_assert_eq!(found, (0..texts.len()).filter(fits).collect::<Vec<_>>());
            }
        }
    }
}
