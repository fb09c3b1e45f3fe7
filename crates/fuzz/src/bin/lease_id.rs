//! Text that passes for a lease id can be released, and is written as an id that is equal.
#![no_main]

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use tokenweir_core::{Gateway, LeaseId};
use tokenweir_fuzz::EVERY_KIND;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(lease) = URL_SAFE_NO_PAD.encode(bytes).parse::<LeaseId>() {
        Gateway::new(EVERY_KIND.clone()).release(&lease);
        assert_eq!(lease.to_string().parse(), Ok(lease));
    }
});
