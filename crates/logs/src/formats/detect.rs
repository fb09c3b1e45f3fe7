//! Recognises a log from its first block.

use tokenweir_core::{ParseError, Quoted};

use super::{
    Format, PATTERN_HINT, Recogniser, advice,
    clf::Clf,
    csv::{Csv, Header},
    decision_log::DecisionLog,
    elb::Elb,
    envoy::Envoy,
    gateway::Gateway,
    haproxy::Haproxy,
    jsonl::{Jsonl, Pino},
    logfmt::Logfmt,
    named::Found,
    other_files::is_tar,
    pattern::{ByPattern, Pattern},
    try_out,
    w3c::W3c,
};
use crate::{
    LogFormat, Needs, ReadOptions, TimeUnit,
    fields::Mapper,
    lines::{Line, Lines},
};

/// How many rows are looked at. The first may be the cut-off end of one from another file.
const SAMPLED_LINES: usize = 20;

/// Whether `lines` give no clue to a format.
pub(crate) fn says_nothing(lines: &Lines<'_>) -> bool {
    lines.clone().all(|line| line.is_blank_or_comment() && !W3c::recognises(line))
}

/// Chooses the reader of the log that begins with `lines`, and readies `mapper` for it.
pub(crate) fn detect(
    lines: &Lines<'_>,
    is_wrapped: bool,
    options: &ReadOptions,
    needs: &Needs,
    mapper: &mut Mapper,
) -> Result<Box<dyn Format>, ParseError> {
    let with_pattern = fitting_pattern(lines, options, needs)
        .map(|pattern| ReadOptions { log_pattern: Some(pattern.clone()), ..options.clone() });
    let options = with_pattern.as_ref().unwrap_or(options);
    let recogniser = Recogniser::new(options, &mapper.columns);
    let is_gateway = recogniser.is_gateway_log(lines.clone());
    let content = lines.clone().filter(|line| !line.is_blank_or_comment());
    let rows = content.filter(|line| is_gateway || !recogniser.is_message(*line, is_wrapped));
    let sample: Vec<_> = rows.take(SAMPLED_LINES).collect();
    let format = match options.log_format {
        // The first row of its first file would be read, and the rest skipped or not.
        _ if is_tar(lines.block) && !is_gateway => {
            let error = ParseError::new(lines.next_number(), "", 0..0, "the file is not a log");
            return Err(error.with_hint(advice(lines.block).unwrap_or_default()));
        }
        _ if options.log_pattern.is_some() => LogFormat::Pattern,
        LogFormat::Auto => recognise(lines, &sample, &recogniser)?,
        chosen => chosen,
    };
    let has_method = |line| recogniser.inspector.with_fields(line, Found::has_method) == Some(true);
    let has_methods = sample.iter().copied().any(has_method);
    if format == LogFormat::Jsonl
        && let Some(line) = sample.iter().take(2).find(|line| DecisionLog::recognises(**line))
    {
        if options.chooses_columns() {
            let error = line.error(line.text, "a decision log names each attribute itself");
            return Err(error.with_hint("leave `--column` out"));
        }
        return Ok(Box::new(DecisionLog::new(mapper)));
    }
    let create = |mapper: &mut Mapper| -> Result<Box<dyn Format>, ParseError> {
        Ok(match format {
            LogFormat::Auto | LogFormat::Gateway => {
                Box::new(Gateway::new(sample.first().copied(), mapper, needs))
            }
            LogFormat::Csv => Box::new(Csv::new(lines.clone(), &mapper.columns)),
            LogFormat::Clf => Box::new(Clf::new(mapper)),
            LogFormat::Jsonl => {
                let mut jsonl = Jsonl::default();
                jsonl.fields.has_methods = has_methods;
                let is_pino = lines.clone().any(Pino::recognises);
                if is_pino { Box::new(Pino::new(jsonl)) } else { Box::new(jsonl) }
            }
            LogFormat::Elb => Box::new(Elb::new(mapper)),
            LogFormat::W3c => Box::<W3c>::default(),
            LogFormat::Envoy => Box::new(Envoy::new(mapper)),
            LogFormat::Haproxy => Box::new(Haproxy::new(mapper)),
            LogFormat::Logfmt => {
                let mut logfmt = Logfmt::default();
                logfmt.fields.has_methods = has_methods;
                Box::new(logfmt)
            }
            LogFormat::Pattern => Box::new(ByPattern::new(options, &sample, is_wrapped, mapper)?),
        })
    };
    let has_own_names =
        matches!(format, LogFormat::Csv | LogFormat::Jsonl | LogFormat::W3c | LogFormat::Logfmt);
    if has_own_names || format == LogFormat::Pattern {
        // A later 31/01 tells how to read the 01/02 before it.
        let mut survey = mapper.clone();
        try_out(&mut *create(&mut survey)?, lines.clone(), &mut survey, needs);
        mapper.times.learn_from(&survey.times);
    }
    let reader = create(mapper)?;
    match sample.first().zip(mapper.columns.unknown_choice()) {
        Some((line, (cause, fix))) if !has_own_names && format != LogFormat::Gateway => {
            Err(line.error(line.text, cause).with_hint(fix))
        }
        _ => Ok(reader),
    }
}

/// Of the patterns that come with a config, the most detailed that has a time and fits most lines.
fn fitting_pattern<'n>(
    lines: &Lines<'_>,
    options: &ReadOptions,
    needs: &'n Needs,
) -> Option<&'n String> {
    let is_open = options.log_pattern.is_none() && options.log_format == LogFormat::Auto;
    let sample = || lines.clone().filter(|line| !line.is_blank_or_comment()).take(SAMPLED_LINES);
    let fitting = needs.patterns.iter().filter(|_| is_open).filter_map(|text| {
        let pattern = Pattern::parse(text).ok().filter(Pattern::has_time)?;
        let fits = 2 * sample().filter(|line| pattern.fits(*line)).count() > sample().count();
        fits.then(|| (pattern.variable_count(), text))
    });
    fitting.max().map(|(_, text)| text)
}

fn recognise(
    lines: &Lines<'_>,
    sample: &[Line<'_>],
    recogniser: &Recogniser<'_>,
) -> Result<LogFormat, ParseError> {
    let Recogniser { options, columns, .. } = recogniser;
    let is_above = |line: &Line<'_>| sample.first().is_none_or(|first| line.number < first.number);
    let is_w3c = lines.clone().take_while(is_above).any(W3c::recognises);
    // The gateway's format has no choice of columns or units.
    let has_choices = options.chooses_columns()
        || options.time_unit.is_some_and(|unit| unit != TimeUnit::Milliseconds);
    let Some(&first) = sample.first() else {
        return Ok(if is_w3c { LogFormat::W3c } else { LogFormat::Gateway });
    };
    if Gateway::recognises(sample) {
        return Ok(if has_choices { LogFormat::Csv } else { LogFormat::Gateway });
    }
    if is_w3c {
        return Ok(LogFormat::W3c);
    }
    let advice = advice(first.content());
    let mut shown = sample.iter().filter_map(|line| Some((*line, recogniser.format_of(*line)?)));
    if let Some((_, format)) = shown.clone().next().filter(|(line, _)| line.number == first.number)
    {
        // An app may log an `address` or a `path` of its own, among a server's requests.
        let of_server = shown.find(|(line, _)| !recogniser.inspector.is_of_app(*line));
        return Ok(of_server.map_or(format, |(_, format)| format));
    }
    let header = Header::find(lines.clone(), columns);
    let is_above_header = |line: Line<'_>| header.as_ref().is_none_or(|it| line.number <= it.line);
    let format = match shown.next().filter(|(line, _)| is_above_header(*line)) {
        _ if advice.is_some() => None,
        Some((_, format)) => Some(format),
        None if header.is_some() || has_choices => Some(LogFormat::Csv),
        None if Gateway::resembles(sample) => Some(LogFormat::Gateway),
        None => Csv::recognises_bare_rows(lines.clone()).then_some(LogFormat::Csv),
    };
    format.ok_or_else(|| {
        let cause = format!("the log's format is not recognised: it begins {}", Quoted(first.text));
        let flags = format!(
            "{PATTERN_HINT}. Or name the format with `--log-format \
             gateway|csv|clf|jsonl|elb|w3c|envoy|haproxy|logfmt`, and a table's columns with \
             `--column time=NAME --column client=NAME` (by number if it has no header)"
        );
        let fix = advice.map_or(flags.clone(), |advice| format!("{advice}. If not, {flags}"));
        first.error(first.text, cause).with_hint(fix)
    })
}
