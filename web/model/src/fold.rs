//! How much of a long text the log's editor shows. A text area lays out every line that it holds, and
//! ten thousand of them would stall the page.

/// A text of more lines or more bytes is long.
const MOST: (usize, usize) = (3000, 256 << 10);

/// The lines and the bytes that are shown of a long text.
const SHOWN: (usize, usize) = (200, 32 << 10);

/// Returns the first lines of `text` if it is long, and otherwise nothing.
pub fn folded(text: &str) -> Option<&str> {
    let first_end_past = |(lines, bytes): (usize, usize)| {
        let mut ends = text.trim_end().match_indices('\n').map(|(at, _)| at).zip(1..);
        ends.find(|&(at, count)| count >= lines || at >= bytes).map(|(at, _)| at)
    };
    first_end_past(MOST).and_then(|_| first_end_past(SHOWN)).map(|at| &text[..at])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown_lines(line: &str, count: usize) -> usize {
        let text = format!("{line}\n").repeat(count);
        folded(&text).unwrap_or(&text).lines().count()
    }

    #[test]
    fn only_a_text_of_many_lines_or_bytes_is_folded() {
        assert_eq!([0, 3000, 3001].map(|count| shown_lines("é", count)), [0, 3000, 200]);
        assert_eq!([250, 300].map(|count| shown_lines(&"x".repeat(1023), count)), [250, 33]);
        assert_eq!(shown_lines(&"x".repeat(1 << 20), 1), 1);
    }
}
