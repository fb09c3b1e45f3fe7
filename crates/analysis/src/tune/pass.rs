//! One pass over the logs, which feeds each charge to the meters of its rule.

use tokenweir_core::{
    Gateway, Policy, Reason,
    driver::{Charge, Detail, LoneCharge},
};
use tokenweir_logs::{Halt, LogError, Needs, Reading, Row, RowSource, Visitor};

use super::{
    meter::{Meter, Source},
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
    let metering = Metering { routes, meters };
    let gateway = Gateway::new(policy.clone());
    let mut run = Run { gateway, metering, most_rows, rows: 0, unknown_rows: 0 };
    let reading = rows.scan_resolved(&add_needs(Needs::new(), policy), policy, &mut run)?;
    let mixes_overrides = run.metering.routes.iter().map(|route| route.mixes_overrides).collect();
    Ok(Pass { reading, rows: run.rows, unknown_rows: run.unknown_rows, mixes_overrides })
}

struct Metering<'m> {
    routes: Vec<Route>,
    meters: &'m mut [Meter],
}

impl Metering<'_> {
    #[inline(always)]
    fn charge(&mut self, charge: &Charge, source: &Source<'_>) {
        let route = &mut self.routes[charge.rule()];
        if route.targets.len() > 1 {
            route.note_override(charge);
        }
        for &(index, scope) in &route.targets {
            if scope == Scope::Whole || scope == Scope::Under(charge.override_index()) {
                self.meters[index].charge(charge, source);
            }
        }
    }
}

struct Run<'m> {
    gateway: Gateway,
    metering: Metering<'m>,
    most_rows: u64,
    rows: u64,
    unknown_rows: u64,
}

impl Visitor for Run<'_> {
    #[inline]
    fn gateway(&mut self) -> &mut Gateway {
        &mut self.gateway
    }

    #[inline(always)]
    fn lone_charge(&mut self, lone: &LoneCharge<'_>, time: u64) -> bool {
        if self.rows < self.most_rows {
            let (charge, _) = self.gateway.settle_lone(lone, time);
            self.rows += 1;
            self.metering.charge(&charge, &Source::Lone(lone, time));
        }
        true
    }

    fn row(&mut self, row: &Row<'_>) -> Result<(), Halt> {
        if self.rows < self.most_rows {
            let reason = row.settle(&mut self.gateway, Detail::Verdicts)?;
            self.rows += 1;
            self.unknown_rows += u64::from(reason == Reason::UnknownClient);
            let bill = self.gateway.bill();
            bill.charges()
                .iter()
                .for_each(|charge| self.metering.charge(charge, &Source::Row(row, bill)));
        }
        Ok(())
    }
}
