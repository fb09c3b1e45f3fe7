//! Errors and warnings that point at a place in a text.

use alloc::{boxed::Box, string::String};
use core::{
    fmt,
    ops::{Deref, Range},
};

use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::Quoted;

/// How many bytes of a long line an excerpt keeps on each side of the span, and of the span.
const EXCERPT_MARGIN: usize = 160;

/// A remark on a place in a text: its line, its columns, the cause and perhaps the fix.
///
/// It carries an excerpt of the line, so it can be shown after the text is gone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    file: Option<String>,
    line: usize,
    columns: Range<usize>,
    message: String,
    hint: Option<String>,
    excerpt: String,
    excerpt_span: Range<usize>,
}

impl Diagnostic {
    /// Marks the bytes `span` of `text`, which is line number `line`.
    pub(crate) fn new(line: usize, text: &str, span: Range<usize>, message: String) -> Self {
        let start = text.floor_char_boundary(span.start);
        let column = text[..start].chars().count() + 1;
        Self::at_column(line, column, text, start..span.end, message)
    }

    /// Like [`Self::new`], for a caller that has counted the characters before `span`.
    pub(crate) fn at_column(
        line: usize,
        column: usize,
        text: &str,
        span: Range<usize>,
        message: String,
    ) -> Self {
        let start = text.floor_char_boundary(span.start);
        let end = text.ceil_char_boundary(span.end).max(start);
        let shown_end = text.floor_char_boundary(end.min(start + EXCERPT_MARGIN));
        let from = text.floor_char_boundary(start.saturating_sub(EXCERPT_MARGIN));
        let to = text.floor_char_boundary(shown_end + EXCERPT_MARGIN);
        let before = if from > 0 { "..." } else { "" };
        let after = if to < text.len() { "..." } else { "" };
        Self {
            file: None,
            line,
            columns: column..column + text[start..end].chars().count(),
            message,
            hint: None,
            excerpt: [before, &text[from..to], after].concat(),
            excerpt_span: before.len() + start - from..before.len() + shown_end - from,
        }
    }

    pub(crate) fn with_hint(self, hint: Option<String>) -> Self {
        Self { hint, ..self }
    }

    /// The file that it is in, if that is another than the config's own, which includes it.
    pub fn file(&self) -> Option<&str> {
        self.file.as_deref()
    }

    /// The line, counted from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The first column of the span, in characters, counted from 1.
    pub fn column(&self) -> usize {
        self.columns.start
    }

    /// The columns of the span. The end is excluded, and the span is empty where text is missing.
    pub fn columns(&self) -> Range<usize> {
        self.columns.clone()
    }

    /// The cause.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The fix, where there is an obvious one.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }

    /// The line as it was written, or the part of a long one around the span.
    /// It is the user's text, control characters included.
    pub fn excerpt(&self) -> &str {
        &self.excerpt
    }

    /// The bytes of [`Self::excerpt`] to mark.
    pub fn excerpt_span(&self) -> Range<usize> {
        self.excerpt_span.clone()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.file().map_or(Ok(()), |file| write!(f, "{}, ", Quoted(file)))?;
        write!(f, "line {}, column {}: {}", self.line, self.column(), self.message)?;
        self.hint().map_or(Ok(()), |hint| write!(f, " ({hint})"))
    }
}

impl Serialize for Diagnostic {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields =
            serializer.serialize_struct("Diagnostic", 5 + usize::from(self.file.is_some()))?;
        match self.file() {
            Some(file) => fields.serialize_field("file", file)?,
            None => fields.skip_field("file")?,
        }
        fields.serialize_field("line", &self.line)?;
        fields.serialize_field("column", &self.columns.start)?;
        fields.serialize_field("endColumn", &self.columns.end)?;
        fields.serialize_field("message", &self.message)?;
        fields.serialize_field("hint", &self.hint)?;
        fields.end()
    }
}

/// Why a config or a log cannot be read. It dereferences to the [`Diagnostic`] that says where.
///
/// ```
/// let error = tokenweir_core::RequestLog::parse("1000,acme,FETCH,/v1/items").unwrap_err();
/// assert_eq!((error.line(), error.columns()), (1, 11..16));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, serde::Serialize)]
#[error("{0}")]
#[serde(transparent)]
pub struct ParseError(Box<Diagnostic>);

impl ParseError {
    /// An error at the bytes `span` of `text`, which is line number `line` of its file.
    #[cold]
    #[doc(hidden)]
    pub fn new(line: usize, text: &str, span: Range<usize>, message: impl Into<String>) -> Self {
        Diagnostic::new(line, text, span, message.into()).into()
    }

    /// Says which included file it is in.
    #[must_use]
    #[doc(hidden)]
    pub fn in_file(mut self, file: Option<&str>) -> Self {
        self.0.file = file.map(Into::into);
        self
    }

    /// Adds the fix, or replaces it.
    #[must_use]
    #[doc(hidden)]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }
}

impl From<Diagnostic> for ParseError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(Box::new(diagnostic))
    }
}

impl Deref for ParseError {
    type Target = Diagnostic;

    fn deref(&self) -> &Diagnostic {
        &self.0
    }
}
