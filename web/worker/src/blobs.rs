//! Blobs as Rust's readers and writers, a chunk at a time, so that no file is ever in memory whole.

use std::cell::Cell;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::rc::Rc;

use js_sys::{Array, Uint8Array};
use wasm_bindgen::prelude::*;
use web_sys::{Blob, FileReaderSync};

/// Each chunk costs a call to another process, so they are large.
pub(crate) const CHUNK_BYTES: usize = 16 << 20;

/// The first chunk is small, since a preview reads no further.
const FIRST_CHUNK_BYTES: usize = 64 << 10;

pub(crate) struct BlobReader {
    blob: Blob,
    unfetched: Range<f64>,
    chunk: Option<Uint8Array>,
    /// The bytes that were handed out, by this reader and any others.
    bytes_read: Rc<Cell<f64>>,
}

impl BlobReader {
    pub(crate) fn new(blob: &Blob, bytes: Range<f64>, bytes_read: Rc<Cell<f64>>) -> Self {
        Self { blob: blob.clone(), unfetched: bytes, chunk: None, bytes_read }
    }

    fn fetch(&mut self, bytes: usize) -> Result<Uint8Array, JsValue> {
        let end = self.unfetched.end.min(self.unfetched.start + bytes as f64);
        let slice = self.blob.slice_with_f64_and_f64(self.unfetched.start, end)?;
        self.unfetched.start = end;
        Ok(Uint8Array::new(&FileReaderSync::new()?.read_as_array_buffer(&slice)?.into()))
    }
}

impl Read for BlobReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let chunk = match self.chunk.take() {
            Some(chunk) if chunk.length() > 0 => Ok(chunk),
            _ if self.unfetched.is_empty() => return Ok(0),
            Some(_) => self.fetch(CHUNK_BYTES),
            None => self.fetch(FIRST_CHUNK_BYTES),
        };
        let chunk =
            chunk.map_err(|_| io::Error::other("it was changed or moved since it was chosen"))?;
        let length = chunk.length().min(buffer.len() as u32);
        chunk.subarray(0, length).copy_to(&mut buffer[..length as usize]);
        self.chunk = Some(chunk.subarray(length, chunk.length()));
        self.bytes_read.update(|read| read + f64::from(length));
        Ok(length as usize)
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
