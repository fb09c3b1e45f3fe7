//! Looks at several bytes of a text at once. Ids and addresses are too short for `memchr` to pay.

use core::ops::RangeInclusive;

use wide::i8x16;

const ONES: u64 = u64::MAX / 0xFF;
const HIGH_BITS: u64 = ONES * 0x80;

/// Eight bytes, of which the first is the lowest.
#[derive(Clone, Copy)]
pub(crate) struct Word(u64);

impl Word {
    pub(crate) const BYTES: usize = 8;

    /// The bytes from `start` on, which is not past their end, padded with zeros.
    #[inline(always)]
    pub(crate) fn at(bytes: &[u8], start: usize) -> Self {
        let rest = &bytes[start..];
        Self(match (rest.first_chunk(), bytes.last_chunk()) {
            (Some(&whole), _) => u64::from_le_bytes(whole),
            (None, Some(&last)) => u64::from_le_bytes(last) >> (8 * (Self::BYTES - rest.len())),
            (None, None) => rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
        })
    }

    /// The high bit of each byte that is `byte`, which is ASCII.
    #[inline(always)]
    pub(crate) fn marks(self, byte: u8) -> u64 {
        let differences = self.0 ^ (ONES * u64::from(byte));
        !(((differences & !HIGH_BITS) + !HIGH_BITS) | differences) & HIGH_BITS
    }
}

/// Marks the bytes that are in `range`, which lies within printable ASCII.
#[inline(always)]
pub fn are_in(bytes: i8x16, range: RangeInclusive<u8>) -> i8x16 {
    let (before, after) = (range.start().cast_signed() - 1, range.end().cast_signed() + 1);
    bytes.simd_gt(i8x16::splat(before)) & bytes.simd_lt(i8x16::splat(after))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_byte_is_marked_by_itself() {
        for (byte, neighbour) in (0..=255).flat_map(|byte| [0, b':', 255].map(|it| (byte, it))) {
            let word = Word::at(&[neighbour, byte, neighbour], 0);
            let is_marked = |marks: u64| marks & 0x8000 != 0;
            assert_eq!(is_marked(word.marks(b':')), byte == b':');
        }
    }

    #[test]
    fn a_word_at_the_end_is_padded() {
        assert_eq!(Word::at(b"0123456789", 8).0, u64::from_le_bytes(*b"89\0\0\0\0\0\0"));
    }
}
