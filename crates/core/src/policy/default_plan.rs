//! Putting the clients that a config does not list on a plan.

use alloc::{format, string::String, sync::Arc, vec, vec::Vec};

use smol_str::SmolStr;

use super::{Clause, Policy};
use crate::compact_sort::CompactSort;
use crate::text::{Quoted, did_you_mean};

/// The name given to [`Policy::with_default_plan`] is no plan of the config.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the config has no plan {}{}", Quoted(&self.name), self.hint)]
pub struct UnknownPlan {
    name: String,
    hint: String,
}

impl Policy {
    /// Lets in every client that is not listed, with `plan` as its profile's plan.
    pub fn with_default_plan(self, plan: &str) -> Result<Self, UnknownPlan> {
        let name = if self.is_plan_file() { plan.to_lowercase() } else { plan.into() };
        let plans = self.plan_names();
        if !plans.contains(&name.as_str()) {
            let hint = did_you_mean(&name, plans).map(|hint| format!(" ({hint})"));
            return Err(UnknownPlan { name: plan.into(), hint: hint.unwrap_or_default() });
        }
        let mut parts = Arc::unwrap_or_clone(self.0).parts;
        parts.id = parts.id.with(&name);
        let attribute = parts.attributes.set_by_profiles("plan");
        parts.clients.set_unlisted_profile(vec![(attribute, name.into())]);
        parts.denies_unknown_clients = false;
        Ok(Self::new(parts))
    }

    /// Every value of `plan` that a profile sets or a condition names, in order.
    #[doc(hidden)]
    pub fn plan_names(&self) -> Vec<&str> {
        let Some(plan) = self.attributes().find("plan") else { return Vec::new() };
        let of_overrides = self.rules().iter().flat_map(|r| &r.overrides).map(|o| &o.condition);
        let conditions = self.resources().iter().map(|r| &r.condition).chain(of_overrides);
        let clauses = conditions.flat_map(|condition| &condition.clauses);
        let named = clauses.flat_map(Clause::listed_values).filter(|&(it, _)| it == plan);
        let mut names: Vec<&str> =
            named.flat_map(|(_, values)| values).map(SmolStr::as_str).collect();
        names.extend(self.clients().profiles().iter().map(|profile| profile.get(plan)));
        names.retain(|name| !name.is_empty());
        names.compact_sort();
        names.dedup();
        names
    }
}
