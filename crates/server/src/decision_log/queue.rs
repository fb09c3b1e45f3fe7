//! Lines on their way to the disk.

use std::{
    mem,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use prometheus_client::metrics::counter::Counter;

/// What may wait for the disk: some 100,000 rows.
const MAX_QUEUED_BYTES: usize = 32 << 20;

/// The longest that a row waits for the writer. Waking it for each would cost a system call.
const WRITE_PAUSE: Duration = Duration::from_millis(50);

pub(super) struct Queue {
    chunk: Mutex<Chunk>,
    closed: Condvar,
    pub(super) lost_rows: Counter,
}

/// All that has happened since the writer last looked.
#[derive(Default)]
pub(super) struct Chunk {
    pub(super) lines: Vec<u8>,
    /// The rows after `lines` for which there was no room.
    pub(super) lost_after: u64,
    /// The time of the last row, kept or lost.
    pub(super) last_ms: u64,
    pub(super) reopens: bool,
    pub(super) is_last: bool,
}

impl Queue {
    pub(super) fn new(lost_rows: Counter) -> Self {
        Self { chunk: Mutex::default(), closed: Condvar::new(), lost_rows }
    }

    /// Adds lines that belong together, all or none.
    pub(super) fn push(&self, lines: &[u8], now_ms: u64) {
        let mut chunk = self.lock();
        chunk.last_ms = now_ms;
        if chunk.lost_after == 0 && chunk.lines.len() + lines.len() <= MAX_QUEUED_BYTES {
            chunk.lines.extend_from_slice(lines);
        } else {
            let rows = count_lines(lines);
            chunk.lost_after += rows;
            self.lost_rows.inc_by(rows);
        }
    }

    pub(super) fn ask_to_reopen(&self) {
        self.lock().reopens = true;
    }

    pub(super) fn close(&self) {
        self.lock().is_last = true;
        self.closed.notify_one();
    }

    /// Waits a moment, and takes what has gathered. `spare` is an earlier chunk's buffer.
    pub(super) fn take(&self, mut spare: Vec<u8>) -> Chunk {
        spare.clear();
        let waited = self.closed.wait_timeout_while(self.lock(), WRITE_PAUSE, |it| !it.is_last);
        let (mut chunk, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let next = Chunk { lines: spare, last_ms: chunk.last_ms, ..Chunk::default() };
        mem::replace(&mut chunk, next)
    }

    fn lock(&self) -> MutexGuard<'_, Chunk> {
        self.chunk.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) fn count_lines(bytes: &[u8]) -> u64 {
    bytes.iter().filter(|&&byte| byte == b'\n').count() as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn once_a_row_is_lost_so_are_all_until_the_writer_looks() {
        let queue = Queue::new(Counter::default());
        queue.push(&vec![b'x'; MAX_QUEUED_BYTES - 3], 1);
        queue.push(b"a\nb\n", 2);
        queue.push(b"c\n", 3);
        let chunk = queue.take(Vec::new());
        assert_eq!(
            (chunk.lines.len(), chunk.lost_after, chunk.last_ms),
            (MAX_QUEUED_BYTES - 3, 3, 3)
        );
        assert_eq!(queue.lost_rows.get(), 3);

        queue.push(b"d\n", 4);
        assert_eq!(queue.take(chunk.lines).lines, b"d\n");
    }
}
