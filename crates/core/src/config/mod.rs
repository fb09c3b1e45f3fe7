//! From the text of a config, in either form, to a [`Policy`] or to all that is wrong with it.

mod findings;
pub mod json;
mod lint;
mod plan_file;
mod read;
mod schema;
mod vocabulary;

use alloc::{format, string::String, vec::Vec};
use core::fmt;

pub(crate) use findings::Findings;

use crate::{
    Diagnostic, ParseError, Policy,
    kind::Registry,
    limits::{MAX_CONFIG_BYTES, MAX_DIAGNOSTICS},
    policy::{ConfigId, Parts},
    text::without_bom,
};

/// Reads configs. It is the way to warnings, and to kinds that are not built in.
///
/// ```
/// use tokenweir_core::ConfigReader;
///
/// let checked = ConfigReader::new().check("plan=pro capacity=10 refill=5 colour=red");
/// assert!(checked.policy().is_some());
/// assert_eq!(checked.warnings()[0].message(), "the key `colour` is unknown, and is ignored");
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ConfigReader {
    registry: Registry,
}

impl ConfigReader {
    /// A reader of the built-in kinds.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads the kinds of `registry`.
    pub fn registry(self, registry: Registry) -> Self {
        Self { registry }
    }

    /// Reads a plan file or a JSON policy, and drops its warnings.
    pub fn parse(&self, config: &str) -> Result<Policy, ConfigError> {
        let mut findings = Findings::default();
        let policy = self.read(config, &mut findings);
        findings.conclude(config, policy).into_policy()
    }

    /// Reads a plan file or a JSON policy, and lists all of its errors and warnings.
    pub fn check(&self, config: &str) -> Checked {
        let mut findings = Findings::default();
        let policy = self.read(config, &mut findings);
        if let Some(policy) = &policy {
            lint::check(policy, &mut findings);
        }
        findings.conclude(config, policy)
    }

    /// Like [`Self::check`], for a file's bytes, which must be UTF-8.
    pub fn check_bytes(&self, config: &[u8]) -> Checked {
        match config_text(config) {
            Ok(text) => self.check(text),
            Err(error) => {
                Checked { outcome: Err(error), warnings: Vec::new(), omitted_warnings: 0 }
            }
        }
    }

    /// Writes a plan file as the JSON policy that decides the same. A policy is returned as it is.
    pub fn convert(&self, config: &str) -> Result<String, ConfigError> {
        if self.parse(config)?.is_plan_file() {
            Ok(plan_file::parse(config, &mut Findings::default()).to_json())
        } else {
            Ok(without_bom(config).into())
        }
    }

    /// The JSON Schema of a policy, with which editors complete and check one.
    pub fn json_schema(&self) -> String {
        schema::generate(&self.registry)
    }

    fn read(&self, config: &str, findings: &mut Findings) -> Option<Policy> {
        if config.len() > MAX_CONFIG_BYTES {
            findings.error(0..0, TOO_LARGE);
            return None;
        }
        let parts = if json::is_json(config) {
            read::policy(&json::parse_into(config, findings)?, &self.registry, findings)?
        } else {
            plan_file::parse(config, findings).compile(findings)?
        };
        Some(Policy::new(Parts { id: ConfigId::of(config), ..parts }))
    }
}

const TOO_LARGE: &str = "the config is larger than the limit of 256 MiB";

/// The text of a config file. Bytes that are not UTF-8 are an error that points at the first.
#[doc(hidden)]
pub fn config_text(bytes: &[u8]) -> Result<&str, ConfigError> {
    if bytes.len() > MAX_CONFIG_BYTES {
        return Err(ParseError::new(1, "", 0..0, TOO_LARGE).into());
    }
    core::str::from_utf8(bytes).map_err(|error| {
        let (valid, rest) = bytes.split_at(error.valid_up_to());
        let line = memchr::memchr_iter(b'\n', valid).count() + 1;
        let start = memchr::memrchr(b'\n', valid).map_or(0, |at| at + 1);
        let end = valid.len() + rest.iter().take(160).take_while(|b| !b"\r\n".contains(b)).count();
        let text = String::from_utf8_lossy(&bytes[start..end]);
        let at = valid.len() - start;
        let error = ParseError::new(line, &text, at..at + 1, "the config is not UTF-8");
        error.with_hint("save the file as UTF-8").into()
    })
}

/// What [`ConfigReader::check`] found.
#[derive(Clone, Debug)]
pub struct Checked {
    outcome: Result<Policy, ConfigError>,
    warnings: Vec<Diagnostic>,
    omitted_warnings: usize,
}

impl Checked {
    /// What the reader of another form of config has found. Without a policy there is an error.
    #[doc(hidden)]
    pub fn new(outcome: Result<Policy, Vec<ParseError>>, mut warnings: Vec<Diagnostic>) -> Self {
        let omitted_warnings = warnings.len().saturating_sub(MAX_DIAGNOSTICS);
        warnings.truncate(MAX_DIAGNOSTICS);
        let outcome = outcome.map_err(|mut errors| {
            let omitted = errors.len().saturating_sub(MAX_DIAGNOSTICS);
            errors.truncate(MAX_DIAGNOSTICS);
            ConfigError { errors, omitted }
        });
        Self { outcome, warnings, omitted_warnings }
    }

    /// The policy, if there is no error.
    pub fn policy(&self) -> Option<&Policy> {
        self.outcome.as_ref().ok()
    }

    /// The policy, or its errors.
    pub fn into_policy(self) -> Result<Policy, ConfigError> {
        self.outcome
    }

    /// The errors, in the order of the text.
    pub fn errors(&self) -> &[ParseError] {
        self.outcome.as_ref().err().map_or(&[], ConfigError::errors)
    }

    /// The warnings, in the order of the text.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// How many more errors there are than are listed.
    pub fn omitted_errors(&self) -> usize {
        self.outcome.as_ref().err().map_or(0, ConfigError::omitted)
    }

    /// How many more warnings there are than are listed.
    pub fn omitted_warnings(&self) -> usize {
        self.omitted_warnings
    }
}

/// All the errors of a config. There is at least one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigError {
    errors: Vec<ParseError>,
    omitted: usize,
}

impl ConfigError {
    /// The errors, in the order of the text.
    pub fn errors(&self) -> &[ParseError] {
        &self.errors
    }

    /// The first error.
    pub fn first(&self) -> &ParseError {
        &self.errors[0]
    }

    /// How many more there are than are listed.
    pub fn omitted(&self) -> usize {
        self.omitted
    }
}

impl From<ParseError> for ConfigError {
    fn from(error: ParseError) -> Self {
        Self { errors: alloc::vec![error], omitted: 0 }
    }
}

impl fmt::Display for ConfigError {
    /// One error to a line.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let more = (self.omitted > 0).then(|| format!("and {} more", self.omitted));
        let lines: Vec<String> = self.errors.iter().map(|e| format!("{e}")).chain(more).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl core::error::Error for ConfigError {}
