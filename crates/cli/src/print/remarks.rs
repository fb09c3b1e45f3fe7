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
    emit(&Renderer::styled().render(&[severity.title(message)]));
}

/// Prints `file:line:column`, the line with its span marked, the cause and the fix.
pub(crate) fn diagnostic(severity: Severity, file: &str, found: &Diagnostic, notes: &[&str]) {
    let (file, line) = (safe(found.file().unwrap_or(file)), found.line());
    let (excerpt, span) = (found.excerpt(), found.excerpt_span());
    let parts = [&excerpt[..span.start], &excerpt[span.clone()], &excerpt[span.end..]];
    let [before, marked, after] = parts.map(|part| safe(&part.replace('\t', " ")));

    let title = severity.title(found.message());
    let group = if excerpt.is_empty() {
        title.element(Origin::path(&file).line(line).char_column(1))
    } else {
        let mark = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
        let source = Snippet::source([&*before, &marked, &after].concat());
        title.element(source.path(&file).line_start(line).annotation(mark))
    };
    let help = found.hint().map(|hint| Level::HELP.message(safe(hint)));
    let group = group
        .elements(help.into_iter().chain(notes.iter().map(|it| Level::NOTE.message(safe(it)))));

    // The renderer counts columns in what it was given, which is cut short and escaped.
    let [shown, real] = [before.chars().count() + 1, found.column()]
        .map(|column| format!("{file}:{line}:{column}"));
    emit(&(Renderer::styled().render(&[group]).replacen(&shown, &real, 1) + "\n"));
}

fn emit(text: &str) {
    // If standard error is closed, there is nobody left to tell.
    writeln!(anstream::stderr(), "{text}").ok();
}
