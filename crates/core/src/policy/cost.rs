//! What a resource charges for a request.

use alloc::{format, vec, vec::Vec};

use smol_str::SmolStr;

use super::{Attribute, Context};
use crate::{
    Request, RequestError,
    compact_sort::CompactSort,
    request::{MethodClass, Number},
    text::Quoted,
};

#[derive(Clone, Debug)]
pub(crate) enum Cost {
    /// The request's own `cost`, else 1.
    Requested,
    Fixed(u64),
    ByMethod(MethodCosts),
    /// Attributes, each with its weight.
    Sum(Vec<(Attribute, u64)>),
}

impl Cost {
    #[inline(always)]
    pub(crate) fn of(&self, context: &Context<'_>) -> Result<u64, RequestError> {
        match self {
            Self::Requested => Ok(context.own_cost()?.unwrap_or(1)),
            Self::Fixed(cost) => Ok(*cost),
            Self::ByMethod(costs) => Ok(costs.of(context.facts.request)),
            Self::Sum(terms) => sum(terms, context),
        }
    }

    /// The attributes that it goes by.
    pub(super) fn reads(&self) -> Vec<Attribute> {
        match self {
            Self::Requested => vec![Attribute::COST],
            Self::Fixed(_) => Vec::new(),
            Self::ByMethod(_) => vec![Attribute::METHOD],
            Self::Sum(terms) => terms.iter().map(|&(attribute, _)| attribute).collect(),
        }
    }

    /// The costs that the config itself sets.
    pub(crate) fn stated(&self) -> Vec<u64> {
        match self {
            Self::Requested => vec![1],
            Self::Fixed(cost) => vec![*cost],
            Self::ByMethod(costs) => {
                costs.listed.iter().map(|(_, cost)| *cost).chain([costs.default]).collect()
            }
            Self::Sum(_) => Vec::new(),
        }
    }
}

fn sum(terms: &[(Attribute, u64)], context: &Context<'_>) -> Result<u64, RequestError> {
    terms.iter().try_fold(0u64, |sum, &(term, weight)| {
        let name = context.facts.attributes.name(term);
        let Some(value) = Number::from_text(context.value(term)).read(name)? else {
            let resource = Quoted(context.resource.map_or("", |resource| &resource.name));
            let message =
                format!("{} is missing, and the cost of {resource} needs it", Quoted(name));
            return Err(RequestError::new(name, message, None));
        };
        Ok(sum.saturating_add(value.saturating_mul(weight)))
    })
}

#[derive(Clone, Debug)]
pub(crate) struct MethodCosts {
    /// In upper case.
    listed: Vec<(SmolStr, u64)>,
    pub(super) default: u64,
    by_class: [u64; MethodClass::NAMES.len()],
}

impl MethodCosts {
    pub(crate) fn new(listed: Vec<(SmolStr, u64)>, default: u64) -> Self {
        let mut costs = Self { listed, default, by_class: Default::default() };
        costs.by_class = MethodClass::NAMES.map(|method| costs.search(method));
        costs
    }

    #[inline]
    fn of(&self, request: &Request<'_>) -> u64 {
        let of_class = self.by_class.get(request.method_class as usize);
        of_class.copied().unwrap_or_else(|| self.search(request.method))
    }

    /// Whether it says what a request with no method costs.
    pub(super) fn lists_missing(&self) -> bool {
        self.listed.iter().any(|(method, _)| method.is_empty())
    }

    /// The methods that do not cost the default, sorted.
    pub(super) fn exceptions(&self) -> Vec<(&str, u64)> {
        let methods = self.listed.iter().map(|(method, _)| method.as_str()).chain(["HEAD"]);
        let mut costs: Vec<_> = methods.map(|method| (method, self.search(method))).collect();
        costs.retain(|&(_, cost)| cost != self.default);
        costs.compact_sort();
        costs.dedup();
        costs
    }

    fn search(&self, method: &str) -> u64 {
        match self.listed.iter().find(|(listed, _)| listed.eq_ignore_ascii_case(method)) {
            Some((_, cost)) => *cost,
            // Servers answer HEAD by their GET route.
            None if method == "HEAD" => self.search("GET"),
            None => self.default,
        }
    }
}
