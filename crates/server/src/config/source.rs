//! A file and a database, behind the same few operations.

use std::{ffi::OsString, fmt, path::PathBuf, sync::Arc, time::Duration};

use sha2::{Digest, Sha256};
use tokenweir::{ConfigError, ConfigReader, Diagnostic, Policy};
use tokenweir_core::config_text;
use tokenweir_nginx::{NoFiles, Unfollowed};
use tokio::time::{Instant, sleep};

#[cfg(feature = "database")]
use super::database::Database;
use super::{
    Unreachable,
    file::{self, Fingerprint},
    lock::EditLock,
    off_thread,
    writers::Writers,
};
use crate::StartError;

/// How long a node that starts waits for the file's writer to close it.
const WRITER_PATIENCE: Duration = Duration::from_secs(3);

/// How long an edit waits for those of other nodes.
const LOCK_PATIENCE: Duration = Duration::from_secs(10);

/// Between two tries of what another process holds up.
const RETRY_PAUSE: Duration = Duration::from_millis(5);

/// Such a config would refuse every client or allow every request, and is most often a slip.
pub(super) const BLANK: &str = "the config is empty: it has no plan, rule or resource (to allow \
    everything, write just `{}`. To send a file, use `curl -T`, since `-d` drops its line ends)";

/// Where a server's config is kept.
#[derive(Clone)]
pub struct ConfigSource(Place);

#[derive(Clone)]
enum Place {
    File(PathBuf),
    Database(#[cfg_attr(not(feature = "database"), expect(dead_code))] String),
}

impl ConfigSource {
    /// A plan file, a JSON policy or an nginx config. The server follows changes to it, and writes edits to it.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self(Place::File(path.into()))
    }

    /// Numbered versions in `sqlite://PATH` or `postgres://...`, which need the feature of that name.
    pub fn database(url: impl Into<String>) -> Self {
        Self(Place::Database(url.into()))
    }

    /// Names the source from one run to the next. A link that is moved to a new config keeps the
    /// name, and so does a database whose login or options change.
    pub(crate) fn lasting_name(&self) -> OsString {
        let file = match &self.0 {
            Place::File(path) => path.clone(),
            Place::Database(url) => {
                let url = url.split('?').next().unwrap_or_default();
                let (scheme, rest) = url.split_once(':').unwrap_or_default();
                let rest = rest.strip_prefix("//").unwrap_or(rest);
                if scheme != "sqlite" {
                    return rest.rsplit('@').next().unwrap_or_default().into();
                }
                rest.into()
            }
        };
        std::path::absolute(&file).unwrap_or(file).into()
    }

    /// Opens the source, and reads the config to start with.
    pub(crate) async fn load(self, reader: ConfigReader) -> Result<Opened, StartError> {
        let source = match self.0 {
            Place::File(path) => Source::File(path, Arc::default()),
            #[cfg(feature = "database")]
            Place::Database(url) => {
                Source::Database(Database::open(&url).await.map_err(StartError::unusable)?.into())
            }
            #[cfg(not(feature = "database"))]
            Place::Database(_) => {
                return Err(StartError::unusable(
                    "this build has no `sqlite` or `postgres` feature",
                ));
            }
        };
        source.wait_until_closed().await.map_err(StartError::unusable)?;
        let stamp = source.stamp().await.map_err(StartError::unusable)?;
        if stamp.is_empty_database() {
            // The limiter needs some policy. No route asks it yet, and this one would deny everything.
            let valid = Valid::check(&reader, Vec::new()).await.map_err(StartError::unusable)?;
            return Ok(Opened { source, reader, stamp, valid });
        }
        let bytes = source.read(&stamp).await.map_err(StartError::unusable)?;
        let bytes = bytes.map_err(StartError::unusable)?;
        let invalid = |error| StartError::InvalidConfig { name: source.name(&stamp), error };
        let valid = Valid::check(&reader, bytes).await.map_err(invalid)?;
        if valid.is_blank() {
            return Err(StartError::unusable(format!("{}: {BLANK}", source.name(&stamp))));
        }
        Ok(Opened { source, reader, stamp, valid })
    }
}

impl fmt::Debug for ConfigSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Place::File(path) => f.debug_tuple("File").field(path).finish(),
            Place::Database(_) => f.debug_tuple("Database").finish_non_exhaustive(),
        }
    }
}

/// A source, and the config that it held at the start.
pub(crate) struct Opened {
    pub(super) source: Source,
    pub(super) reader: ConfigReader,
    pub(super) stamp: Stamp,
    pub(super) valid: Valid,
}

impl Opened {
    pub(crate) fn policy(&self) -> &Policy {
        &self.valid.policy
    }
}

pub(super) enum Source {
    File(PathBuf, Arc<Writers>),
    #[cfg(feature = "database")]
    Database(Box<Database>),
}

/// Tells one stored config from the next, and is cheap to get.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Stamp {
    pub(super) file: Option<Fingerprint>,
    /// 0 for an empty database.
    pub(super) version: Option<i64>,
    /// Changes when a version is stored anew under the same number.
    pub(super) revision: String,
}

impl Stamp {
    pub(super) fn is_empty_database(&self) -> bool {
        self.version == Some(0)
    }
}

impl Source {
    pub(super) fn name(&self, stamp: &Stamp) -> String {
        match (self, stamp.version.unwrap_or_default()) {
            (Self::File(path, _), _) => path.display().to_string(),
            #[cfg(feature = "database")]
            (Self::Database(_), version) => format!("version {version} in the config database"),
        }
    }

    pub(super) async fn stamp(&self) -> Result<Stamp, Unreachable> {
        Ok(match self {
            Self::File(path, _) => {
                let file = on_file("read", path, Fingerprint::of).await?;
                Stamp { file: Some(file), ..Stamp::default() }
            }
            #[cfg(feature = "database")]
            Self::Database(database) => {
                let (version, revision) = database.latest().await?;
                Stamp { file: None, version: Some(version), revision }
            }
        })
    }

    /// The inner error is for a stored text that is damaged, which a new config can replace.
    pub(super) async fn read(&self, stamp: &Stamp) -> Result<Result<Vec<u8>, String>, Unreachable> {
        match (self, stamp.version.unwrap_or_default()) {
            (Self::File(path, _), _) => on_file("read", path, file::read).await.map(Ok),
            #[cfg(feature = "database")]
            (Self::Database(database), version) => {
                let gone = || Unreachable(format!("{} is gone", self.name(stamp)));
                let damaged = |error| format!("{} is damaged: {error}", self.name(stamp));
                Ok(database.text(version).await?.ok_or_else(gone)?.map_err(damaged))
            }
        }
    }

    /// Compresses the versions that a database has from its first schema.
    pub(super) async fn compress_old_versions(&self) {
        #[cfg(feature = "database")]
        if let Self::Database(database) = self {
            match database.compress_plain_rows().await {
                Ok(0) => {}
                Ok(versions) => tracing::info!(versions, "compressed the stored versions"),
                Err(error) => {
                    tracing::warn!(%error, "old versions stay plain until the next start")
                }
            }
        }
    }

    /// Fails while a program has the file open for writing.
    pub(super) async fn check_closed(&self) -> Result<(), Unreachable> {
        let Some((path, writers)) = self.file() else { return Ok(()) };
        let writers = writers.clone();
        if on_file("read", path, move |path| Ok(writers.have_open(path))).await? {
            let path = path.display();
            return Err(Unreachable(format!(
                "{path} is still open for writing, so it may be cut short"
            )));
        }
        Ok(())
    }

    async fn wait_until_closed(&self) -> Result<(), Unreachable> {
        let deadline = Instant::now() + WRITER_PATIENCE;
        while let Err(error) = self.check_closed().await {
            if Instant::now() > deadline {
                return Err(error);
            }
            sleep(RETRY_PAUSE).await;
        }
        Ok(())
    }

    pub(super) fn forget_writers(&self) {
        if let Some((_, writers)) = self.file() {
            writers.forget();
        }
    }

    /// Keeps other nodes from editing a file. A database needs none, as it takes each number once.
    pub(super) async fn lock(&self) -> Result<Option<EditLock>, Unreachable> {
        let Some((path, _)) = self.file() else { return Ok(None) };
        let deadline = Instant::now() + LOCK_PATIENCE;
        while Instant::now() < deadline {
            if let Some(lock) = on_file("lock", path, EditLock::try_take).await? {
                return Ok(Some(lock));
            }
            sleep(RETRY_PAUSE).await;
        }
        Err(Unreachable(format!("another process keeps {} locked (try again)", path.display())))
    }

    fn file(&self) -> Option<(&PathBuf, &Arc<Writers>)> {
        match self {
            Self::File(path, writers) => Some((path, writers)),
            #[cfg(feature = "database")]
            Self::Database(_) => None,
        }
    }

    /// Stores `text` as the config after `last`. `None` if another writer came first.
    #[cfg_attr(not(feature = "database"), expect(unused_variables))]
    pub(super) async fn write(
        &self,
        last: &Stamp,
        text: String,
        summary: String,
    ) -> Result<Option<Stamp>, Unreachable> {
        match self {
            Self::File(..) if self.stamp().await.unwrap_or_default() != *last => Ok(None),
            Self::File(path, _) => {
                on_file("write", path, move |path| file::write(path, &text)).await?;
                // A fingerprint taken now might be that of a later writer, whose text would be missed.
                Ok(Some(Stamp::default()))
            }
            #[cfg(feature = "database")]
            Self::Database(database) => {
                let version = last.version.unwrap_or_default() + 1;
                let is_added = database.add(version, summary, text).await?;
                Ok(is_added.then_some(Stamp { version: Some(version), ..Stamp::default() }))
            }
        }
    }
}

async fn on_file<T: Send + 'static>(
    verb: &str,
    path: &std::path::Path,
    work: impl FnOnce(&std::path::Path) -> std::io::Result<T> + Send + 'static,
) -> Result<T, Unreachable> {
    let own = path.to_owned();
    let outcome = off_thread(move || work(&own)).await;
    outcome.map_err(|error| Unreachable(format!("cannot {verb} {}: {error}", path.display())))
}

/// A text with no error in it.
pub(super) struct Valid {
    pub(super) text: String,
    pub(super) digest: String,
    pub(super) policy: Policy,
    pub(super) warnings: Vec<Diagnostic>,
}

impl Valid {
    /// Whether it limits nothing without saying so. A plan counts as a rule.
    pub(super) fn is_blank(&self) -> bool {
        let policy = &self.policy;
        let has_resources = !policy.is_plan_file() && policy.resource_names().len() > 0;
        let is_meant = self.text.trim_start_matches('\u{feff}').trim() == "{}";
        policy.rule_names().len() == 0 && !has_resources && !is_meant
    }

    pub(super) async fn check(reader: &ConfigReader, bytes: Vec<u8>) -> Result<Self, ConfigError> {
        let reader = reader.clone();
        off_thread(move || {
            let text = config_text(&bytes)?.to_owned();
            let digest = Sha256::digest(&text)[..16].iter().map(|b| format!("{b:02x}")).collect();
            let checked =
                tokenweir_nginx::check(&reader, text.as_bytes(), &NoFiles, Unfollowed::Refuse);
            let warnings = checked.warnings().to_vec();
            Ok(Self { text, digest, policy: checked.into_policy()?, warnings })
        })
        .await
    }
}
