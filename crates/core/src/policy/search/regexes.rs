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

    /// How much was compiled before it failed.
    pub(crate) fn bytes(&self) -> usize {
        if self.regex.is_none() { MAX_COMPILED_REGEX_BYTES } else { 0 }
    }

    fn new(error: &BuildError, regexes: &[SmolStr]) -> Self {
        let Some(syntax_error) = error.syntax_error() else {
            let limit = MAX_COMPILED_REGEX_BYTES >> 20;
            return Self::of_all(format!("it compiles to more than the limit of {limit} MiB"));
        };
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
        let config = Regex::config()
            .match_kind(MatchKind::All)
            .which_captures(WhichCaptures::None)
            .nfa_size_limit(Some(MAX_COMPILED_REGEX_BYTES));
        let syntax = syntax::Config::new().case_insensitive(ignores_case);
        let built = Regex::builder().configure(config).syntax(syntax).build_many(regexes);
        built.map(Self).map_err(|error| RegexError::new(&error, regexes))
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
