//! Finds which of many patterns a path begins like, in one walk along its segments.

use alloc::{boxed::Box, vec, vec::Vec};

use super::{Path, Segment};
use crate::state::{KeyHasher, KeyMap, ShortKey};

/// Numbers, filed by the heads of patterns.
#[derive(Clone, Debug, Default)]
pub(crate) struct PathTree {
    /// The root comes first, if there is anything.
    nodes: Vec<Node>,
    hasher: KeyHasher,
}

/// It is small, so that the nodes of hundreds of routes stay in the processor's cache.
/// No node leads to the root, so as the index of a following one, 0 stands for none.
#[derive(Clone, Debug, Default)]
struct Node {
    /// The first short literal that may follow. Most nodes have no other, and comparing costs less
    /// than hashing.
    first: ShortKey,
    after_first: u32,
    after_others: Option<Box<KeyMap<u32>>>,
    after_any: u32,
    ending_here: Numbers,
    here_and_below: Numbers,
}

/// Most nodes have none or one, which is kept in the node.
#[derive(Clone, Debug, Default)]
enum Numbers {
    #[default]
    None,
    One(u32),
    #[expect(clippy::box_collection, reason = "it keeps nodes small")]
    Several(Box<Vec<u32>>),
}

impl Numbers {
    fn push(&mut self, number: u32) {
        match self {
            Self::None => *self = Self::One(number),
            Self::One(first) => *self = Self::Several(vec![*first, number].into()),
            Self::Several(all) => all.push(number),
        }
    }

    #[inline(always)]
    fn show(&self, visit: &mut impl FnMut(u32)) {
        match self {
            Self::None => {}
            Self::One(only) => visit(*only),
            Self::Several(all) => all.iter().copied().for_each(visit),
        }
    }
}

impl PathTree {
    /// Files a number for paths that begin with `segments`, and unless `and_below` also end there.
    pub(crate) fn file(&mut self, segments: &[Segment], and_below: bool, number: u32) {
        if self.nodes.is_empty() {
            self.nodes.push(Node::default());
        }
        let mut at = 0;
        for segment in segments {
            let new = self.nodes.len() as u32;
            let next = self.nodes[at].link(segment, &self.hasher);
            if *next == 0 {
                *next = new;
            }
            at = *next as usize;
            if at == self.nodes.len() {
                self.nodes.push(Node::default());
            }
        }
        let node = &mut self.nodes[at];
        if and_below { &mut node.here_and_below } else { &mut node.ending_here }.push(number);
    }

    /// Shows `visit` the numbers that are filed for a path. A missing path has none.
    #[inline(always)]
    pub(crate) fn look_up(&self, path: &Path<'_>, mut visit: impl FnMut(u32)) {
        if !self.nodes.is_empty() && !path.is_missing() {
            self.walk(0, path.folded.as_bytes(), 1, path.ends, &mut visit);
        }
    }

    /// Follows the segments of `path` from the byte `start` on. It recurs no deeper than the longest
    /// pattern.
    fn walk(
        &self,
        at: u32,
        path: &[u8],
        mut start: usize,
        ends: &[usize],
        visit: &mut impl FnMut(u32),
    ) {
        let (mut node, mut ends) = (&self.nodes[at as usize], ends.iter());
        while let Some(&end) = ends.next() {
            node.here_and_below.show(visit);
            let next = match (node.after(&path[start..end], &self.hasher), node.after_any) {
                (0, 0) => return,
                (only, 0) | (0, only) => only,
                (literal, any) => {
                    self.walk(any, path, end + 1, ends.as_slice(), visit);
                    literal
                }
            };
            (node, start) = (&self.nodes[next as usize], end + 1);
        }
        node.here_and_below.show(visit);
        node.ending_here.show(visit);
    }
}

impl Node {
    /// Where it keeps the node that follows a pattern's segment.
    fn link(&mut self, segment: &Segment, hasher: &KeyHasher) -> &mut u32 {
        let Segment::Literal(literal) = segment else { return &mut self.after_any };
        match ShortKey::of(literal.as_bytes()) {
            Some(short) if self.after_first == 0 || short == self.first => {
                self.first = short;
                &mut self.after_first
            }
            _ => {
                let others = self.after_others.get_or_insert_default();
                others.get_or_default(hasher.key(literal.as_bytes()))
            }
        }
    }

    /// The node that follows a path's segment as a literal.
    #[inline(always)]
    fn after(&self, segment: &[u8], hasher: &KeyHasher) -> u32 {
        if let Some(others) = &self.after_others
            && let Some(slot) = others.find(hasher.key(segment))
        {
            return others[slot];
        }
        let is_first = self.after_first != 0 && ShortKey::of(segment) == Some(self.first);
        if is_first { self.after_first } else { 0 }
    }
}
