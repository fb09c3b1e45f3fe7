//! Colours for the editors, one line at a time, so that only the lines on screen cost anything.
//!
//! This only paints. What a text means, and what is wrong with it, is for the worker to say.

use std::ops::Range;

/// The methods that stand out in a log.
const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "DELETE", "PATCH", "OPTIONS"];

/// The family of a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// `key=value` words.
    PlanFile,
    /// JSON, with comments.
    Json,
    /// An nginx config.
    Nginx,
    /// Any log that is not JSON.
    Log,
}

/// The part that some characters play.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    /// Nothing special.
    Plain,
    /// A comment.
    Comment,
    /// The name of a field, or a method.
    Key,
    /// A string or a path.
    Text,
    /// A number, a time or a constant.
    Number,
    /// What separates the others.
    Punctuation,
}

impl Syntax {
    /// Returns `Json` for a text that looks like JSON, `Nginx` for a config that looks like
    /// nginx's, and `self` for any other.
    pub fn or_json(self, text: &str) -> Self {
        let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim_start);
        let first = lines.find(|line| !line.is_empty() && !line.starts_with('#'));
        let is_json = |line: &str| ["{", "//", "/*"].iter().any(|start| line.starts_with(start));
        match self {
            _ if first.is_some_and(is_json) => Self::Json,
            Self::PlanFile if tokenweir_nginx::is_nginx(text.as_bytes()) => Self::Nginx,
            _ => self,
        }
    }
}

/// Splits the consecutive lines of a text into tokens.
#[derive(Debug)]
pub struct Highlighter {
    syntax: Syntax,
    in_comment: bool,
}

impl Highlighter {
    /// Starts at the line that follows `before`.
    pub fn after(syntax: Syntax, before: &str) -> Self {
        let mut highlighter = Self { syntax, in_comment: false };
        if syntax == Syntax::Json {
            for line in before.lines().filter(|line| line.contains("/*") || line.contains("*/")) {
                highlighter.line(line);
            }
        }
        highlighter
    }

    /// Returns the tokens of the next line, which together cover all its bytes.
    pub fn line(&mut self, line: &str) -> Vec<(Range<usize>, Token)> {
        if self.syntax != Syntax::Json && line.trim_start().starts_with('#') {
            return vec![(0..line.len(), Token::Comment)];
        }
        let mut tokens = Vec::new();
        let mut start = 0;
        while start < line.len() {
            let rest = &line[start..];
            let (length, token) = match self.syntax {
                Syntax::PlanFile => plan_token(rest),
                Syntax::Json => self.json_token(rest),
                Syntax::Nginx => nginx_token(&line[..start], rest),
                Syntax::Log => log_token(rest),
            };
            tokens.push((start..start + length, token));
            start += length;
        }
        tokens
    }

    fn json_token(&mut self, rest: &str) -> (usize, Token) {
        if self.in_comment {
            let end = rest.find("*/");
            self.in_comment = end.is_none();
            (end.map_or(rest.len(), |end| end + 2), Token::Comment)
        } else if rest.starts_with("/*") {
            self.in_comment = true;
            (2, Token::Comment)
        } else if rest.starts_with("//") {
            (rest.len(), Token::Comment)
        } else if rest.starts_with('"') {
            let length = string_length(rest);
            let is_key = rest[length..].trim_start().starts_with(':');
            (length, if is_key { Token::Key } else { Token::Text })
        } else {
            match word(rest, |c| !c.is_ascii_alphanumeric() && c != '.' && c != '-') {
                "" => (rest.ceil_char_boundary(1), Token::Punctuation),
                word => (word.len(), Token::Number),
            }
        }
    }
}

fn plan_token(rest: &str) -> (usize, Token) {
    match word(rest, |c| matches!(c, ' ' | '\t' | '=')) {
        "" => (1, Token::Punctuation),
        word if rest[word.len()..].starts_with('=') => (word.len(), Token::Key),
        word if word.bytes().all(|byte| byte.is_ascii_digit()) => (word.len(), Token::Number),
        word => (word.len(), Token::Plain),
    }
}

fn nginx_token(before: &str, rest: &str) -> (usize, Token) {
    let is_name = before.trim_end().chars().next_back().is_none_or(|last| ";{}".contains(last));
    match word(rest, |c| matches!(c, ' ' | '\t' | ';' | '{' | '}' | '=')) {
        "" => (1, Token::Punctuation),
        _ if rest.starts_with('#') => (rest.len(), Token::Comment),
        _ if rest.starts_with('"') => (string_length(rest), Token::Text),
        _ if let Some(inner) = rest.strip_prefix('\'') => {
            (inner.find('\'').map_or(rest.len(), |end| end + 2), Token::Text)
        }
        word if word.starts_with(|c: char| c.is_ascii_digit()) => (word.len(), Token::Number),
        word if is_name => (word.len(), Token::Key),
        word if word.starts_with(['$', '/']) => (word.len(), Token::Text),
        word => (word.len(), Token::Plain),
    }
}

fn log_token(rest: &str) -> (usize, Token) {
    let is_number = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_digit())
            && word.matches('.').count() < 2
            && word.chars().all(|c| c.is_ascii_digit() || "-+:./TZ".contains(c))
    };
    match word(rest, |c| matches!(c, ' ' | '\t' | ',' | ';' | '"' | '[' | ']')) {
        "" => (1, Token::Punctuation),
        word if METHODS.iter().any(|m| m.eq_ignore_ascii_case(word)) => (word.len(), Token::Key),
        word if word.starts_with('/') => (word.len(), Token::Text),
        word if is_number(word) => (word.len(), Token::Number),
        word => (word.len(), Token::Plain),
    }
}

fn word(text: &str, ends: impl Fn(char) -> bool) -> &str {
    &text[..text.find(ends).unwrap_or(text.len())]
}

/// Returns the length of the string that `text` begins with, or of all of it if that never ends.
fn string_length(text: &str) -> usize {
    let mut escaped = false;
    let closes = |byte: u8| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    };
    text.bytes().skip(1).position(closes).map_or(text.len(), |inner| inner + 2)
}

#[cfg(test)]
mod tests {
    use super::Token::*;
    use super::*;

    fn tokens<'a>(syntax: Syntax, before: &str, line: &'a str) -> Vec<(&'a str, Token)> {
        let tokens = Highlighter::after(syntax, before).line(line);
        assert_eq!(tokens.iter().map(|(bytes, _)| &line[bytes.clone()]).collect::<String>(), line);
        let words = tokens.into_iter().filter(|(_, token)| *token != Punctuation);
        words.map(|(bytes, token)| (&line[bytes], token)).collect()
    }

    #[test]
    fn plan_files() {
        assert_eq!(
            tokens(Syntax::PlanFile, "", "plan=größe\trefill=5"),
            [("plan", Key), ("größe", Plain), ("refill", Key), ("5", Number)]
        );
    }

    #[test]
    fn json_with_escapes_and_comments() {
        assert_eq!(
            tokens(Syntax::Json, "", r#"é"a\"": ["/*", 1] // b"#),
            [(r#""a\"""#, Key), (r#""/*""#, Text), ("1", Number), ("// b", Comment)]
        );
        assert_eq!(tokens(Syntax::Json, "/* a\nb\n", "c */ 1"), [("c */", Comment), ("1", Number)]);
    }

    #[test]
    fn a_regex_is_one_text_whatever_it_holds() {
        assert_eq!(
            tokens(Syntax::Json, "", r#"{ "regex": "^//*\\d\":\\\\", "v4": 24 }"#),
            [(r#""regex""#, Key), (r#""^//*\\d\":\\\\""#, Text), (r#""v4""#, Key), ("24", Number)]
        );
    }

    #[test]
    fn nginx_configs() {
        assert_eq!(Syntax::PlanFile.or_json("events {}"), Syntax::Nginx);
        assert_eq!(
            tokens(Syntax::Nginx, "", "a '#;'; b rate=5r/s; # c"),
            [
                ("a", Key),
                ("'#;'", Text),
                ("b", Key),
                ("rate", Plain),
                ("5r/s", Number),
                ("# c", Comment)
            ]
        );
    }

    #[test]
    fn logs() {
        assert_eq!(
            tokens(Syntax::Log, "", "1000,10.0.0.1,get,/v1"),
            [("1000", Number), ("10.0.0.1", Plain), ("get", Key), ("/v1", Text)]
        );
    }

    #[test]
    fn json_is_told_by_its_first_line() {
        assert_eq!(Syntax::PlanFile.or_json("\n// limits\n{}"), Syntax::Json);
        assert_eq!(Syntax::PlanFile.or_json("# {\nplan=a"), Syntax::PlanFile);
    }
}
