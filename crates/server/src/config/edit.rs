//! Changes over HTTP: each is validated, then stored, then put into force.

use std::{sync::Arc, time::Duration};

use tokenweir::{ConfigError, Diagnostic};
use tokenweir_core::{Quoted, driver::json::is_json};
use tokio::time::timeout;

use super::{
    Config, Entry, Unreachable, Version, joined,
    live::{Live, SETTLE_PAUSE, Seen},
    off_thread,
    source::{BLANK, Source, Stamp, Valid},
    writers::Writers,
};

/// How long an edit waits for those before it.
const TURN_TIMEOUT: Duration = Duration::from_secs(10);

/// How often an edit starts again because another writer came first.
const MAX_ATTEMPTS: usize = 100;

const PUT_WHOLE: &str = "put the whole config";

#[derive(Clone)]
pub(crate) enum Change {
    Replace { text: String, message: Option<String> },
    Put(Entry, String),
    Delete(Entry),
}

/// The tags of `If-Match`. An edit of one entry may have none.
pub(crate) struct Precondition(Vec<String>);

pub(crate) struct Edited {
    pub(crate) etag: String,
    pub(crate) version: Option<i64>,
    pub(crate) warnings: Vec<Diagnostic>,
}

/// Why the config was not changed, or a part of it not found.
#[derive(Debug, thiserror::Error)]
pub(crate) enum EditError {
    #[error("the config would not be valid: {}", .0.first())]
    Invalid(#[from] ConfigError),
    #[error("{0}")]
    Unfit(String),
    #[error("{0}")]
    Missing(String),
    #[error("{0}")]
    Conflict(String),
    #[error(
        "the config has changed since the `ETag` in `If-Match` (get it again, and redo the edit)"
    )]
    Outdated,
    #[error(
        "replacing the config needs the header `If-Match`: the `ETag` of the config that you \
         edited, or `*` to overwrite whatever is stored"
    )]
    Unconditional,
    #[error(transparent)]
    Unreachable(#[from] Unreachable),
}

impl Precondition {
    /// A tag counts without its quotes, which shells eat, and when a proxy has marked it as weak.
    pub(crate) fn new<'a>(headers: impl Iterator<Item = &'a str>) -> Self {
        let tags = headers.flat_map(|tags| tags.split(','));
        Self(tags.map(|tag| tag.trim().trim_start_matches("W/").trim_matches('"').into()).collect())
    }

    fn holds_for(&self, etag: &str) -> bool {
        self.0.is_empty() || self.overwrites() || self.0.iter().any(|tag| tag == etag)
    }

    fn overwrites(&self) -> bool {
        self.0.iter().any(|tag| tag == "*")
    }
}

impl Change {
    fn apply(self, text: &str) -> Result<String, EditError> {
        let edited = match self {
            Self::Replace { text, .. } => text,
            Self::Put(entry, value) => entry.put(policy_text(text)?, &value)?,
            Self::Delete(entry) => {
                entry.delete(policy_text(text)?)?.ok_or_else(|| missing(&entry))?
            }
        };
        if edited.contains('\0') {
            return Err(EditError::Unfit(
                "the config has a NUL character (save it as UTF-8)".into(),
            ));
        }
        Ok(edited)
    }

    /// A client's id may be an API key, and a message may name one.
    fn summary_for_log(&self) -> String {
        match self {
            Self::Put(entry, _) if entry.section == "clients" => "put a client".into(),
            Self::Delete(entry) if entry.section == "clients" => "deleted a client".into(),
            Self::Replace { .. } => PUT_WHOLE.into(),
            _ => self.summary(),
        }
    }

    fn summary(&self) -> String {
        match self {
            Self::Replace { message, .. } => message.as_deref().unwrap_or(PUT_WHOLE).into(),
            Self::Put(entry, _) => format!("put {} in {}", Quoted(&entry.name), entry.section),
            Self::Delete(entry) => {
                format!("deleted {} from {}", Quoted(&entry.name), entry.section)
            }
        }
    }
}

fn policy_text(text: &str) -> Result<&str, EditError> {
    let form =
        if tokenweir_nginx::is_nginx(text.as_bytes()) { "an nginx config" } else { "a plan file" };
    let cause = format!(
        "the config is {form}, which has no entries (put it whole, or turn it into a \
                 JSON policy with `tokenweir convert`)"
    );
    is_json(text).then_some(text).ok_or(EditError::Conflict(cause))
}

fn missing(entry: &Entry) -> EditError {
    EditError::Missing(format!("there is no {} in `{}`", Quoted(&entry.name), entry.section))
}

impl Live {
    /// One entry's value, as it is written.
    pub(crate) async fn entry(self: &Arc<Self>, entry: Entry) -> Result<String, EditError> {
        if !self.is_stored() {
            return Err(missing(&entry));
        }
        let live = self.clone();
        off_thread(move || {
            Ok(entry.get(policy_text(&live.text)?)?.ok_or_else(|| missing(&entry))?.to_owned())
        })
        .await
    }
}

impl Config {
    /// Makes a change. Once begun it runs to its end, even if its caller goes away.
    pub(crate) async fn edit(
        self: &Arc<Self>,
        change: Change,
        precondition: Precondition,
    ) -> Result<Edited, EditError> {
        if matches!(change, Change::Replace { .. }) && precondition.0.is_empty() {
            return Err(EditError::Unconditional);
        }
        let config = self.clone();
        joined(tokio::spawn(async move {
            let busy = || Unreachable("the config is busy with other edits (try again)".into());
            let mut seen = timeout(TURN_TIMEOUT, config.seen.lock()).await.map_err(|_| busy())?;
            for _ in 0..MAX_ATTEMPTS {
                if let Some(edited) = config.try_edit(&mut seen, &change, &precondition).await? {
                    return Ok(edited);
                }
            }
            Err(busy().into())
        }))
        .await
    }

    /// `None` if another writer came first.
    async fn try_edit(
        &self,
        seen: &mut Seen,
        change: &Change,
        precondition: &Precondition,
    ) -> Result<Option<Edited>, EditError> {
        let lock = self.source.lock().await?;
        if lock.is_some() {
            // Two quick edits can leave a file with the same size, times and inode.
            seen.stamp = Stamp::default();
        }
        // Other nodes wait for the lock, so the file is left to settle only if nothing else tells.
        self.refresh(seen, if Writers::CAN_BE_SEEN { Duration::ZERO } else { SETTLE_PAUSE })
            .await?;
        if seen.stamp == Stamp::default() {
            return Ok(None);
        }
        let live = self.live();
        if !precondition.holds_for(&live.etag) {
            return Err(EditError::Outdated);
        }
        if let Some(fault) = &seen.fault {
            let is_whole = matches!(change, Change::Replace { .. });
            let cause = match seen.stamp.is_empty_database() {
                true => (!is_whole).then(|| fault.clone()),
                // The tag is that of the config in force, so its sender has not seen what is stored.
                false => (!is_whole || !precondition.overwrites()).then(|| {
                    format!(
                        "this would overwrite a stored config that is not in force (to do that, \
                         PUT /v1/config with `If-Match: *`), since {fault}"
                    )
                }),
            };
            cause.map_or(Ok(()), |cause| Err(EditError::Conflict(cause)))?;
        }
        let (own, base) = (change.clone(), live.clone());
        let text = off_thread(move || own.apply(&base.text)).await?;
        let valid = Valid::check(&self.reader, text.into()).await?;
        if valid.is_blank() {
            return Err(EditError::Unfit(BLANK.into()));
        }

        if valid.text != live.text || seen.fault.is_some() {
            let written = self.source.write(&seen.stamp, valid.text.clone(), change.summary());
            let Some(stamp) = written.await? else { return Ok(None) };
            drop(lock);
            tracing::info!(edit = change.summary_for_log(), "the config was edited");
            tracing::debug!(edit = change.summary(), "the edit, in full");
            self.adopt(seen, stamp, &valid).await;
        }
        let (etag, version) = (self.live().etag.clone(), seen.stamp.version);
        Ok(Some(Edited { etag, version, warnings: valid.warnings }))
    }

    /// A page of the versions below `before`, the newest first.
    #[cfg_attr(not(feature = "database"), expect(unused_variables))]
    pub(crate) async fn versions(&self, before: i64) -> Result<Vec<Version>, EditError> {
        match &self.source {
            Source::File(..) => Err(no_versions()),
            #[cfg(feature = "database")]
            Source::Database(database) => Ok(database.versions(before).await?),
        }
    }

    /// The text of a version.
    #[cfg_attr(not(feature = "database"), expect(unused_variables))]
    pub(crate) async fn version(&self, version: i64) -> Result<String, EditError> {
        match &self.source {
            Source::File(..) => Err(no_versions()),
            #[cfg(feature = "database")]
            Source::Database(database) => {
                let missing = || EditError::Missing(format!("there is no version {version}"));
                let bytes = database.text(version).await?.ok_or_else(missing)?;
                let text = bytes.ok().and_then(|bytes| String::from_utf8(bytes).ok());
                text.ok_or_else(|| EditError::Conflict(format!("version {version} is damaged")))
            }
        }
    }
}

fn no_versions() -> EditError {
    EditError::Missing("a file has no versions (they are kept with `--config-db`)".into())
}
