//! A resource's `match`, or an override's `when`.

use alloc::{vec, vec::Vec};

use smol_str::SmolStr;

use super::{Attribute, Context, Pattern, Patterns, Predicate, Test};
use crate::compact_sort::CompactSort;

/// Alternatives, of which one must hold.
#[derive(Clone, Debug)]
pub(crate) struct Condition {
    pub(crate) clauses: Vec<Clause>,
}

/// Predicates that must all hold.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clause {
    /// Path patterns come first, since the others may read their parameters.
    pub(crate) predicates: Vec<Predicate>,
}

impl Condition {
    pub(crate) fn always() -> Self {
        Self { clauses: vec![Clause::default()] }
    }

    pub(crate) fn predicates(&self) -> impl Iterator<Item = &Predicate> {
        self.clauses.iter().flat_map(|clause| &clause.predicates)
    }

    pub(crate) fn reads(&self, attribute: Attribute) -> bool {
        self.predicates().any(|predicate| predicate.reads == Some(attribute))
    }

    /// Whether it holds as a `match`. The first clause that does gives `context` its parameters.
    pub(crate) fn matches<'a>(&'a self, context: &mut Context<'a>) -> bool {
        self.clauses.iter().any(|clause| clause.matches(context))
    }

    /// Whether it holds, or `None` if that turns on an attribute which has no value.
    pub(super) fn holds_as_far_as_known(&self, context: &Context<'_>) -> Option<bool> {
        let of_clause = |clause: &Clause| {
            let answers =
                clause.predicates.iter().map(|it| it.can_tell(context).then(|| it.holds(context)));
            settled_by(false, answers)
        };
        settled_by(true, self.clauses.iter().map(of_clause))
    }

    /// The first of its patterns that the path fits.
    pub(crate) fn fitting_pattern<'a>(&'a self, context: &Context<'a>) -> Option<&'a Pattern> {
        self.clauses.iter().find_map(|clause| clause.patterns()?.first_fitting(context.path))
    }

    /// Whether it may hold, as far as the client and its profile tell.
    pub(crate) fn may_hold_for_client(&self, context: &Context<'_>) -> bool {
        self.clauses.iter().any(|clause| clause.on_client(context).all(|it| it != Some(false)))
    }

    /// Whether the client and its profile are enough for it to hold.
    pub(crate) fn holds_for_client(&self, context: &Context<'_>) -> bool {
        self.clauses.iter().any(|clause| clause.on_client(context).all(|it| it == Some(true)))
    }

    pub(crate) fn captures(&self, attribute: Attribute) -> bool {
        self.clauses.iter().any(|clause| clause.captures(attribute))
    }
}

/// `decisive` if any answer is, and otherwise its opposite unless any answer is unknown.
fn settled_by(decisive: bool, answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut so_far = Some(!decisive);
    for answer in answers {
        if answer == Some(decisive) {
            return answer;
        }
        so_far = so_far.and(answer);
    }
    so_far
}

impl Clause {
    pub(crate) fn new(mut predicates: Vec<Predicate>) -> Self {
        predicates
            .compact_sort_by_key(|predicate| !matches!(predicate.required(), Some(Test::Path(_))));
        Self { predicates }
    }

    /// The patterns of which the path must fit one.
    #[inline]
    pub(super) fn patterns(&self) -> Option<&Patterns> {
        if let Test::Path(patterns) = self.predicates.first()?.required()? {
            Some(patterns)
        } else {
            None
        }
    }

    #[inline]
    pub(super) fn holds(&self, context: &Context<'_>) -> bool {
        self.predicates.iter().all(|predicate| predicate.holds(context))
    }

    /// Like [`Self::holds`] for a `match`, whose first fitting pattern gives `context` parameters.
    pub(super) fn matches<'a>(&'a self, context: &mut Context<'a>) -> bool {
        context.pattern = self.patterns().and_then(|it| it.first_fitting(context.path));
        let proven = usize::from(context.pattern.is_some());
        self.predicates[proven..].iter().all(|predicate| predicate.holds(context))
    }

    /// For each predicate whether it holds, or `None` if that takes more than the client.
    fn on_client(&self, context: &Context<'_>) -> impl Iterator<Item = Option<bool>> {
        let is_known = |it| it == Attribute::CLIENT || context.facts.attributes.is_profile_only(it);
        self.predicates
            .iter()
            .map(move |it| it.reads.is_some_and(is_known).then(|| it.holds(context)))
    }

    pub(super) fn captures(&self, attribute: Attribute) -> bool {
        self.patterns().is_some_and(|patterns| patterns.capture(attribute))
    }

    /// Each attribute that must have one of some values, with those values.
    pub(crate) fn listed_values(&self) -> impl Iterator<Item = (Attribute, &[SmolStr])> {
        self.predicates.iter().filter_map(|predicate| match predicate.required()? {
            Test::OneOf(values) => Some((predicate.reads?, values.as_slice())),
            _ => None,
        })
    }

    /// Whether this holds whenever `other` does. It may miss a case, but is never wrong.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        // A parameter has another value under another pattern.
        let is_comparable = |it: &Predicate| {
            it.reads_value()
                .is_none_or(|attribute| !self.captures(attribute) && !other.captures(attribute))
        };
        (self.predicates.iter())
            .all(|mine| is_comparable(mine) && other.predicates.iter().any(|it| mine.covers(it)))
    }
}
