//! The bytes of a state file: a signature, and then frames that each have a length and a checksum.
//!
//! | Frame | Holds |
//! |---|---|
//! | The first | The format's version, and the time of the save on the steady and the wall clock |
//! | Any number more | A page of states, as the engine writes it |
//! | The last | Nothing. It shows that the file is whole |

use std::io::{self, BufRead, ErrorKind, Read, Write};

use tokenweir_core::driver::Time;

pub(super) const SIGNATURE: &[u8] = b"tokenweir state\n";

const VERSION: u32 = 1;

#[derive(Debug, thiserror::Error)]
pub(super) enum ReadError {
    #[error("it is damaged")]
    Damaged,
    #[error("a later release wrote it, in format {0}")]
    Newer(u32),
    #[error(transparent)]
    Io(io::Error),
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        if error.kind() == ErrorKind::UnexpectedEof { Self::Damaged } else { Self::Io(error) }
    }
}

pub(super) struct Writer<W>(W);

impl<W: Write> Writer<W> {
    pub(super) fn begin(mut out: W, time: Time) -> io::Result<Self> {
        out.write_all(SIGNATURE)?;
        let times = [time.now_ms, time.wall_ms].map(u64::to_le_bytes);
        let mut writer = Self(out);
        writer.frame(&[&VERSION.to_le_bytes(), times.as_flattened()].concat())?;
        Ok(writer)
    }

    pub(super) fn frame(&mut self, content: &[u8]) -> io::Result<()> {
        let length = u32::try_from(content.len()).map_err(io::Error::other)?.to_le_bytes();
        self.0.write_all([length, checksum(length, content)].as_flattened())?;
        self.0.write_all(content)
    }

    pub(super) fn end(mut self) -> io::Result<()> {
        self.frame(&[])?;
        self.0.flush()
    }
}

pub(super) struct Reader<R> {
    input: R,
    frame: Vec<u8>,
    pub(super) saved_at: Time,
}

impl<R: BufRead> Reader<R> {
    pub(super) fn begin(mut input: R) -> Result<Self, ReadError> {
        let mut signature = [0; SIGNATURE.len()];
        input.read_exact(&mut signature)?;
        if signature != SIGNATURE {
            return Err(ReadError::Damaged);
        }
        let mut reader = Self { input, frame: Vec::new(), saved_at: Time::default() };
        reader.read_frame()?;
        let (&version, times) = reader.frame.split_first_chunk().ok_or(ReadError::Damaged)?;
        reader.saved_at = match (u32::from_le_bytes(version), times.as_chunks()) {
            (VERSION, (&[now, wall], [])) => {
                Time { now_ms: u64::from_le_bytes(now), wall_ms: u64::from_le_bytes(wall) }
            }
            (version, _) if version > VERSION => return Err(ReadError::Newer(version)),
            _ => return Err(ReadError::Damaged),
        };
        Ok(reader)
    }

    /// `None` at the end of a file that is whole.
    pub(super) fn next_page(&mut self) -> Result<Option<&[u8]>, ReadError> {
        self.read_frame()?;
        if !self.frame.is_empty() {
            return Ok(Some(&self.frame));
        }
        if self.input.fill_buf()?.is_empty() { Ok(None) } else { Err(ReadError::Damaged) }
    }

    fn read_frame(&mut self) -> Result<(), ReadError> {
        let [mut length, mut expected] = [[0; 4]; 2];
        self.input.read_exact(&mut length)?;
        self.input.read_exact(&mut expected)?;
        self.frame.clear();
        // A damaged length reserves no more memory than the file has bytes.
        (&mut self.input).take(u32::from_le_bytes(length).into()).read_to_end(&mut self.frame)?;
        if checksum(length, &self.frame) == expected { Ok(()) } else { Err(ReadError::Damaged) }
    }
}

/// It covers the length too, so that a run of zeros is no frame.
fn checksum(length: [u8; 4], content: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&length);
    hasher.update(content);
    hasher.finalize().to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pages(bytes: &[u8]) -> Result<Vec<Vec<u8>>, ReadError> {
        let (mut reader, mut pages) = (Reader::begin(bytes)?, Vec::new());
        while let Some(page) = reader.next_page()? {
            pages.push(page.to_vec());
        }
        Ok(pages)
    }

    #[test]
    fn any_cut_flipped_bit_or_added_byte_is_damage() {
        let mut whole = Vec::new();
        let mut writer = Writer::begin(&mut whole, Time::at(7)).unwrap();
        writer.frame(b"page").unwrap();
        writer.end().unwrap();
        assert_eq!(pages(&whole).unwrap(), [b"page"]);

        let is_damaged = |bytes: &[u8]| matches!(pages(bytes), Err(ReadError::Damaged));
        assert!(is_damaged(&[&whole[..], &[0]].concat()));
        for bit in 0..whole.len() * 8 {
            let mut flipped = whole.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert!(is_damaged(&flipped) && is_damaged(&whole[..bit / 8]), "bit {bit}");
        }
    }

    #[test]
    fn a_later_version_is_not_damage() {
        let mut writer = Writer(SIGNATURE.to_vec());
        writer.frame(&[2, 0, 0, 0, 9]).unwrap();
        assert!(matches!(pages(&writer.0), Err(ReadError::Newer(2))));
    }
}
