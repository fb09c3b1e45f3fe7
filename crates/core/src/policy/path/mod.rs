//! Paths: the ways in which servers read one, and the patterns that match them.

mod pattern;
mod patterns;
mod readings;
mod spelling;
mod tree;

pub(crate) use pattern::{Pattern, Position, Segment};
pub(crate) use patterns::Patterns;
pub(crate) use readings::Readings;
pub use spelling::path_end;
pub(crate) use spelling::{as_read, without_origin};
pub(super) use tree::PathTree;

/// One reading of a request's path, clean and split into segments.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Path<'a> {
    /// Empty if the request has no path.
    text: &'a str,
    /// `text` in lower case, unless the policy tells cases apart. Patterns and keys use this.
    pub(super) folded: &'a str,
    /// Where each segment ends.
    ends: &'a [usize],
}

impl<'a> Path<'a> {
    #[inline]
    fn is_missing(&self) -> bool {
        self.text.is_empty()
    }

    #[inline]
    pub(super) fn segment_count(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    fn start_of(&self, segment: usize) -> usize {
        segment.checked_sub(1).map_or(0, |previous| self.ends[previous]) + 1
    }

    /// A segment as patterns compare it.
    #[inline]
    pub(super) fn folded_segment(&self, index: usize) -> &'a [u8] {
        &self.folded.as_bytes()[self.start_of(index)..self.ends[index]]
    }

    /// The segments from `first` up to `end`, in their own case, with the slashes between them.
    fn segments(&self, first: usize, end: usize) -> &'a str {
        if first == end { "" } else { &self.text[self.start_of(first)..self.ends[end - 1]] }
    }
}
