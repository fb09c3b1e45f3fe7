//! What a policy keeps of the nginx config that it was made from.

use std::fmt;

use tokenweir_core::{ConfigError, ConfigReader, Policy};

use crate::{
    Unfollowed,
    edit::ZoneText,
    model::Http,
    read::{Sources, Span},
    translate::Translation,
};

/// The nginx config behind a policy.
#[derive(Debug)]
pub struct NginxConfig {
    pub(crate) sources: Sources,
    pub(crate) zones: Vec<ZoneText>,
    json: String,
    /// The `location` or `server` of each resource.
    blocks: Vec<Span>,
    gaps: Vec<Gap>,
    probe: Option<Policy>,
    unfollowed: Unfollowed,
    log_formats: Vec<String>,
    needs_port: bool,
}

/// A line of a config.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The file, if it has a name.
    pub file: Option<String>,
    /// The line, counted from 1.
    pub line: usize,
}

/// A directive that bears on a limit, and that the policy goes without.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Gap {
    /// Where it is.
    pub place: Place,
    /// What it may do.
    pub cause: String,
}

impl NginxConfig {
    pub(crate) fn compile(
        reader: &ConfigReader,
        translation: Translation,
        http: &Http<'_>,
        sources: Sources,
        unfollowed: Unfollowed,
    ) -> Result<(Policy, Self), ConfigError> {
        let Translation { json, blocks, gaps, probe, needs_port } = translation;
        let gaps =
            gaps.into_iter().map(|it| Gap { place: sources.place(it.span), cause: it.cause });
        let config = Self {
            gaps: gaps.collect(),
            probe: probe.map(|json| reader.parse(&json)).transpose()?,
            zones: ZoneText::all(http),
            log_formats: http
                .log_formats
                .iter()
                .map(|&it| format!("{};", sources.text(it)))
                .collect(),
            sources,
            json,
            blocks,
            unfollowed,
            needs_port,
        };
        Ok((reader.parse(&config.json)?, config))
    }

    /// The config that `policy` was made from, if that is nginx's.
    pub fn of(policy: &Policy) -> Option<&Self> {
        policy.origin()
    }

    /// The JSON policy that decides the same.
    pub fn to_json(&self) -> &str {
        &self.json
    }

    /// Where the `location` or the `server` is that became the resource of this index.
    pub fn place_of_resource(&self, index: usize) -> Option<Place> {
        self.blocks.get(index).map(|&span| self.sources.place(span))
    }

    /// Where the zone is defined that became the rule of this name.
    pub fn place_of_zone(&self, name: &str) -> Option<Place> {
        self.zones.iter().find(|zone| zone.name == name).map(|it| self.sources.place(it.span))
    }

    /// What the policy goes without.
    pub fn gaps(&self) -> &[Gap] {
        &self.gaps
    }

    /// A policy with a resource for each of [`Self::gaps`], which a request gets if it could meet
    /// that. It takes an empty attribute for one that may have had any value.
    pub fn probe(&self) -> Option<&Policy> {
        self.probe.as_ref()
    }

    /// What was asked for about the gaps.
    pub fn unfollowed(&self) -> Unfollowed {
        self.unfollowed
    }

    /// Its `log_format` directives, as they are written.
    pub fn log_formats(&self) -> &[String] {
        &self.log_formats
    }

    /// Whether requests can do without an attribute that the policy reads.
    pub fn can_do_without(&self, attribute: &str) -> bool {
        attribute == "server_port" && !self.needs_port
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some(file) => write!(f, "{file}:{}", self.line),
            None => write!(f, "line {}", self.line),
        }
    }
}
