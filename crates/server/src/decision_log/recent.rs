//! The latest lines of the decision log, in memory, for `/v1/traffic`.

use std::{
    collections::VecDeque,
    mem,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use axum::body::Bytes;

use super::row;

/// Lines are forgotten a chunk at a time, and a reader shares chunks in place of copying them.
const MOST_CHUNK_BYTES: usize = 64 << 10;
const LEAST_CHUNKS: usize = 16;

pub(crate) struct Recent {
    ring: Mutex<Ring>,
    most_bytes: usize,
}

#[derive(Default)]
struct Ring {
    /// The oldest first.
    full: VecDeque<Arc<Chunk<Bytes>>>,
    full_bytes: usize,
    open: Chunk<Vec<u8>>,
    /// How many lines there have ever been.
    lines: u64,
}

#[derive(Clone, Default)]
struct Chunk<Text> {
    text: Text,
    entries: Vec<Entry>,
    /// How many lines came before it.
    first_line: u64,
}

/// The lines of one event, which stay together.
#[derive(Clone, Copy)]
struct Entry {
    time_ms: u64,
    bytes: u32,
    lines: u16,
    has_denial: bool,
}

/// Which lines a reader wants.
pub(crate) struct Wanted {
    /// How many lines came before them, if the reader has seen those.
    pub(crate) after_line: Option<u64>,
    pub(crate) since_ms: u64,
    pub(crate) only_denials: bool,
    pub(crate) most_lines: u64,
}

#[derive(Default)]
pub(crate) struct Excerpt {
    pub(crate) pieces: VecDeque<Bytes>,
    /// How many lines come before the next excerpt.
    pub(crate) next_line: u64,
    /// Whether it has stopped at `most_lines`.
    pub(crate) has_more: bool,
}

impl Recent {
    pub(crate) fn new(most_bytes: usize) -> Self {
        Self { ring: Mutex::default(), most_bytes }
    }

    pub(super) fn push(&self, text: &[u8], lines: u16, time_ms: u64, has_denial: bool) {
        let chunk_bytes = MOST_CHUNK_BYTES.min(self.most_bytes / LEAST_CHUNKS);
        let ring = &mut *self.lock();
        if ring.open.text.len() + text.len() > ring.open.text.capacity() {
            let room = Vec::with_capacity(chunk_bytes.max(text.len()));
            let next = Chunk { text: room, entries: Vec::new(), first_line: ring.lines };
            let full = mem::replace(&mut ring.open, next).sealed();
            ring.full_bytes += full.bytes();
            ring.full.push_back(full);
            while ring.full_bytes + chunk_bytes > self.most_bytes
                && let Some(oldest) = ring.full.pop_front()
            {
                ring.full_bytes -= oldest.bytes();
            }
        }
        ring.open.text.extend_from_slice(text);
        ring.open.entries.push(Entry { time_ms, bytes: text.len() as u32, lines, has_denial });
        ring.lines += u64::from(lines);
    }

    /// Lines that a reader has missed, since they are forgotten, are marked by a gap.
    pub(crate) fn read(&self, wanted: &Wanted) -> Excerpt {
        let (chunks, next_line) = self.chunks_after(wanted.after_line.unwrap_or(0));
        let mut excerpt = Excerpt { next_line, ..Excerpt::default() };
        let oldest = chunks.iter().find_map(|it| Some((it.first_line, it.entries.first()?)));
        if let Some((seen, (first_line, entry))) = wanted.after_line.zip(oldest)
            && first_line > seen
        {
            let mut gap = Vec::new();
            row::write_gap(&mut gap, entry.time_ms, first_line - seen);
            excerpt.pieces.push_back(gap.into());
        }

        let (mut has_begun, mut count) = (false, 0);
        for chunk in &chunks {
            let (mut line, mut start, mut run) = (chunk.first_line, 0, 0..0);
            for entry in &chunk.entries {
                // Threads may record a little out of order, and no line after the first is left out.
                has_begun |= entry.time_ms >= wanted.since_ms && Some(line) >= wanted.after_line;
                let end = start + entry.bytes as usize;
                if has_begun && (entry.has_denial || !wanted.only_denials) {
                    if count >= wanted.most_lines {
                        (excerpt.next_line, excerpt.has_more) = (line, true);
                        break;
                    }
                    if run.end != start {
                        excerpt.add(chunk.text.slice(mem::replace(&mut run, start..start)));
                    }
                    (run.end, count) = (end, count + u64::from(entry.lines));
                }
                (line, start) = (line + u64::from(entry.lines), end);
            }
            excerpt.add(chunk.text.slice(run));
            if excerpt.has_more {
                break;
            }
        }
        excerpt
    }

    /// The chunks with any line after that many, and how many lines there have been.
    fn chunks_after(&self, line: u64) -> (Vec<Arc<Chunk<Bytes>>>, u64) {
        let ring = self.lock();
        let first = ring.full.partition_point(|it| it.first_line <= line).saturating_sub(1);
        let chunks = ring.full.range(first..).cloned().chain([ring.open.clone().sealed()]);
        (chunks.collect(), ring.lines)
    }

    fn lock(&self) -> MutexGuard<'_, Ring> {
        self.ring.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Chunk<Vec<u8>> {
    fn sealed(mut self) -> Arc<Chunk<Bytes>> {
        self.entries.shrink_to_fit();
        let text = self.text.into_boxed_slice().into();
        Arc::new(Chunk { text, entries: self.entries, first_line: self.first_line })
    }
}

impl Chunk<Bytes> {
    fn bytes(&self) -> usize {
        self.text.len() + size_of_val(&self.entries[..])
    }
}

impl Excerpt {
    fn add(&mut self, piece: Bytes) {
        self.pieces.extend(Some(piece).filter(|it| !it.is_empty()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALL: Wanted =
        Wanted { after_line: None, since_ms: 0, only_denials: false, most_lines: u64::MAX };

    /// Each line is its own number, and has that for its time. Every tenth is a denial.
    fn with_lines(count: u64) -> Recent {
        let recent = Recent::new(1600);
        for line in 0..count {
            recent.push(format!("{line:03}\n").as_bytes(), 1, line, line % 10 == 0);
        }
        recent
    }

    fn lines(recent: &Recent, wanted: Wanted) -> (Vec<String>, u64) {
        let excerpt = recent.read(&wanted);
        let text = String::from_utf8(Vec::from(excerpt.pieces).concat()).unwrap();
        (text.lines().map(Into::into).collect(), excerpt.next_line)
    }

    fn numbered(lines: impl Iterator<Item = u64>) -> Vec<String> {
        lines.map(|line| format!("{line:03}")).collect()
    }

    #[test]
    fn a_reader_chooses_by_place_by_time_and_by_denial() {
        let recent = with_lines(60);
        for line in 0..=60 {
            let rest = (numbered(line..60), 60);
            assert_eq!(lines(&recent, Wanted { after_line: Some(line), ..ALL }), rest);
            assert_eq!(lines(&recent, Wanted { since_ms: line, ..ALL }), rest);
            assert_eq!(
                lines(&recent, Wanted { most_lines: line, ..ALL }),
                (numbered(0..line), line)
            );
        }
        let denials = lines(&recent, Wanted { only_denials: true, ..ALL });
        assert_eq!(denials, (numbered((0..60).step_by(10)), 60));
    }

    #[test]
    fn the_oldest_lines_are_forgotten_and_a_reader_that_missed_them_gets_a_gap() {
        let recent = with_lines(1000);
        let (kept, _) = lines(&recent, ALL);
        let first = 1000 - kept.len() as u64;
        assert!((900..950).contains(&first) && kept == numbered(first..1000));

        let (followed, _) = lines(&recent, Wanted { after_line: Some(7), ..ALL });
        assert!(followed[0].ends_with(&format!(r#""event":"gap","lostRows":{}}}"#, first - 7)));
        assert_eq!(followed[1..], kept);
    }
}
