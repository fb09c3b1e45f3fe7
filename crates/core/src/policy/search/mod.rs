//! Looks for many texts in one value at once, at a cost that hardly grows with their number.

mod affixes;
mod regexes;

use alloc::{
    borrow::Cow,
    string::{String, ToString},
    vec::Vec,
};

use aho_corasick::AhoCorasick;
use smol_str::SmolStr;

use self::affixes::{Affixes, End};
pub(crate) use self::regexes::{RegexError, Regexes};
use crate::compact_sort::CompactSort;

/// How a text must fit a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Comparison {
    Equals,
    Prefix,
    Suffix,
    Contains,
    Regex,
}

#[derive(Clone, Debug)]
pub(crate) struct Search {
    pub(crate) comparison: Comparison,
    pub(crate) ignores_case: bool,
    /// Sorted. Where case is ignored, all but regexes are in lower case.
    pub(crate) texts: Vec<SmolStr>,
    finder: Finder,
}

#[derive(Clone, Debug)]
enum Finder {
    Whole,
    Affixes(Affixes),
    Parts(AhoCorasick),
    Regexes(Regexes),
}

impl Search {
    pub(crate) fn new(
        comparison: Comparison,
        ignores_case: bool,
        mut texts: Vec<SmolStr>,
    ) -> Result<Self, RegexError> {
        if ignores_case && comparison != Comparison::Regex {
            texts.iter_mut().for_each(|text| *text = lower_case(text).into());
        }
        texts.compact_sort();
        texts.dedup();
        let finder = match comparison {
            Comparison::Equals => Finder::Whole,
            Comparison::Prefix => Finder::Affixes(Affixes::new(End::Start, &texts)),
            Comparison::Suffix => Finder::Affixes(Affixes::new(End::Finish, &texts)),
            Comparison::Contains => {
                let parts = texts.iter().map(|text| text.as_bytes());
                let built =
                    AhoCorasick::builder().ascii_case_insensitive(ignores_case).build(parts);
                Finder::Parts(built.map_err(|error| RegexError::of_all(error.to_string()))?)
            }
            Comparison::Regex => Finder::Regexes(Regexes::new(&texts, ignores_case)?),
        };
        Ok(Self { comparison, ignores_case, texts, finder })
    }

    /// Whether any of the texts fits.
    pub(crate) fn finds(&self, value: &str) -> bool {
        match &self.finder {
            Finder::Parts(parts) => parts.is_match(&*self.folded(value)),
            Finder::Regexes(regexes) => regexes.any_matches(value),
            Finder::Whole | Finder::Affixes(_) => {
                let mut is_found = false;
                self.for_each_found(value, |_| is_found = true);
                is_found
            }
        }
    }

    /// Shows `visit` the index of each text that fits, and may show one more than once.
    pub(super) fn for_each_found(&self, value: &str, mut visit: impl FnMut(usize)) {
        let value = &*self.folded(value);
        match &self.finder {
            Finder::Whole => self.texts.binary_search_by(|it| (**it).cmp(value)).map_or((), visit),
            Finder::Affixes(affixes) => affixes.for_each_of(value.as_bytes(), visit),
            Finder::Parts(parts) => {
                parts.find_overlapping_iter(value).for_each(|it| visit(it.pattern().as_usize()));
            }
            Finder::Regexes(regexes) => regexes.for_each_match(value, visit),
        }
    }

    /// The value in lower case, unless case counts or the finder ignores it by itself.
    fn folded<'a>(&self, value: &'a str) -> Cow<'a, str> {
        let is_ready = !self.ignores_case
            || match self.finder {
                Finder::Regexes(_) => true,
                Finder::Parts(_) => value.is_ascii(),
                _ => value.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()),
            };
        if is_ready { value.into() } else { lower_case(value).into() }
    }

    /// The memory of its compiled regexes.
    pub(crate) fn regex_bytes(&self) -> usize {
        if let Finder::Regexes(regexes) = &self.finder { regexes.bytes() } else { 0 }
    }

    /// Whether this finds something in every value in which `other` does. It may miss a case.
    pub(super) fn covers(&self, other: &Self) -> bool {
        use Comparison::{Contains, Equals, Regex};
        (self.ignores_case || !other.ignores_case)
            && match (self.comparison, other.comparison) {
                (Regex, Regex) => other.texts.iter().all(|it| self.texts.binary_search(it).is_ok()),
                (_, Regex) => false,
                (mine, theirs) => {
                    (mine == theirs || mine == Contains || theirs == Equals && mine != Regex)
                        && other.texts.iter().all(|text| self.finds(text))
                }
            }
    }
}

/// Each letter by itself, so that a part of a text folds as it does within the whole.
pub(super) fn lower_case(text: &str) -> String {
    match text.is_ascii() {
        true => text.to_ascii_lowercase(),
        false => text.chars().flat_map(char::to_lowercase).collect(),
    }
}
