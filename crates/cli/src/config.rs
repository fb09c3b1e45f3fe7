//! Reads a config from a file or standard input.

use std::{io::Read, path::Path};

use tokenweir_core::{
    Checked, ConfigError, ConfigReader, Policy, config_text, limits::MAX_CONFIG_BYTES,
};
use tokenweir_nginx::{Disk, NoFiles, Unfollowed};

use crate::{
    failure::Failure,
    input,
    print::{self, Severity, text},
};

pub(crate) struct Config {
    pub(crate) name: String,
    pub(crate) bytes: Vec<u8>,
    includes: Option<Disk>,
}

/// The flag that goes on without what an nginx config has, and no policy can.
#[derive(clap::Args)]
pub(crate) struct UnfollowedArgs {
    /// Go on without the directives of an nginx config that cannot be followed
    #[arg(long)]
    allow_unfollowed: bool,
}

impl UnfollowedArgs {
    pub(crate) fn or(&self, otherwise: Unfollowed) -> Unfollowed {
        if self.allow_unfollowed { Unfollowed::Allow } else { otherwise }
    }
}

impl Config {
    pub(crate) fn read(path: &Path) -> Result<Self, Failure> {
        let (name, mut bytes) = (input::name(path), Vec::new());
        // One byte more than the limit is enough to refuse it.
        let limit = MAX_CONFIG_BYTES as u64 + 1;
        match input::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes)) {
            Ok(_) => Ok(Self { name, bytes, includes: Some(Disk::beside(path)) }),
            Err(cause) => Err(Failure::io(format_args!("read {name}"), &cause)),
        }
    }

    /// A config that is in no file, and so includes none.
    pub(crate) fn of_text(name: String, text: String) -> Self {
        Self { name, bytes: text.into(), includes: None }
    }

    /// The same, as a node would read it.
    pub(crate) fn alone(self) -> Self {
        Self { includes: None, ..self }
    }

    /// Checks the config, and prints nothing.
    pub(crate) fn check_quietly(&self, unfollowed: Unfollowed) -> Checked {
        let reader = &ConfigReader::new();
        match &self.includes {
            Some(disk) => tokenweir_nginx::check(reader, &self.bytes, disk, unfollowed),
            None => tokenweir_nginx::check(reader, &self.bytes, &NoFiles, unfollowed),
        }
    }

    pub(crate) fn text(&self) -> Result<&str, Failure> {
        config_text(&self.bytes).map_err(|error| self.invalid(error))
    }

    /// Checks the config, and prints its warnings.
    pub(crate) fn check(&self, unfollowed: Unfollowed) -> Checked {
        let checked = self.check_quietly(unfollowed);
        for warning in checked.warnings() {
            print::diagnostic(Severity::Warning, &self.name, warning, &[]);
        }
        if let more @ 1.. = checked.omitted_warnings() as u64 {
            let more = text::counted(more, "more warning");
            print::remark(Severity::Warning, &format!("{} has {more}", self.name));
        }
        checked
    }

    /// The policy, with its unlisted clients on `default_plan` if there is one. It prints the
    /// config's warnings.
    pub(crate) fn policy(
        &self,
        default_plan: Option<&str>,
        unfollowed: Unfollowed,
    ) -> Result<Policy, Failure> {
        let policy = self.check(unfollowed).into_policy().map_err(|error| self.invalid(error))?;
        match default_plan {
            Some(plan) => (policy.with_default_plan(plan))
                .map_err(|error| Failure::Message(format!("{}: {error}", self.name))),
            None => Ok(policy),
        }
    }

    pub(crate) fn invalid(&self, error: ConfigError) -> Failure {
        // Each line of a log would be an error.
        match tokenweir_logs::format_of(&self.bytes) {
            Some(format) => Failure::Message(format!(
                "{} is a log (read as {format}), where a plan file or a JSON policy is expected",
                self.name
            )),
            None => Failure::Config(self.name.clone(), error),
        }
    }
}
