//! Finds a bracket that is missing or one too many, by the indentation around it. A parser notices
//! only where the text stops making sense, which may be its last line.

use alloc::{format, string::String, vec::Vec};
use core::ops::Range;

use super::after_trivia;

pub(super) struct Slip {
    pub(super) span: Range<usize>,
    pub(super) cause: String,
    pub(super) fix: String,
}

/// A string, or any other character.
#[derive(Clone, Copy)]
struct Token {
    first: u8,
    start: usize,
    end: usize,
    line: usize,
    /// That of its line.
    indent: usize,
    begins_line: bool,
}

impl Token {
    fn opens(self) -> bool {
        matches!(self.first, b'{' | b'[')
    }

    fn closes(self) -> bool {
        matches!(self.first, b'}' | b']')
    }

    fn closer(self) -> char {
        if self.first == b'{' { '}' } else { ']' }
    }
}

/// The tokens from the offset `from` on. They end early at a string that its line does not close.
fn tokens(text: &str, from: usize) -> impl Iterator<Item = Token> + Clone {
    let (mut passed, mut end, mut line, mut indent) = (0, from, 1, 0);
    core::iter::from_fn(move || {
        let rest = after_trivia(&text[end..]);
        let (start, first) = (text.len() - rest.len(), *rest.as_bytes().first()?);
        let before = &text[passed..start];
        let last_line = before.rsplit_once('\n').map(|(_, last)| last);
        if let Some(last) = last_line {
            line += before.matches('\n').count();
            indent = last.len() - last.trim_start().len();
        }
        end = start + if first == b'"' { string_length(rest)? } else { rest.ceil_char_boundary(1) };
        passed = end;
        Some(Token { first, start, end, line, indent, begins_line: last_line.is_some() })
    })
}

fn string_length(text: &str) -> Option<usize> {
    let mut is_escaped = false;
    let mut line = text.bytes().skip(1).take_while(|&byte| byte != b'\n');
    let is_end = |byte| {
        let was_escaped = is_escaped;
        is_escaped = !was_escaped && byte == b'\\';
        !was_escaped && byte == b'"'
    };
    line.position(is_end).map(|at| at + 2)
}

/// The slip in a text whose brackets do not add up, if its indentation shows one.
pub(super) fn find_slip(text: &str, from: usize) -> Option<Slip> {
    let all = tokens(text, from);
    let is_whole = after_trivia(&text[all.clone().last()?.end..]).is_empty();
    let is_indented = all.clone().any(|token| token.indent > 0);
    let depth: i64 = all.clone().map(|it| i64::from(it.opens()) - i64::from(it.closes())).sum();
    match depth {
        _ if !is_whole || !is_indented => None,
        1.. => missing(all),
        0 => None,
        _ => surplus(all),
    }
}

fn missing(tokens: impl Iterator<Item = Token>) -> Option<Slip> {
    let (mut open, mut value_end) = (Vec::<Token>::new(), 0);
    let never_closed = |opener: Token, at| Slip {
        span: at..at,
        cause: format!(
            "the `{}` in line {} is never closed",
            char::from(opener.first),
            opener.line
        ),
        fix: format!("add `{}` here", opener.closer()),
    };
    for token in tokens {
        if let Some(&opener) = open.last() {
            let is_outside = match token.closes() {
                true if char::from(token.first) != opener.closer() => true,
                true => token.begins_line && token.indent < opener.indent,
                false => token.begins_line && token.indent <= opener.indent,
            };
            if is_outside {
                return Some(never_closed(opener, value_end));
            }
        }
        match token.first {
            b',' => continue,
            _ if token.opens() => open.push(token),
            _ if token.closes() => _ = open.pop(),
            _ => {}
        }
        value_end = token.end;
    }
    open.pop().map(|opener| never_closed(opener, value_end))
}

fn surplus(mut tokens: impl Iterator<Item = Token> + Clone) -> Option<Slip> {
    let mut open = Vec::new();
    while let Some(token) = tokens.next() {
        open.extend(token.opens().then_some(token));
        if !token.closes() {
            continue;
        }
        let is_surplus = open.pop().is_none_or(|opener: Token| {
            // What follows a true end is no deeper than the line in which the value began.
            let next = || tokens.clone().find(|it| it.begins_line);
            let goes_on = |next: Token| next.indent + usize::from(next.closes()) > opener.indent;
            char::from(token.first) != opener.closer()
                || token.begins_line && token.indent > opener.indent
                || opener.line < token.line && next().is_some_and(goes_on)
        });
        if is_surplus {
            let cause = format!("this `{}` is one too many", char::from(token.first));
            return Some(Slip { span: token.start..token.end, cause, fix: "remove it".into() });
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::config::json::parse;

    const POLICY: &str = r#"{
  "rules": {
    "a": { "kind": "}", "key": ["ip"] },
    "b": {
      "kind": "\"{" // {
    }
  },
  "resources": {
    "all": { "rules": ["a"] }
  }
}"#;

    #[test]
    fn any_bracket_that_is_dropped_or_doubled_is_found_at_its_place() {
        let is_bracket = |&(at, _): &(usize, &str)| !POLICY[..at].ends_with('"') || at > 40;
        let ends = POLICY.match_indices(['}', ']']).filter(is_bracket);
        for (at, bracket) in ends {
            let line = POLICY[..=at].lines().count();
            let doubled = [&POLICY[..at], bracket, &POLICY[at..]].concat();
            let error = parse(&doubled).unwrap_err();
            assert!(error.first().message().ends_with("is one too many"), "{doubled}: {error}");
            assert_eq!(error.first().line(), line, "{doubled}");

            let dropped = [&POLICY[..at], &POLICY[at + 1..]].concat();
            let error = parse(&dropped).unwrap_err();
            assert_eq!(error.first().hint(), Some(&*alloc::format!("add `{bracket}` here")));
            assert!((line - 1..=line).contains(&error.first().line()), "{dropped}: {error}");
        }
    }
}
