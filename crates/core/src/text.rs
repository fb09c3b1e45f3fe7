//! Small things that the parsers and their messages share.

use alloc::{format, string::String, vec::Vec};
use core::{
    fmt::{self, Write},
    ops::Range,
};

/// Shows a user's text in a message: in backticks, cut short, with nothing invisible in it.
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = &self.0[..self.0.floor_char_boundary(80)];
        f.write_char('`')?;
        for c in shown.chars() {
            match c {
                '"' | '\'' | '\\' => f.write_char(c)?,
                // The service's log leaves out all that stands between two backticks.
                '`' => write!(f, "{}", c.escape_unicode())?,
                _ => write!(f, "{}", c.escape_debug())?,
            }
        }
        f.write_str(if shown.len() < self.0.len() { "...`" } else { "`" })
    }
}

/// Suggests the candidate that `word` is most likely a misspelling of.
pub fn did_you_mean<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<String> {
    // A config can hold a million names and a thousand errors, and must still be refused quickly.
    const MOST_CANDIDATES: usize = 2000;
    const LONGEST_WORD: usize = 64;

    let fold = |text: &str| text.chars().flat_map(char::to_lowercase).collect::<Vec<_>>();
    let folded = fold(word);
    let tolerance = (folded.len() / 3).clamp(1, 3).min(folded.len().saturating_sub(1));
    let (distance, nearest) = candidates
        .into_iter()
        .take(MOST_CANDIDATES)
        .filter(|name| name.len() <= LONGEST_WORD && name.len().abs_diff(word.len()) <= 6)
        .map(|name| (edit_distance(&folded, &fold(name)), name))
        .min()?;
    (distance <= tolerance).then(|| format!("did you mean {}?", Quoted(nearest)))
}

/// Counts insertions, deletions, replacements and swaps. The crates that do this need `std`.
fn edit_distance(a: &[char], b: &[char]) -> usize {
    let mut above: Vec<usize> = (0..=b.len()).collect();
    let (mut two_above, mut row) = (above.clone(), above.clone());
    for i in 0..a.len() {
        row[0] = i + 1;
        for j in 0..b.len() {
            let replace = above[j] + usize::from(a[i] != b[j]);
            row[j + 1] = replace.min(row[j] + 1).min(above[j + 1] + 1);
            if i > 0 && j > 0 && a[i] == b[j - 1] && a[i - 1] == b[j] {
                row[j + 1] = row[j + 1].min(two_above[j - 1] + 1);
            }
        }
        (two_above, above, row) = (above, row, two_above);
    }
    above[b.len()]
}

/// Lists names in a message: `` `a`, `b` or `c` ``.
pub(crate) fn one_of<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names: Vec<String> =
        names.into_iter().map(|name| format!("{}", Quoted(name))).collect();
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} or {last}", names.join(", ")) }
}

/// Reads digits alone: no sign, space or point.
#[inline]
pub(crate) fn whole_number(text: &str) -> Option<u64> {
    if text.starts_with('+') { None } else { text.parse().ok() }
}

/// Reads a whole number and `ms`, `s`, `m`, `h` or `d`. One that is too long saturates.
pub fn parse_duration_ms(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    let unit_ms = match unit {
        "ms" => 1,
        "s" => 1000,
        "m" => 60 * 1000,
        "h" => 60 * 60 * 1000,
        "d" => 24 * 60 * 60 * 1000,
        _ => return None,
    };
    (!number.is_empty()).then(|| number.parse().unwrap_or(u64::MAX).saturating_mul(unit_ms))
}

/// Where `part`, a slice of `whole`, lies in it.
pub(crate) fn span_of(part: &str, whole: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

pub(crate) fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// Finds a carriage return with text after it: the sign of a file whose lines end in CR alone.
pub(crate) fn lone_carriage_return(line: &str) -> Option<usize> {
    line.trim().find('\r').map(|at| span_of(line.trim(), line).start + at)
}

pub(crate) const LONE_CR_CAUSE: &str = "lines end in a carriage return alone";
pub(crate) const LONE_CR_FIX: &str = "save the file with LF or CRLF line ends";
pub(crate) const LONG_LINE_CAUSE: &str = "the line is longer than the limit of 64 KiB";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_what_is_near() {
        let fields = ["capacity", "refill", "per", "key"];
        for (typed, want) in [
            ("capcity", Some("capacity")),
            ("CAPACITY", Some("capacity")),
            ("refil", Some("refill")),
            ("pre", Some("per")),
            ("keys", Some("key")),
            ("colour", None),
        ] {
            assert_eq!(did_you_mean(typed, fields), want.map(|w| format!("did you mean `{w}`?")));
        }
    }

    #[test]
    fn quoted_text_cannot_steer_a_terminal() {
        assert_eq!(format!("{}", Quoted("a\u{1b}[2J\u{202e}é\"")), "`a\\u{1b}[2J\\u{202e}é\"`");
    }
}
