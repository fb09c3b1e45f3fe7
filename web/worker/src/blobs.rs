//! Blobs as Rust's readers and writers, a chunk at a time, so that no file is ever in memory whole.

use std::cell::RefCell;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::rc::Rc;

use js_sys::{Array, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, FileReaderSync, ReadableStreamByobReader, ReadableStreamReadResult};

/// Each chunk that is waited for costs a call to another process, so they are large.
pub(crate) const CHUNK_BYTES: usize = 4 << 20;

/// More than one step of loading reads.
const AHEAD_BYTES: usize = 512 << 10;

/// The part of a blob that is in memory.
struct Window {
    blob: Blob,
    /// Where in the blob its bytes begin.
    start: u64,
    bytes: Vec<u8>,
    /// Where the latest read has ended.
    position: u64,
}

impl Window {
    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    fn append(&mut self, bytes: &Uint8Array) {
        self.bytes.extend_from_slice(&bytes.to_vec());
    }

    /// Waits for a chunk from `start` on.
    fn move_to(&mut self, start: u64) -> Result<(), JsValue> {
        let end = start + CHUNK_BYTES as u64;
        let chunk = self.blob.slice_with_f64_and_f64(start as f64, end as f64)?;
        let chunk = FileReaderSync::new()?.read_as_array_buffer(&chunk)?;
        self.start = start;
        self.bytes.clear();
        self.append(&Uint8Array::new(&chunk));
        Ok(())
    }

    fn drop_what_was_read(&mut self) {
        let read = self.position.saturating_sub(self.start);
        self.bytes.drain(..read as usize);
        self.start += read;
    }
}

/// Lends readers for the parts of a blob, and has the browser fetch on while they are being parsed.
pub(crate) struct BlobSource {
    window: Rc<RefCell<Window>>,
    /// Without it, as in a browser that has no such streams, readers wait for each chunk.
    stream: Option<ReadableStreamByobReader>,
    streamed: u64,
    /// Reused, since the browser is slow to hand out fresh memory.
    buffer: Uint8Array,
}

impl BlobSource {
    pub(crate) fn new(blob: &Blob) -> Self {
        let window = Window { blob: blob.clone(), start: 0, bytes: Vec::new(), position: 0 };
        Self {
            window: Rc::new(window.into()),
            stream: ReadableStreamByobReader::new(&blob.stream()).ok(),
            streamed: 0,
            buffer: Uint8Array::new_with_length(AHEAD_BYTES as u32),
        }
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
        while self.streamed < self.position() + AHEAD_BYTES as u64
            && let Some(chunk) = self.next_chunk().await
        {
            let mut window = self.window.borrow_mut();
            window.drop_what_was_read();
            // A reader that could not wait may have fetched some of it, or gone back.
            if let Some(known) = window.end().checked_sub(self.streamed) {
                let known = known.min(chunk.length().into()) as u32;
                window.append(&chunk.subarray(known, chunk.length()));
            }
            self.streamed += u64::from(chunk.length());
        }
    }

    /// A stream that fails is given up. A reader then meets the same fault, and reports it.
    async fn next_chunk(&mut self) -> Option<Uint8Array> {
        let stream = self.stream.take()?;
        let read = JsFuture::from(stream.read_with_array_buffer_view(&self.buffer)).await.ok()?;
        let read: ReadableStreamReadResult = read.unchecked_into();
        let chunk = read.get_value().dyn_into::<Uint8Array>().ok().filter(|it| it.length() > 0)?;
        (self.stream, self.buffer) = (Some(stream), Uint8Array::new(&chunk.buffer()));
        Some(chunk)
    }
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
        let (Range { start, end }, mut window) = (self.unread.clone(), self.window.borrow_mut());
        if start == end {
            return Ok(0);
        }
        if !(window.start..window.end()).contains(&start) {
            let moved = window.move_to(start);
            moved.map_err(|_| io::Error::other("it was changed or moved since it was chosen"))?;
        }
        let length =
            window.bytes[(start - window.start) as usize..].take(end - start).read(buffer)?;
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
