//! nginx's words, quotes, comments and blocks.

use super::{Directive, MAX_DEPTH, Span, Word, lua};

/// A place and a cause.
pub(super) type Fault = (Span, &'static str);

struct Parser<'a> {
    text: &'a str,
    source: usize,
    at: usize,
}

/// Parses a whole source, which stands `depth` blocks and includes deep.
pub(super) fn parse(text: &str, source: usize, depth: usize) -> Result<Vec<Directive>, Fault> {
    Parser { text, source, at: 0 }.block(None, depth)
}

impl Parser<'_> {
    fn span_from(&self, start: usize) -> Span {
        Span { source: self.source, start, end: self.at }
    }

    /// The next byte that is no white space or comment.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b' ' | b'\t' | b'\r' | b'\n' => self.at += 1,
                b'#' => {
                    self.at =
                        self.text[self.at..].find('\n').map_or(self.text.len(), |it| self.at + it)
                }
                byte => return Some(byte),
            }
        }
    }

    fn block(&mut self, owner: Option<Span>, depth: usize) -> Result<Vec<Directive>, Fault> {
        let mut directives = Vec::new();
        loop {
            match (self.peek(), owner) {
                (None, None) => return Ok(directives),
                (None, Some(owner)) => return Err((owner, "this block has no closing `}`")),
                (Some(b'}'), Some(_)) => {
                    self.at += 1;
                    return Ok(directives);
                }
                (Some(byte @ (b'}' | b'{' | b';')), _) => {
                    self.at += 1;
                    let cause = match byte {
                        b'}' => "this `}` closes no block",
                        _ => "a directive must begin with its name",
                    };
                    return Err((self.span_from(self.at - 1), cause));
                }
                (Some(_), _) => directives.push(self.directive(depth)?),
            }
        }
    }

    fn directive(&mut self, depth: usize) -> Result<Directive, Fault> {
        let (Word { text: name, mut span }, mut arguments) = (self.word()?, Vec::new());
        let has_block = loop {
            match self.peek() {
                None | Some(b'}') => return Err((span, "this directive has no `;` at its end")),
                Some(byte @ (b';' | b'{')) => break byte == b'{',
                Some(_) => span.end = arguments.push_mut(self.word()?).span.end,
            }
        };
        self.at += 1;
        let block = if !has_block {
            Vec::new()
        } else if name.ends_with("_by_lua_block") {
            let length = lua::block_length(&self.text.as_bytes()[self.at..]);
            self.at += length.ok_or((span, "this block of Lua has no closing `}`"))?;
            Vec::new()
        } else if depth >= MAX_DEPTH {
            return Err((span, "blocks and includes nest deeper than the limit of 64"));
        } else {
            self.block(Some(span), depth + 1)?
        };
        Ok(Directive { name, arguments, span, block })
    }

    fn word(&mut self) -> Result<Word, Fault> {
        let (start, mut text) = (self.at, String::new());
        let mut signs = self.text[start..].char_indices().peekable();
        let quote = signs.next_if(|it| matches!(it.1, '"' | '\'')).map(|it| it.1);
        let length = loop {
            match (signs.next(), quote) {
                (None, None) => break self.text.len() - start,
                (None, Some(_)) => {
                    self.at += 1;
                    return Err((self.span_from(start), "this quote is never closed"));
                }
                (Some((_, '\\')), _) => match signs.next().map(|it| it.1) {
                    Some(sign @ ('"' | '\'' | '\\')) => text.push(sign),
                    Some('t') => text.push('\t'),
                    Some('r') => text.push('\r'),
                    Some('n') => text.push('\n'),
                    other => text.extend(['\\'].into_iter().chain(other)),
                },
                (Some((at, sign)), Some(quote)) if sign == quote => break at + 1,
                (Some((_, '{')), None) if text.ends_with('$') => text.push('{'),
                (Some((at, ' ' | '\t' | '\r' | '\n' | ';' | '{')), None) => break at,
                (Some((_, sign)), _) => text.push(sign),
            }
        };
        self.at += length;
        Ok(Word { text, span: self.span_from(start) })
    }
}
