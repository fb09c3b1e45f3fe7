//! Where an analysis gets its rows from.

use std::{
    io::{self, Read},
    mem,
    sync::{
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
    thread,
};

use tokenweir_core::{Gateway, Policy, driver::LoneCharge};

use crate::{
    Batch, Halt, LogError, LogReader, Needs, ReadOptions, Reading, Row, Table, TableBuilder,
    batch::Resolved, reading::Skipped,
};

/// How far reading may run ahead of the visitor.
const BATCHES_IN_FLIGHT: usize = 6;

/// How many rows have their states looked up together.
const ROWS_LOCATED_TOGETHER: usize = 64;

/// Rows that can be gone through, as often as needed.
pub trait RowSource {
    /// Shows each row to `visit`, in order and with the attributes in `needs`.
    /// A row that `visit` refuses is a bad row like any other.
    fn scan(
        &mut self,
        needs: &Needs,
        visit: impl FnMut(&Row<'_>) -> Result<(), Halt>,
    ) -> Result<Reading, LogError>;

    /// Like [`Self::scan`], and may resolve rows under `policy` ahead, many at a time.
    #[doc(hidden)]
    fn scan_resolved(
        &mut self,
        needs: &Needs,
        _policy: &Policy,
        visitor: &mut impl Visitor,
    ) -> Result<Reading, LogError> {
        self.scan(needs, |row| visitor.row(row))
    }
}

/// Gets each row in order: resolved, or else as it is.
#[doc(hidden)]
pub trait Visitor {
    /// The gateway that the charges are for.
    fn gateway(&mut self) -> &mut Gateway;

    /// Takes a row that comes to one charge, or says `false` to get it as it is.
    fn lone_charge(&mut self, charge: &LoneCharge<'_>, timestamp_ms: u64) -> bool;

    /// Takes any other, or refuses it.
    fn row(&mut self, row: &Row<'_>) -> Result<(), Halt>;
}

type Opener<'a> = dyn Fn() -> io::Result<Box<dyn Read + 'a>> + Send + Sync + 'a;

/// A log that is opened when its turn comes, and again for each further pass.
pub struct Log<'a> {
    name: String,
    open: Box<Opener<'a>>,
}

impl<'a> Log<'a> {
    /// A log whose bytes `open` gives. `name` is what errors call it.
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

    fn open(&self) -> Result<Box<dyn Read + 'a>, LogError> {
        (self.open)().map_err(|cause| LogError::Read { log: self.name.clone(), cause })
    }
}

/// Logs that are read in the order given. They are streamed, unless they are to be sorted.
pub struct Logs<'a> {
    logs: Vec<Log<'a>>,
    options: ReadOptions,
    sorted: Option<Table>,
}

impl<'a> Logs<'a> {
    /// The rows of `logs`, read with `options`.
    pub fn new(logs: impl IntoIterator<Item = Log<'a>>, options: ReadOptions) -> Self {
        Self { logs: logs.into_iter().collect(), options, sorted: None }
    }

    /// Reads all rows into memory.
    #[doc(hidden)]
    pub fn load(&self, needs: &Needs) -> Result<Table, LogError> {
        let mut builder = TableBuilder::new(&self.options, needs)?;
        for log in &self.logs {
            builder.open(&log.name, log.open()?)?;
            while builder.step()? {}
        }
        Ok(builder.finish())
    }

    /// Hands each batch to `take`, which may leave another in its place.
    fn read(
        &self,
        needs: &Needs,
        mut take: impl FnMut(&mut Batch) -> Result<(), LogError>,
    ) -> Result<Reading, LogError> {
        let (mut reader, mut batch) = (LogReader::new(&self.options, needs)?, Batch::new());
        for log in &self.logs {
            reader.open(&log.name, log.open()?)?;
            while reader.read(&mut batch)? {
                take(&mut batch)?;
            }
        }
        Ok(reader.finish())
    }

    /// Like [`Self::read`], with the reading and parsing on a thread of their own. What `note` makes
    /// of a batch goes to `take` with it, and is made by whichever thread has time to spare.
    fn read_ahead<Notes: Default + Send>(
        &self,
        needs: &Needs,
        note: &(impl Fn(&Batch, &mut Notes) + Sync),
        mut take: impl FnMut(&Batch, &mut Notes) -> Result<(), LogError>,
    ) -> Result<Reading, LogError> {
        if cfg!(target_family = "wasm") {
            return self.read_here(needs, note, take);
        }
        let waiting = &AtomicUsize::new(0);
        thread::scope(|scope| {
            let (send_full, full) = mpsc::sync_channel(BATCHES_IN_FLIGHT);
            let (send_spent, spent) = mpsc::channel::<(Batch, Notes)>();
            let reader = thread::Builder::new().spawn_scoped(scope, move || {
                self.read(needs, |batch| {
                    let (next, mut notes) = spent.try_recv().unwrap_or_default();
                    let batch = mem::replace(batch, next);
                    let is_ahead = waiting.fetch_add(1, Relaxed) >= BATCHES_IN_FLIGHT / 2;
                    if is_ahead {
                        note(&batch, &mut notes);
                    }
                    // Nobody sees this error: the other thread has one of its own.
                    send_full
                        .send((batch, notes, is_ahead))
                        .map_err(|_| LogError::Write(io::ErrorKind::BrokenPipe.into()))
                })
            });
            // A process can run out of threads.
            let Ok(reader) = reader else { return self.read_here(needs, note, take) };
            for (batch, mut notes, is_noted) in full {
                waiting.fetch_sub(1, Relaxed);
                if !is_noted {
                    note(&batch, &mut notes);
                }
                take(&batch, &mut notes)?;
                // A reader that has finished wants no more batches.
                send_spent.send((batch, notes)).ok();
            }
            reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// Like [`Self::read_ahead`], on this thread alone.
    fn read_here<Notes: Default>(
        &self,
        needs: &Needs,
        note: &impl Fn(&Batch, &mut Notes),
        mut take: impl FnMut(&Batch, &mut Notes) -> Result<(), LogError>,
    ) -> Result<Reading, LogError> {
        let mut notes = Notes::default();
        self.read(needs, |batch| {
            note(batch, &mut notes);
            take(batch, &mut notes)
        })
    }

    /// Streams the rows to `visit`, which gets their batch, its notes and the index of the next.
    /// It takes one row or more, and leaves the index at the last of them.
    fn stream<Notes: Default + Send>(
        &self,
        needs: &Needs,
        note: impl Fn(&Batch, &mut Notes) + Sync,
        mut visit: impl FnMut(&Batch, &mut Notes, &mut usize) -> Result<(), Halt>,
    ) -> Result<Reading, LogError> {
        let mut skipped = Skipped::default();
        let mut reading = self.read_ahead(needs, &note, |batch, notes| {
            let mut index = 0;
            while index < batch.rows.records.len() {
                if let Err(halt) = visit(batch, notes, &mut index) {
                    let (row, skips) = (batch.row(index), self.options.skip_bad_rows);
                    let name = &self.logs[row.log].name;
                    skipped.refused(&row, || batch.line_of(&row), halt, name, skips)?;
                }
                index += 1;
            }
            Ok(())
        })?;
        skipped.add_to(&mut reading);
        Ok(reading)
    }
}

impl RowSource for Logs<'_> {
    fn scan(
        &mut self,
        needs: &Needs,
        mut visit: impl FnMut(&Row<'_>) -> Result<(), Halt>,
    ) -> Result<Reading, LogError> {
        if self.options.sort {
            let kept = self.sorted.take().filter(|table| table.serves(needs));
            let table = kept.map_or_else(|| self.load(needs), Ok)?;
            return (&*self.sorted.insert(table)).scan(needs, visit);
        }
        self.stream(needs, |_, &mut ()| {}, |batch, (), index| visit(&batch.row(*index)))
    }

    fn scan_resolved(
        &mut self,
        needs: &Needs,
        policy: &Policy,
        visitor: &mut impl Visitor,
    ) -> Result<Reading, LogError> {
        if self.options.sort {
            return self.scan(needs, |row| visitor.row(row));
        }
        let resolve = |batch: &Batch, resolved: &mut Vec<_>| batch.resolve(policy, resolved);
        self.stream(needs, resolve, |batch, resolved, index| {
            match take_lone_charges(batch, resolved, *index, visitor) {
                0 => visitor.row(&batch.row(*index))?,
                taken => *index += taken - 1,
            }
            Ok(())
        })
    }
}

/// Hands over the lone charges from the row `first` on, and says how many the visitor took.
#[inline(never)]
fn take_lone_charges(
    batch: &Batch,
    resolved: &mut [Resolved<'_>],
    first: usize,
    visitor: &mut impl Visitor,
) -> usize {
    let end = (first + 1).next_multiple_of(ROWS_LOCATED_TOGETHER).min(resolved.len());
    let group = resolved.get_mut(first..end).unwrap_or_default();
    if first.is_multiple_of(ROWS_LOCATED_TOGETHER) {
        visitor.gateway().locate(group.iter_mut().flatten().map(|(charge, _)| charge));
    }
    for (taken, row) in group.iter().enumerate() {
        let Some((charge, time)) = *row else { return taken };
        if !visitor.lone_charge(&charge.with_client(|| batch.client(first + taken)), time) {
            return taken;
        }
    }
    group.len()
}
