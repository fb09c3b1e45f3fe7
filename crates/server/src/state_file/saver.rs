//! Writes the state file while a node runs, and when it stops.

use std::{
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use prometheus_client::metrics::counter::Counter;
use tokenweir::{Limiter, Shared};
use tokio::time::sleep;

use super::{BRIEF_USAGE_MS, WAYS_OUT, file::StateFile, format::Writer};
use crate::config::off_thread;

const LEAST_PAUSE: Duration = Duration::from_secs(2);

/// The pause is at least this many times as long as the last save, which bounds its share of a core.
const PAUSE_FOR_EACH_SAVE: u32 = 9;

/// A disk that hung for a while must not put off the next save for much longer.
const MOST_PAUSE: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub(crate) struct Saver(Arc<Mutex<Saving>>);

struct Saving {
    limiter: Limiter<Shared>,
    /// `None` if it could not be written at the start.
    file: Option<StateFile>,
    errors: Counter,
    /// Whether the last try failed. It is repeated, and only the first failure is logged.
    is_failing: bool,
}

impl Saver {
    pub(super) fn new(limiter: Limiter<Shared>, file: Option<StateFile>, errors: Counter) -> Self {
        Self(Arc::new(Mutex::new(Saving { limiter, file, errors, is_failing: false })))
    }

    /// Saves every few seconds, if anything has changed.
    pub(crate) async fn run(self) {
        let mut pause = LEAST_PAUSE;
        loop {
            sleep(pause).await;
            let (saver, start) = (self.clone(), Instant::now());
            off_thread(move || saver.lock().save_changes()).await;
            pause = (start.elapsed() * PAUSE_FOR_EACH_SAVE).clamp(LEAST_PAUSE, MOST_PAUSE);
        }
    }

    /// Saves for the last time, and unlocks the file.
    pub(crate) async fn close(self) {
        off_thread(move || {
            let saving = self.lock();
            if let Some(file) = &saving.file
                && let Err(error) = save(&saving.limiter, file)
            {
                tracing::error!(%error, "the state file lacks the latest usage, which is lost");
            }
        })
        .await;
    }

    fn lock(&self) -> MutexGuard<'_, Saving> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Saving {
    fn save_changes(&mut self) {
        if !self.limiter.take_has_changed() && !self.is_failing {
            return;
        }
        let outcome = match &self.file {
            Some(file) => save(&self.limiter, file),
            None if self.limiter.policy().rule_outlasting(BRIEF_USAGE_MS).is_none() => Ok(()),
            None => Err(io::Error::other(format!(
                "the node started without one, and a rule now keeps usage for over a minute: {WAYS_OUT}"
            ))),
        };
        match (&outcome, self.is_failing) {
            (Err(error), false) => tracing::error!(%error, "cannot write the state file"),
            (Ok(()), true) if self.file.is_some() => {
                tracing::info!("the state file is written again")
            }
            _ => {}
        }
        self.is_failing = outcome.is_err();
        self.errors.inc_by(self.is_failing.into());
    }
}

pub(super) fn save(limiter: &Limiter<Shared>, file: &StateFile) -> io::Result<()> {
    file.replace(|out| {
        let mut writer = Writer::begin(out, limiter.time())?;
        limiter.save(|page| writer.frame(page))?;
        writer.end()
    })
}
