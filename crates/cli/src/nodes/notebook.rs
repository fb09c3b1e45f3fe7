//! What this user's commands remember of one node's config, in the folder for state.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
    time::UNIX_EPOCH,
};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Node, Version};
use crate::{
    failure::Failure,
    output_file::private_draft,
    print::{self, Severity},
};

const FORMAT_VERSION: u64 = 1;
const MOST_SEEN: usize = 10;
const MOST_VERSIONS: usize = 100;

#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Notebook {
    format_version: u64,
    /// The configs that an edit may have started from: the last that was pushed from here, and those
    /// that were fetched since. The oldest is first.
    pub(crate) seen: Vec<String>,
    /// For a config in a file, which keeps no versions itself. The oldest is first.
    history: Vec<(Version, String)>,
}

impl Notebook {
    /// The summary of a version that was not pushed from here.
    pub(crate) const FOUND: &str = "(found in force)";

    /// Without a folder for state it is empty, and saving it says so.
    pub(crate) fn open(node: &Node) -> Result<Self, Failure> {
        let Some(path) = path(node).ok().filter(|it| it.exists()) else {
            return Ok(Self::default());
        };
        let name = path.display();
        let bytes = fs::read(&path).map_err(|it| Failure::io(format_args!("read {name}"), &it))?;
        let read = serde_json::from_slice::<Self>(&bytes).ok();
        read.filter(|it| it.format_version == FORMAT_VERSION).ok_or_else(|| {
            Failure::Message(format!("{name} is damaged, or from a later release: move it away"))
        })
    }

    /// Notes that the user has fetched or pushed `text`. A failure to is only a warning.
    pub(crate) fn note(nodes: &[Node], text: &str, first: impl Fn(&Node, &mut Self)) {
        for node in nodes {
            let saved = Self::open(node).and_then(|mut notebook| {
                first(node, &mut notebook);
                notebook.seen.retain(|it| it != text);
                notebook.seen.drain(..notebook.seen.len().saturating_sub(MOST_SEEN - 1));
                notebook.seen.push(text.into());
                notebook.save(node).map_err(|cause| Failure::io("keep a note of it", &cause))
            });
            if let Err(failure) = saved {
                let cause = failure.into_message();
                let message =
                    format!("a later push or rollback will not know of this config: {cause}");
                return print::remark(Severity::Warning, &message);
            }
        }
    }

    /// Adds a version, unless the last has that text.
    pub(crate) fn add(&mut self, text: &str, summary: &str) {
        let last = self.history.last();
        if last.is_none_or(|(_, last)| last != text) {
            let version = last.map_or(1, |(last, _)| last.version + 1);
            let created_ms = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
            self.history
                .push((Version { version, created_ms, summary: summary.into() }, text.into()));
            self.history.drain(..self.history.len().saturating_sub(MOST_VERSIONS));
        }
    }

    pub(super) fn versions(self) -> Vec<Version> {
        self.history.into_iter().rev().map(|(version, _)| version).collect()
    }

    pub(super) fn text(self, number: u64) -> Option<String> {
        self.history.into_iter().find(|(it, _)| it.version == number).map(|(_, text)| text)
    }

    fn save(mut self, node: &Node) -> io::Result<()> {
        self.format_version = FORMAT_VERSION;
        let mut draft = private_draft(&path(node)?)?;
        draft.write_all(&serde_json::to_vec(&self)?)?;
        draft.commit()
    }
}

fn path(node: &Node) -> io::Result<PathBuf> {
    // These are one node, and the default URL has the second.
    let digest = Sha256::digest(node.url.replacen("//localhost:", "//127.0.0.1:", 1));
    let name: String = digest[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(tokenweir_server::state_folder("admin")?.join(name + ".json"))
}
