//! The first lines of a file, which the editor shows and the user may change.

use std::io::{self, Cursor, Read};

use tokenweir_logs::{ColumnPreview, decode};
use tokenweir_web_model::log::LogOptions;
use tokenweir_web_model::protocol::Preview;
use tokenweir_web_model::work::as_edited;

use crate::loading::read_options;

const PREVIEW_BYTES: usize = 32 << 10;
const PREVIEW_LINES: usize = 200;

/// Returns the start of a file, unpacked. Reading the file reports any fault in it.
pub fn preview(file: impl Read, options: &LogOptions) -> Preview {
    let start = split(file).map(|(start, _)| start).unwrap_or_default();
    // Rotating a log in place leaves NULs before its text.
    let text = as_edited(String::from_utf8_lossy(&start).trim_start_matches('\0'));
    if text.contains('\0') {
        return Preview::default();
    }
    let ColumnPreview { names, rows } =
        ColumnPreview::of(&text, &read_options(options).unwrap_or_default());
    Preview { text, columns: names, rows }
}

/// Returns a file's text, with `edited` in the place of its preview.
pub fn with_edited_start<'a>(file: impl Read + 'a, edited: &str) -> io::Result<Box<dyn Read + 'a>> {
    let ((start, rest), mut edited) = (split(file)?, edited.to_owned());
    if matches!(start.last(), Some(b'\n' | b'\r')) && !edited.ends_with('\n') {
        edited.push('\n');
    }
    if !start.contains(&b'\n') {
        edited = edited.replace('\n', "\r");
    }
    Ok(Box::new(Cursor::new(edited).chain(rest)))
}

/// Splits a file's text after its first few whole lines.
fn split<'a>(file: impl Read + 'a) -> io::Result<(Vec<u8>, impl Read + 'a)> {
    let (mut text, mut start) = (decode(file)?, Vec::new());
    text.by_ref().take(PREVIEW_BYTES as u64).read_to_end(&mut start)?;
    let line_end = if start.contains(&b'\n') { b'\n' } else { b'\r' };
    let ends = (1..).zip(&start).filter(|&(_, &byte)| byte == line_end).map(|(end, _)| end);
    let ends = ends.chain((start.len() < PREVIEW_BYTES).then_some(start.len()));
    let beyond = start.split_off(ends.take(PREVIEW_LINES).last().unwrap_or(start.len()));
    Ok((start, Cursor::new(beyond).chain(text)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(file: &[u8]) -> String {
        preview(file, &LogOptions::default()).text
    }

    #[test]
    fn a_preview_ends_with_a_whole_line_and_is_text() {
        let line = "x".repeat(999) + "\n";
        assert_eq!(shown(line.repeat(100).as_bytes()), line.repeat(32));
        assert_eq!(shown(b"PK\x03\x04\x14\0\x06\0"), "");
    }

    #[test]
    fn an_edited_preview_is_followed_by_the_rest_of_its_file() {
        for end in ["\n", "\r\n", "\r"] {
            let file = String::from_iter((0..300).map(|row| format!("{row},a{end}")));
            let edited = shown(file.as_bytes()).replacen("0,a", "0,b", 1);
            let whole = with_edited_start(file.as_bytes(), edited.trim_end()).unwrap();
            let expected = as_edited(&file).replacen("0,a", "0,b", 1);
            assert_eq!(as_edited(&io::read_to_string(whole).unwrap()), expected);
        }
    }
}
