//! Logs that are streamed: read, put in order and handed on, in memory that does not grow with them.

use std::{
    cell::Cell,
    collections::VecDeque,
    io::{self, Read},
};

use tokenweir_core::driver::CompactSort;

use crate::{
    Chunk, ChunkVisitor, LogError, Needs, ReadOptions, Reading, Refusal, RowSource, Table,
    TableBuilder,
    chunk::Chunker,
    findings::LogFacts,
    notices,
    order::{Merge, Order, Source, Spill, Step},
    pool::Pool,
    reader::{LogReader, Setup},
    reading::Skipped,
    source::visit_all,
    stream::{Pass, Start, Stream, survey},
};

type Opener<'a> = dyn Fn() -> io::Result<Box<dyn Read + 'a>> + Send + Sync + 'a;

/// A log that is opened whenever it is to be read, which may be several times.
pub struct Log<'a> {
    pub(crate) name: String,
    open: Box<Opener<'a>>,
}

impl<'a> Log<'a> {
    /// A log whose bytes `open` gives, from the start each time. `name` is what errors call it.
    pub fn new<R: Read + 'a>(
        name: impl Into<String>,
        open: impl Fn() -> io::Result<R> + Send + Sync + 'a,
    ) -> Self {
        Self { name: name.into(), open: Box::new(move || Ok(Box::new(open()?))) }
    }

    /// A log that is in memory.
    pub fn from_bytes(name: impl Into<String>, bytes: &'a [u8]) -> Self {
        Self::new(name, move || Ok(bytes))
    }

    fn bytes(&self) -> Result<Box<dyn Read + 'a>, LogError> {
        (self.open)().map_err(|cause| LogError::Read { log: self.name.clone(), cause })
    }

    pub(crate) fn open(&self, index: usize, setup: &Setup) -> Result<LogReader<'a>, LogError> {
        setup.open(index, &self.name, self.bytes()?)
    }
}

/// Logs whose rows come in order of time, whatever the order of the logs and of the rows in them.
///
/// A gateway log and a decision log each keep their own order. [`ReadOptions`] has other choices.
pub struct Logs<'a> {
    logs: Vec<Log<'a>>,
    options: ReadOptions,
    /// The rows, if they had to be sorted on disk, for further passes with the same needs.
    sorted: Option<Sorted>,
    /// Whether a pass has shown that they need not be.
    is_known_to_merge: bool,
}

struct Sorted {
    needs: Needs,
    spill: Spill,
    facts: Vec<LogFacts>,
}

impl<'a> Logs<'a> {
    /// The rows of `logs`, read with `options`.
    pub fn new(logs: impl IntoIterator<Item = Log<'a>>, options: ReadOptions) -> Self {
        Self { logs: logs.into_iter().collect(), options, sorted: None, is_known_to_merge: false }
    }

    /// Reads all rows into memory.
    #[doc(hidden)]
    pub fn load(&self, needs: &Needs) -> Result<Table, LogError> {
        let mut builder = TableBuilder::new(&self.options, needs, self.logs.len())?;
        for log in &self.logs {
            builder.open(&log.name, log.bytes()?)?;
            while builder.step()? {}
        }
        builder.finish()
    }

    /// Merges the logs as they are read. Gives up if their rows are too far out of order for that.
    fn stream<V: ChunkVisitor>(
        &self,
        setup: &Setup,
        starts: &[Start],
        annotate: &(impl Fn(&Chunk<'_>, &mut V::Notes) + Sync),
        visitor: &mut V,
    ) -> Result<Option<Reading>, LogError> {
        Pool::on_all_cores(|pool| {
            let pass = &Pass { setup, pool, open_logs: Cell::new(0) };
            let streams = starts.iter().map(|&start| Stream::new(pass, &self.logs, start));
            let mut merge = Merge::new(streams.collect());
            let Some(skipped) = self.hand_over(&mut merge, pool, annotate, visitor)? else {
                return Ok(None);
            };
            notices::reading(&facts_of(merge.sources), skipped, &setup.needs, &setup.options)
                .map(Some)
        })
    }

    fn sort(&self, setup: &Setup, starts: &[Start]) -> Result<Sorted, LogError> {
        Pool::on_all_cores(|pool| {
            let (pass, mut spill) = (&Pass { setup, pool, open_logs: Cell::new(0) }, Spill::new()?);
            let mut streams: Vec<_> =
                starts.iter().map(|&it| Stream::new(pass, &self.logs, it)).collect();
            for stream in &mut streams {
                while stream.floor_ms().is_some() {
                    stream.next()?.map_or(Ok(()), |batch| spill.add(batch))?;
                }
            }
            spill.end_run()?;
            Ok(Sorted { needs: Needs::clone(&setup.needs), spill, facts: facts_of(streams) })
        })
    }

    /// Shows the rows of a merge to `visitor`, and gives those that were skipped, unless the merge
    /// gives up.
    fn hand_over<'j, V: ChunkVisitor<Notes: 'j>>(
        &self,
        merge: &mut Merge<impl Source>,
        pool: &Pool<'j>,
        annotate: &'j (impl Fn(&Chunk<'_>, &mut V::Notes) + Sync),
        visitor: &mut V,
    ) -> Result<Option<Skipped>, LogError> {
        let (mut chunker, mut skipped) = (Chunker::default(), Skipped::default());
        let (mut annotating, mut spare_notes, mut step) = (VecDeque::new(), Vec::new(), Step::More);
        loop {
            while annotating.len() < pool.depth() {
                if let Some(runs) = chunker.ready.pop_front() {
                    let mut notes: V::Notes = spare_notes.pop().unwrap_or_default();
                    annotating.push_back(pool.submit(move || {
                        annotate(&Chunk::Runs(&runs), &mut notes);
                        (runs, notes)
                    }));
                } else if step == Step::More {
                    step = merge.step(|batch, rows| chunker.push(batch, rows))?;
                    match step {
                        Step::More => {}
                        Step::Done => chunker.cut(),
                        Step::TooFarOutOfOrder => return Ok(None),
                    }
                } else {
                    break;
                }
            }
            let Some(job) = annotating.pop_front() else { return Ok(Some(skipped)) };
            let (runs, mut notes) = pool.wait(job);
            let name = |log: usize| self.logs[log].name.as_str();
            visit_all(
                visitor,
                (&Chunk::Runs(&runs), &mut notes),
                &mut skipped,
                &self.options,
                name,
            )?;
            spare_notes.push(notes);
        }
    }
}

impl RowSource for Logs<'_> {
    fn options(&self) -> &ReadOptions {
        &self.options
    }

    fn scan_chunks<V: ChunkVisitor>(
        &mut self,
        needs: &Needs,
        annotate: impl Fn(&Chunk<'_>, &mut V::Notes) + Sync,
        visitor: &mut V,
    ) -> Result<Reading, LogError> {
        let sorted = match self.sorted.take().filter(|sorted| sorted.needs == *needs) {
            Some(sorted) => sorted,
            None => {
                let setup = &Setup::new(&self.options, needs)?;
                let starts = &survey(&self.logs, setup)?;
                let needs_rehearsal = !V::CAN_RESTART
                    && !self.is_known_to_merge
                    && starts.iter().any(|it| it.order == Order::Time);
                if !needs_rehearsal
                    || self.stream(setup, starts, &|_, ()| {}, &mut Rehearsal)?.is_some()
                {
                    match self.stream(setup, starts, &annotate, visitor)? {
                        Some(reading) => {
                            self.is_known_to_merge = true;
                            return Ok(reading);
                        }
                        None if V::CAN_RESTART => visitor.restart(),
                        None => return Err(changed_meanwhile()),
                    }
                }
                self.sort(setup, starts)?
            }
        };
        let reading = |skipped| notices::reading(&sorted.facts, skipped, needs, &self.options);
        reading(Skipped::default())?;
        let mut merge = Merge::new(sorted.spill.runs());
        let skipped =
            Pool::on_all_cores(|pool| self.hand_over(&mut merge, pool, &annotate, visitor))?;
        let reading = reading(skipped.expect("sorted runs are never out of order"));
        drop(merge);
        self.sorted = Some(sorted);
        reading
    }
}

/// Takes no notice of the rows, to learn whether they can be merged as they are read.
struct Rehearsal;

impl ChunkVisitor for Rehearsal {
    type Notes = ();
    const CAN_RESTART: bool = true;

    fn visit(&mut self, _: &Chunk<'_>, (): &mut (), _: usize) -> Result<(), Refusal> {
        Ok(())
    }
}

/// What each log has shown, in the order in which they were given.
fn facts_of(streams: Vec<Stream<'_, '_, '_>>) -> Vec<LogFacts> {
    let mut facts: Vec<_> = streams.into_iter().filter_map(|stream| stream.facts).collect();
    facts.compact_sort_by_key(|&(log, _)| log);
    facts.into_iter().map(|(_, facts)| facts).collect()
}

fn changed_meanwhile() -> LogError {
    LogError::Options("a log changed while it was read: run this again, on a copy of it".to_owned())
}
