use std::cmp::Reverse;
use std::rc::{Rc, Weak};

use tokenweir_analysis::{Observer, Origin};
use tokenweir_core::Policy;
use tokenweir_core::driver::CompactSort;
use tokenweir_core::driver::Outcome;
use tokenweir_web_model::protocol::{Change, Check, Comparison, Problem};

use crate::config::Config;
use crate::log::Log;
use crate::problems;
use crate::retries::replay_with_retries;
use crate::run::Run;

/// How many of the affected clients are named. The table's filter finds the rest.
const MAX_NAMED: usize = 100;

/// A pinned config. Its decisions are kept, so a moving slider costs one replay and not two.
pub(crate) struct Baseline {
    policy: Result<Policy, String>,
    kept: Option<Kept>,
}

/// Whether each request of a log passes in the end, with some retries.
struct Kept {
    log: Weak<Log>,
    retry: Vec<String>,
    passes: Rc<[bool]>,
}

impl Baseline {
    pub(crate) fn new((check, config): (Check, Option<Config>)) -> Self {
        let cause = || check.problems.into_iter().take(1).map(|problem| problem.cause).collect();
        Self { policy: config.map(|config| config.policy).ok_or_else(cause), kept: None }
    }

    pub(crate) fn policy(&self) -> Option<&Policy> {
        self.policy.as_ref().ok()
    }

    /// Finds who is decided differently in `run`, and lets its table list them.
    pub(crate) fn compare(&mut self, run: &mut Run) -> Result<Comparison, String> {
        run.passes_pinned = Some(self.passes(run)?);
        let mut changes = vec![Change::default(); run.clients.counts.len()];
        for row in 0..run.log.table.len() {
            if let Some((passes, client)) = run.passes_newly(row).zip(run.clients.of(row)) {
                let change = &mut changes[client];
                *if passes { &mut change.newly_allowed } else { &mut change.newly_denied } += 1;
            }
        }
        let total = Change {
            newly_denied: changes.iter().map(|change| change.newly_denied).sum(),
            newly_allowed: changes.iter().map(|change| change.newly_allowed).sum(),
        };
        let mut affected: Vec<_> =
            changes.into_iter().enumerate().filter(|(_, c)| *c != Change::default()).collect();
        affected.compact_sort_by_key(|(_, change)| {
            Reverse((change.newly_denied, change.newly_allowed))
        });
        let named = affected.iter().take(MAX_NAMED);
        let clients = named.map(|&(client, change)| (run.clients.name(client).into(), change));
        Ok(Comparison { total, affected: affected.len(), clients: clients.collect() })
    }

    fn passes(&mut self, Run { source, options, .. }: &Run) -> Result<Rc<[bool]>, String> {
        let fits = |it: &&Kept| it.log.as_ptr() == Rc::as_ptr(source) && it.retry == options.retry;
        if let Some(kept) = self.kept.as_ref().filter(fits) {
            return Ok(kept.passes.clone());
        }
        let mut passes = Passes(vec![false; source.table.len()]);
        replay_with_retries(&self.policy.clone()?, options, &source.table, &mut passes).map_err(
            |error| {
                let Problem { place, cause, .. } = problems::of_log(&error, source.has_one_file());
                place.map(|at| format!("line {}: ", at.line)).unwrap_or_default() + &cause
            },
        )?;
        let (log, retry) = (Rc::downgrade(source), options.retry.clone());
        Ok(self.kept.insert(Kept { log, retry, passes: passes.0.into() }).passes.clone())
    }
}

impl Run {
    /// Returns whether a request's last try passes, if under the pinned config it is the other way.
    pub(crate) fn passes_newly(&self, row: usize) -> Option<bool> {
        let (attempt, passes) = (self.log.try_of(row), self.verdicts.outcomes[row]?.passed());
        let passed = self.passes_pinned.as_ref()?[attempt.request as usize];
        (attempt.is_last && passes != passed).then_some(passes)
    }
}

#[derive(Clone)]
struct Passes(Vec<bool>);

impl Observer for Passes {
    const WANTS_SPREAD: bool = false;

    fn decided(&mut self, _config: usize, outcome: &Outcome<'_>, origin: Origin<'_>) {
        self.0[origin.number as usize] = outcome.reason.allows();
    }
}
