use alloc::vec::Vec;
use core::ops::Range;

use smol_str::SmolStr;

use super::{Attribute, Condition, Cost, Facts, Pattern};

/// A rule that a resource charges, and how often it names it through all of its links.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mention {
    pub(crate) rule: usize,
    pub(crate) times: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Resource {
    pub(crate) index: u32,
    pub(crate) name: SmolStr,
    pub(crate) condition: Condition,
    pub(crate) cost: Cost,
    /// Each rule once, in the order of its first mention.
    pub(crate) mentions: Vec<Mention>,
    /// Where the cost is written, or else the name.
    pub(crate) cost_span: Range<usize>,
}

/// A resource as one request gets it: with the pattern that gives its path parameters.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub(crate) resource: &'a Resource,
    pub(crate) pattern: Option<&'a Pattern>,
}

impl<'a> Place<'a> {
    #[inline]
    pub(crate) fn with_parameters(self, facts: &Facts<'a>) -> Self {
        Self { pattern: self.resource.condition.fitting_pattern(facts), ..self }
    }

    /// The place with its parameters, if the resource's `match` holds.
    #[inline]
    pub(crate) fn if_matched(self, facts: &Facts<'a>) -> Option<Self> {
        let (place, condition) = (self.with_parameters(facts), &self.resource.condition);
        let path_holds = place.pattern.is_some() || condition.patterns.is_empty();
        (path_holds && condition.holds_but_for_path(facts, &place)).then_some(place)
    }

    #[inline]
    pub(crate) fn captures(&self, attribute: Attribute) -> bool {
        self.pattern.is_some_and(|pattern| pattern.captures(attribute))
    }
}
