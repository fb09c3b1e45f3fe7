//! Several regexes as one automaton, which reads a value once.

use alloc::{
    format,
    string::{String, ToString},
};

use regex_automata::{
    Input, MatchKind, PatternSet,
    meta::{BuildError, Regex},
    nfa::thompson::WhichCaptures,
    util::syntax,
};
use smol_str::SmolStr;

use crate::limits::MAX_COMPILED_REGEX_BYTES;

/// About what `\w` compiles to. It takes a good part of that just to be parsed.
const WIDE_CLASS_BYTES: usize = 32 * 1024;

/// What a class like `[\s\S]` counts for where case is ignored. The parser then looks up the other
/// case of a million characters, which takes as long as compiling this much.
const FOLDED_CLASS_BYTES: usize = 512 * 1024;

#[derive(Clone, Debug)]
pub(crate) struct Regexes(Regex);

/// Why some texts cannot be searched for.
#[derive(Debug)]
pub(crate) struct RegexError {
    /// The regex at fault, unless they are too large together.
    pub(crate) regex: Option<SmolStr>,
    pub(crate) cause: String,
}

impl RegexError {
    pub(super) fn of_all(cause: String) -> Self {
        Self { regex: None, cause }
    }

    fn too_large() -> Self {
        let limit = MAX_COMPILED_REGEX_BYTES >> 20;
        Self::of_all(format!("it compiles to more than the limit of {limit} MiB"))
    }

    /// How much was compiled before it failed.
    pub(crate) fn bytes(&self) -> usize {
        if self.regex.is_none() { MAX_COMPILED_REGEX_BYTES } else { 0 }
    }

    fn new(error: &BuildError, regexes: &[SmolStr]) -> Self {
        let Some(syntax_error) = error.syntax_error() else { return Self::too_large() };
        // The message repeats the regex and points into it. The cause is on its last line.
        let message = syntax_error.to_string();
        let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Self {
            regex: error.pattern().map(|id| regexes[id.as_usize()].clone()),
            cause: cause.into(),
        }
    }
}

impl Regexes {
    pub(super) fn new(regexes: &[SmolStr], ignores_case: bool) -> Result<Self, RegexError> {
        if Self::least_bytes(regexes, ignores_case) > MAX_COMPILED_REGEX_BYTES {
            return Err(RegexError::too_large());
        }
        let config = Regex::config()
            .match_kind(MatchKind::All)
            .which_captures(WhichCaptures::None)
            .nfa_size_limit(Some(MAX_COMPILED_REGEX_BYTES));
        let syntax = syntax::Config::new().case_insensitive(ignores_case);
        let built = Regex::builder().configure(config).syntax(syntax).build_many(regexes);
        built.map(Self).map_err(|error| RegexError::new(&error, regexes))
    }

    /// What some regexes count for at least. The library measures them only once all are parsed.
    pub(crate) fn least_bytes(regexes: &[SmolStr], ignores_case: bool) -> usize {
        let of_one = |it: &SmolStr| class_bytes(it, ignores_case || sets_case_flag(it));
        regexes.iter().map(of_one).fold(0, usize::saturating_add)
    }

    pub(super) fn any_matches(&self, value: &str) -> bool {
        self.0.is_match(value)
    }

    pub(super) fn for_each_match(&self, value: &str, mut visit: impl FnMut(usize)) {
        // Most values match none, and finding that out allocates nothing.
        if self.any_matches(value) {
            let mut matching = PatternSet::new(self.0.pattern_len());
            self.0.which_overlapping_matches(&Input::new(value), &mut matching);
            matching.iter().for_each(|id| visit(id.as_usize()));
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.0.memory_usage()
    }
}

fn sets_case_flag(regex: &str) -> bool {
    let has_flag =
        |group: &str| group.chars().take_while(char::is_ascii_lowercase).any(|it| it == 'i');
    regex.split("(?").skip(1).any(has_flag)
}

/// What the classes of a regex that may span much of Unicode count for.
fn class_bytes(regex: &str, ignores_case: bool) -> usize {
    let (mut signs, mut depth, mut bytes) = (regex.chars().peekable(), 0_usize, 0_usize);
    let mut follows_dash = false;
    while let Some(sign) = signs.next() {
        let escaped = signs.next_if(|_| sign == '\\');
        let is_folded = ignores_case && depth > 0;
        let ends_range = is_folded && core::mem::replace(&mut follows_dash, sign == '-');
        bytes = bytes.saturating_add(match (sign, escaped) {
            (_, Some('p' | 'P')) if ignores_case => FOLDED_CLASS_BYTES,
            (_, Some('S' | 'D' | 'W')) if is_folded => FOLDED_CLASS_BYTES,
            (_, Some('w' | 'W' | 'p' | 'P')) => WIDE_CLASS_BYTES,
            (_, Some('U')) | ('\u{10000}'.., _) if ends_range => FOLDED_CLASS_BYTES,
            (_, Some('u' | 'x')) if ends_range && signs.peek() == Some(&'{') => FOLDED_CLASS_BYTES,
            (_, Some('u')) | ('\u{1000}'.., _) if ends_range => WIDE_CLASS_BYTES,
            ('[' | ':', _) if is_folded && signs.peek() == Some(&'^') => FOLDED_CLASS_BYTES,
            _ => 0,
        });
        if sign == '[' {
            depth += 1;
            // A bracket that comes first stands for itself.
            signs.next_if_eq(&'^');
            signs.next_if_eq(&']');
        } else if sign == ']' {
            depth = depth.saturating_sub(1);
        }
    }
    bytes
}
