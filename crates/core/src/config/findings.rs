//! Collects errors and warnings by byte offset, and turns those into lines and columns at the end.

use alloc::{string::String, vec::Vec};
use core::ops::Range;

use super::{Checked, ConfigError};
use crate::{
    Diagnostic, Policy, compact_sort::CompactSort, limits::MAX_DIAGNOSTICS, text::without_bom,
};

pub(crate) struct Finding {
    span: Range<usize>,
    message: String,
    hint: Option<String>,
}

#[derive(Default)]
pub(crate) struct List {
    findings: Vec<Finding>,
    omitted: usize,
}

/// What was just added, unless the list was full.
pub(crate) struct Added<'a>(Option<&'a mut Finding>);

impl Added<'_> {
    pub(crate) fn hint(self, hint: impl Into<String>) {
        self.hint_with(|| Some(hint.into()));
    }

    /// A suggestion can take a search, so it is made only for a finding that is listed.
    pub(crate) fn hint_with(self, hint: impl FnOnce() -> Option<String>) {
        if let Some(finding) = self.0 {
            finding.hint = hint();
        }
    }
}

impl List {
    fn add(&mut self, span: Range<usize>, message: String) -> Added<'_> {
        if self.findings.len() == MAX_DIAGNOSTICS {
            self.omitted += 1;
            return Added(None);
        }
        self.findings.push(Finding { span, message, hint: None });
        Added(self.findings.last_mut())
    }

    /// Locates all findings in one pass, since a config may be one line of many megabytes.
    fn locate(mut self, text: &str) -> impl Iterator<Item = Diagnostic> {
        self.findings.compact_sort_by_key(|finding| finding.span.start);
        let mut line_start = text.len() - without_bom(text).len();
        let (mut line, mut column, mut reached) = (1, 1, line_start);
        let mut line_text = None;
        self.findings.into_iter().map(move |Finding { span, message, hint }| {
            let start = span.start.max(reached);
            let passed = &text.as_bytes()[reached..start];
            if let Some(last_break) = memchr::memrchr(b'\n', passed) {
                line += memchr::memchr_iter(b'\n', passed).count();
                line_start = reached + last_break + 1;
                (column, reached, line_text) = (1, line_start, None);
            }
            column += text[reached..start].chars().count();
            reached = start;
            let shown =
                *line_text.get_or_insert_with(|| text[line_start..].lines().next().unwrap_or(""));
            let span = start - line_start..span.end.max(start) - line_start;
            Diagnostic::at_column(line, column, shown, span, message).with_hint(hint)
        })
    }
}

#[derive(Default)]
pub(crate) struct Findings {
    errors: List,
    warnings: List,
}

impl Findings {
    pub(crate) fn error(&mut self, span: Range<usize>, message: impl Into<String>) -> Added<'_> {
        self.errors.add(span, message.into())
    }

    pub(crate) fn warn(&mut self, span: Range<usize>, message: impl Into<String>) -> Added<'_> {
        self.warnings.add(span, message.into())
    }

    pub(crate) fn has_errors(&self) -> bool {
        !self.errors.findings.is_empty()
    }

    /// The value that was read, unless there are errors. Whoever gives no value has added one.
    pub(crate) fn into_result<T>(self, text: &str, value: Option<T>) -> Result<T, ConfigError> {
        let omitted = self.errors.omitted;
        match value.filter(|_| !self.has_errors()) {
            Some(value) => Ok(value),
            None => Err(ConfigError {
                errors: self.errors.locate(text).map(Into::into).collect(),
                omitted,
            }),
        }
    }

    pub(super) fn conclude(mut self, text: &str, policy: Option<Policy>) -> Checked {
        let warnings = core::mem::take(&mut self.warnings);
        Checked {
            outcome: self.into_result(text, policy),
            omitted_warnings: warnings.omitted,
            warnings: warnings.locate(text).collect(),
        }
    }
}
