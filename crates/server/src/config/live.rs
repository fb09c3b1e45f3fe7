//! Keeps the limiter on the latest valid config.

use std::{sync::Arc, time::Duration};

use tokenweir::{ConfigReader, Limiter, Shared};
use tokio::{
    sync::{Mutex, Notify, watch},
    time::{sleep, timeout},
};

use super::{
    Unreachable, discreet, joined, off_thread,
    source::{BLANK, Opened, Source, Stamp, Valid},
};
use crate::metrics::Metrics;

/// Between two looks at the source.
const POLL_PAUSE: Duration = Duration::from_millis(250);

/// How long a changed file must stay as it is, so that one that is half written is not taken up.
pub(super) const SETTLE_PAUSE: Duration = Duration::from_millis(200);

/// How long a reader waits for news from the source before it gets the config in force.
const READER_PATIENCE: Duration = Duration::from_secs(1);

/// Why a node on an empty database cannot decide.
pub(crate) const NO_CONFIG: &str = "the config database is empty. To fill it, set \
    TOKENWEIR_ADMIN_TOKEN and PUT a config to /v1/config: curl -T policy.json -H 'If-Match: *' \
    --oauth2-bearer $TOKENWEIR_ADMIN_TOKEN http://ADDRESS/v1/config";

pub(crate) struct Config {
    pub(super) source: Source,
    pub(super) reader: ConfigReader,
    limiter: Limiter<Shared>,
    metrics: Arc<Metrics>,
    live: watch::Sender<Arc<Live>>,
    /// Whoever holds it may change the config in force.
    pub(super) seen: Mutex<Seen>,
}

/// The config in force.
pub(crate) struct Live {
    pub(crate) text: String,
    /// A digest of the text, after any version. A number alone can be used twice.
    pub(crate) etag: String,
    version: Option<i64>,
}

/// What the source held at the last look.
#[derive(Default)]
pub(super) struct Seen {
    pub(super) stamp: Stamp,
    /// Why that is not in force, if it is not.
    pub(super) fault: Option<String>,
    is_unreachable: bool,
}

impl Live {
    fn new(valid: &Valid, stamp: &Stamp) -> Arc<Self> {
        let etag = match stamp.version {
            None => valid.digest.clone(),
            Some(0) => "0".into(),
            Some(version) => format!("{version}-{}", valid.digest),
        };
        Arc::new(Self { text: valid.text.clone(), etag, version: stamp.version })
    }

    /// False for what stands in until an empty database gets its first config.
    pub(crate) fn is_stored(&self) -> bool {
        !self.text.is_empty()
    }

    fn is_same_as(&self, stamp: &Stamp, bytes: &[u8]) -> bool {
        bytes == self.text.as_bytes() && stamp.version == self.version
    }
}

impl Config {
    /// Takes charge of a limiter that is under the first config.
    pub(crate) fn enforce(
        first: Opened,
        limiter: Limiter<Shared>,
        metrics: Arc<Metrics>,
    ) -> Arc<Self> {
        let Opened { source, reader, stamp, valid } = first;
        announce(&source, &stamp, &valid, &metrics);
        metrics.config_is_current.set((!stamp.is_empty_database()).into());
        let live = watch::Sender::new(Live::new(&valid, &stamp));
        let fault = stamp.is_empty_database().then(|| NO_CONFIG.into());
        let seen = Mutex::new(Seen { stamp, fault, ..Seen::default() });
        Arc::new(Self { source, reader, limiter, metrics, live, seen })
    }

    /// Whether the node has had a config. Once true, it stays so.
    pub(crate) fn is_loaded(&self) -> bool {
        self.live.borrow().is_stored()
    }

    #[cfg(feature = "grpc")]
    pub(crate) async fn until_loaded(&self) {
        // It fails only without a sender, and `self` holds that.
        _ = self.live.subscribe().wait_for(|live| live.is_stored()).await;
    }

    pub(crate) fn keeps_versions(&self) -> bool {
        self.live.borrow().version.is_some()
    }

    /// The bytes of the text in force.
    pub(crate) fn len(&self) -> usize {
        self.live.borrow().text.len()
    }

    pub(super) fn live(&self) -> Arc<Live> {
        self.live.borrow().clone()
    }

    /// The config in force, with any edit that another node has just made.
    pub(crate) async fn latest(self: &Arc<Self>) -> Arc<Live> {
        let config = self.clone();
        let refresh = tokio::spawn(async move {
            if let Ok(mut seen) = timeout(READER_PATIENCE, config.seen.lock()).await {
                // A failure has been logged, and the config in force is still the answer.
                _ = config.refresh(&mut seen, SETTLE_PAUSE).await;
            }
        });
        _ = timeout(READER_PATIENCE, joined(refresh)).await;
        self.live()
    }

    /// Follows the source for good. `reload` has it read whether or not it seems to have changed.
    pub(crate) async fn watch(self: Arc<Self>, reload: Arc<Notify>) {
        tokio::join!(self.source.compress_old_versions(), self.poll(&reload));
    }

    async fn poll(&self, reload: &Notify) {
        loop {
            let is_asked = timeout(POLL_PAUSE, reload.notified()).await.is_ok();
            let mut seen = self.seen.lock().await;
            if is_asked {
                tracing::info!("reading the config again");
                seen.stamp = Stamp::default();
                self.source.forget_writers();
            }
            _ = self.refresh(&mut seen, SETTLE_PAUSE).await;
        }
    }

    /// Takes up what the source holds, if that is new and valid. Each fault is logged once.
    pub(super) async fn refresh(
        &self,
        seen: &mut Seen,
        settle: Duration,
    ) -> Result<(), Unreachable> {
        let outcome = self.look(seen, settle).await;
        match (&outcome, std::mem::replace(&mut seen.is_unreachable, outcome.is_err())) {
            (Err(error), false) => self.report(&error.to_string()),
            (Ok(()), true) => tracing::info!("the config can be read again"),
            _ => {}
        }
        self.metrics.config_is_current.set((outcome.is_ok() && seen.fault.is_none()).into());
        outcome
    }

    async fn look(&self, seen: &mut Seen, settle: Duration) -> Result<(), Unreachable> {
        let stamp = self.source.stamp().await?;
        if stamp == seen.stamp {
            return Ok(());
        }
        if stamp.is_empty_database() {
            if self.is_loaded() {
                self.report(NO_CONFIG);
            }
            (seen.stamp, seen.fault) = (stamp, Some(NO_CONFIG.into()));
            return Ok(());
        }
        let bytes = match self.source.read(&stamp).await? {
            Ok(bytes) => bytes,
            Err(damage) => {
                self.refuse(seen, stamp, damage);
                return Ok(());
            }
        };
        let is_same = self.live().is_same_as(&stamp, &bytes);
        if stamp.file.is_some() {
            if !is_same {
                sleep(settle).await;
            }
            let closed = self.source.check_closed().await;
            if self.source.stamp().await? != stamp {
                return Ok(());
            }
            closed?;
        }
        if is_same {
            (seen.stamp, seen.fault) = (stamp, None);
            return Ok(());
        }
        let checked = match Valid::check(&self.reader, bytes).await {
            Ok(valid) if valid.is_blank() => Err(BLANK.to_owned()),
            Ok(valid) => Ok(valid),
            Err(error) => Err(discreet::describe_all(&error)),
        };
        match checked {
            Ok(valid) => self.adopt(seen, stamp, &valid).await,
            Err(errors) => {
                let fault = format!("{} is not valid: {errors}", self.source.name(&stamp));
                self.refuse(seen, stamp, fault);
            }
        }
        Ok(())
    }

    /// Puts a config that the source holds into force.
    pub(super) async fn adopt(&self, seen: &mut Seen, stamp: Stamp, valid: &Valid) {
        if valid.text != self.live().text {
            let (limiter, policy) = (self.limiter.clone(), valid.policy.clone());
            off_thread(move || limiter.set_policy(policy)).await;
            self.metrics.config_changes.inc();
        }
        self.live.send_replace(Live::new(valid, &stamp));
        announce(&self.source, &stamp, valid, &self.metrics);
        (seen.stamp, seen.fault) = (stamp, None);
    }

    fn refuse(&self, seen: &mut Seen, stamp: Stamp, fault: String) {
        self.report(&fault);
        (seen.stamp, seen.fault) = (stamp, Some(fault));
    }

    fn report(&self, error: &str) {
        self.metrics.config_errors.inc();
        tracing::error!(error, "the config in force stays");
    }
}

fn announce(source: &Source, stamp: &Stamp, valid: &Valid, metrics: &Metrics) {
    let (config, policy) = (source.name(stamp), &valid.policy);
    metrics.config_version.set(stamp.version.unwrap_or_default());
    if stamp.is_empty_database() {
        return tracing::warn!("the node is not ready, since {NO_CONFIG}");
    }
    for warning in valid.warnings.iter().map(discreet::describe) {
        let hint = discreet::WHERE_TO_SEE_MORE;
        tracing::warn!(config, %warning, hint, "the config has a warning");
    }
    let (rules, clients) = (policy.rule_names().len(), policy.client_count());
    tracing::info!(config, rules, clients, "the config is in force");
}
