//! One pass over some rows, under one config or several. Every report is made by such a pass.

use tokenweir_core::{
    Gateway, Policy, Reason, RequestError,
    driver::{Batch, Detail, Outcome},
};
use tokenweir_logs::{Chunk, ChunkVisitor, LogError, Needs, Reading, Refusal, Row, RowSource};

use crate::{
    Replayer,
    spread::{IfSpread, SpreadOrder, SpreadReplay},
};

/// Is told what becomes of each row of a [`replay_under`], in order for each config.
pub trait Observer: Clone {
    /// Whether it wants a [second total](Replayed::if_spread).
    const WANTS_SPREAD: bool = true;

    /// A row was decided under the config of this index.
    fn decided(&mut self, config: usize, outcome: &Outcome<'_>);

    /// A service answered a row of its decision log without its states, so no config decides it.
    fn undecided(&mut self, _answer: Reason) {}

    /// A config could not decide a row, so it is charged under none.
    fn refused(&mut self) {}

    /// Whether the rest of the rows need no deciding.
    fn has_enough(&self) -> bool {
        false
    }
}

/// What a pass has found, beside what its observer has.
#[derive(Debug)]
pub struct Replayed {
    /// How the logs were read.
    pub reading: Reading,
    /// The totals with each client's rows spread over their second, if all times are whole seconds.
    pub if_spread: Option<IfSpread>,
}

/// Decides all rows under each of `policies`. If a row turns up that belongs before those that have
/// been decided, `observer` is put back as it was, and the pass begins again.
pub fn replay_under<O: Observer, const N: usize>(
    policies: [&Policy; N],
    rows: &mut impl RowSource,
    needs: &Needs,
    observer: &mut O,
) -> Result<Replayed, LogError> {
    let mut pass = Pass {
        untouched: observer.clone(),
        observer,
        policies,
        states: States::new::<O>(policies),
    };
    let prepare = |chunk: &Chunk<'_>, prepared: &mut Prepared<N>| {
        prepared.fill(policies, chunk);
        if O::WANTS_SPREAD {
            prepared.spread.fill(chunk, &prepared.batches[0], &prepared.apart);
        }
    };
    let reading = rows.scan_chunks(needs, prepare, &mut pass)?;
    Ok(Replayed { reading, if_spread: pass.states.spread.and_then(SpreadReplay::finish) })
}

struct Pass<'a, O, const N: usize> {
    policies: [&'a Policy; N],
    observer: &'a mut O,
    untouched: O,
    states: States<N>,
}

struct States<const N: usize> {
    replayers: [Replayer; N],
    /// It is given up at the first time that is no whole second.
    spread: Option<SpreadReplay<N>>,
}

impl<const N: usize> States<N> {
    fn new<O: Observer>(policies: [&Policy; N]) -> Self {
        let gateways = || policies.map(|policy| Gateway::new(policy.clone()));
        let spread = O::WANTS_SPREAD.then(|| SpreadReplay::new(gateways()));
        Self { replayers: gateways().map(Replayer::new), spread }
    }
}

impl<O: Observer, const N: usize> ChunkVisitor for Pass<'_, O, N> {
    type Notes = Prepared<N>;
    const CAN_RESTART: bool = true;

    fn visit(
        &mut self,
        chunk: &Chunk<'_>,
        prepared: &mut Prepared<N>,
        mut next: usize,
    ) -> Result<(), Refusal> {
        let (Prepared { batches, apart, spread: order }, observer) =
            (prepared, &mut *self.observer);
        let States { replayers, spread } = &mut self.states;
        while next < chunk.row_count() && !observer.has_enough() {
            let stop = apart.get(apart.partition_point(|&index| index < next));
            let stop = stop.copied().unwrap_or(chunk.row_count());
            for (config, (replayer, batch)) in replayers.iter_mut().zip(&mut *batches).enumerate() {
                replayer.gateway.run_batch(
                    batch,
                    next..stop,
                    #[inline(always)]
                    |outcome| observer.decided(config, outcome),
                );
            }
            if stop < chunk.row_count() {
                decide_apart(replayers, &chunk.row(stop), observer)
                    .map_err(|error| Refusal(stop, error.into()))?;
            }
            next = stop + 1;
        }
        *spread = spread.take().and_then(|spread| spread.go_on(batches, order));
        Ok(())
    }

    fn restart(&mut self) {
        (*self.observer, self.states) = (self.untouched.clone(), States::new::<O>(self.policies));
    }
}

/// The rows of a chunk, as each config's batch.
struct Prepared<const N: usize> {
    batches: [Batch; N],
    /// The rows that a batch cannot run: they are at fault, or a decision log says more of them.
    apart: Vec<usize>,
    spread: SpreadOrder,
}

impl<const N: usize> Default for Prepared<N> {
    fn default() -> Self {
        let batches = std::array::from_fn(|_| Batch::default());
        Self { batches, apart: Vec::new(), spread: SpreadOrder::default() }
    }
}

impl<const N: usize> Prepared<N> {
    fn fill(&mut self, policies: [&Policy; N], chunk: &Chunk<'_>) {
        self.batches.iter_mut().for_each(Batch::clear);
        self.apart.clear();
        let mut index = 0;
        chunk.for_each_request(
            #[inline(always)]
            |request, mut is_apart| {
                for (batch, policy) in self.batches.iter_mut().zip(policies) {
                    is_apart |= batch.push(policy, request).is_err();
                }
                if is_apart {
                    self.apart.push(index);
                }
                index += 1;
            },
        );
    }
}

#[cold]
fn decide_apart(
    replayers: &mut [Replayer],
    row: &Row<'_>,
    observer: &mut impl Observer,
) -> Result<(), RequestError> {
    // Each must see the events before the row, whatever the others make of the row itself.
    let prepared = replayers.iter_mut().map(|replayer| replayer.prepare(row, Detail::Verdicts));
    prepared.fold(Ok(()), Result::and).inspect_err(|_| observer.refused())?;
    for (config, replayer) in replayers.iter_mut().enumerate() {
        match replayer.run(row) {
            Ok(outcome) => observer.decided(config, &outcome),
            Err(answer) if config == 0 => observer.undecided(answer.reason),
            Err(_) => {}
        }
    }
    Ok(())
}
