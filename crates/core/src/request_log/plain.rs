//! Scans a row as programs write them, eight bytes at a time and with few branches.
//!
//! It accepts only rows that need no trimming, and has no errors of its own to give.

use core::{num::NonZeroU64, ops::Range};

use crate::{limits::MAX_LINE_BYTES, request::MethodClass};

/// A valid row, as places in the text that it starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlainRow {
    /// Its time.
    pub timestamp_ms: u64,
    /// Its client, method and path.
    pub fields: [Range<usize>; 3],
    /// The class of its method.
    pub method_class: MethodClass,
    /// Where the next line starts.
    pub next: usize,
}

#[inline(always)]
pub(super) fn scan(text: &[u8]) -> Option<PlainRow> {
    let (timestamp_ms, digits) = leading_number(text.first_chunk()?)?;
    let client = field(text, digits + 1).filter(|client| !client.is_empty())?;

    let from_method = word(text, client.end + 1)?;
    let length = stop_in(from_method).filter(|&length| length <= 6)?;
    let method_class = MethodClass::of_word(from_method, length);
    let method = client.end + 1..client.end + 1 + length;
    if from_method >> (8 * length) & 0xFFFF != u64::from(u16::from_le_bytes(*b",/"))
        || method_class == MethodClass::Other
    {
        return None;
    }

    let rest = text.get(method.end + 1..)?;
    let (path, [b'\n', ..]) = rest.split_at(memchr::memchr2(b'\n', b',', rest)?) else {
        return None;
    };
    let next = method.end + 1 + path.len() + 1;
    let path = path.strip_suffix(b"\r").unwrap_or(path);
    if !path.last()?.is_ascii_graphic() || next > MAX_LINE_BYTES {
        return None;
    }
    let path = method.end + 1..method.end + 1 + path.len();
    Some(PlainRow { timestamp_ms, fields: [client, method, path], method_class, next })
}

const fn each_byte(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

#[inline(always)]
fn word(text: &[u8], at: usize) -> Option<u64> {
    text.get(at..)?.first_chunk().copied().map(u64::from_le_bytes)
}

/// The top bit of each byte that is outside `first..=last`, two ASCII characters.
#[inline(always)]
fn outside(word: u64, first: u8, last: u8) -> u64 {
    let low_bits = word & each_byte(0x7F);
    let (from_first, past_last) =
        (low_bits + each_byte(0x80 - first), low_bits + each_byte(0x7F - last));
    (word | !from_first | past_last) & each_byte(0x80)
}

/// The place of the first byte that is not ASCII, or is a comma or before it, as white space is.
#[inline(always)]
fn stop_in(word: u64) -> Option<usize> {
    NonZeroU64::new(outside(word, b',' + 1, 0x7F)).map(|stops| stops.trailing_zeros() as usize / 8)
}

/// A run of bytes that a comma ends, with no other stop in it.
#[inline(always)]
fn field(text: &[u8], start: usize) -> Option<Range<usize>> {
    let mut at = start;
    loop {
        let word = word(text, at)?;
        if let Some(stop) = stop_in(word) {
            return ((word >> (8 * stop)) as u8 == b',').then_some(start..at + stop);
        }
        at += 8;
    }
}

/// The value and the length of 1 to 15 digits that a comma ends.
#[inline(always)]
fn leading_number(text: &[u8; 16]) -> Option<(u64, usize)> {
    const POWERS: [u64; 8] = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000];
    let digits_in = |word| outside(word, b'0', b'9').trailing_zeros() as usize / 8;
    let (first, second) = (word(text, 0)?, word(text, 8)?);
    let (number, length) = match (digits_in(first), digits_in(second)) {
        (0, _) => return None,
        (8, more) => (value(first, 8) * POWERS.get(more)? + value(second, more), 8 + more),
        (count, _) => (value(first, count), count),
    };
    (text[length] == b',').then_some((number, length))
}

/// The number that a word's first `count` digits spell. Each step joins neighbours into one.
#[inline(always)]
fn value(word: u64, count: usize) -> u64 {
    let singles = (word & each_byte(0x0F)).unbounded_shl(64 - 8 * count as u32);
    let pairs = (singles * 10 + (singles >> 8)) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_FFFF_0000_FFFF;
    (fours.wrapping_mul(10_000) + (fours >> 32)) & 0xFFFF_FFFF
}
