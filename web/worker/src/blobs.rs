//! Blobs as Rust's readers and writers, a chunk at a time, so that no file is ever in memory whole.

use std::cell::RefCell;
use std::io::{self, Read, Write};
use std::mem;
use std::ops::Range;
use std::rc::Rc;

use js_sys::{Array, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, FileReaderSync, ReadableStreamByobReader, ReadableStreamReadResult};

/// Each chunk that is waited for costs a call to another process, so they are large.
pub(crate) const CHUNK_BYTES: usize = 4 << 20;

/// A little more than one step of loading reads. More would push the table's texts out of the
/// processor's cache.
const AHEAD_BYTES: u32 = 264 << 10;

/// Some bytes of a blob. They stay outside the worker's memory, so that they are copied only once.
#[derive(Default)]
struct Piece {
    /// Where in the blob they lie.
    range: Range<u64>,
    bytes: Uint8Array,
}

impl Piece {
    fn new(start: u64, bytes: Uint8Array) -> Self {
        Self { range: start..start + u64::from(bytes.length()), bytes }
    }

    /// Waits for a chunk from `start` on.
    fn fetch(blob: &Blob, start: u64) -> Result<Self, JsValue> {
        let end = start + CHUNK_BYTES as u64;
        let chunk = blob.slice_with_f64_and_f64(start as f64, end as f64)?;
        let chunk = FileReaderSync::new()?.read_as_array_buffer(&chunk)?;
        Ok(Self::new(start, Uint8Array::new(&chunk)))
    }

    /// Copies as much as it has from the start of `wanted` on, and returns how much that is.
    fn copy(&self, wanted: Range<u64>, buffer: &mut [u8]) -> usize {
        let end = self.range.end.min(wanted.end).min(wanted.start + buffer.len() as u64);
        let [from, to] = [wanted.start, end].map(|it| (it - self.range.start) as u32);
        let length = (to - from) as usize;
        self.bytes.subarray(from, to).copy_to(&mut buffer[..length]);
        length
    }
}

/// What a blob's readers share.
struct Window {
    blob: Blob,
    streamed: Piece,
    /// What a reader has waited for, since the stream had not brought it.
    fetched: Piece,
    /// Where the latest read has ended.
    position: u64,
}

impl Window {
    fn piece_at(&mut self, start: u64) -> Result<&Piece, JsValue> {
        if self.streamed.range.contains(&start) {
            return Ok(&self.streamed);
        }
        if !self.fetched.range.contains(&start) {
            self.fetched = Piece::fetch(&self.blob, start)?;
        }
        Ok(&self.fetched)
    }
}

/// Lends readers for the parts of a blob, and has the browser fetch on while they are being parsed.
pub(crate) struct BlobSource {
    window: Rc<RefCell<Window>>,
    /// Without it, as in a browser that has no such streams, readers wait for each chunk.
    stream: Option<ReadableStreamByobReader>,
}

impl BlobSource {
    pub(crate) fn new(blob: &Blob) -> Self {
        // One buffer serves the whole stream, since the browser is slow to hand out fresh memory.
        let streamed = Piece { range: 0..0, bytes: Uint8Array::new_with_length(AHEAD_BYTES) };
        let window =
            Window { blob: blob.clone(), streamed, fetched: Piece::default(), position: 0 };
        let stream = ReadableStreamByobReader::new(&blob.stream()).ok();
        Self { window: Rc::new(window.into()), stream }
    }

    pub(crate) fn reader(&self, unread: Range<u64>) -> BlobReader {
        BlobReader { window: self.window.clone(), unread }
    }

    /// Where the latest read has ended.
    pub(crate) fn position(&self) -> u64 {
        self.window.borrow().position
    }

    /// Takes in what the next reads are likely to want.
    pub(crate) async fn read_ahead(&mut self) {
        let wanted_end = self.position() + u64::from(AHEAD_BYTES);
        while self.window.borrow().streamed.range.end < wanted_end
            && let Some(stream) = self.stream.take()
        {
            let old = mem::take(&mut self.window.borrow_mut().streamed);
            let old_end = old.range.end;
            // A stream that fails is given up. A reader then meets the same fault, and reports it.
            let new = go_on(&stream, old, self.position()).await.unwrap_or_default();
            self.stream = (new.range.end > old_end).then_some(stream);
            self.window.borrow_mut().streamed = new;
        }
    }
}

/// Drops what `piece` has before `position`, and fills that room from the `stream` that it is of.
async fn go_on(stream: &ReadableStreamByobReader, piece: Piece, position: u64) -> Option<Piece> {
    let Range { start, end } = piece.range;
    let new_start = position.clamp(start, end);
    let (dropped, kept) = ((new_start - start) as u32, (end - new_start) as u32);
    let whole = Uint8Array::new(&piece.bytes.buffer());
    whole.copy_within(0, dropped.cast_signed(), (dropped + kept).cast_signed());
    let read = stream.read_with_array_buffer_view(&whole.subarray(kept, AHEAD_BYTES));
    let read: ReadableStreamReadResult = JsFuture::from(read).await.ok()?.unchecked_into();
    let added: Uint8Array = read.get_value().dyn_into().ok()?;
    Some(Piece::new(new_start, Uint8Array::new(&added.buffer()).subarray(0, kept + added.length())))
}

impl Drop for BlobSource {
    fn drop(&mut self) {
        // Or the browser would keep the file open.
        _ = self.stream.as_ref().map(ReadableStreamByobReader::cancel);
    }
}

pub(crate) struct BlobReader {
    window: Rc<RefCell<Window>>,
    unread: Range<u64>,
}

impl Read for BlobReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() {
            return Ok(0);
        }
        let mut window = self.window.borrow_mut();
        let piece = window.piece_at(self.unread.start);
        let piece =
            piece.map_err(|_| io::Error::other("it was changed or moved since it was chosen"))?;
        let length = piece.copy(self.unread.clone(), buffer);
        self.unread.start += length as u64;
        window.position = self.unread.start;
        Ok(length)
    }
}

#[derive(Default)]
pub(crate) struct BlobWriter {
    parts: Array,
}

impl BlobWriter {
    pub(crate) fn into_blob(self) -> Result<Blob, JsValue> {
        Blob::new_with_blob_sequence(&self.parts)
    }
}

impl Write for BlobWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let part = Blob::new_with_u8_array_sequence(&Array::of1(&Uint8Array::from(bytes)));
        self.parts
            .push(&part.map_err(|_| io::Error::other("the browser has no room for it"))?.into());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
