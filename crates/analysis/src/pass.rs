//! One pass over some rows, under one config or several. Every report is made by such a pass.

use tokenweir_core::{Gateway, Policy, RequestError, driver::Detail};
use tokenweir_logs::{
    Chunk, ChunkVisitor, LogError, Needs, Notice, NoticeKind, Reading, Refusal, RowSource,
};

use crate::{
    Observer, Origin, Replayer, RetryReport,
    observer::Source,
    prepared::Prepared,
    retries::{Retries, Retry, RetryTally, Wait},
    selection::{Lens, Marks},
    spread::{IfSpread, SpreadReplay},
};

/// What a pass reads of each row, which rows it reports, and how their clients react.
pub struct Setup {
    /// What it reads of each row.
    pub needs: Needs,
    pub(crate) lens: Lens,
    pub(crate) waits: Vec<Wait>,
}

impl Setup {
    /// Reports every row, and tries none again.
    pub fn plain(needs: Needs) -> Self {
        Self { needs, lens: Lens::default(), waits: Vec::new() }
    }

    pub(crate) fn through((lens, needs): (Lens, Needs)) -> Self {
        Self { lens, ..Self::plain(needs) }
    }
}

/// What a pass has found, beside what its observer has.
#[derive(Debug)]
pub struct Replayed {
    /// How the logs were read.
    pub reading: Reading,
    /// The totals with each client's rows spread over their second, if all times are whole seconds.
    pub if_spread: Option<IfSpread>,
    /// How many rows were not chosen, if there was a choice.
    pub left_out_rows: Option<u64>,
    /// One for each config, if rows were tried again.
    pub retries: Vec<RetryReport>,
}

/// Decides all rows under each of `policies`. If a row turns up that belongs before those that have
/// been decided, `observer` is put back as it was, and the pass begins again.
pub fn replay_under<O: Observer, const N: usize>(
    policies: [&Policy; N],
    rows: &mut impl RowSource,
    setup: &Setup,
    observer: &mut O,
) -> Result<Replayed, LogError> {
    let states = States::new::<O>(policies, setup);
    let mut pass = Pass { untouched: observer.clone(), observer, policies, setup, states };
    let prepare = |chunk: &Chunk<'_>, prepared: &mut Prepared<N>| {
        prepared.fill(policies, setup, chunk);
        if O::WANTS_SPREAD && setup.waits.is_empty() {
            prepared.spread.fill(chunk, &prepared.batches[0], &prepared.apart);
        }
    };
    let mut reading = rows.scan_chunks(&setup.needs, prepare, &mut pass)?;
    pass.retry_until(u64::MAX);

    let States { runs, spread, rows, left_out, .. } = pass.states;
    let none_chosen = (rows > 0 && left_out == rows).then(|| "no row was chosen".to_owned());
    let remarks = setup.lens.warnings().cloned().chain(none_chosen);
    reading.notices.extend(remarks.map(|it| Notice::new(NoticeKind::Selection, it)));
    let retries = runs.into_iter().filter(|_| !setup.waits.is_empty());
    Ok(Replayed {
        reading,
        if_spread: spread.and_then(SpreadReplay::finish),
        left_out_rows: setup.lens.chooses().then_some(left_out),
        retries: retries.map(|run| run.tally.into_report()).collect(),
    })
}

struct Pass<'a, O, const N: usize> {
    policies: [&'a Policy; N],
    setup: &'a Setup,
    observer: &'a mut O,
    untouched: O,
    states: States<'a, N>,
}

struct States<'a, const N: usize> {
    runs: [Run<'a>; N],
    /// It is given up at the first time that is no whole second.
    spread: Option<SpreadReplay<N>>,
    /// The rows of the chunks that are done, and how many of those were not chosen.
    rows: u64,
    left_out: u64,
}

/// The replay under one config.
struct Run<'a> {
    replayer: Replayer,
    retries: Retries<'a>,
    tally: RetryTally,
}

impl<'a, const N: usize> States<'a, N> {
    fn new<O: Observer>(policies: [&Policy; N], setup: &'a Setup) -> Self {
        let gateways = || policies.map(|policy| Gateway::new(policy.clone()));
        let spread = O::WANTS_SPREAD.then(|| SpreadReplay::new(gateways()));
        let runs = gateways().map(|gateway| Run {
            replayer: Replayer::new(gateway),
            retries: Retries::new(&setup.waits),
            tally: RetryTally::default(),
        });
        Self { runs, spread, rows: 0, left_out: 0 }
    }
}

impl<O: Observer, const N: usize> ChunkVisitor for Pass<'_, O, N> {
    type Notes = Prepared<N>;
    const CAN_RESTART: bool = true;
    const NEEDS_WHOLE_TIMES: bool = O::WANTS_SPREAD;

    fn visit(
        &mut self,
        chunk: &Chunk<'_>,
        prepared: &mut Prepared<N>,
        mut next: usize,
    ) -> Result<(), Refusal> {
        let Prepared { batches, apart, marks, spread: order } = prepared;
        let (marks, first_number) = (&*marks, self.states.rows);
        let mut stops = apart[apart.partition_point(|&index| index < next)..].iter().copied();
        while next < chunk.row_count() {
            let stop = stops.next().unwrap_or(chunk.row_count());
            for (config, (run, batch)) in self.states.runs.iter_mut().zip(&mut *batches).enumerate()
            {
                let (observer, mut index) = (&mut *self.observer, next);
                run.replayer.gateway.run_batch(
                    batch,
                    next..stop,
                    #[inline(always)]
                    |outcome| {
                        if marks.is_chosen(index) {
                            let source = Source::Chunk(chunk, marks, index);
                            let number = first_number + index as u64;
                            observer.decided(config, outcome, Origin { number, source });
                        }
                        index += 1;
                    },
                );
            }
            if stop < chunk.row_count() {
                self.decide_apart(chunk, marks, stop)
                    .map_err(|error| Refusal(stop, error.into()))?;
            }
            next = stop + 1;
        }
        let States { runs, spread, rows, left_out } = &mut self.states;
        *spread = spread.take().and_then(|spread| spread.go_on(batches, order, marks));
        *rows += chunk.row_count() as u64;
        *left_out += marks.left_out();
        self.observer.passed(*rows, &runs[0].replayer);
        Ok(())
    }

    fn restart(&mut self) {
        *self.observer = self.untouched.clone();
        self.states = States::new::<O>(self.policies, self.setup);
    }
}

impl<O: Observer, const N: usize> Pass<'_, O, N> {
    #[inline(never)]
    fn decide_apart(
        &mut self,
        chunk: &Chunk<'_>,
        marks: &Marks,
        index: usize,
    ) -> Result<(), RequestError> {
        let (row, number) = (&chunk.row(index), self.states.rows + index as u64);
        if !row.continues_a_call() {
            self.retry_until(row.timestamp_ms());
        }
        let Self { states: States { runs, .. }, observer, setup, .. } = self;
        // Each must see the events before the row, whatever the others make of the row itself.
        let prepared = runs.iter_mut().map(|run| run.replayer.prepare(row, Detail::Verdicts));
        prepared.fold(Ok(()), Result::and).inspect_err(|_| observer.refused())?;
        for (config, Run { replayer, retries, tally }) in runs.iter_mut().enumerate() {
            let outcome = match replayer.run(row) {
                Ok(outcome) => outcome,
                Err(answer) if config == 0 && marks.is_chosen(index) => {
                    observer.undecided(answer.reason);
                    continue;
                }
                Err(_) => continue,
            };
            let is_retried = retries.follow(&outcome, (row, number), (marks, index));
            if !marks.is_chosen(index) {
                continue;
            } else if !setup.waits.is_empty() {
                tally.count(&outcome, None);
            }
            let origin = Origin { number, source: Source::Chunk(chunk, marks, index) };
            match is_retried {
                true => observer.tried(config, &outcome, origin),
                false => observer.decided(config, &outcome, origin),
            }
        }
        Ok(())
    }

    fn retry_until(&mut self, now_ms: u64) {
        for (config, Run { replayer, retries, tally }) in self.states.runs.iter_mut().enumerate() {
            let report = |replayer: &Replayer, retry: &Retry, is_last: bool| {
                let (Some(shares), outcome) = (&retry.shares, replayer.outcome()) else { return };
                tally.count(&outcome, Some(retry));
                let request = retry.request.as_request();
                let origin =
                    Origin { number: retry.number, source: Source::Apart(&request, shares) };
                match is_last {
                    true => self.observer.decided(config, &outcome, origin),
                    false => self.observer.tried(config, &outcome, origin),
                }
            };
            retries.decide_until(now_ms, (replayer, Detail::Verdicts), report);
        }
    }
}
