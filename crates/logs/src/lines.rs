//! A block of text, a line at a time.

use std::ops::Range;

use tokenweir_core::ParseError;

/// A line of a log, without its line end.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Line<'a> {
    pub(crate) number: usize,
    pub(crate) text: &'a str,
}

impl<'a> Line<'a> {
    /// The text without the white space around it. Nor has it the byte-order mark that joining
    /// files leaves in the middle of a log, or the NULs that rotating a log in place does.
    #[inline]
    pub(crate) fn content(self) -> &'a str {
        if is_trim(self.text) {
            self.text
        } else {
            self.text.trim_start_matches(['\u{feff}', '\0']).trim()
        }
    }

    #[inline]
    pub(crate) fn is_blank_or_comment(self) -> bool {
        matches!(self.content().as_bytes(), [] | [b'#', ..])
    }

    /// An error that marks `part`, or the whole line if `part` is not a slice of it.
    #[cold]
    pub(crate) fn error(self, part: &str, message: impl Into<String>) -> ParseError {
        let span = range_of(part, self.text).unwrap_or(0..self.text.len());
        ParseError::new(self.number, self.text, span, message)
    }
}

/// Where `part` lies in `whole`, if it is a slice of it.
#[inline]
pub(crate) fn range_of(part: &str, whole: &str) -> Option<Range<usize>> {
    let start = part.as_ptr().addr().checked_sub(whole.as_ptr().addr())?;
    let end = start + part.len();
    (end <= whole.len()).then_some(start..end)
}

/// The lines of a block. A row that runs over several of them can take more, or wait for the next
/// block.
#[derive(Clone, Debug)]
pub(crate) struct Lines<'a> {
    pub(crate) block: &'a str,
    at: usize,
    next_number: usize,
    is_last_block: bool,
    /// The start of a row whose end lies in the next block.
    pub(crate) postponed: &'a str,
}

impl<'a> Lines<'a> {
    pub(crate) fn new(block: &'a str, first_number: usize, is_last_block: bool) -> Self {
        Self { block, at: 0, next_number: first_number, is_last_block, postponed: "" }
    }

    pub(crate) fn next_number(&self) -> usize {
        self.next_number
    }

    pub(crate) fn is_last_block(&self) -> bool {
        self.is_last_block
    }

    /// Where in the block the next line starts.
    pub(crate) fn offset(&self) -> usize {
        self.at
    }

    /// Passes `count` lines that the caller has read, and that end at `offset`.
    pub(crate) fn pass(&mut self, count: usize, offset: usize) {
        (self.at, self.next_number) = (offset, self.next_number + count);
    }

    /// The block, from the start of `line` on.
    pub(crate) fn starting_at(&self, line: Line<'a>) -> &'a str {
        &self.block[range_of(line.text, self.block).map_or(self.at, |range| range.start)..]
    }

    /// Puts off `line` and all after it until the next block, if that would show more of them.
    pub(crate) fn postpone(&mut self, line: Line<'a>) -> bool {
        let rest = self.starting_at(line);
        let helps = !self.is_last_block && rest.len() < self.block.len();
        if helps {
            (self.postponed, self.at, self.next_number) = (rest, self.block.len(), line.number);
        }
        helps
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Line<'a>;

    #[inline]
    fn next(&mut self) -> Option<Line<'a>> {
        let rest = self.block.get(self.at..).filter(|rest| !rest.is_empty())?;
        let text = memchr::memchr(b'\n', rest.as_bytes()).map_or(rest, |end| &rest[..end]);
        let number = self.next_number;
        self.at += text.len() + 1;
        self.next_number += 1;
        Some(Line { number, text: text.strip_suffix('\r').unwrap_or(text) })
    }
}

/// Whether `text` plainly has no white space around it, which two bytes tell.
#[inline(always)]
pub(crate) fn is_trim(text: &str) -> bool {
    let bytes = text.as_bytes();
    bytes
        .first()
        .zip(bytes.last())
        .is_none_or(|(a, b)| a.is_ascii_graphic() && b.is_ascii_graphic())
}

/// [`str::trim`], without decoding characters where there is nothing to trim.
#[inline(always)]
pub(crate) fn trim(text: &str) -> &str {
    if is_trim(text) { text } else { text.trim() }
}

/// Compares by words, since wasm's `memcmp` goes byte by byte.
#[inline(always)]
pub(crate) fn are_equal(one: &[u8], other: &[u8]) -> bool {
    let (Some(end), Some(others_end)) = (one.last_chunk::<8>(), other.last_chunk()) else {
        return one == other;
    };
    let mut words = one.as_chunks::<8>().0.iter().zip(other.as_chunks::<8>().0);
    one.len() == other.len() && end == others_end && words.all(|(one, other)| one == other)
}
