//! Counts for each resource that blocks.

use std::collections::BTreeMap;

use tokenweir_core::{
    Policy,
    driver::{KeyMap, Outcome},
};

use super::BlockReport;

#[derive(Clone, Debug)]
pub(super) struct Blocks {
    policy: Policy,
    /// By a resource's index, each client's requests that it denied or would have.
    denied: BTreeMap<u32, KeyMap<u64>>,
}

impl Blocks {
    pub(super) fn new(policy: &Policy) -> Self {
        Self { policy: policy.clone(), denied: BTreeMap::new() }
    }

    #[inline(always)]
    pub(super) fn count(&mut self, outcome: &Outcome<'_>) {
        let Self { policy, denied } = self;
        for index in outcome.shadow_blockers(policy).chain(outcome.blocker_index(policy)) {
            *denied.entry(index).or_default().get_or_default(outcome.bill.client) += 1;
        }
    }

    /// The reports on the shadow blocks, or else on those that are enforced.
    pub(super) fn reports(&self, of_shadows: bool) -> BTreeMap<String, BlockReport> {
        let report = |index| {
            let counts = self.denied.get(&index).into_iter().flat_map(KeyMap::iter);
            let clients: BTreeMap<_, _> = counts.map(|(id, &count)| (id.text(), count)).collect();
            BlockReport { denied: clients.values().sum(), clients }
        };
        let chosen = self.policy.blocks().filter(|&(.., is_shadow)| is_shadow == of_shadows);
        chosen.map(|(index, name, _)| (name.to_owned(), report(index))).collect()
    }
}
