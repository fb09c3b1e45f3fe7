//! JUnit's XML, which CI systems show as a list of tests.

use std::fmt::Write;

use tokenweir_analysis::{TestFailure, TestReport};

use super::markup_text;

/// A suite for each of the `files` of tests.
pub fn junit(report: &TestReport, files: &[String]) -> String {
    let (all, failed) = (report.tests.len(), report.failed);
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"tokenweir\" tests=\"{all}\" failures=\"{failed}\">\n"
    );
    for tests in report.tests.chunk_by(|a, b| a.file == b.file) {
        let (file, all) = (markup_text(&files[tests[0].file]), tests.len());
        let failed = tests.iter().filter(|test| test.failure.is_some()).count();
        _ = writeln!(
            xml,
            "  <testsuite name=\"{file}\" tests=\"{all}\" failures=\"{failed}\" errors=\"0\">"
        );
        for test in tests {
            _ = write!(
                xml,
                "    <testcase classname=\"{file}\" name=\"{}\" file=\"{file}\"",
                markup_text(&test.name)
            );
            let Some(TestFailure { error, explanation, .. }) = &test.failure else {
                xml += "/>\n";
                continue;
            };
            let (line, column, message) =
                (error.line(), error.column(), markup_text(error.message()));
            let lines =
                String::from_iter(explanation.iter().map(|it| format!("\n{}", markup_text(it))));
            _ = writeln!(
                xml,
                " line=\"{line}\">\n      <failure message=\"{message}\">{file}:{line}:{column}: {message}{lines}</failure>\n    </testcase>"
            );
        }
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}
