//! The value of each attribute for one request, as the policy sees it.

use alloc::{string::String, vec::Vec};
use core::{fmt::Write, net::IpAddr};

use super::{
    Attribute, AttributeTable, Path, Pattern, Policy, Profile, Resource, address, path::Readings,
};
use crate::{
    Request, RequestError,
    request::{MethodClass, Number},
};

/// Turns requests into [`Facts`], in buffers that it reuses.
#[derive(Clone, Debug, Default)]
pub(crate) struct View {
    spellings: Spellings,
    readings: Readings,
    derived: Derivations,
}

impl View {
    /// Lends the facts of a request, and the readings of its path, of which there is at least one.
    #[inline(always)]
    pub(crate) fn with_facts<T>(
        &mut self,
        policy: &Policy,
        request: &Request<'_>,
        profile: &Profile,
        (client, client_key): (&str, &str),
        wall_ms: u64,
        act: impl FnOnce(&Facts<'_>, &[Path<'_>]) -> T,
    ) -> T {
        let (Self { spellings, readings, derived }, attributes) = (self, policy.attributes());
        let overlaid;
        let request = if attributes.profiles_set_well_known() {
            overlaid = attributes.overlay(request, profile);
            &overlaid
        } else {
            request
        };
        let target = if attributes.is_read(Attribute::PATH) { request.path } else { "" };
        readings.fill(target, policy.ignores_path_case());
        spellings.fill(attributes, request);
        let mut facts = Facts {
            attributes,
            request,
            client,
            client_key,
            profile,
            spellings,
            derived: &[],
            wall_ms,
        };
        let mut room = Default::default();
        let readings = readings.of(target, &mut room);
        if !policy.derived().is_empty() {
            facts.derived = derived.fill(policy, facts, &readings[0]);
        }
        act(&facts, readings)
    }
}

/// The values of the policy's own `attributes`, in reused buffers.
#[derive(Clone, Debug, Default)]
struct Derivations {
    values: Vec<String>,
    candidates: Vec<u32>,
}

impl Derivations {
    #[inline(never)]
    fn fill(&mut self, policy: &Policy, facts: Facts<'_>, path: &Path<'_>) -> &[String] {
        self.values.resize(policy.derived().len(), String::new());
        for (place, attribute) in policy.derived().iter().enumerate() {
            let (derived, rest) = self.values.split_at_mut(place);
            let facts = Facts { derived, ..facts };
            attribute.work_out(&Context::new(&facts, path), &mut self.candidates, &mut rest[0]);
        }
        &self.values
    }
}

/// The one spelling of those well-known attributes that have several, in reused buffers.
/// An empty one means that the request's own spelling serves.
#[derive(Clone, Debug, Default)]
struct Spellings {
    method: String,
    address: Option<IpAddr>,
    /// The `ip` as conditions test it, and as keys hold it. They differ for an IPv6 address.
    ip: String,
    ip_key: String,
    cost: String,
    duration_ms: String,
}

impl Spellings {
    /// Cleans what the policy reads, and no more.
    #[inline]
    fn fill(&mut self, attributes: &AttributeTable, request: &Request<'_>) {
        if request.method_class == MethodClass::Other && attributes.is_read(Attribute::METHOD) {
            self.method.clear();
            self.method.push_str(request.method);
            self.method.make_ascii_uppercase();
        }
        if attributes.is_read(Attribute::IP) {
            self.ip.clear();
            self.ip_key.clear();
            // An IPv4 address with no port is its own key, so only a condition needs it parsed.
            if attributes.tests_addresses || address::has_colon(request.ip) {
                self.clean_ip(request.ip, attributes.tests_address_text);
            }
        }
        if attributes.is_read(Attribute::COST) || attributes.is_read(Attribute::DURATION_MS) {
            spell(request.cost, &mut self.cost);
            spell(request.duration_ms, &mut self.duration_ms);
        }
    }

    #[inline(never)]
    fn clean_ip(&mut self, written: &str, needs_text: bool) {
        let host = address::without_port(written);
        self.address = address::parse(host);
        match self.address {
            Some(address) if address::has_colon(host) => {
                address::write_key(address, &mut self.ip_key);
                if needs_text {
                    _ = write!(self.ip, "{address}");
                }
            }
            _ if host.len() < written.len() => self.ip.push_str(host),
            _ => {}
        }
    }
}

fn spell(number: Number<'_>, text: &mut String) {
    text.clear();
    match number {
        Number::Missing => {}
        Number::Value(value) => _ = write!(text, "{value}"),
        Number::Text(given) => text.push_str(given),
    }
}

/// What holds for a whole request.
#[derive(Clone, Copy)]
pub(crate) struct Facts<'a> {
    pub(crate) attributes: &'a AttributeTable,
    /// With its well-known attributes already overlaid by the profile.
    pub(crate) request: &'a Request<'a>,
    /// The client as conditions test it, and as keys hold it. They differ for an IPv6 address.
    pub(crate) client: &'a str,
    pub(crate) client_key: &'a str,
    pub(crate) profile: &'a Profile,
    spellings: &'a Spellings,
    derived: &'a [String],
    pub(crate) wall_ms: u64,
}

impl<'a> Facts<'a> {
    /// The value of an attribute that is not well known.
    #[inline(never)]
    fn other(&self, attribute: Attribute) -> &'a str {
        let Self { attributes, request, profile, derived, .. } = *self;
        if attributes.is_set_by_profiles(attribute) {
            profile.get(attribute)
        } else if let Some(place) = attributes.derived_place(attribute) {
            &derived[place]
        } else {
            let name = attributes.name(attribute);
            request.others.and_then(|others| others.attribute(name)).unwrap_or_default()
        }
    }

    /// The `ip`, unless it is a host name. It is only there if some condition tests it.
    pub(super) fn address(&self) -> Option<IpAddr> {
        self.spellings.address
    }
}

/// A request under one reading of its path and, once that is chosen, within one resource.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) facts: &'a Facts<'a>,
    pub(crate) path: &'a Path<'a>,
    pub(crate) resource: Option<&'a Resource>,
    /// The resource's pattern that the path fits, which gives the parameters.
    pub(crate) pattern: Option<&'a Pattern>,
}

impl<'a> Context<'a> {
    #[inline]
    pub(crate) fn new(facts: &'a Facts<'a>, path: &'a Path<'a>) -> Self {
        Self { facts, path, resource: None, pattern: None }
    }

    /// An attribute's value. A missing one is empty.
    #[inline]
    pub(crate) fn value(&self, attribute: Attribute) -> &'a str {
        self.parameter(attribute).unwrap_or_else(|| self.of_request(attribute))
    }

    /// An attribute's value as part of a key.
    #[inline(always)]
    pub(crate) fn key_value(&self, attribute: Attribute) -> &'a str {
        let Spellings { ip_key, .. } = self.facts.spellings;
        self.parameter(attribute).unwrap_or_else(|| match attribute {
            Attribute::CLIENT => self.facts.client_key,
            Attribute::IP if !ip_key.is_empty() => ip_key,
            _ => self.of_request(attribute),
        })
    }

    #[inline]
    fn of_request(&self, attribute: Attribute) -> &'a str {
        let Facts { request, client, spellings, .. } = *self.facts;
        match attribute {
            Attribute::CLIENT => client,
            Attribute::METHOD => request.method_class.name().unwrap_or(&spellings.method),
            Attribute::PATH => self.path.folded,
            Attribute::IP if spellings.ip.is_empty() => request.ip,
            Attribute::IP => &spellings.ip,
            Attribute::TARGET => request.target,
            Attribute::RESOURCE => self.resource.map_or("", |resource| &resource.name),
            Attribute::COST => &spellings.cost,
            Attribute::DURATION_MS => &spellings.duration_ms,
            _ => self.facts.other(attribute),
        }
    }

    /// What the path gives an attribute.
    #[inline]
    pub(crate) fn parameter(&self, attribute: Attribute) -> Option<&'a str> {
        self.pattern
            .filter(|_| !self.facts.attributes.is_set_by_profiles(attribute))?
            .capture(attribute, self.path)
    }

    /// The `cost` that the request gives itself.
    #[inline]
    pub(crate) fn own_cost(&self) -> Result<Option<u64>, RequestError> {
        let in_path = self.parameter(Attribute::COST);
        in_path.map_or(self.facts.request.cost, Number::from_text).read("cost")
    }
}
