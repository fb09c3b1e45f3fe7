//! Which parts of a request line choose the limits, for callers that may not be told them.

use alloc::vec::Vec;

use super::{Attribute, Condition, Parts, Policy};
use crate::Request;

const REQUEST_LINE: [Attribute; 2] = [Attribute::PATH, Attribute::METHOD];

/// The parts of [`REQUEST_LINE`] that conditions take from requests.
#[derive(Clone, Copy)]
pub(super) struct Routing {
    /// By the resources that a request can name, and so go past the matching of.
    by_resources: [bool; 2],
    /// By overrides, actions and derived attributes, which apply in any case.
    by_others: [bool; 2],
}

impl Routing {
    pub(super) fn of(Parts { attributes, resources, rules, derived, .. }: &Parts) -> Self {
        let read_by = |conditions: &[&Condition]| {
            REQUEST_LINE.map(|part| {
                !attributes.is_set_by_profiles(part) && conditions.iter().any(|it| it.reads(part))
            })
        };
        let overrides = rules.iter().flat_map(|rule| &rule.overrides).map(|it| &it.condition);
        let actions = resources.iter().filter(|it| it.action.is_some()).map(|it| &it.condition);
        let by_others = read_by(&overrides.chain(actions).collect::<Vec<_>>());
        let derives_from =
            |part| !attributes.is_set_by_profiles(part) && derived.iter().any(|it| it.reads(part));
        Self {
            by_resources: read_by(&resources.iter().map(|it| &it.condition).collect::<Vec<_>>()),
            by_others: [0, 1].map(|at| by_others[at] || derives_from(REQUEST_LINE[at])),
        }
    }
}

impl Policy {
    /// `path` or `method`, if a condition reads it and `request` has none.
    #[doc(hidden)]
    pub fn missing_for_routing(&self, request: &Request<'_>) -> Option<&'static str> {
        let Routing { by_resources, by_others } = self.0.routing;
        let is_read = |at: usize| by_others[at] || by_resources[at] && request.resource.is_empty();
        let mut parts =
            [("path", request.path), ("method", request.method)].into_iter().enumerate();
        parts.find_map(|(at, (name, value))| (value.is_empty() && is_read(at)).then_some(name))
    }
}
