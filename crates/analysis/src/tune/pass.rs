//! One pass over the logs, which feeds each charge to the meters of its rule.

use tokenweir_core::{
    Gateway, Policy, Reason,
    driver::{Charge, Detail},
};
use tokenweir_logs::{LogError, Needs, Reading, RowSource};

use super::{
    meter::Meter,
    target::{Scope, Target},
};
use crate::add_needs;

/// What a pass found beside the meters' readings.
pub(super) struct Pass {
    pub(super) reading: Reading,
    pub(super) rows: u64,
    pub(super) unknown_rows: u64,
    /// For each rule, whether any one key was charged under two different overrides.
    pub(super) mixes_overrides: Vec<bool>,
}

#[derive(Clone, Default)]
struct Route {
    /// The targets of the rule, by their index.
    targets: Vec<(usize, Scope)>,
    /// For each key, the override under which it was last charged.
    overrides: Vec<Option<Scope>>,
    mixes_overrides: bool,
}

impl Route {
    fn note_override(&mut self, charge: &Charge) {
        let scope = Scope::Under(charge.override_index());
        self.overrides.resize(self.overrides.len().max(charge.slot() + 1), None);
        let last = self.overrides[charge.slot()].replace(scope);
        self.mixes_overrides |= last.is_some_and(|last| last != scope);
    }
}

/// Runs the first `most_rows` through `meters`, of which there is one for each of `targets`.
///
/// Every request that meets a rule counts for it, whatever the config's own amounts make of it.
pub(super) fn run<'a>(
    policy: &Policy,
    targets: impl Iterator<Item = &'a Target>,
    meters: &mut [Meter],
    rows: &mut impl RowSource,
    most_rows: u64,
) -> Result<Pass, LogError> {
    let mut routes = vec![Route::default(); policy.rules().len()];
    for (index, target) in targets.enumerate() {
        routes[target.rule].targets.push((index, target.scope));
    }
    let mut gateway = Gateway::new(policy.clone());
    let (mut seen, mut unknown_rows) = (0, 0);
    let reading = rows.scan(&add_needs(Needs::new(), policy), |row| {
        // A log that is still being written has grown since the first pass.
        if seen == most_rows {
            return Ok(());
        }
        let reason = row.settle(&mut gateway, Detail::Verdicts)?;
        seen += 1;
        unknown_rows += u64::from(reason == Reason::UnknownClient);
        for charge in gateway.bill().charges() {
            let route = &mut routes[charge.rule()];
            if route.targets.len() > 1 {
                route.note_override(charge);
            }
            for &(index, scope) in &route.targets {
                if scope == Scope::Whole || scope == Scope::Under(charge.override_index()) {
                    meters[index].charge(gateway.bill(), charge, row);
                }
            }
        }
        Ok(())
    })?;
    let mixes_overrides = routes.iter().map(|route| route.mixes_overrides).collect();
    Ok(Pass { reading, rows: seen, unknown_rows, mixes_overrides })
}
