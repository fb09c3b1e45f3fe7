//! Errors, warnings and notes, as rustc writes them.

use std::io::Write;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use tokenweir_core::Diagnostic;

use super::text::safe;

#[derive(Clone, Copy)]
pub(crate) enum Severity {
    Error,
    Warning,
    Note,
}

impl Severity {
    fn title(self, message: &str) -> Group<'static> {
        let level = match self {
            Self::Error => Level::ERROR,
            Self::Warning => Level::WARNING,
            Self::Note => Level::NOTE,
        };
        Group::with_title(level.primary_title(safe(message)))
    }
}

/// Prints something that has no place in a file.
pub(crate) fn remark(severity: Severity, message: &str) {
    emit(severity.title(message), "");
}

/// Prints `file:line:column`, the line with its span marked, the cause and the fix.
pub(crate) fn diagnostic(severity: Severity, file: &str, found: &Diagnostic, note: Option<&str>) {
    // The excerpt may be part of a long line, so its own columns are not the file's.
    let origin = Origin::path(safe(file)).line(found.line()).char_column(found.column());
    let mut group = severity.title(found.message()).element(origin);
    let (excerpt, span) = (found.excerpt(), found.excerpt_span());
    if !excerpt.is_empty() {
        let parts = [&excerpt[..span.start], &excerpt[span.clone()], &excerpt[span.end..]];
        let [before, marked, after] = parts.map(|part| safe(&part.replace('\t', " ")));
        let mark = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
        let source = Snippet::source([before, marked, after].concat());
        group = group.element(source.line_start(found.line()).annotation(mark));
    }
    let help = found.hint().map(|hint| Level::HELP.message(safe(hint)));
    emit(group.elements(help.into_iter().chain(note.map(|it| Level::NOTE.message(it)))), "\n");
}

fn emit(group: Group<'_>, gap: &str) {
    // If standard error is closed, there is nobody left to tell.
    writeln!(anstream::stderr(), "{}{gap}", Renderer::styled().render(&[group])).ok();
}
