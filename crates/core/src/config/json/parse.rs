use alloc::{borrow::Cow, format, string::String, vec::Vec};
use core::ops::Range;

use hashbrown::HashSet;

use super::{
    Member, Node, Value,
    brackets::{Slip, find_slip},
};
use crate::{
    config::Findings,
    limits::{MAX_JSON_DEPTH, MAX_JSON_VALUES},
    text::{Quoted, span_of, without_bom},
};

/// Whether the first character, after white space and comments of either form, is `{`.
pub fn is_json(text: &str) -> bool {
    after_preamble(text).starts_with('{')
}

fn after_preamble(text: &str) -> &str {
    let mut rest = after_trivia(without_bom(text));
    while rest.starts_with('#') {
        rest = after_trivia(after_line(rest));
    }
    rest
}

fn after_line(text: &str) -> &str {
    text.trim_start_matches(|c| c != '\n' && c != '\r')
}

/// Passes white space and comments. It stops at a comment that is never closed.
pub fn after_trivia(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        if text.starts_with("//") {
            text = after_line(text);
        } else if let Some((_, rest)) = text.strip_prefix("/*").and_then(|c| c.split_once("*/")) {
            text = rest;
        } else {
            return text;
        }
    }
}

/// Stops at the first error of syntax, since what follows one cannot be trusted.
pub(crate) fn parse_into<'a>(text: &'a str, findings: &mut Findings) -> Option<Node<'a>> {
    let mut parser = Parser { text, rest: after_preamble(text), findings, values: 0 };
    let start = parser.offset();
    let root = parser.root();
    if root.is_none()
        && let Some(Slip { span, cause, fix }) = find_slip(text, start)
        && span.start <= parser.offset()
    {
        // What the parser has found since then only follows from it.
        *findings = Findings::default();
        findings.error(span, cause).hint(fix);
    }
    root
}

struct Parser<'a, 'f> {
    text: &'a str,
    rest: &'a str,
    findings: &'f mut Findings,
    values: usize,
}

impl<'a> Parser<'a, '_> {
    fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    fn skip_trivia(&mut self) {
        self.rest = after_trivia(self.rest);
    }

    fn eat(&mut self, punctuation: char) -> bool {
        self.skip_trivia();
        self.rest.strip_prefix(punctuation).map(|rest| self.rest = rest).is_some()
    }

    fn root(&mut self) -> Option<Node<'a>> {
        let root = self.node(0)?;
        self.skip_trivia();
        if self.rest.is_empty() { Some(root) } else { self.unexpected("the end of the file") }
    }

    fn node(&mut self, depth: usize) -> Option<Node<'a>> {
        self.skip_trivia();
        let start = self.offset();
        self.values += 1;
        if self.values > MAX_JSON_VALUES {
            return self
                .fail(start..start, "the policy has more than the limit of 32 million values");
        }
        if depth == MAX_JSON_DEPTH && self.rest.starts_with(['{', '[']) {
            let cause = format!("this is nested deeper than the limit of {MAX_JSON_DEPTH} levels");
            return self.fail(start..start + 1, &cause);
        }
        let value = if self.eat('{') {
            let members = self.sequence('}', |parser| parser.member(depth + 1))?;
            self.report_repeats(&members);
            Value::Object(members)
        } else if self.eat('[') {
            Value::List(self.sequence(']', |parser| parser.node(depth + 1))?)
        } else if self.rest.starts_with('"') {
            Value::Text(self.string()?)
        } else {
            self.literal()?
        };
        Some(Node { span: start..self.offset(), value })
    }

    fn sequence<T>(
        &mut self,
        close: char,
        item: impl Fn(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            let end = self.offset();
            if self.eat(',') || self.rest.starts_with(close) {
                continue;
            }
            if self.rest.starts_with(['"', '{', '[']) {
                self.findings
                    .error(end..end, "a comma is missing")
                    .hint("add `,` after this value");
                return None;
            }
            return self.unexpected(&format!("`,` or `{close}`"));
        }
        items.shrink_to_fit();
        Some(items)
    }

    fn member(&mut self, depth: usize) -> Option<Member<'a>> {
        let start = self.offset();
        if !self.rest.starts_with('"') {
            return self.unexpected("a name in double quotes");
        }
        let name = self.string()?;
        let name_span = start..self.offset();
        if !self.eat(':') {
            return self.unexpected("`:`");
        }
        Some(Member { name, name_span, node: self.node(depth)? })
    }

    fn report_repeats(&mut self, members: &[Member<'a>]) {
        if members.len() < 2 {
            return;
        }
        let mut seen = HashSet::with_capacity(members.len());
        for member in members.iter().filter(|member| !seen.insert(&*member.name)) {
            let cause = format!("{} is given twice", Quoted(&member.name));
            self.findings.error(member.name_span.clone(), cause).hint("remove or rename one");
        }
    }

    fn string(&mut self) -> Option<Cow<'a, str>> {
        let (start, bytes) = (self.offset(), self.rest.as_bytes());
        let (mut end, mut is_plain) = (1, true);
        loop {
            match bytes.get(end) {
                Some(b'"') => break,
                None | Some(b'\n' | b'\r') => {
                    return self.fail(start..start + end, "this text has no closing quote");
                }
                Some(b'\\') => (end, is_plain) = ((end + 2).min(bytes.len()), false),
                Some(&byte) => (end, is_plain) = (end + 1, is_plain && byte >= b' '),
            }
        }
        let literal;
        (literal, self.rest) = self.rest.split_at(end + 1);
        if is_plain {
            return Some(literal[1..end].into());
        }
        serde_json::from_str::<String>(literal).ok().map(Cow::Owned).or_else(|| {
            let cause = "this text has a bad escape or a control character";
            self.findings.error(start..start + end + 1, cause).hint(r"write a backslash as `\\`");
            None
        })
    }

    /// The run of characters up to the next punctuation, or else one character.
    fn word(&self) -> &'a str {
        let is_end = |c: char| c.is_whitespace() || ",:{}[]\"/".contains(c);
        let end = self.rest.find(is_end).unwrap_or(self.rest.len());
        &self.rest[..end.max(self.rest.ceil_char_boundary(1))]
    }

    fn literal(&mut self) -> Option<Value<'a>> {
        let value = match self.word() {
            "null" => Value::Null,
            "true" => Value::Bool(true),
            "false" => Value::Bool(false),
            word if word.parse::<serde_json::Number>().is_ok() => Value::Number(word.into()),
            _ => return self.unexpected("a value"),
        };
        self.rest = &self.rest[self.word().len()..];
        Some(value)
    }

    fn unexpected<T>(&mut self, expected: &str) -> Option<T> {
        let word = self.word();
        if word.is_empty() {
            let end = self.text.trim_end().len();
            return self.fail(end..end, &format!("expected {expected}, but the text ends here"));
        }
        if self.rest.starts_with("/*") {
            return self.fail(self.offset()..self.offset() + 2, "this comment is never closed");
        }
        let cause = format!("expected {expected}, found {}", Quoted(word));
        self.findings.error(span_of(word, self.text), cause).hint_with(|| {
            match word.chars().next()? {
                '#' => Some("begin a comment with `//`".into()),
                '\'' | '“' | '”' | '„' | '‘' | '’' => {
                    Some("use plain double quotes, `\"`".into())
                }
                _ if word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_') => {
                    Some("write a number as digits alone, with no leading zero".into())
                }
                c if c.is_alphanumeric() && !expected.starts_with('`') => {
                    Some(format!("write {}", Quoted(&format!("\"{word}\""))))
                }
                _ => None,
            }
        });
        None
    }

    fn fail<T>(&mut self, span: Range<usize>, cause: &str) -> Option<T> {
        self.findings.error(span, cause);
        None
    }
}
