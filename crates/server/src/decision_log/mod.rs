//! The decision log. A decision only adds its row to a bounded queue, and a thread writes.

mod file;
mod queue;
mod recent;
mod recording;
mod row;
mod writer;

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use self::{queue::Queue, writer::Writer};
pub(crate) use self::{
    recent::{Recent, Wanted},
    recording::Recording,
};
use crate::{StartError, metrics::Metrics};

/// How long a stopping server waits for the disk.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(crate) struct DecisionLog(Arc<Handle>);

struct Handle {
    queue: Arc<Queue>,
    written: CancellationToken,
}

fn unusable(path: &Path, error: io::Error) -> StartError {
    StartError::unusable(format!("cannot open {}: {error}", path.display()))
}

impl DecisionLog {
    /// Refuses a file that holds something else, and changes nothing.
    pub(crate) fn check(path: &Path) -> Result<(), StartError> {
        file::check(path).map_err(|error| unusable(path, error))
    }

    pub(crate) fn open(path: PathBuf, metrics: &Metrics) -> Result<Self, StartError> {
        let failed = |error| unusable(&path, error);
        let queue = Arc::new(Queue::new(metrics.lost_rows.clone()));
        let writer = Writer::open(path.clone(), queue.clone()).map_err(failed)?;
        let written = CancellationToken::new();
        let ended = written.clone().drop_guard();
        let thread = std::thread::Builder::new().name("decision-log".into());
        let run = move || {
            writer.run();
            drop(ended);
        };
        thread.spawn(run).map_err(failed)?;
        Ok(Self(Arc::new(Handle { queue, written })))
    }

    /// Has the file opened again by its name.
    pub(crate) fn reopen(&self) {
        self.0.queue.ask_to_reopen();
    }

    /// Writes what is queued.
    pub(crate) async fn close(&self) {
        self.0.queue.close();
        if timeout(FLUSH_TIMEOUT, self.0.written.cancelled()).await.is_err() {
            tracing::error!(
                "gave up waiting for the disk, so the decision log lacks its last rows"
            );
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.queue.close();
    }
}
