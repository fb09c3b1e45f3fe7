//! What a resource costs once it is known how its request ended.

use alloc::vec::Vec;

use super::{Attribute, Condition, Context, Cost};
use crate::compact_sort::CompactSort;

/// A resource's `countIf` and `finalCost`, of which it has at least one.
#[derive(Clone, Debug)]
pub(crate) struct Finishing {
    pub(crate) count_if: Option<Condition>,
    pub(crate) final_cost: Option<Cost>,
    /// A finish that comes this long after its request, or later, changes nothing.
    pub(crate) within_ms: u64,
    /// Whether a proxy's calls go past the resource. They are refused otherwise.
    pub(crate) skips_behind_proxy: bool,
    /// The attributes that the two read, each once.
    pub(crate) reads: Vec<Attribute>,
}

impl Finishing {
    pub(crate) fn attributes_of(
        count_if: Option<&Condition>,
        cost: Option<&Cost>,
    ) -> Vec<Attribute> {
        let tested = count_if.into_iter().flat_map(Condition::predicates).filter_map(|it| it.reads);
        let mut all: Vec<_> = tested.chain(cost.into_iter().flat_map(Cost::reads)).collect();
        all.compact_sort();
        all.dedup();
        all
    }

    /// The cost of a request that was charged `first`. That stands where the outcome does not tell.
    pub(crate) fn cost(&self, outcome: &Context<'_>, first: u64) -> (u64, CostBasis) {
        let counts =
            self.count_if.as_ref().map_or(Some(true), |it| it.holds_as_far_as_known(outcome));
        match (counts, &self.final_cost) {
            (Some(true), Some(cost)) => {
                cost.of(outcome).map_or((first, CostBasis::Untold), |it| (it, CostBasis::FinalCost))
            }
            (Some(true), None) => (first, CostBasis::Counted),
            (Some(false), _) => (0, CostBasis::NotCounted),
            (None, _) => (first, CostBasis::Untold),
        }
    }
}

/// Why a resource costs what it does once its request has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CostBasis {
    /// `countIf` holds, and there is no `finalCost`.
    Counted,
    /// `countIf` does not hold.
    NotCounted,
    /// `finalCost` gave it.
    FinalCost,
    /// The outcome lacks what is needed, so the first cost stands.
    Untold,
    /// The request outlasted `finishWithin`, so the first cost stands.
    TooLate,
}
