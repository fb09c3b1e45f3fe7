//! Sorting for where size counts and speed does not. Each use of the standard sort on a new type adds
//! more than a kilobyte to the playground's download, and all uses of this share one.

use alloc::vec::Vec;
use core::cmp::Ordering;

/// Stable sorts of a slice. They allocate, which a request's way to its verdict must not.
pub trait CompactSort<T> {
    /// As `sort_by`.
    fn compact_sort_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    /// As `sort_by_key`.
    fn compact_sort_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.compact_sort_by(|a, b| key(a).cmp(&key(b)));
    }

    /// As `sort`.
    fn compact_sort(&mut self)
    where
        T: Ord,
    {
        self.compact_sort_by(T::cmp);
    }
}

impl<T> CompactSort<T> for [T] {
    fn compact_sort_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        for (a, b) in swaps_that_sort(self.len(), &|a, b| compare(&self[a], &self[b])) {
            self.swap(a, b);
        }
    }
}

/// As `collect`, for a `BTreeMap` or a `BTreeSet`, whose own brings a sort for each iterator.
pub fn compact_collect<T, C: Default + Extend<T>>(items: impl Iterator<Item = T>) -> C {
    let mut collection = C::default();
    collection.extend(items);
    collection
}

#[inline(never)]
fn swaps_that_sort(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<(usize, usize)> {
    let (mut sources, mut swaps) = (Vec::from_iter(0..len), Vec::new());
    sources.sort_by(|&a, &b| compare(a, b));
    for start in 0..len {
        let mut place = start;
        while sources[place] != start {
            let source = core::mem::replace(&mut sources[place], place);
            swaps.push((place, source));
            place = source;
        }
        sources[place] = place;
    }
    swaps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_the_standard_sort_on_ties_too() {
        for len in 0..200_usize {
            let mut own = Vec::from_iter((0..len).map(|at| (at * at * 31 % (len / 2 + 1), at)));
            let mut standard = own.clone();
            own.compact_sort_by_key(|it| it.0);
            standard.sort_by_key(|it| it.0);
            assert_eq!(own, standard);
        }
    }
}
