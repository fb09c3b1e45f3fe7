//! The engine's and the readers' errors, as the page shows them.

use tokenweir_core::Diagnostic;
use tokenweir_logs::LogError;
use tokenweir_web_model::log::control;
use tokenweir_web_model::protocol::{Place, Problem, Remedy, Severity};

/// What the command line advises, and what that is in the page.
const ADVICE: [(&str, &str); 3] = [
    ("pipe it through", "unpack it with"),
    (", and read `-`", ", and open what comes out"),
    ("give the config first, and then the logs", "paste it under “Config”"),
];

pub(crate) fn of(severity: Severity, diagnostic: &Diagnostic) -> Problem {
    let columns = diagnostic.columns();
    let problem = Problem {
        severity,
        place: Some(Place { line: diagnostic.line(), columns: columns.start - 1..columns.end - 1 }),
        excerpt: excerpt(diagnostic),
        ..worded(diagnostic.message(), diagnostic.hint())
    };
    match diagnostic.file() {
        Some(file) => in_file(problem, file),
        None => problem,
    }
}

fn worded(cause: &str, fix: Option<&str>) -> Problem {
    let flags = [cause, fix.unwrap_or_default()].into_iter().flat_map(|text| text.split('`'));
    let remedy = |code: &str| match code.split(' ').next()? {
        "--column" => Some(Remedy::Columns),
        "--skip-bad-rows" => Some(Remedy::SkipBadRows),
        "--where" | "--exclude" | "--retry" | "--by" | "--default-plan" => None,
        flag => control(flag).map(|_| Remedy::Options),
    };
    let found = Vec::from_iter(flags.filter_map(remedy));
    let mut remedies = vec![Remedy::Columns, Remedy::Options, Remedy::SkipBadRows];
    remedies.retain(|remedy| found.contains(remedy));
    Problem {
        fix: fix.map(|it| in_page_terms(it).into()),
        remedies,
        ..Problem::error(in_page_terms(cause))
    }
}

/// Names the page's controls in the place of the command line's flags.
pub(crate) fn in_page_terms(text: &str) -> String {
    let text = ADVICE.iter().fold(text.to_owned(), |text, (old, new)| text.replace(old, new));
    let part = |(place, part): (usize, &str)| match place % 2 {
        0 => part.to_owned(),
        _ => as_control(part).unwrap_or_else(|| format!("`{part}`")),
    };
    text.split('`').enumerate().map(part).collect()
}

/// Takes flags with their values, such as `--log-format csv --time-unit ms`.
fn as_control(code: &str) -> Option<String> {
    let mut controls = Vec::new();
    for given in code.strip_prefix("--")?.split(" --") {
        let (flag, value) = given.split_once(' ').unwrap_or((given, ""));
        let is_placeholder = value.contains('|') || value.ends_with("NAME") || value.ends_with('=');
        let label = control(&format!("--{flag}"))?;
        let shown = if value.is_empty() || is_placeholder {
            label.into()
        } else {
            format!("{label}: {value}")
        };
        controls.push(format!("“{shown}”"));
    }
    controls.dedup();
    Some(controls.join(" and "))
}

/// Returns the line at fault, if it is text.
pub(crate) fn excerpt(diagnostic: &Diagnostic) -> Option<Box<str>> {
    let is_text = |line: &&str| !line.is_empty() && !line.contains(|c: char| c < '\t');
    Some(diagnostic.excerpt()).filter(is_text).map(Into::into)
}

/// Names the file and the line in words. The editor previews only one file, so it cannot show them.
pub(crate) fn in_file(problem: Problem, file: &str) -> Problem {
    let line = problem.place.as_ref().map_or(0, |place| place.line);
    Problem { place: None, cause: format!("{file}:{line}: {}", problem.cause), ..problem }
}

pub(crate) fn of_log(error: &LogError, is_only_file: bool) -> Problem {
    let LogError::Parse { log, error, is_bad_row, .. } = error else {
        return worded(&error.to_string(), None);
    };
    let mut problem = of(Severity::Error, error);
    if *is_bad_row {
        problem.remedies.push(Remedy::SkipBadRows);
    }
    if is_only_file { problem } else { in_file(problem, log) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_become_controls_and_other_code_stays() {
        let fix =
            "use `--column a=NAME --column b=NAME`, `--log-format csv --time-unit ms` or `-x`";
        let problem = worded("no `--colour`", Some(fix));
        assert_eq!(problem.cause, "no `--colour`");
        assert_eq!(
            &*problem.fix.unwrap(),
            "use “Columns”, “Format: csv” and “Unit of times: ms” or `-x`"
        );
        assert_eq!(problem.remedies, [Remedy::Columns, Remedy::Options]);
    }
}
