//! One entry of a condition. This is the only place that says what an entry reads, how it is
//! tested and where it is filed. Routing, ceilings, cached bills and warnings follow from that.

use alloc::{sync::Arc, vec::Vec};
use core::ops::RangeInclusive;

use smol_str::SmolStr;

use super::{
    Attribute, Comparison, Context, Networks, Pattern, Patterns, Schedule, Search, address,
    index::Filing,
};

/// A named list with more values than this is searched where it is. Filing it for each condition
/// that names it would take memory out of all proportion to the config.
const MOST_FILED_OF_A_LIST: usize = 64;

/// A test with more values than this is not gone through for each condition that has it.
const MOST_COMPARED_VALUES: usize = 1000;

#[derive(Clone, Debug)]
pub(crate) struct Predicate {
    /// The attribute that it reads, or `None` for the time of day.
    pub(crate) reads: Option<Attribute>,
    pub(crate) test: Arc<Test>,
    pub(crate) is_negated: bool,
    /// Whether the test is a named list, which other predicates may share.
    pub(crate) is_named: bool,
}

/// A test that holds by any one of its values.
#[derive(Clone, Debug)]
pub(crate) enum Test {
    Path(Patterns),
    /// The values are sorted.
    OneOf(Vec<SmolStr>),
    /// The host names are sorted.
    Address(Networks, Vec<SmolStr>),
    Text(Search),
    Range(RangeInclusive<u64>),
    Time(Schedule),
}

impl Predicate {
    pub(crate) fn new(reads: Option<Attribute>, test: Test) -> Self {
        Self { reads, test: Arc::new(test), is_negated: false, is_named: false }
    }

    /// The attribute whose value it tests, which a path parameter of that name would replace.
    pub(super) fn reads_value(&self) -> Option<Attribute> {
        self.reads.filter(|_| !matches!(*self.test, Test::Path(_)))
    }

    /// Its test, unless that must fail.
    #[inline]
    pub(crate) fn required(&self) -> Option<&Test> {
        (!self.is_negated).then_some(&self.test)
    }

    #[inline]
    pub(super) fn holds(&self, context: &Context<'_>) -> bool {
        let value = || self.reads.map_or("", |attribute| context.value(attribute));
        let fits = match &*self.test {
            Test::Path(patterns) => patterns.admit(context.path),
            Test::Address(networks, host_names) => match context.facts.address() {
                Some(address) => networks.contain(address),
                None => is_among(value(), host_names),
            },
            Test::Time(schedule) => schedule.holds(context.facts.wall_ms),
            of_text => of_text.admits(value()),
        };
        fits != self.is_negated
    }

    /// Whether its attribute has a value, or it asks about there being none.
    pub(super) fn can_tell(&self, context: &Context<'_>) -> bool {
        self.reads.is_none_or(|attribute| !context.value(attribute).is_empty())
            || match &*self.test {
                Test::Path(patterns) => patterns.admit_no_path,
                Test::OneOf(values) | Test::Address(_, values) => is_among("", values),
                Test::Text(_) | Test::Range(_) | Test::Time(_) => false,
            }
    }

    /// Whether it can tell apart values of its attribute that have one key, as the addresses of
    /// one IPv6 network do.
    pub(super) fn is_finer_than_keys(&self) -> bool {
        match (self.reads, &*self.test) {
            (Some(Attribute::IP), _) => true,
            (Some(Attribute::CLIENT), Test::OneOf(ids)) => {
                ids.iter().any(|id| address::parse_v6(id).is_some())
            }
            (Some(Attribute::CLIENT), Test::Text(search)) => {
                search.texts.iter().any(|text| text.contains(':'))
            }
            _ => false,
        }
    }

    /// Places in an index, in one of which just those requests are looked up that it holds for.
    /// A path pattern's end is not filed. `None` if it cannot be looked up.
    pub(super) fn filings(&self) -> Option<Vec<Filing<'_>>> {
        let (attribute, test) = (self.reads?, self.required()?);
        let most = if self.is_named { MOST_FILED_OF_A_LIST } else { usize::MAX };
        let of_value = |value| Filing::Value(attribute, value);
        match test {
            Test::Path(patterns) if patterns.admit_no_path => None,
            Test::Path(patterns) => {
                at_most(most, patterns.list.iter().map(|it| Filing::Path(&it.head, it.has_rest)))
            }
            Test::OneOf(values) => at_most(most, values.iter().map(of_value)),
            Test::Address(networks, host_names) => {
                let networks = networks.iter().map(Filing::Network);
                at_most(most, networks.chain(host_names.iter().map(of_value)))
            }
            Test::Text(Search { comparison, ignores_case, texts, .. }) => {
                let manner = (attribute, *comparison, *ignores_case);
                at_most(most, texts.iter().map(|text| Filing::Text(manner, text)))
            }
            Test::Range(_) | Test::Time(_) => None,
        }
    }

    /// Whether this holds whenever `other` does. It may miss a case, but is never wrong.
    pub(super) fn covers(&self, other: &Self) -> bool {
        self.reads == other.reads
            && match (self.is_negated, other.is_negated) {
                (false, false) => covers(&self.test, &other.test),
                (true, true) => covers(&other.test, &self.test),
                (true, false) => match &*other.test {
                    Test::OneOf(values) if !other.test.is_long() => {
                        self.test.reads_text() && !values.iter().any(|it| self.test.admits(it))
                    }
                    _ => false,
                },
                (false, true) => false,
            }
    }
}

impl Test {
    pub(crate) fn value_count(&self) -> usize {
        match self {
            Self::Path(patterns) => patterns.list.len() + usize::from(patterns.admit_no_path),
            Self::OneOf(values) => values.len(),
            Self::Address(networks, host_names) => networks.iter().len() + host_names.len(),
            Self::Text(search) => search.texts.len(),
            Self::Range(_) | Self::Time(_) => 1,
        }
    }

    /// Whether it has too many values to compare them with those of other tests.
    pub(crate) fn is_long(&self) -> bool {
        self.value_count() > MOST_COMPARED_VALUES
    }

    /// Whether the attribute's text is all that it needs.
    pub(crate) fn reads_text(&self) -> bool {
        matches!(self, Self::OneOf(_) | Self::Text(_) | Self::Range(_))
    }

    /// Whether a value fits a test that [reads text](Self::reads_text).
    #[inline]
    pub(crate) fn admits(&self, value: &str) -> bool {
        match self {
            Self::OneOf(values) => is_among(value, values),
            Self::Text(search) => search.finds(value),
            // A number that is too large to read is above any bound.
            Self::Range(range) => {
                let is_whole = !value.is_empty() && value.bytes().all(|it| it.is_ascii_digit());
                is_whole && range.contains(&value.parse().unwrap_or(u64::MAX))
            }
            Self::Path(_) | Self::Address(..) | Self::Time(_) => false,
        }
    }
}

fn covers(mine: &Arc<Test>, theirs: &Arc<Test>) -> bool {
    Arc::ptr_eq(mine, theirs)
        || !theirs.is_long()
            && match (&**mine, &**theirs) {
                (_, Test::OneOf(values)) => values.iter().all(|value| mine.admits(value)),
                (Test::Text(mine), Test::Text(theirs)) => mine.covers(theirs),
                (Test::Path(mine), Test::Path(theirs)) => mine.cover(theirs),
                (Test::Text(search), Test::Path(patterns)) => {
                    let part = match search.comparison {
                        Comparison::Prefix | Comparison::Contains => Pattern::literal_start,
                        Comparison::Suffix => Pattern::literal_end,
                        Comparison::Equals | Comparison::Regex => return false,
                    };
                    !patterns.admit_no_path
                        && patterns.list.iter().all(|it| search.finds(&part(it)))
                }
                (Test::Path(patterns), Test::Text(search)) => {
                    let is_covered = |start: &SmolStr| patterns.cover_all_starting_with(start);
                    search.comparison == Comparison::Prefix
                        && !search.ignores_case
                        && search.texts.iter().all(is_covered)
                }
                (Test::Address(mine, my_names), Test::Address(theirs, their_names)) => {
                    theirs.iter().all(|network| mine.cover(network))
                        && their_names.iter().all(|name| is_among(name, my_names))
                }
                (Test::Range(mine), Test::Range(theirs)) => {
                    mine.contains(theirs.start()) && mine.contains(theirs.end())
                }
                (Test::Time(mine), Test::Time(theirs)) => mine.covers(theirs),
                _ => false,
            }
}

fn at_most<T>(most: usize, items: impl Iterator<Item = T>) -> Option<Vec<T>> {
    Some(items.take(most.saturating_add(1)).collect::<Vec<_>>()).filter(|all| all.len() <= most)
}

#[inline]
fn is_among(value: &str, sorted: &[SmolStr]) -> bool {
    match sorted {
        [only] => only == value,
        _ => sorted.binary_search_by(|candidate| candidate.as_str().cmp(value)).is_ok(),
    }
}
