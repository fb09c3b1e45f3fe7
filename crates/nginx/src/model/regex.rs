//! From PCRE's syntax to that of a policy.

use std::{cell::OnceCell, iter::Peekable, str::Chars};

use regex_automata::{meta::Regex, util::syntax};

/// Longer ones are refused by a policy.
const MAX_BYTES: usize = 32 * 1024;

pub(crate) struct Pcre {
    /// Unless it is exact, it matches all that the original does and more.
    pub(crate) text: String,
    pub(crate) ignores_case: bool,
    pub(crate) is_exact: bool,
    pub(crate) may_match_empty: bool,
    compiled: OnceCell<Option<Regex>>,
}

impl Pcre {
    /// PCRE's `$` also fits before a last line break. Only a decoded URI `may_have_breaks`.
    pub(crate) fn new(pcre: &str, ignores_case: bool, may_have_breaks: bool) -> Self {
        let mut writer =
            Writer { signs: pcre.chars().peekable(), text: String::new(), is_exact: true };
        let is_written = writer.write(may_have_breaks).is_some() && writer.text.len() <= MAX_BYTES;
        let (text, is_exact, may_match_empty) =
            match is_written.then(|| syntax::parse(&writer.text).ok()).flatten() {
                Some(parsed) => {
                    (writer.text, writer.is_exact, parsed.properties().minimum_len() == Some(0))
                }
                None => (String::new(), false, true),
            };
        Self { text, ignores_case, is_exact, may_match_empty, compiled: OnceCell::new() }
    }

    /// Plain text with which every match begins.
    pub(crate) fn start(&self) -> &str {
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "/_-".contains(it);
        let rest = self.text.strip_prefix('^').filter(|it| !it.contains('|')).unwrap_or_default();
        let after = rest.trim_start_matches(is_plain);
        let is_optional = after.starts_with(['?', '*', '{']);
        &rest[..(rest.len() - after.len()).saturating_sub(is_optional.into())]
    }

    pub(crate) fn may_match(&self, value: &str) -> bool {
        let syntax = syntax::Config::new().case_insensitive(self.ignores_case);
        let compiled =
            self.compiled.get_or_init(|| Regex::builder().syntax(syntax).build(&self.text).ok());
        compiled.as_ref().is_none_or(|regex| regex.is_match(value))
    }
}

struct Writer<'a> {
    signs: Peekable<Chars<'a>>,
    text: String,
    is_exact: bool,
}

impl Writer<'_> {
    /// `None` for syntax that cannot even be loosened.
    fn write(&mut self, may_have_breaks: bool) -> Option<()> {
        // Where each open group begins, and whether it only looks around.
        let mut groups = Vec::new();
        while let Some(sign) = self.signs.next() {
            match sign {
                '\\' => self.escape(false)?,
                '[' => self.class()?,
                '(' => groups.push((self.text.len(), self.group()?)),
                ')' => {
                    if let (start, true) = groups.pop()? {
                        self.text.replace_range(start.., "(?:");
                    }
                    self.text.push(')');
                }
                '$' if may_have_breaks => self.text.push_str(r"\n?$"),
                '{' if !self.is_in_count() => self.text.push_str(r"\{"),
                '*' | '+' | '?' | '{' => {
                    self.text.push(sign);
                    if sign == '{' {
                        self.text
                            .extend(self.signs.by_ref().take_while(|&it| it != '}').chain(['}']));
                    }
                    // One that never gives back matches less.
                    self.is_exact &= self.signs.next_if_eq(&'+').is_none();
                }
                _ => self.text.push(sign),
            }
        }
        Some(())
    }

    fn is_in_count(&self) -> bool {
        let mut rest = self.signs.clone();
        rest.next().is_some_and(|it| it.is_ascii_digit())
            && rest.find(|it| !it.is_ascii_digit() && *it != ',') == Some('}')
    }

    /// Writes the start of a group, and says whether it only looks around.
    fn group(&mut self) -> Option<bool> {
        self.text.push('(');
        if self.signs.next_if_eq(&'?').is_none() {
            return Some(false);
        }
        self.signs.next_if_eq(&'P');
        let opening = self.signs.next_if(|it| matches!(it, '<' | '\''));
        match (self.signs.next_if(|it| matches!(it, '=' | '!' | '>')), opening) {
            (Some(sign), _) => {
                self.is_exact = false;
                return Some(sign != '>');
            }
            (None, Some(_)) => _ = self.signs.find(|it| matches!(it, '>' | '\''))?,
            // The other flags mean something else here, or nothing.
            (None, None) => {
                let end = self.signs.clone().find(|it| !matches!(it, 'i' | 's' | '-'))?;
                matches!(end, ':' | ')').then(|| self.text.push('?'))?;
            }
        }
        Some(false)
    }

    fn class(&mut self) -> Option<()> {
        self.text.push('[');
        self.text.extend(self.signs.next_if_eq(&'^'));
        self.text.extend(self.signs.next_if_eq(&']').map(|_| r"\]"));
        loop {
            match self.signs.next()? {
                '\\' => self.escape(true)?,
                '[' if self.signs.peek() == Some(&':') => {
                    let name = self.signs.by_ref().take_while(|&it| it != ']');
                    self.text.extend(['['].into_iter().chain(name).chain([']']));
                }
                // These nest classes, or work on them as sets.
                sign @ ('[' | '&' | '~') => self.text.extend(['\\', sign]),
                '-' if self.signs.peek() == Some(&'-') => return None,
                ']' => {
                    self.text.push(']');
                    return Some(());
                }
                sign => sign.is_ascii().then(|| self.text.push(sign))?,
            }
        }
    }

    /// PCRE's classes are of ASCII alone.
    fn escape(&mut self, is_in_class: bool) -> Option<()> {
        let sign = self.signs.next()?;
        let written = match sign {
            'd' => "[0-9]",
            'D' => "[^0-9]",
            'w' => "[[:word:]]",
            'W' => "[[:^word:]]",
            's' => "[[:space:]]",
            'S' => "[[:^space:]]",
            'b' if !is_in_class => r"(?-u:\b)",
            'Z' if !is_in_class => r"\n?$",
            'x' if self.signs.peek().is_some_and(|it| ('0'..'8').contains(it)) => r"\x",
            '1'..='9' if !is_in_class => {
                self.is_exact = false;
                "(?s:.*)"
            }
            'A' | 'z' | 't' | 'n' | 'r' | 'f' => {
                self.text.extend(['\\', sign]);
                ""
            }
            _ if sign.is_ascii_alphanumeric() => return None,
            _ => {
                self.text.extend(
                    r"\.+*?()|[]{}^$&~-".contains(sign).then_some('\\').into_iter().chain([sign]),
                );
                ""
            }
        };
        self.text.push_str(written);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_regex_is_exact_or_matches_more() {
        for (pcre, is_exact, fits, does_not) in [
            (r"\.php$", true, "/a.php\n", "/a.phpx"),
            (r"^/(?<id>\d{2,3})/(?P<x>\w+)\/\<", true, "/12/a_/<", "/12/é/<"),
            (r"^/[\w-.[]+{a}$", true, "/a-.[{a}", "/a/{a}"),
            (r"(?i)^/[]a&&b]+?x\b", true, "/]&X/", "/cx"),
            (r"^/api/(?!public(/|$))", false, "/api/public", "/app/"),
            (r"(?<!min)\.js", false, "/min.js", "/a.css"),
            (r"^/(a++)/\1$", false, "/a/b", "/b/b"),
        ] {
            let regex = Pcre::new(pcre, false, true);
            let got = (regex.is_exact, regex.may_match(fits), regex.may_match(does_not));
            assert_eq!(got, (is_exact, true, false), "{pcre} as {}", regex.text);
        }
        for (pcre, start) in [(r"^/a/\d", "/a/"), ("^/ab?", "/a"), ("^/a|b", ""), ("/a", "")] {
            assert_eq!(Pcre::new(pcre, false, true).start(), start);
        }
        for unknown in [r"\Qa\E", r"(?x) a", r"(*UTF8)a", r"\xC3", "(", "[a", "[é]"] {
            let regex = Pcre::new(unknown, false, true);
            assert!(!regex.is_exact && regex.may_match("z"), "{unknown}");
        }
    }
}
