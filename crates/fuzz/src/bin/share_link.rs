//! A link that opens can be shared again.
#![no_main]

use std::io::Read;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use flate2::{Compression, bufread::ZlibEncoder};
use tokenweir_web_model::link::Link;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The fuzzer cannot guess a checksum, so the bytes are also tried as the JSON inside a link.
    let mut packed = Vec::new();
    ZlibEncoder::new(bytes, Compression::none()).read_to_end(&mut packed).unwrap();
    let wrapped = format!("v1.{}", URL_SAFE_NO_PAD.encode(packed));

    for fragment in [&*String::from_utf8_lossy(bytes), &wrapped] {
        if let Ok(link) = Link::decode(fragment) {
            Link::decode(&link.encode().unwrap()).unwrap();
        }
    }
});
