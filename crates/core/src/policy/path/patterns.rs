//! The patterns of one entry of a condition.

use alloc::vec::Vec;

use super::{Path, PathTree, Pattern};
use crate::compact_sort::CompactSort;
use crate::policy::Attribute;

/// More patterns than this are looked up, and not tried one by one.
const MOST_TRIED: usize = 8;

/// Two long lists are not compared with each other, which would take too long.
const MOST_COMPARED_PAIRS: usize = 10_000;

#[derive(Clone, Debug)]
pub(crate) struct Patterns {
    pub(crate) list: Vec<Pattern>,
    /// Whether `""` is among them, which stands for a request with no path.
    pub(crate) admit_no_path: bool,
    tree: Option<PathTree>,
    parameters: Vec<Attribute>,
}

impl Patterns {
    pub(crate) fn new(list: Vec<Pattern>, admit_no_path: bool) -> Self {
        let tree = (list.len() > MOST_TRIED).then(|| {
            let mut tree = PathTree::default();
            for (pattern, number) in list.iter().zip(0..) {
                tree.file(&pattern.head, pattern.has_rest, number);
            }
            tree
        });
        let all = list.iter().flat_map(|pattern| &pattern.parameters);
        let mut parameters: Vec<_> = all.map(|&(attribute, _)| attribute).collect();
        parameters.compact_sort();
        parameters.dedup();
        Self { list, admit_no_path, tree, parameters }
    }

    pub(in crate::policy) fn admit(&self, path: &Path<'_>) -> bool {
        if path.is_missing() { self.admit_no_path } else { self.first_fitting(path).is_some() }
    }

    pub(in crate::policy) fn first_fitting(&self, path: &Path<'_>) -> Option<&Pattern> {
        let Some(tree) = &self.tree else { return self.list.iter().find(|it| it.fits(path)) };
        let mut first = u32::MAX;
        tree.look_up(path, |number| {
            if number < first && self.list[number as usize].fits(path) {
                first = number;
            }
        });
        self.list.get(first as usize)
    }

    /// Whether any of them gives this attribute.
    pub(in crate::policy) fn capture(&self, attribute: Attribute) -> bool {
        self.parameters.binary_search(&attribute).is_ok()
    }

    /// Whether they admit every path that `other` do. It may miss a case, but is never wrong.
    pub(in crate::policy) fn cover(&self, other: &Self) -> bool {
        (self.admit_no_path || !other.admit_no_path)
            && self.list.len().saturating_mul(other.list.len()) <= MOST_COMPARED_PAIRS
            && other.list.iter().all(|theirs| self.list.iter().any(|mine| mine.covers(theirs)))
    }

    /// Like [`Self::cover`], for all paths that begin with some text.
    pub(in crate::policy) fn cover_all_starting_with(&self, start: &str) -> bool {
        let mut tried = self.list.iter().take(MOST_COMPARED_PAIRS);
        tried.any(|it| it.covers_all_starting_with(start))
    }
}
