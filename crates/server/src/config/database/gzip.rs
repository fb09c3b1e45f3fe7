//! A version's text as it is stored. Each stands alone, so that any row can be deleted.

use std::io::{self, Read};

use flate2::{
    Compression,
    bufread::{GzDecoder, GzEncoder},
};
use tokenweir_core::limits::MAX_CONFIG_BYTES;

pub(super) fn pack(text: &str) -> io::Result<Vec<u8>> {
    let mut packed = Vec::new();
    GzEncoder::new(text.as_bytes(), Compression::default()).read_to_end(&mut packed)?;
    Ok(packed)
}

/// Unpacks the text, or enough of it to show that it is too large.
pub(super) fn unpack(packed: &[u8]) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    GzDecoder::new(packed).take(MAX_CONFIG_BYTES as u64 + 1).read_to_end(&mut text)?;
    Ok(text)
}
