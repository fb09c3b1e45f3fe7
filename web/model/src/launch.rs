//! What `tokenweir playground` gives the page to open.

use serde::Deserialize;

use crate::words::counted;
use crate::work::{Tab, View, Work, as_edited};

/// The configs, and the names of the logs.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Launch {
    config: Option<String>,
    /// A service's config.
    pub in_force: Option<String>,
    /// Each is fetched by its place in the list.
    pub logs: Vec<String>,
    /// Whether the logs are nodes' recent traffic.
    is_live: bool,
}

impl Launch {
    /// Reads the command's JSON.
    pub fn decode(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok()
    }

    /// Returns the work without its log. A config in force is pinned, for edits to be judged by.
    pub fn work(&self) -> Work {
        let config = self.config.as_ref().or(self.in_force.as_ref());
        let view = View {
            tab: if self.in_force.is_some() { Tab::WhatIf } else { Tab::default() },
            inspects: config.is_none(),
            ..View::default()
        };
        let pinned = self.in_force.as_deref().map(as_edited);
        Work { config: config.cloned().unwrap_or_default(), pinned, view, ..Work::default() }
    }

    /// Returns what the nodes' traffic is called, if the logs are that.
    pub fn traffic_title(&self) -> Option<String> {
        let nodes = counted(self.logs.len() as u64, "node");
        self.is_live.then(|| format!("Recent traffic of {nodes}"))
    }
}
