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

/// About what `\w` compiles to. A class of that width takes much memory or time just to be parsed.
const WIDE_CLASS_BYTES: usize = 32 * 1024;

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
        if Self::least_bytes(regexes) > MAX_COMPILED_REGEX_BYTES {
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
    pub(crate) fn least_bytes(regexes: &[SmolStr]) -> usize {
        regexes.iter().map(|it| wide_classes(it)).sum::<usize>().saturating_mul(WIDE_CLASS_BYTES)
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

/// Counts the classes that may span much of Unicode: `\w` and `\p`, and in brackets, where each
/// letter's other case is looked up, also `\S`, an inner negation or a range that ends far out.
fn wide_classes(regex: &str) -> usize {
    let (mut signs, mut depth, mut count) = (regex.chars().peekable(), 0_usize, 0);
    while let Some(sign) = signs.next() {
        let is_wide = match sign {
            '\\' => match signs.next() {
                Some('w' | 'W' | 'p' | 'P') => true,
                Some('S' | 'D' | 'U') => depth > 0,
                Some('x' | 'u') => depth > 0 && signs.peek() == Some(&'{'),
                _ => false,
            },
            '[' => {
                depth += 1;
                let is_negated = signs.next_if_eq(&'^').is_some();
                // A bracket that comes first stands for itself.
                signs.next_if_eq(&']');
                is_negated && depth > 1
            }
            ']' => {
                depth = depth.saturating_sub(1);
                false
            }
            ':' => depth > 1 && signs.peek() == Some(&'^'),
            _ => depth > 0 && sign > '\u{ffff}',
        };
        count += usize::from(is_wide);
    }
    count
}
