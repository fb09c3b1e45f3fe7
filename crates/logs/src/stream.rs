//! A log as a source for a merge: opened when its turn comes, with a guess at what is to come.

use std::{cell::Cell, collections::VecDeque};

use tokenweir_core::driver::CompactSort;

use crate::{
    Log, LogError,
    batch::Batch,
    findings::LogFacts,
    order::{Fingerprint, Order, Source, rank},
    pool::Pool,
    reader::{LogReader, Setup},
};

/// Rows wait at least until this many more have been read, from all open logs together.
const LEAST_WAITING_ROWS: usize = 32 << 10;

/// What the streams of one pass share.
pub(crate) struct Pass<'p, 'j> {
    pub(crate) setup: &'p Setup,
    pub(crate) pool: &'p Pool<'j>,
    pub(crate) open_logs: Cell<usize>,
}

/// What the start of a log shows.
#[derive(Clone, Copy)]
pub(crate) struct Start {
    pub(crate) log: usize,
    pub(crate) floor_ms: u64,
    pub(crate) order: Order,
}

/// Looks at the start of each log, and ranks them.
pub(crate) fn survey(logs: &[Log<'_>], setup: &Setup) -> Result<Vec<Start>, LogError> {
    let (mut starts, mut fingerprints) = (Vec::new(), Vec::new());
    for (index, log) in logs.iter().enumerate() {
        let mut reader = log.open(index, setup)?;
        let mut floor_ms = None;
        while floor_ms.is_none()
            && let Some(batch) = reader.next(&Pool::default(), 0)?
        {
            floor_ms = batch.order_ms.first().copied();
        }
        starts.push(Start { log: index, floor_ms: floor_ms.unwrap_or(0), order: reader.order() });
        fingerprints.push(reader.fingerprint());
    }
    let mut alike: Vec<usize> = (0..logs.len()).collect();
    alike.compact_sort_by_key(|&log| &fingerprints[log]);
    let alike =
        alike.chunk_by(|&a, &b| fingerprints[a] == fingerprints[b]).filter(|it| it.len() > 1);
    for index in alike.flatten().copied().collect::<Vec<_>>() {
        add_checksum(&mut fingerprints[index], &logs[index], setup)?;
    }
    let ranked = rank(&fingerprints, |log| &logs[log].name, &setup.options)?;
    Ok(ranked.into_iter().map(|log| starts[log]).collect())
}

fn add_checksum(
    fingerprint: &mut Fingerprint,
    log: &Log<'_>,
    setup: &Setup,
) -> Result<(), LogError> {
    let mut blocks = log.open(0, setup)?.blocks;
    blocks.keep_checksum();
    let unreadable = |cause| LogError::Read { log: log.name.clone(), cause };
    while blocks.next().map_err(unreadable)?.is_some() {}
    fingerprint.content = blocks.content();
    Ok(())
}

pub(crate) struct Stream<'p, 'j, 'a> {
    pass: &'p Pass<'p, 'j>,
    log: &'p Log<'a>,
    start: Start,
    reader: Option<Box<LogReader<'a>>>,
    /// For each of the last batches, its rows and the log's latest time before it.
    recent: VecDeque<(usize, u64)>,
    /// Once it is over: its index, and what it has shown.
    pub(crate) facts: Option<(usize, LogFacts)>,
}

impl<'p, 'j, 'a> Stream<'p, 'j, 'a> {
    pub(crate) fn new(pass: &'p Pass<'p, 'j>, logs: &'p [Log<'a>], start: Start) -> Self {
        let log = &logs[start.log];
        Self { pass, log, start, reader: None, recent: VecDeque::new(), facts: None }
    }

    fn remember(&mut self, rows: usize, latest_before_ms: u64) {
        self.recent.push_back((rows, latest_before_ms));
        let wanted = LEAST_WAITING_ROWS / self.pass.open_logs.get();
        while self.recent.iter().skip(1).map(|&(rows, _)| rows).sum::<usize>() > wanted {
            self.recent.pop_front();
        }
    }
}

impl Source for Stream<'_, '_, '_> {
    fn next(&mut self) -> Result<Option<Batch>, LogError> {
        let Pass { setup, pool, open_logs } = self.pass;
        let mut reader = match self.reader.take() {
            Some(reader) => reader,
            None => {
                open_logs.update(|count| count + 1);
                Box::new(self.log.open(self.start.log, setup)?)
            }
        };
        let latest_before_ms = reader.progress.latest_ms;
        let batch = reader.next(pool, pool.depth().div_ceil(open_logs.get()))?;
        self.remember(batch.as_ref().map_or(0, Batch::len), latest_before_ms);
        self.start.order = reader.order();
        if reader.is_over() {
            open_logs.update(|count| count - 1);
            self.facts = Some((self.start.log, reader.finish()?));
        } else {
            self.reader = Some(reader);
        }
        Ok(batch)
    }

    fn floor_ms(&self) -> Option<u64> {
        let Some(reader) = &self.reader else {
            return self.facts.is_none().then_some(self.start.floor_ms);
        };
        let (latest_ms, lag_ms) = (reader.progress.latest_ms, reader.progress.late.most_ms);
        let settled_ms = self.recent.front().map_or(0, |&(_, latest_ms)| latest_ms);
        Some(match self.start.order {
            // A row to come may well lag a little more than any has so far.
            Order::Time => settled_ms.min(latest_ms.saturating_sub(lag_ms + lag_ms / 4)),
            order => order.order_ms(latest_ms, 0),
        })
    }

    fn may_lag(&self) -> bool {
        self.start.order == Order::Time
    }
}
