//! Words each event once, for the file and for the recent rows.

use std::{cell::RefCell, sync::Arc};

use prometheus_client::metrics::counter::Counter;
use tokenweir::driver::{Event, Recorder};
use tokenweir_core::{driver::Time, limits::MAX_LINE_BYTES};

use super::{DecisionLog, Recent, row};

pub(crate) struct Recording {
    pub(crate) file: Option<DecisionLog>,
    pub(crate) recent: Option<Arc<Recent>>,
    pub(crate) lost_rows: Counter,
}

impl Recorder for Recording {
    fn record(&self, time: Time, event: Event<'_>) {
        thread_local!(static TEXT: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
        TEXT.with_borrow_mut(|text| {
            text.clear();
            let mut written = row::write(text, time, event);
            // Replay could not read such a line, as one of thousands of escapes would be.
            if text.len() > MAX_LINE_BYTES
                && text.split(|&byte| byte == b'\n').any(|line| line.len() > MAX_LINE_BYTES)
            {
                let rows = std::mem::replace(&mut written.lines, 1).into();
                self.lost_rows.inc_by(rows);
                text.clear();
                row::write_gap(text, time.now_ms, rows);
            }
            if let Some(file) = &self.file {
                file.0.queue.push(text, time.now_ms);
            }
            if let Some(recent) = self.recent.as_ref().filter(|_| written.lines > 0) {
                recent.push(text, written.lines, time.now_ms, written.has_denial);
            }
        });
    }
}
