//! Finds which of many patterns a path begins like, in one walk along its segments.

use alloc::{boxed::Box, vec, vec::Vec};

use super::{Path, Segment};
use crate::state::{KeyHasher, KeyMap};

/// Numbers, filed by the heads of patterns.
#[derive(Clone, Debug, Default)]
pub(crate) struct PathTree {
    /// The root comes first, if there is anything.
    nodes: Vec<Node>,
    hasher: KeyHasher,
}

#[derive(Clone, Debug, Default)]
struct Node {
    /// The first literal segment that may follow, and its node. Most nodes have no other, and
    /// comparing costs less than hashing.
    first: Option<(Box<str>, usize)>,
    others: KeyMap<usize>,
    any: Option<usize>,
    ending_here: Vec<u32>,
    here_and_below: Vec<u32>,
}

impl PathTree {
    /// The numbers for paths that begin with `segments`, and unless `and_below` also end there.
    pub(crate) fn list_at(&mut self, segments: &[Segment], and_below: bool) -> &mut Vec<u32> {
        if self.nodes.is_empty() {
            self.nodes = vec![Node::default()];
        }
        let mut at = 0;
        for segment in segments {
            let (new, node) = (self.nodes.len(), &mut self.nodes[at]);
            at = match segment {
                Segment::Any => *node.any.get_or_insert(new),
                Segment::Literal(literal) => {
                    node.after(literal.as_bytes(), &self.hasher).unwrap_or_else(|| {
                        match node.first {
                            None => node.first = Some((literal.clone(), new)),
                            Some(_) => {
                                _ = node.others.push(self.hasher.key(literal.as_bytes()), new)
                            }
                        }
                        new
                    })
                }
            };
            if at == new {
                self.nodes.push(Node::default());
            }
        }
        let node = &mut self.nodes[at];
        if and_below { &mut node.here_and_below } else { &mut node.ending_here }
    }

    /// Shows `visit` the numbers that are filed for a path. A missing path has none.
    #[inline(always)]
    pub(crate) fn look_up(&self, path: &Path<'_>, mut visit: impl FnMut(u32)) {
        if !self.nodes.is_empty() && !path.is_missing() {
            self.walk(0, path, 0, &mut visit);
        }
    }

    /// Follows the path from the segment `depth` on. It recurs no deeper than the longest pattern.
    fn walk(&self, at: usize, path: &Path<'_>, mut depth: usize, visit: &mut impl FnMut(u32)) {
        let (mut node, mut start) = (&self.nodes[at], path.start_of(depth));
        while let Some(&end) = path.ends.get(depth) {
            depth += 1;
            node.here_and_below.iter().copied().for_each(&mut *visit);
            let literal = node.after(&path.folded.as_bytes()[start..end], &self.hasher);
            let next = match (literal, node.any) {
                (Some(literal), Some(any)) => {
                    self.walk(any, path, depth, visit);
                    literal
                }
                (Some(only), None) | (None, Some(only)) => only,
                (None, None) => return,
            };
            (node, start) = (&self.nodes[next], end + 1);
        }
        node.here_and_below.iter().copied().for_each(&mut *visit);
        node.ending_here.iter().copied().for_each(visit);
    }
}

impl Node {
    /// The node that follows a literal segment.
    #[inline(always)]
    fn after(&self, segment: &[u8], hasher: &KeyHasher) -> Option<usize> {
        let (first, after_first) = self.first.as_ref()?;
        let other = (!self.others.is_empty()).then(|| self.others.find(hasher.key(segment)));
        match other.flatten() {
            Some(slot) => Some(self.others[slot]),
            None => (first.as_bytes() == segment).then_some(*after_first),
        }
    }
}
