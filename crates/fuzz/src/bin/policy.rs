//! A policy that is valid decides, and each error of one that is not can be shown.
#![no_main]

use tokenweir_core::ConfigReader;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let checked = ConfigReader::new().check_bytes(bytes);
    for remark in checked.errors().iter().map(|error| &**error).chain(checked.warnings()) {
        assert!(remark.line() >= 1 && remark.excerpt().get(remark.excerpt_span()).is_some());
    }
    if let Ok(policy) = checked.into_policy() {
        tokenweir_fuzz::decide_some(policy);
    }
});
