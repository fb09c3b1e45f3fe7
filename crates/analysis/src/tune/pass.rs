//! One pass over the logs, which feeds each charge to the meters of its rule.

use tokenweir_core::{Policy, Reason, driver::Outcome};
use tokenweir_logs::{LogError, Needs, Reading, RowSource};

use super::{
    meter::Meter,
    target::{Scope, Target},
};
use crate::{Observer, replay_under};

/// What a pass found.
pub(super) struct Pass {
    pub(super) meters: Vec<Meter>,
    pub(super) reading: Reading,
    pub(super) rows: u64,
    pub(super) unknown_rows: u64,
    /// A metered rule whose costs a decision log settles only for the requests that passed.
    pub(super) unsettled_rule: Option<usize>,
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
    fn note_override(&mut self, slot: usize, scope: Scope) {
        self.overrides.resize(self.overrides.len().max(slot + 1), None);
        let last = self.overrides[slot].replace(scope);
        self.mixes_overrides |= last.is_some_and(|last| last != scope);
    }
}

/// Runs the first `most_rows` through `meters`, of which there is one for each of `targets`.
///
/// Every request that meets a rule counts for it, whatever the config's own amounts make of it.
pub(super) fn run<'a>(
    policy: &Policy,
    targets: impl Iterator<Item = &'a Target>,
    meters: Vec<Meter>,
    needs: &Needs,
    rows: &mut impl RowSource,
    most_rows: u64,
) -> Result<Pass, LogError> {
    let mut routes = vec![Route::default(); policy.rules().len()];
    for (index, target) in targets.enumerate() {
        routes[target.rule].targets.push((index, target.scope));
    }
    let mut metering = Metering {
        policy,
        has_finishes: policy.finishing_resources().next().is_some(),
        routes,
        meters,
        most_rows,
        rows: 0,
        unknown_rows: 0,
        unsettled_rule: None,
    };
    let reading = replay_under([policy], rows, needs, &mut metering)?.reading;
    let Metering { routes, meters, rows, unknown_rows, unsettled_rule, .. } = metering;
    let mixes_overrides = routes.iter().map(|route| route.mixes_overrides).collect();
    Ok(Pass { meters, reading, rows, unknown_rows, unsettled_rule, mixes_overrides })
}

#[derive(Clone)]
struct Metering<'p> {
    policy: &'p Policy,
    has_finishes: bool,
    unsettled_rule: Option<usize>,
    routes: Vec<Route>,
    meters: Vec<Meter>,
    most_rows: u64,
    rows: u64,
    unknown_rows: u64,
}

impl Observer for Metering<'_> {
    const WANTS_SPREAD: bool = false;

    #[inline(always)]
    fn decided(&mut self, _config: usize, outcome: &Outcome<'_>) {
        if self.has_enough() {
            return;
        }
        self.rows += 1;
        self.unknown_rows += u64::from(outcome.reason == Reason::UnknownClient);
        if self.has_finishes {
            self.meters.iter_mut().for_each(|meter| meter.finish_until(outcome.now_ms));
        }
        for (charge, answer) in outcome.settled() {
            let rule = &self.policy.rules()[charge.rule as usize];
            let route = &mut self.routes[charge.rule as usize];
            let in_force = Scope::Under((charge.variant as usize).checked_sub(1));
            if self.has_finishes && !route.targets.is_empty() && outcome.bill.awaits_finish(charge)
            {
                self.unsettled_rule = Some(charge.rule as usize);
            }
            if route.targets.len() > 1 {
                route.note_override(answer.slot as usize, in_force);
            }
            for &(index, scope) in &route.targets {
                if scope == Scope::Whole || scope == in_force {
                    self.meters[index].charge(rule, charge, answer.slot as usize, outcome);
                }
            }
        }
    }

    #[inline]
    fn has_enough(&self) -> bool {
        self.rows >= self.most_rows
    }
}
