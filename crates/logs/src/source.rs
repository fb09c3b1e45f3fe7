//! Where an analysis gets its rows from.

use std::{
    io::{self, Read},
    mem,
    sync::mpsc,
    thread,
};

use crate::{
    Batch, Halt, LogError, LogReader, Needs, ReadOptions, Reading, Row, Table, TableBuilder,
    reading::Skipped,
};

/// How far reading may run ahead of the visitor.
const BATCHES_IN_FLIGHT: usize = 4;

/// Rows that can be gone through, as often as needed.
pub trait RowSource {
    /// Shows each row to `visit`, in order and with the attributes in `needs`.
    /// A row that `visit` refuses is a bad row like any other.
    fn scan(
        &mut self,
        needs: &Needs,
        visit: impl FnMut(&Row<'_>) -> Result<(), Halt>,
    ) -> Result<Reading, LogError>;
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

    /// Like [`Self::read`], with the reading and parsing on a thread of their own.
    fn read_ahead(
        &self,
        needs: &Needs,
        mut take: impl FnMut(&mut Batch) -> Result<(), LogError>,
    ) -> Result<Reading, LogError> {
        thread::scope(|scope| {
            let (send_full, full) = mpsc::sync_channel(BATCHES_IN_FLIGHT);
            let (send_spent, spent) = mpsc::channel();
            let reader = thread::Builder::new().spawn_scoped(scope, move || {
                self.read(needs, |batch| {
                    let batch = mem::replace(batch, spent.try_recv().unwrap_or_default());
                    // Nobody sees this error: the other thread has one of its own.
                    send_full
                        .send(batch)
                        .map_err(|_| LogError::Write(io::ErrorKind::BrokenPipe.into()))
                })
            });
            // A process can run out of threads.
            let Ok(reader) = reader else { return self.read(needs, take) };
            for mut batch in full {
                take(&mut batch)?;
                // A reader that has finished wants no more batches.
                send_spent.send(batch).ok();
            }
            reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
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
        let mut skipped = Skipped::default();
        let take = |batch: &mut Batch| {
            for index in 0..batch.rows.records.len() {
                let row = batch.row(index);
                if let Err(halt) = visit(&row) {
                    let name = &self.logs[row.log].name;
                    skipped.refused(
                        &row,
                        || batch.line_of(&row),
                        halt,
                        name,
                        self.options.skip_bad_rows,
                    )?;
                }
            }
            Ok(())
        };
        let has_threads = cfg!(not(target_family = "wasm"));
        let mut reading =
            if has_threads { self.read_ahead(needs, take) } else { self.read(needs, take) }?;
        skipped.add_to(&mut reading);
        Ok(reading)
    }
}
