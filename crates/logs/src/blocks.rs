//! From the bytes of a file to blocks of whole lines.

use std::{
    io::{self, Cursor, ErrorKind, Read},
    iter,
};

use flate2::Crc;
use memchr::{memchr, memchr2, memrchr};
use tokenweir_core::{ParseError, limits::MAX_LINE_BYTES};

use crate::{
    LogFormat, ReadOptions, encoding,
    error::Fault,
    formats,
    gzip::{self, Gunzip},
    order::Content,
};

/// Room for several of the longest lines, and small enough to stay in the cache.
const BLOCK_BYTES: usize = 4 * MAX_LINE_BYTES;

/// The longest line that can be skipped as a bad row. A stream with no line end must stop somewhere.
const MAX_SKIPPED_LINE_BYTES: usize = 16 << 20;

/// The first `max_bytes` or so of a log as text, after gzip and UTF-16 are undone.
///
/// ```
/// assert_eq!(tokenweir_logs::preview(&b"\xff\xfeo\0k\0"[..], 100)?, "ok");
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn preview(input: impl Read, max_bytes: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    decode(input)?.take(max_bytes).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// A log's bytes after gzip and UTF-16 are undone.
pub fn decode<'a>(mut input: impl Read + 'a) -> io::Result<impl Read + 'a> {
    let mut magic = Vec::new();
    input.by_ref().take(2).read_to_end(&mut magic)?;
    let is_gzip = magic == gzip::MAGIC;
    let whole = Cursor::new(magic).chain(input);
    let bytes: Box<dyn Read> = if is_gzip { Box::new(Gunzip::new(whole)) } else { Box::new(whole) };
    encoding::as_utf8(bytes)
}

/// Whole lines of a log.
pub(crate) struct Block {
    pub(crate) text: String,
    pub(crate) first_line: usize,
    pub(crate) line_ends: usize,
    /// Whether a U+FFFD in it may stand for bytes that are not UTF-8.
    pub(crate) is_lossy: bool,
    pub(crate) is_last: bool,
    /// The fault, if in place of lines there is one that is over the limit.
    pub(crate) long_line: Option<Fault>,
}

pub(crate) struct Blocks<'a> {
    input: Box<dyn Read + 'a>,
    /// What was read beyond the end of the last block.
    carry: Vec<u8>,
    next_line: usize,
    is_input_over: bool,
    /// Whether a carriage return alone ends a line, which the first line end settles.
    ends_lines_with_cr: Option<bool>,
    skips_long_lines: bool,
    content: Content,
    /// Only logs that may be compared with others pay for this.
    checksum: Option<Crc>,
}

impl<'a> Blocks<'a> {
    pub(crate) fn new(input: impl Read + 'a, options: &ReadOptions) -> io::Result<Self> {
        let (text, format) = (decode(input)?, options.log_format);
        let may_be_array =
            [LogFormat::Auto, LogFormat::Jsonl].contains(&format) && options.log_pattern.is_none();
        Ok(Self {
            input: if may_be_array { formats::as_lines(text)? } else { Box::new(text) },
            carry: Vec::new(),
            next_line: 1,
            is_input_over: false,
            ends_lines_with_cr: (options.log_format == LogFormat::Gateway).then_some(false),
            skips_long_lines: options.skip_bad_rows,
            content: Content::default(),
            checksum: None,
        })
    }

    pub(crate) fn next(&mut self) -> io::Result<Option<Block>> {
        // If the input ends with a full block, an empty one follows to be the last.
        let owes_last = !self.is_over() && self.next_line > 1;
        let mut bytes = self.fill()?;
        let long_line = first_long_line(&bytes);
        let end = match long_line {
            Some(0) => MAX_LINE_BYTES,
            Some(start) => start,
            None if self.is_input_over => bytes.len(),
            None => memrchr(b'\n', &bytes).map_or(0, |at| at + 1),
        };
        self.carry.extend(bytes.drain(end..));
        if bytes.is_empty() && self.is_over() && !owes_last {
            return Ok(None);
        }
        let first_line = self.next_line;
        let line_ends = count_lines(&bytes);
        self.next_line += line_ends;
        // Valid text stays where it was read. `from_utf8_lossy` alone would copy every block.
        let decoded = String::from_utf8(bytes);
        let is_lossy = decoded.is_err();
        let text = decoded.unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into_owned());
        let long_line = (long_line == Some(0)).then(|| self.long_line(&text)).transpose()?;
        Ok(Some(Block {
            text,
            first_line,
            line_ends,
            is_lossy,
            is_last: self.is_over(),
            long_line,
        }))
    }

    /// The fault of a line that is over the limit and begins with `start`.
    fn long_line(&mut self, start: &str) -> io::Result<Fault> {
        let cause = "the line is longer than the limit of 64 KiB";
        let mut error = ParseError::new(self.next_line, start, 0..start.len(), cause);
        if let Some(advice) = formats::advice(start).filter(|_| self.next_line == 1) {
            error = error.with_hint(advice);
        }
        self.next_line += 1;
        let can_go_on =
            error.hint().is_none() && (!self.skips_long_lines || self.skip_long_line()?);
        Ok(if can_go_on { Fault::Row(error) } else { Fault::Log(error) })
    }

    /// Has [`Self::content`] cover all that is read, and not only the start. Call it first.
    pub(crate) fn keep_checksum(&mut self) {
        self.checksum = Some(Crc::new());
    }

    /// What has been read so far, in brief.
    pub(crate) fn content(&self) -> Content {
        let checksum = self.checksum.as_ref().map(|crc| (crc.sum(), crc.amount()));
        Content { checksum, ..self.content.clone() }
    }

    /// Whether the block just returned was the last.
    pub(crate) fn is_over(&self) -> bool {
        self.is_input_over && self.carry.is_empty()
    }

    /// Makes `text` the start of the next block. What was not UTF-8 goes back as a byte that is not.
    pub(crate) fn put_back(&mut self, text: &str, is_lossy: bool) {
        self.next_line -= count_lines(text.as_bytes());
        let valid_parts = text.split(|it| is_lossy && it == char::REPLACEMENT_CHARACTER);
        let bytes = valid_parts.flat_map(|part| iter::once(0xff).chain(part.bytes()));
        self.carry.splice(..0, bytes.skip(1));
    }

    /// Drops the rest of a long line. Returns `false` if no end of it is in sight.
    fn skip_long_line(&mut self) -> io::Result<bool> {
        for _ in 0..MAX_SKIPPED_LINE_BYTES / BLOCK_BYTES {
            let bytes = self.fill()?;
            let end = memchr(b'\n', &bytes);
            if end.is_some() || self.is_input_over {
                self.carry.extend(end.map_or(&[][..], |at| &bytes[at + 1..]));
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Reads a block to the brim, so that blocks do not depend on how the input arrives.
    fn fill(&mut self) -> io::Result<Vec<u8>> {
        let carried = self.carry.len();
        let size = if self.is_input_over { carried } else { carried.max(BLOCK_BYTES) };
        let (mut bytes, mut filled) = (vec![0; size], carried);
        bytes[..carried].copy_from_slice(&self.carry);
        self.carry.clear();
        while filled < size && !self.is_input_over {
            match self.input.read(&mut bytes[filled..]) {
                Ok(0) => self.is_input_over = true,
                Ok(count) => filled += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        bytes.truncate(filled);
        self.content.see(&bytes[carried..]);
        if let Some(crc) = &mut self.checksum {
            crc.update(&bytes[carried..]);
        }
        if *self.ends_lines_with_cr.get_or_insert_with(|| first_line_ends_with_cr(&bytes)) {
            bytes.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
        Ok(bytes)
    }
}

fn count_lines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

/// Excel's "CSV (Macintosh)" ends lines with a carriage return alone.
fn first_line_ends_with_cr(bytes: &[u8]) -> bool {
    memchr2(b'\r', b'\n', bytes)
        .is_some_and(|at| bytes[at..].iter().find(|&&byte| byte != b'\r') != Some(&b'\n'))
}

/// The start of the first line over the limit. It takes one short search for each 64 KiB.
fn first_long_line(bytes: &[u8]) -> Option<usize> {
    let mut start = 0;
    while let Some(window) = bytes.get(start..=start + MAX_LINE_BYTES) {
        start += match (memrchr(b'\n', window), &bytes[start + MAX_LINE_BYTES..]) {
            (Some(end), _) => end + 1,
            (None, [b'\r'] | [b'\r', b'\n', ..]) => MAX_LINE_BYTES + 1,
            (None, _) => return Some(start),
        };
    }
    None
}
