//! Reads one log, a batch of rows at a time.

use std::{collections::VecDeque, io::Read, sync::Arc};

use tokenweir_core::{Quoted, driver::Proxies};

use crate::{
    LogError, LogFormat, LogSummary, Needs, ReadOptions,
    batch::Batch,
    blocks::Blocks,
    error::Fault,
    fields::{self, Role},
    findings::LogFacts,
    formats,
    order::{Fingerprint, Order, Progress},
    parser::{Parsed, Parser},
    pool::{Job, Pool},
    time::TimeReader,
};

/// How all the logs of one run are read.
#[derive(Clone, Debug, Default)]
pub(crate) struct Setup {
    pub(crate) options: Arc<ReadOptions>,
    pub(crate) needs: Arc<Needs>,
    pub(crate) times: TimeReader,
    pub(crate) proxies: Option<Proxies>,
}

impl Setup {
    /// It fails if the options make no sense.
    pub(crate) fn new(options: &ReadOptions, needs: &Needs) -> Result<Self, LogError> {
        if options.log_format == LogFormat::Gateway && options.chooses_columns() {
            let cause = "a gateway log has fixed columns: use `--column` with `--log-format csv`";
            return Err(LogError::Options(cause.to_owned()));
        }
        if options.sort && options.file_order {
            return Err(LogError::Options("give `--sort` or `--file-order`, and not both".into()));
        }
        for name in options.set.keys() {
            let cause = match Role::of_attribute(name) {
                Some(Role::Time | Role::Date) => "cannot be the same in all rows",
                _ if options.columns.contains_key(name) => {
                    "is given by both `--set` and `--column`"
                }
                _ => continue,
            };
            return Err(LogError::Options(format!("{} {cause}", Quoted(name))));
        }
        formats::check_pattern(options)?;
        let (times, proxies) = (TimeReader::new(options)?, fields::proxies(options)?);
        let proxies = proxies
            .filter(|_| !needs.takes_connected_address || !options.trusted_proxies.is_empty());
        Ok(Self {
            options: Arc::new(options.clone()),
            needs: Arc::new(needs.clone()),
            times,
            proxies,
        })
    }

    /// Starts on the log of index `log`. `name` is what errors call it.
    pub(crate) fn open<'a>(
        &self,
        log: usize,
        name: &str,
        input: impl Read + 'a,
    ) -> Result<LogReader<'a>, LogError> {
        let blocks = Blocks::new(input, &self.options);
        Ok(LogReader {
            name: name.to_owned(),
            blocks: blocks.map_err(|cause| LogError::Read { log: name.to_owned(), cause })?,
            parser: Parser::new(log, self),
            parsing: VecDeque::new(),
            first_ms: None,
            progress: Progress::default(),
        })
    }
}

pub(crate) struct LogReader<'a> {
    name: String,
    pub(crate) blocks: Blocks<'a>,
    parser: Parser,
    parsing: VecDeque<Job<(Result<Parsed, Fault>, Parser)>>,
    first_ms: Option<u64>,
    pub(crate) progress: Progress,
}

impl LogReader<'_> {
    /// The rows of the next block, which may be none, or `None` at the end of the log.
    /// Up to `ahead` further blocks are parsed meanwhile.
    pub(crate) fn next(
        &mut self,
        pool: &Pool<'_>,
        ahead: usize,
    ) -> Result<Option<Batch>, LogError> {
        self.read_ahead(pool, ahead.max(1))?;
        let Some(job) = self.parsing.pop_front() else { return Ok(None) };
        let (parsed, fork) = pool.wait(job);
        let Parsed { mut batch, first_ms, postponed: (postponed, is_lossy) } =
            parsed.map_err(|fault| fault.in_log(&self.name))?;
        self.parser.join(fork);
        self.blocks.put_back(&postponed, is_lossy);
        self.read_ahead(pool, ahead)?;

        self.first_ms = self.first_ms.or(first_ms);
        self.progress.see(&mut batch, self.parser.order());
        Ok(Some(batch))
    }

    fn read_ahead(&mut self, pool: &Pool<'_>, blocks: usize) -> Result<(), LogError> {
        let blocks = if self.parser.can_read_ahead() { blocks } else { blocks.min(1) };
        while self.parsing.len() < blocks {
            let unreadable = |cause| LogError::Read { log: self.name.clone(), cause };
            let Some(block) = self.blocks.next().map_err(unreadable)? else { break };
            let mut fork = self.parser.fork();
            self.parsing.push_back(pool.submit(move || (fork.parse(block), fork)));
        }
        Ok(())
    }

    /// Whether every row has been handed over.
    pub(crate) fn is_over(&self) -> bool {
        self.parsing.is_empty() && self.blocks.is_over()
    }

    pub(crate) fn order(&self) -> Order {
        self.parser.order()
    }

    pub(crate) fn format(&self) -> Option<LogFormat> {
        self.parser.format()
    }

    pub(crate) fn column_names(&self) -> Vec<String> {
        self.parser.columns().names().map(str::to_owned).collect()
    }

    /// What tells it from other logs, as far as it has been read.
    pub(crate) fn fingerprint(&self) -> Fingerprint {
        Fingerprint { first_ms: self.first_ms, content: self.blocks.content() }
    }

    pub(crate) fn finish(self) -> Result<LogFacts, LogError> {
        let Self { name, parser, progress, .. } = self;
        let (order, options) = (parser.order(), parser.options.clone());
        let (format, findings) = parser.finish().map_err(|fault| fault.in_log(&name))?;
        let (rows, columns) = (findings.rows, findings.used_columns.clone());
        let address = findings.how_addresses_were_chosen(&options);
        let late_rows = if order == Order::Time { Default::default() } else { progress.late };
        Ok(LogFacts {
            summary: LogSummary { name, format, rows, columns, address },
            findings,
            late_rows,
        })
    }
}

/// The format of a log that begins with `bytes`, if several rows of it can be read there.
pub fn format_of(bytes: &[u8]) -> Option<LogFormat> {
    let setup = Setup::new(&ReadOptions::default(), &Needs::new()).ok()?;
    let mut reader = setup.open(0, "", bytes).ok()?;
    let batch = reader.next(&Pool::default(), 0).ok()??;
    // One row is no proof: a policy on one line may have a number that looks like a time.
    reader.format().filter(|_| batch.len() > 1)
}
