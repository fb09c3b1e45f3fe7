//! Any text log, by the nginx `log_format` or Apache `LogFormat` string that it was written with.

mod apache;
mod builder;
mod fit;
mod nginx;
mod pasted;

use std::{borrow::Cow, sync::Arc};

use smallvec::SmallVec;
use tokenweir_core::{ParseError, Quoted};

use self::{
    builder::Builder,
    fit::{Misfit, Shape, Values},
};
use super::{CARRIER_TIME, Context, Format, PATTERN_HINT, words::unescape};
use crate::{LogError, LogFormat, ReadOptions, error::Fault, fields::Mapper, lines::Line};

/// Variables, and the literal text around them.
#[derive(Debug, Default)]
pub(super) struct Pattern {
    start: String,
    variables: Vec<Variable>,
    /// Whether values are escaped as in JSON.
    is_json: bool,
}

#[derive(Debug)]
struct Variable {
    /// Its column.
    name: String,
    shape: Shape,
    is_quoted: bool,
    /// The text after it.
    then: String,
    /// What its values need after them, to be in the unit that they are.
    unit: &'static str,
}

impl Variable {
    /// Whether its shape counts even in quotes, where a client's junk may stand for any other.
    fn is_checked(&self) -> bool {
        matches!(self.shape, Shape::Number | Shape::Address | Shape::Time { .. })
    }
}

/// Refuses a pattern that cannot be used.
pub(crate) fn check(options: &ReadOptions) -> Result<(), LogError> {
    let Some(text) = &options.log_pattern else { return Ok(()) };
    if ![LogFormat::Auto, LogFormat::Pattern].contains(&options.log_format) {
        return Err(LogError::Options(
            "give `--log-pattern` or `--log-format`, and not both".into(),
        ));
    }
    Pattern::parse(text)
        .map(drop)
        .map_err(|cause| LogError::Options(format!("the log pattern {cause}")))
}

impl Pattern {
    pub(super) fn parse(written: &str) -> Result<Self, String> {
        let text = pasted::unquote(written);
        let mut builder = Builder::default();
        let is_name = |rest: &str| rest.starts_with(|c| c == '{' || nginx::is_of_name(c));
        if text.split('$').skip(1).any(is_name) {
            nginx::parse(&text, &mut builder)?;
        } else {
            apache::parse(&text, &mut builder)?;
        }
        let is_json = written.contains("escape=json") || text.starts_with('{');
        Ok(Self { is_json, ..builder.finish()? })
    }

    pub(super) fn has_time(&self) -> bool {
        self.variables.iter().any(|it| it.name == "msec" || matches!(it.shape, Shape::Time { .. }))
    }

    pub(super) fn variable_count(&self) -> usize {
        self.variables.len()
    }

    pub(super) fn fits(&self, line: Line<'_>) -> bool {
        self.split(line).is_ok()
    }

    fn split<'a>(&self, line: Line<'a>) -> Result<Values<'a>, Misfit<'a>> {
        // The spaces around a line are the pattern's own if a value beside them is empty.
        fit::fit(self, line.content()).or_else(|misfit| fit::fit(self, line.text).or(Err(misfit)))
    }

    #[cold]
    fn explain(&self, line: Line<'_>, misfit: Misfit<'_>) -> ParseError {
        let expected = match misfit.variable.map(|index| (index, &self.variables[index])) {
            None => Quoted(&self.start).to_string(),
            Some((index, Variable { name, then, .. })) => {
                let is_last = index + 1 == self.variables.len();
                match (then.as_str(), is_last) {
                    ("", false) => format!("{} and then a path", Quoted(name)),
                    ("", true) => format!("{} and then the line's end", Quoted(name)),
                    (_, false) => format!("{} and then {}", Quoted(name), Quoted(then)),
                    (_, true) => {
                        format!("{}, {} and then the line's end", Quoted(name), Quoted(then))
                    }
                }
            }
        };
        let cause = format!("the row does not fit the log pattern, which has {expected} here");
        let fix = "give `--log-pattern` the whole string that this log was written with";
        line.error(misfit.rest, cause).with_hint(fix)
    }

    fn value<'a>(&self, variable: &Variable, text: &'a str) -> Cow<'a, str> {
        if !variable.unit.is_empty() && !matches!(text, "" | "-") {
            return format!("{text}{}", variable.unit).into();
        }
        let as_json = || serde_json::from_str::<String>(&format!("\"{text}\"")).ok();
        let decoded = (self.is_json && text.contains('\\')).then(as_json).flatten();
        decoded.map_or_else(|| unescape(text), Cow::Owned)
    }
}

#[derive(Clone)]
pub(super) struct ByPattern {
    pattern: Arc<Pattern>,
    /// Whether the pattern has no time, so that the wrapper's serves.
    takes_carrier_time: bool,
}

impl ByPattern {
    /// The reader of a log that has the rows in `sample`.
    pub(super) fn new(
        options: &ReadOptions,
        sample: &[Line<'_>],
        is_wrapped: bool,
        mapper: &mut Mapper,
    ) -> Result<Self, ParseError> {
        let first = sample.first().copied().unwrap_or(Line { number: 1, text: "" });
        let pattern = options.log_pattern.as_deref().and_then(|text| Pattern::parse(text).ok());
        let pattern = pattern.ok_or_else(|| {
            first.error(first.text, "the log has no pattern").with_hint(PATTERN_HINT)
        })?;
        // Skipping every row would only hide that the pattern is another log's.
        if let Err(misfit) = pattern.split(first)
            && sample.len() > 1
            && !sample.iter().any(|line| pattern.fits(*line))
        {
            return Err(pattern.explain(first, misfit));
        }
        mapper.columns.set(pattern.variables.iter().map(|variable| &variable.name));
        let takes_carrier_time = is_wrapped && !mapper.columns.has_time();
        if takes_carrier_time {
            mapper.columns.add(CARRIER_TIME);
        }
        mapper.check_header(first).map_err(|(Fault::Row(error) | Fault::Log(error))| error)?;
        Ok(Self { pattern: Arc::new(pattern), takes_carrier_time })
    }
}

impl Format for ByPattern {
    fn name(&self) -> LogFormat {
        LogFormat::Pattern
    }

    fn has_independent_blocks(&self) -> bool {
        true
    }

    fn read<'a>(&mut self, line: Line<'a>, context: &mut Context<'a>) -> Result<(), Fault> {
        let pattern = &*self.pattern;
        let values = match pattern.split(line) {
            Ok(values) => values,
            Err(_) if line.is_blank_or_comment() => return Ok(()),
            Err(misfit) => return Err(pattern.explain(line, misfit).into()),
        };
        let columns = &context.mapper.columns;
        let cell = |(column, text)| {
            if columns.is_used(column) {
                pattern.value(&pattern.variables[column], text)
            } else {
                Cow::Borrowed(text)
            }
        };
        let mut cells: SmallVec<[_; 24]> = values.into_iter().enumerate().map(cell).collect();
        let carrier = context.carrier.filter(|_| self.takes_carrier_time);
        cells.extend(carrier.and_then(|carrier| carrier.time(line)).map(Cow::Borrowed));
        context.mapper.write(line, &cells[..], &mut context.rows)
    }
}
