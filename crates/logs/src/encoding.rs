//! From a text with a byte-order mark to UTF-8 without one.
//!
//! A library of encodings would bring the tables of all the others into the playground's download.

use std::io::{self, Cursor, Read};

/// How much UTF-16 is converted at a time.
const STEP_BYTES: u64 = 16 << 10;

/// Converts UTF-16 that has a byte-order mark. Any other bytes pass as they are, less that mark.
pub(crate) fn as_utf8<'a>(mut input: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut start = Vec::new();
    input.by_ref().take(3).read_to_end(&mut start)?;
    let unit_of = match start[..] {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        [0xef, 0xbb, 0xbf] => return Ok(Box::new(input)),
        _ => return Ok(Box::new(Cursor::new(start).chain(input))),
    };
    let waiting = start.split_off(2);
    Ok(Box::new(Utf16 { input, unit_of, waiting, converted: Cursor::default() }))
}

/// Reads UTF-16 as UTF-8, with U+FFFD for whatever is not a character.
struct Utf16<R> {
    input: R,
    unit_of: fn([u8; 2]) -> u16,
    /// Bytes that are read and not yet converted.
    waiting: Vec<u8>,
    converted: Cursor<String>,
}

impl<R: Read> Utf16<R> {
    /// Converts the next step of the input, which gives nothing only at its end.
    fn convert(&mut self) -> io::Result<String> {
        let read = self.input.by_ref().take(STEP_BYTES).read_to_end(&mut self.waiting)?;
        let is_over = (read as u64) < STEP_BYTES;
        let (pairs, odd_byte) = self.waiting.as_chunks();
        let mut units: Vec<u16> = pairs.iter().copied().map(self.unit_of).collect();
        let is_cut_off = is_over && !odd_byte.is_empty();
        // The first half of a surrogate pair waits for its second.
        units.pop_if(|unit| !is_over && (0xd800..0xdc00).contains(unit));
        self.waiting.drain(..units.len() * 2 + usize::from(is_cut_off));
        units.extend(is_cut_off.then_some(char::REPLACEMENT_CHARACTER as u16));
        Ok(String::from_utf16_lossy(&units))
    }
}

impl<R: Read> Read for Utf16<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.converted.position() == self.converted.get_ref().len() as u64 {
            self.converted = Cursor::new(self.convert()?);
        }
        self.converted.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> String {
        io::read_to_string(as_utf8(bytes).unwrap()).unwrap()
    }

    #[test]
    fn a_character_is_whole_wherever_a_step_ends() {
        for start in ["", "a"] {
            let text = start.to_owned() + &"🦀".repeat(STEP_BYTES as usize);
            for order in [u16::to_le_bytes, u16::to_be_bytes] {
                let bytes: Vec<_> =
                    format!("\u{feff}{text}").encode_utf16().flat_map(order).collect();
                assert!(read(&bytes) == text);
            }
        }
    }

    #[test]
    fn what_is_not_a_character_is_replaced() {
        assert_eq!(read(b"\xff\xfe\x00\xdca\0\x3e\xd8b\0c"), "\u{fffd}a\u{fffd}b\u{fffd}");
        assert_eq!(read(b"\xff\xfea\0\x3e\xd8"), "a\u{fffd}");
    }

    #[test]
    fn short_texts_lose_only_their_mark() {
        let texts: [&[u8]; 5] = [b"", b"a", b"\xff\xfe", b"\xef\xbb\xbf", b"\xef\xbb\xbfab"];
        assert_eq!(texts.map(read), ["", "a", "", "", "ab"]);
    }
}
