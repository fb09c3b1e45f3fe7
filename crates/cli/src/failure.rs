//! How a command fails, and with which exit status.

use std::{io, process::ExitCode};

use tokenweir_analysis::TuneError;
use tokenweir_core::{ConfigError, ParseError};
use tokenweir_logs::LogError;

use crate::print::{self, Severity};

pub(crate) enum Failure {
    /// Bad input or usage, in a sentence.
    Message(String),
    /// The config with this name has errors.
    Config(String, ConfigError),
    Log(LogError),
    /// The file of tests with this name has errors.
    Tests(String, Vec<ParseError>),
    /// The command has run, and its answer is no: a gate or a test has failed.
    Verdict(String),
}

impl Failure {
    /// `action` is what could not be done, such as `read plans.conf`.
    pub(crate) fn io(action: impl std::fmt::Display, cause: &io::Error) -> Self {
        Self::Message(format!("cannot {action}: {cause}"))
    }

    /// Its words, for where a command goes on after it.
    pub(crate) fn into_message(self) -> String {
        match self {
            Self::Message(message) | Self::Verdict(message) => message,
            Self::Config(name, error) => format!("{name}: {}", error.first()),
            Self::Log(error) => error.to_string(),
            Self::Tests(name, _) => format!("{name} has errors"),
        }
    }

    /// Tells the user, and gives the exit status.
    pub(crate) fn report(self) -> ExitCode {
        let status = if matches!(self, Self::Verdict(_)) { 1 } else { 2 };
        match self {
            Self::Message(message) | Self::Verdict(message) => {
                print::remark(Severity::Error, &message)
            }
            Self::Config(name, error) => {
                for error in error.errors() {
                    print::diagnostic(Severity::Error, &name, error, &[]);
                }
                if let count @ 2.. = error.errors().len() + error.omitted() {
                    print::remark(Severity::Error, &format!("{name} has {count} errors"));
                }
            }
            Self::Tests(name, errors) => {
                errors
                    .iter()
                    .for_each(|error| print::diagnostic(Severity::Error, &name, error, &[]));
            }
            Self::Log(LogError::Parse { log, error, is_bad_row, .. }) => {
                let note = is_bad_row.then_some("`--skip-bad-rows` counts such rows and goes on");
                print::diagnostic(Severity::Error, &log, &error, note.as_slice());
            }
            // Whoever read the output has seen enough.
            Self::Log(LogError::Write(cause)) if cause.kind() == io::ErrorKind::BrokenPipe => {
                return ExitCode::SUCCESS;
            }
            Self::Log(error) => print::remark(Severity::Error, &error.to_string()),
        }
        ExitCode::from(status)
    }
}

impl From<LogError> for Failure {
    fn from(error: LogError) -> Self {
        Self::Log(error)
    }
}

impl From<TuneError> for Failure {
    fn from(error: TuneError) -> Self {
        match error {
            TuneError::Log(error) => Self::Log(error),
            other => Self::Message(other.to_string()),
        }
    }
}
