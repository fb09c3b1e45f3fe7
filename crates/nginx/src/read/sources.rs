//! The texts that were read, and remarks on places in them.

use tokenweir_core::{Diagnostic, ParseError};

use crate::Place;

/// Some bytes of one source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Span {
    pub(crate) source: usize,
    pub(crate) start: usize,
    pub(crate) end: usize,
}

#[derive(Debug)]
struct Source {
    /// `None` for the config's own file.
    name: Option<String>,
    text: String,
    line_starts: Vec<usize>,
}

#[derive(Debug, Default)]
pub(crate) struct Sources {
    list: Vec<Source>,
    /// What places call the config's own file.
    pub(super) own_name: Option<String>,
}

impl Sources {
    /// Returns the span of all of it.
    pub(super) fn add(&mut self, name: Option<&str>, text: &str) -> Span {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let line_starts =
            [0].into_iter().chain(text.match_indices('\n').map(|it| it.0 + 1)).collect();
        self.list.push(Source { name: name.map(Into::into), text: text.into(), line_starts });
        Span { source: self.list.len() - 1, start: 0, end: text.len() }
    }

    pub(crate) fn text(&self, span: Span) -> &str {
        &self.list[span.source].text[span.start..span.end]
    }

    pub(crate) fn place(&self, span: Span) -> Place {
        let Source { name, line_starts, .. } = &self.list[span.source];
        Place {
            file: name.clone().or_else(|| self.own_name.clone()),
            line: line_starts.partition_point(|&it| it <= span.start),
        }
    }

    /// Where a source begins in `config`, which is the config's own text or the output of `nginx -T`.
    pub(crate) fn start_in(&self, config: &str, source: usize) -> Option<usize> {
        match &self.list[source].name {
            None => Some(config.len() - self.list[source].text.len()),
            Some(name) => {
                let heading = config.find(&format!("# configuration file {name}:"))?;
                config[heading..].find('\n').map(|end| heading + end + 1)
            }
        }
    }

    /// The line in which a span begins, without its end.
    pub(crate) fn line_around(&self, span: Span) -> Span {
        let Source { text, line_starts, .. } = &self.list[span.source];
        let next = line_starts.partition_point(|&it| it <= span.start);
        let (start, end) =
            (line_starts[next - 1], line_starts.get(next).map_or(text.len(), |it| *it));
        let length = text[start..end].trim_end_matches(['\r', '\n']).len();
        Span { start, end: (start + length).max(span.start), ..span }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Remark {
    span: Span,
    message: String,
    hint: Option<String>,
}

impl Remark {
    pub(crate) fn hint(&mut self, hint: impl Into<String>) {
        self.hint = Some(hint.into());
    }

    fn locate(self, sources: &Sources) -> ParseError {
        let Self { span, message, hint } = self;
        let (line, place) = (sources.line_around(span), sources.place(span));
        let marked = span.start - line.start..span.end.min(line.end) - line.start;
        let error = ParseError::new(place.line, sources.text(line), marked, message);
        hint.into_iter()
            .fold(error.in_file(sources.list[span.source].name.as_deref()), ParseError::with_hint)
    }
}

#[derive(Default)]
pub(crate) struct Remarks {
    pub(crate) errors: Vec<Remark>,
    warnings: Vec<Remark>,
}

impl Remarks {
    pub(crate) fn error(&mut self, span: Span, message: impl Into<String>) -> &mut Remark {
        self.errors.push_mut(Remark { span, message: message.into(), hint: None })
    }

    pub(crate) fn warn(&mut self, span: Span, message: impl Into<String>) -> &mut Remark {
        self.warnings.push_mut(Remark { span, message: message.into(), hint: None })
    }

    /// Each remark once, though its file may have been included many times.
    pub(crate) fn locate(self, sources: &Sources) -> (Vec<ParseError>, Vec<Diagnostic>) {
        let located = |mut remarks: Vec<Remark>| {
            remarks.sort();
            remarks.dedup();
            remarks.into_iter().map(|it| it.locate(sources))
        };
        (located(self.errors).collect(), located(self.warnings).map(|it| (*it).clone()).collect())
    }
}
