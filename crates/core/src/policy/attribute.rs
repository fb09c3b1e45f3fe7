//! The attributes that a policy speaks of, numbered.

use alloc::vec::Vec;

use hashbrown::HashMap;
use smol_str::SmolStr;

use super::clients::Profile;
use crate::Request;

/// An attribute's number. The well-known ones come first, in the order of [`Request::WELL_KNOWN`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Attribute(u32);

impl Attribute {
    pub(crate) const CLIENT: Self = Self(0);
    pub(crate) const METHOD: Self = Self(1);
    pub(crate) const PATH: Self = Self(2);
    pub(crate) const IP: Self = Self(3);
    pub(crate) const TARGET: Self = Self(4);
    pub(crate) const RESOURCE: Self = Self(5);
    pub(crate) const COST: Self = Self(6);
    pub(crate) const DURATION_MS: Self = Self(7);

    /// A bit of its own for a well-known attribute, and none for any other.
    #[inline]
    const fn bit(self) -> u8 {
        if self.0 < u8::BITS { 1 << self.0 } else { 0 }
    }
}

#[derive(Clone, Debug, Default)]
struct Entry {
    name: SmolStr,
    is_read: bool,
    /// Whether it is read by something that has no default for it.
    is_needed: bool,
    /// Whether anything but a `countIf` or a `finalCost` reads it.
    is_read_at_arrival: bool,
    is_captured: bool,
    is_set_by_profiles: bool,
    /// Its place among the policy's `attributes`.
    derived: Option<u32>,
}

#[derive(Clone, Debug)]
pub(crate) struct AttributeTable {
    entries: Vec<Entry>,
    numbers: HashMap<SmolStr, Attribute>,
    /// The well-known attributes whose text is read, so that the others need no cleaning.
    well_known_read: u8,
    well_known_set_by_profiles: u8,
    derived_count: u32,
    /// Whether a condition tests `ip`, which must then be parsed.
    pub(crate) tests_addresses: bool,
    /// Whether anything reads all of it as text, so that an IPv6 address must be spelt out.
    pub(crate) tests_address_text: bool,
    /// Set while a `countIf` or a `finalCost` is being compiled.
    pub(crate) is_reading_outcomes: bool,
}

impl Default for AttributeTable {
    fn default() -> Self {
        let mut table = Self {
            entries: Vec::new(),
            numbers: HashMap::new(),
            well_known_read: 0,
            well_known_set_by_profiles: 0,
            derived_count: 0,
            tests_addresses: false,
            tests_address_text: false,
            is_reading_outcomes: false,
        };
        Request::WELL_KNOWN.iter().for_each(|name| _ = table.add(name));
        table
    }
}

impl AttributeTable {
    fn add(&mut self, name: &str) -> (Attribute, &mut Entry) {
        let attribute = self.find(name).unwrap_or_else(|| {
            let attribute = Attribute(self.entries.len() as u32);
            let name = SmolStr::from(name);
            self.numbers.insert(name.clone(), attribute);
            let entry = Entry { name, ..Entry::default() };
            self.entries.push(entry);
            attribute
        });
        (attribute, &mut self.entries[attribute.0 as usize])
    }

    /// Notes that a key, a match or a sum reads the attribute.
    pub(crate) fn read(&mut self, name: &str) -> Attribute {
        self.add(name).1.is_needed = true;
        self.read_with_default(name)
    }

    /// Notes that a rule's field reads the attribute, and can do without it.
    pub(crate) fn read_with_default(&mut self, name: &str) -> Attribute {
        let is_at_arrival = !self.is_reading_outcomes;
        let (attribute, entry) = self.add(name);
        entry.is_read = true;
        entry.is_read_at_arrival |= is_at_arrival;
        self.well_known_read |= attribute.bit();
        attribute
    }

    pub(super) fn is_read_at_arrival(&self, attribute: Attribute) -> bool {
        self.entries[attribute.0 as usize].is_read_at_arrival
    }

    pub(super) fn is_needed(&self, attribute: Attribute) -> bool {
        self.entries[attribute.0 as usize].is_needed
    }

    /// Notes that a path pattern gives the attribute.
    pub(crate) fn captured(&mut self, name: &str) -> Attribute {
        let (attribute, entry) = self.add(name);
        entry.is_captured = true;
        attribute
    }

    pub(super) fn is_captured(&self, attribute: Attribute) -> bool {
        self.entries[attribute.0 as usize].is_captured
    }

    /// Notes that a profile sets the attribute, so that no request can.
    pub(crate) fn set_by_profiles(&mut self, name: &str) -> Attribute {
        let (attribute, entry) = self.add(name);
        entry.is_set_by_profiles = true;
        self.well_known_set_by_profiles |= attribute.bit();
        attribute
    }

    /// Notes that the policy works the attribute out, unless something has already named it.
    pub(crate) fn derive(&mut self, name: &str) -> bool {
        let is_new = !name.is_empty() && self.find(name).is_none();
        if is_new {
            self.add(name).1.derived = Some(self.derived_count);
            self.derived_count += 1;
        }
        is_new
    }

    #[inline]
    pub(super) fn derived_place(&self, attribute: Attribute) -> Option<usize> {
        self.entries[attribute.0 as usize].derived.map(|place| place as usize)
    }

    pub(crate) fn find(&self, name: &str) -> Option<Attribute> {
        self.numbers.get(name).copied()
    }

    #[inline]
    pub(crate) fn name(&self, attribute: Attribute) -> &str {
        &self.entries[attribute.0 as usize].name
    }

    #[inline]
    pub(crate) fn is_set_by_profiles(&self, attribute: Attribute) -> bool {
        self.entries[attribute.0 as usize].is_set_by_profiles
    }

    /// Whether an attribute is read straight from the profile, with no cleaning.
    pub(crate) fn is_profile_only(&self, attribute: Attribute) -> bool {
        attribute.bit() == 0 && self.is_set_by_profiles(attribute)
    }

    /// Whether a key, a condition or a sum reads this well-known attribute.
    #[inline]
    pub(crate) fn is_read(&self, attribute: Attribute) -> bool {
        self.well_known_read & attribute.bit() != 0
    }

    /// Whether some pattern gives the attribute, and its value counts for anything.
    pub(super) fn is_read_from_path(&self, attribute: Attribute) -> bool {
        let entry = &self.entries[attribute.0 as usize];
        entry.is_captured
            && !entry.is_set_by_profiles
            && (entry.is_read || attribute == Attribute::COST)
    }

    #[inline]
    pub(crate) fn profiles_set_well_known(&self) -> bool {
        self.well_known_set_by_profiles != 0
    }

    /// The request, with the profile's word on each well-known attribute that profiles set.
    pub(crate) fn overlay<'a>(&self, request: &Request<'a>, profile: &'a Profile) -> Request<'a> {
        let all = (0..).map(Attribute).zip(Request::WELL_KNOWN);
        let mut overlaid = *request;
        all.filter(|&(attribute, _)| self.well_known_set_by_profiles & attribute.bit() != 0)
            .for_each(|(attribute, name)| overlaid.set_well_known(name, profile.get(attribute)));
        overlaid
    }

    /// The attributes that are read, and that the policy does not set.
    pub(super) fn read_from_requests(&self) -> impl Iterator<Item = Attribute> {
        let numbered = (0..).map(Attribute).zip(&self.entries);
        numbered
            .filter(|(_, entry)| {
                entry.is_read && !entry.is_set_by_profiles && entry.derived.is_none()
            })
            .map(|(at, _)| at)
    }
}
