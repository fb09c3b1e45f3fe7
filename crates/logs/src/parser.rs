//! From a block of lines to a batch of rows.

use std::{mem, sync::Arc};

use tokenweir_core::ParseError;

use crate::{
    LogFormat, Needs, ReadOptions,
    batch::{Batch, RowWriter},
    blocks::Block,
    error::Fault,
    fields::{Columns, Mapper},
    findings::Findings,
    formats::{self, Context, Format},
    lines::Lines,
    order::Order,
    reader::Setup,
    wrappers::Wrappers,
};

/// Reads the blocks of one log. Each block is read by a [fork](Self::fork), on any thread.
#[derive(Clone)]
pub(crate) struct Parser {
    log: usize,
    pub(crate) options: Arc<ReadOptions>,
    needs: Arc<Needs>,
    mapper: Mapper,
    wrappers: Wrappers,
    /// Unknown until a line says something.
    format: Option<Box<dyn Format>>,
}

/// What came of a block.
#[derive(Default)]
pub(crate) struct Parsed {
    /// Its rows, in the order in which they are to be decided.
    pub(crate) batch: Batch,
    /// The time of the row that stood first.
    pub(crate) first_ms: Option<u64>,
    /// The lines at its end that must be read with the next block, and whether they are lossy.
    pub(crate) postponed: (String, bool),
}

impl Parser {
    pub(crate) fn new(log: usize, setup: &Setup) -> Self {
        let (options, needs) = (setup.options.clone(), setup.needs.clone());
        Self {
            log,
            options,
            needs,
            mapper: Mapper::new(setup),
            wrappers: Wrappers::new(),
            format: None,
        }
    }

    /// Whether a block can be read before the one in front of it has been.
    pub(crate) fn can_read_ahead(&self) -> bool {
        self.format.as_ref().is_some_and(|format| format.has_independent_blocks())
            && self.wrappers.has_independent_blocks()
            && !self.mapper.times.depends_on_earlier_rows()
    }

    /// A parser for the next block, which has found nothing yet.
    pub(crate) fn fork(&mut self) -> Self {
        let findings = mem::take(&mut self.mapper.findings);
        let fork = self.clone();
        self.mapper.findings = findings;
        fork
    }

    /// Takes in what a fork has learnt. Forks are joined in the order of their blocks.
    pub(crate) fn join(&mut self, mut fork: Self) {
        let mut findings = mem::take(&mut self.mapper.findings);
        findings.add(mem::take(&mut fork.mapper.findings));
        // Of forks that ran side by side, each may have met columns that the others have not.
        fork.mapper.columns.learn_from(&self.mapper.columns);
        *self = fork;
        self.mapper.findings = findings;
    }

    pub(crate) fn format(&self) -> Option<LogFormat> {
        self.format.as_ref().map(|format| format.name())
    }

    pub(crate) fn columns(&self) -> &Columns {
        &self.mapper.columns
    }

    pub(crate) fn order(&self) -> Order {
        Order::of(&self.options, self.format.as_ref().is_none_or(|it| it.has_order_of_decisions()))
    }

    pub(crate) fn parse(&mut self, mut block: Block) -> Result<Parsed, Fault> {
        if let Some(fault) = block.long_line.take() {
            self.tolerate(fault)?;
            // What has been held back is still due at the end.
            block.text.clear();
        }
        let unwrapped = self.wrappers.take_off(&mut block, &self.options, &mut self.mapper)?;
        let Block { text, first_line, line_ends, is_lossy, is_last, .. } = block;
        let carrier = unwrapped.carrier.as_ref();
        let mut batch = Batch::new(text, first_line, &self.needs);
        batch.reserve(line_ends + 1);
        let lines = Lines::new(&batch.text, first_line, is_last);
        let mut format = match self.format.take() {
            Some(format) => format,
            None if formats::says_nothing(&lines) && !is_last => {
                return Ok(Parsed {
                    postponed: (unwrapped.postponed, is_lossy),
                    ..Parsed::default()
                });
            }
            None => {
                self.wrappers.settle();
                let Self { options, needs, mapper, .. } = self;
                formats::detect(&lines, carrier.is_some(), options, needs, mapper)
                    .map_err(Fault::Log)?
            }
        };
        self.mapper.has_servers_fields =
            !matches!(format.name(), LogFormat::Csv | LogFormat::Jsonl);
        let keys_to_check = if is_lossy { &self.needs.keys()[..] } else { &[] };
        let (block, needs, log) = (&*batch.text, &*self.needs, self.log);
        let rows = RowWriter { block, rows: &mut batch.rows, log, needs, keys_to_check };
        let mut context = Context { lines, mapper: &mut self.mapper, rows, carrier };
        while let Err(fault) = format.read_lines(&mut context) {
            context.mapper.findings.tolerate(log, fault, &self.options)?;
        }
        let postponed = (self.wrappers.postpone(context.lines.postponed, &unwrapped), is_lossy);
        self.format = Some(format);

        batch.seal();
        if !unwrapped.repeats.is_empty() {
            batch = batch.with_repeats(&unwrapped.repeats)?;
        }
        self.options.set.iter().for_each(|(name, value)| batch.set_all(name, value));
        self.mapper.findings.see(&batch, &self.needs);
        let first_ms = batch.rows.records.first().map(|record| record.timestamp_ms);
        Ok(Parsed { batch: self.order().arrange(batch), first_ms, postponed })
    }

    fn tolerate(&mut self, fault: Fault) -> Result<(), Fault> {
        self.mapper.findings.tolerate(self.log, fault, &self.options)
    }

    /// The log's format, and what it has shown.
    pub(crate) fn finish(self) -> Result<(LogFormat, Findings), Fault> {
        let format = self.format().unwrap_or(LogFormat::Gateway);
        let Mapper { columns, mut findings, .. } = self.mapper;
        // JSON rows name their own fields, so only at the end is it sure that one never came.
        if let Some((cause, fix)) = columns.unknown_choice().filter(|_| columns.len() > 0) {
            return Err(Fault::Log(ParseError::new(1, "", 0..0, cause).with_hint(fix)));
        }
        (findings.used_columns, findings.listed_columns) = (columns.used(), columns.listed());
        findings.present = columns.present();
        // It only says whether a user was let in, so it is no attribute unless a config reads it.
        findings.used_columns.retain(|name, _| name != "status" || self.needs.get(name).is_some());
        Ok((format, findings))
    }
}
