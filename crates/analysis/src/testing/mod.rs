//! Files of tests, which say what a config must do.

mod expectation;
mod explain;
mod read;
mod run;
mod schema;

use serde::Serialize;
use tokenweir_core::{ParseError, Policy, config_text};

use self::run::Seen;
pub use self::schema::tests_schema;

/// What came of some files of tests.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TestReport {
    /// How many tests passed.
    pub passed: usize,
    /// How many failed.
    pub failed: usize,
    /// Each test, in order.
    pub tests: Vec<TestResult>,
    /// The rules or plans that no test saw deny a request.
    pub untested_rules: Vec<String>,
    /// The resources that no request of any test got.
    pub untested_resources: Vec<String>,
}

/// What came of one test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TestResult {
    /// Which of the files it is in, counted from 0.
    pub file: usize,
    /// Its name.
    pub name: String,
    /// The first expectation that was not met, after which the test stopped.
    pub failure: Option<TestFailure>,
    /// What may keep it from testing what it means to.
    pub warnings: Vec<ParseError>,
}

/// A request that was not decided as expected.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TestFailure {
    /// The place of the expectation, and what came in its stead.
    pub error: ParseError,
    /// The request, and why it was decided as it was, in sentences.
    pub explanation: Vec<String>,
}

/// A file of tests that cannot be run.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .errors[0])]
#[non_exhaustive]
pub struct BadTests {
    /// Which of the files it is, counted from 0.
    pub file: usize,
    /// Its errors, of which there is at least one.
    pub errors: Vec<ParseError>,
}

/// Runs the tests in `files`, each on fresh states of `policy`.
///
/// ```
/// let policy = tokenweir_core::Policy::parse("plan=p capacity=2 refill=1\nclient=kim plan=p")?;
/// let tests = br#"{ "tests": { "a burst of two": [
///     { "request": { "client": "kim", "method": "GET" }, "repeat": 2, "expect": { "allowed": true } },
///     { "expect": { "allowed": false, "retryAfterMs": 1000 } }
/// ] } }"#;
/// assert_eq!(tokenweir_analysis::test(&policy, &[tests])?.passed, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn test(policy: &Policy, files: &[impl AsRef<[u8]>]) -> Result<TestReport, BadTests> {
    let (mut tests, mut seen) = (Vec::new(), Seen::nothing_of(policy));
    for (file, bytes) in files.iter().enumerate() {
        let bad = |errors| BadTests { file, errors };
        let text = config_text(bytes.as_ref()).map_err(|error| bad(error.errors().to_vec()))?;
        let source = read::Source::new(text);
        for test in read::tests(&source, policy).map_err(bad)? {
            let failure =
                run::run(&test, policy, &source, &mut seen).map_err(|error| bad(vec![error]))?;
            tests.push(TestResult { file, name: test.name, failure, warnings: test.warnings });
        }
    }
    let failed = tests.iter().filter(|test| test.failure.is_some()).count();
    let unseen = |names: &mut dyn Iterator<Item = &str>, seen: &[bool]| {
        names.zip(seen).filter(|(_, is_seen)| !**is_seen).map(|(name, _)| name.to_owned()).collect()
    };
    Ok(TestReport {
        passed: tests.len() - failed,
        failed,
        tests,
        untested_rules: unseen(&mut policy.rule_names(), &seen.denials),
        untested_resources: unseen(
            &mut policy.resource_names().filter(|_| !policy.is_plan_file()),
            &seen.resources,
        ),
    })
}
