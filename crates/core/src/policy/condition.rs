//! A `match`, or the part of a `when` that is one.

use alloc::vec::Vec;

use smol_str::SmolStr;

use super::{Attribute, AttributeTable, Block, Facts, Pattern, Place};

/// What an `ip` may be.
#[derive(Clone, Debug, Default)]
pub(crate) struct Addresses {
    pub(crate) blocks: Vec<Block>,
    pub(crate) host_names: Vec<SmolStr>,
}

impl Addresses {
    fn hold(&self, facts: &Facts<'_>) -> bool {
        match facts.cleaned.address {
            Some(address) => self.blocks.iter().any(|block| block.holds(address)),
            None => self.host_names.iter().any(|name| name == facts.request.ip),
        }
    }

    fn cover(&self, other: &Self) -> bool {
        other.blocks.iter().all(|theirs| self.blocks.iter().any(|mine| mine.covers(theirs)))
            && other.host_names.iter().all(|name| self.host_names.contains(name))
    }
}

/// Entries that must all hold, each by any one of its values.
#[derive(Clone, Debug, Default)]
pub(crate) struct Condition {
    /// Empty if the path has no say.
    pub(crate) patterns: Vec<Pattern>,
    pub(crate) addresses: Option<Addresses>,
    /// Each list is sorted.
    pub(crate) values: Vec<(Attribute, Vec<SmolStr>)>,
}

impl Condition {
    pub(crate) fn captures(&self, attribute: Attribute) -> bool {
        self.patterns.iter().any(|pattern| pattern.captures(attribute))
    }

    pub(crate) fn values_of(&self, attribute: Attribute) -> Option<&[SmolStr]> {
        self.values.iter().find(|(named, _)| *named == attribute).map(|(_, values)| &values[..])
    }

    /// The first pattern that the request's path fits.
    #[inline]
    pub(super) fn fitting_pattern(&self, facts: &Facts<'_>) -> Option<&Pattern> {
        self.patterns.iter().find(|pattern| pattern.fits(facts.own_value(Attribute::PATH)))
    }

    /// Whether the entries other than `path` hold.
    #[inline]
    pub(super) fn holds_but_for_path<'a>(&self, facts: &Facts<'a>, place: &Place<'a>) -> bool {
        self.values
            .iter()
            .all(|(attribute, values)| is_among(facts.value(*attribute, place), values))
            && self.addresses.as_ref().is_none_or(|addresses| addresses.hold(facts))
    }

    pub(super) fn holds<'a>(&self, facts: &Facts<'a>, place: &Place<'a>) -> bool {
        self.holds_but_for_path(facts, place)
            && (self.patterns.is_empty() || self.fitting_pattern(facts).is_some())
    }

    /// Whether the entries on the client and its profile hold.
    pub(crate) fn admits_profile(&self, facts: &Facts<'_>) -> bool {
        self.values.iter().all(|&(attribute, ref values)| {
            let is_known =
                attribute == Attribute::CLIENT || is_profile_only(attribute, facts.attributes);
            !is_known || is_among(facts.own_value(attribute), values)
        })
    }

    pub(crate) fn reads_only_profile_and_method(&self, attributes: &AttributeTable) -> bool {
        let is_of_profile = |(attribute, _): &(Attribute, _)| {
            *attribute == Attribute::METHOD || is_profile_only(*attribute, attributes)
        };
        self.patterns.is_empty()
            && self.addresses.is_none()
            && self.values.iter().all(is_of_profile)
    }

    /// Whether this holds whenever `other` does. It may miss a case, but is never wrong.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        let covers_values = |(attribute, mine): &(Attribute, Vec<SmolStr>)| {
            let theirs = other.values_of(*attribute);
            theirs.is_some_and(|theirs| theirs.iter().all(|value| is_among(value, mine)))
        };
        let is_covered = |theirs: &Pattern| self.patterns.iter().any(|mine| mine.covers(theirs));
        let covers_paths = self.patterns.is_empty()
            || (!other.patterns.is_empty() && other.patterns.iter().all(is_covered));
        let covers_addresses = match (&self.addresses, &other.addresses) {
            (Some(mine), Some(theirs)) => mine.cover(theirs),
            (mine, _) => mine.is_none(),
        };
        covers_paths && covers_addresses && self.values.iter().all(covers_values)
    }
}

/// Whether an attribute is read straight from the profile, with no cleaning.
pub(crate) fn is_profile_only(attribute: Attribute, attributes: &AttributeTable) -> bool {
    attribute.bit() == 0 && attributes.is_set_by_profiles(attribute)
}

#[inline]
fn is_among(value: &str, sorted: &[SmolStr]) -> bool {
    match sorted {
        [only] => only == value,
        _ => sorted.binary_search_by(|candidate| candidate.as_str().cmp(value)).is_ok(),
    }
}
