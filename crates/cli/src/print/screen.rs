//! Rows that are meant for a file, on a terminal.

use std::io::{self, Write};

use super::text::safe_json;

/// Passes on whole lines, with what would steer a terminal spelt out.
pub(crate) struct Screen<W> {
    out: W,
    /// The start of a line, which may end in the middle of a character.
    pending: Vec<u8>,
}

impl<W> Screen<W> {
    pub(crate) fn new(out: W) -> Self {
        Self { out, pending: Vec::new() }
    }
}

impl<W: Write> Write for Screen<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pending.extend(bytes);
        let end = self.pending.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let lines = safe_json(&String::from_utf8_lossy(self.pending.drain(..end).as_slice()));
        self.out.write_all(lines.replace('\r', r"\r").as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_spelt_out_however_the_bytes_arrive() {
        let mut screen = Screen::new(Vec::new());
        for byte in "é\u{1b}[2J\r\u{202e},GET\n".bytes() {
            screen.write_all(&[byte]).unwrap();
        }
        assert_eq!(screen.out, "é\\u001b[2J\\r\\u202e,GET\n".as_bytes());
    }
}
