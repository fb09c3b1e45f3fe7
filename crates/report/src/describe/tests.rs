use tokenweir_analysis::{TestReport, text};
use tokenweir_core::Quoted;

/// The rules or resources that one line names. The rest are counted.
const MOST_NAMED: usize = 50;

/// Sums up what came of some tests, and what they leave untested.
pub fn tests(report: &TestReport) -> String {
    let TestReport { passed, failed, .. } = *report;
    let mut lines = vec![format!(
        "{}: {passed} passed, {failed} failed",
        text::counted((passed + failed) as u64, "test")
    )];
    for (names, what) in [
        (&report.untested_rules, "Rules that no test saw deny"),
        (&report.untested_resources, "Resources that no test got"),
    ] {
        let mut named =
            Vec::from_iter(names.iter().take(MOST_NAMED).map(|name| Quoted(name).to_string()));
        named.extend(
            (names.len() > MOST_NAMED).then(|| format!("and {} more", names.len() - MOST_NAMED)),
        );
        lines.extend((!names.is_empty()).then(|| format!("{what}: {}", named.join(", "))));
    }
    lines.join("\n")
}
