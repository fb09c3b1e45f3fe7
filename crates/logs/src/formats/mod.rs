//! The formats, one module each.

mod addresses;
mod clf;
mod csv;
mod decision_log;
mod detect;
mod elb;
mod envoy;
mod gateway;
mod haproxy;
mod jsonl;
mod logfmt;
mod messages;
mod named;
mod other_files;
mod pattern;
mod recognise;
mod w3c;
mod words;

use dyn_clone::DynClone;

pub(crate) use self::{
    addresses::is_ip,
    csv::{Header, Unclosed, split_record},
    detect::{detect, says_nothing},
    jsonl::{as_lines, each_field, scalar},
    other_files::advice,
    pattern::check as check_pattern,
    recognise::Recogniser,
    words::{is_method, is_number},
};

use self::messages::Inspector;
use crate::{
    LogFormat, Needs,
    batch::{RowWriter, Rows},
    error::Fault,
    fields::Mapper,
    lines::{Line, Lines},
    wrappers::Carrier,
};

/// The column for the time that a wrapper gave a line.
const CARRIER_TIME: &str = "carrier_time";

const PATTERN_HINT: &str =
    "give its nginx `log_format` or Apache `LogFormat` string with `--log-pattern`";

/// What a format works with while it reads a block.
pub(crate) struct Context<'a> {
    /// The lines after the one in hand.
    pub(crate) lines: Lines<'a>,
    pub(crate) mapper: &'a mut Mapper,
    pub(crate) rows: RowWriter<'a>,
    /// What the wrappers said of the lines, if they had any.
    pub(crate) carrier: Option<&'a Carrier>,
}

/// The reader of one log in one format.
pub(crate) trait Format: DynClone + Send {
    fn name(&self) -> LogFormat;

    /// Whether it reads a block the same with or without the blocks before, from here on. Only
    /// then can blocks be read side by side, and it must postpone no line.
    fn has_independent_blocks(&self) -> bool {
        false
    }

    /// Whether the rows stand in the order in which they were decided, whatever their times.
    fn has_order_of_decisions(&self) -> bool {
        false
    }

    /// Adds the row that starts on `line`, if one does.
    fn read<'a>(&mut self, line: Line<'a>, context: &mut Context<'a>) -> Result<(), Fault>;

    /// Reads on to the end of the block, or to the next fault.
    fn read_lines(&mut self, context: &mut Context<'_>) -> Result<(), Fault> {
        while let Some(line) = context.lines.next() {
            if let Err(fault) = self.read(line, context) {
                pass_over_message(line, fault, context)?;
            }
        }
        self.end_block(context)
    }

    /// Adds the rows that it has held back, as far as they are due.
    fn end_block(&mut self, _: &mut Context<'_>) -> Result<(), Fault> {
        Ok(())
    }
}

/// Only a line that is no row is looked at for being a message, so that rows pay nothing for it.
#[cold]
fn pass_over_message(line: Line<'_>, fault: Fault, context: &mut Context<'_>) -> Result<(), Fault> {
    let Context { mapper, carrier, .. } = context;
    let inspector = Inspector::new(&mapper.columns);
    // What is wrong with a header is wrong with the log, though no header looks like a request.
    let is_wrapped = carrier.is_some() && matches!(fault, Fault::Row(_));
    if !inspector.is_message(line, is_wrapped) && !inspector.is_of_app(line) {
        return Err(fault);
    }
    mapper.findings.server_messages += 1;
    Ok(())
}

dyn_clone::clone_trait_object!(Format);

/// Reads `lines` on trial, and keeps nothing but what `mapper` learns. Returns whether all were good.
pub(crate) fn try_out(
    format: &mut dyn Format,
    lines: Lines<'_>,
    mapper: &mut Mapper,
    needs: &Needs,
) -> bool {
    let mut rows = Rows::default();
    let writer =
        RowWriter { block: lines.block, rows: &mut rows, log: 0, needs, keys_to_check: &[] };
    let mut context = Context { lines, mapper, rows: writer, carrier: None };
    let faults = std::iter::from_fn(|| format.read_lines(&mut context).err());
    faults.count() == 0
}
