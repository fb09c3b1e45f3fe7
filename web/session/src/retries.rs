//! Clients that retry. Their tries become the rows of a longer log, which is then shown like any other.

use tokenweir_analysis::{Observer, Origin, ReplayOptions, Replayed, replay_under};
use tokenweir_core::driver::Outcome;
use tokenweir_core::{Policy, Reason};
use tokenweir_logs::{LogError, Needs, Table};
use tokenweir_web_model::words::grouped;

use crate::loading::MAX_ROWS;
use crate::log::Log;

/// One try of a logged request.
#[derive(Clone, Copy)]
pub(crate) struct Try {
    /// The request's row in the log as it was read.
    pub(crate) request: u32,
    /// How many of its tries came before.
    pub(crate) earlier: u8,
    pub(crate) is_last: bool,
}

impl Try {
    #[inline]
    pub(crate) fn only(request: usize) -> Self {
        Self { request: request as u32, earlier: 0, is_last: true }
    }
}

/// Replays all rows with nothing but the retries of `options`.
pub(crate) fn replay_with_retries(
    policy: &Policy,
    options: &ReplayOptions,
    mut table: &Table,
    observer: &mut impl Observer,
) -> Result<Replayed, LogError> {
    let mut only_retries = ReplayOptions::default();
    only_retries.retry.clone_from(&options.retry);
    let setup = only_retries.setup(&[policy], Needs::new().optional("path"), &mut table)?;
    replay_under([policy], &mut table, &setup, observer)
}

/// Returns the log of all tries under `policy`.
pub(crate) fn all_tries(
    policy: &Policy,
    options: &ReplayOptions,
    table: &Table,
) -> Result<(Log, Replayed), LogError> {
    let mut tries = Tries::default();
    let mut replayed = replay_with_retries(policy, options, table, &mut tries)?;
    if options.rows != Default::default() {
        // Every row's tries are needed above, and only those of the chosen rows are reported.
        let setup = options.setup(&[policy], Needs::new().optional("path"), &mut { table })?;
        replayed.retries =
            replay_under([policy], &mut { table }, &setup, &mut Tries::default())?.retries;
    }
    if tries.list.len() > MAX_ROWS {
        let most = grouped(MAX_ROWS as u64);
        let cause = format!(
            "with these retries there are more than {most} tries, which the page cannot hold"
        );
        return Err(LogError::TooLarge(cause));
    }
    let row = |(it, &time): (&Try, _)| (it.request as usize, (it.earlier > 0).then_some(time));
    let mut log = Log::new(table.rearranged(tries.list.iter().zip(&tries.times).map(row)));
    log.tries = tries.list;
    Ok((log, replayed))
}

#[derive(Clone, Default)]
struct Tries {
    list: Vec<Try>,
    times: Vec<u64>,
    /// For each request so far, how many tries it has had.
    counts: Vec<u8>,
}

impl Tries {
    fn add(&mut self, request: usize, time: u64, is_last: bool) {
        self.counts.resize(self.counts.len().max(request + 1), 0);
        if self.list.len() <= MAX_ROWS {
            self.list.push(Try { earlier: self.counts[request], is_last, ..Try::only(request) });
            self.times.push(time);
        }
        self.counts[request] += 1;
    }
}

impl Observer for Tries {
    const WANTS_SPREAD: bool = false;

    fn decided(&mut self, _config: usize, outcome: &Outcome<'_>, origin: Origin<'_>) {
        self.add(origin.number as usize, outcome.now_ms, true);
    }

    fn tried(&mut self, _config: usize, outcome: &Outcome<'_>, origin: Origin<'_>) {
        self.add(origin.number as usize, outcome.now_ms, false);
    }

    fn undecided(&mut self, _answer: Reason) {
        self.refused();
    }

    fn refused(&mut self) {
        self.add(self.counts.len(), 0, true);
    }
}
