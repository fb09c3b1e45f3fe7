//! A plan file that is valid converts to a policy that decides the same.
#![no_main]

use tokenweir_core::{ConfigReader, Policy, config_text};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let reader = ConfigReader::new();
    let Ok(plans) = reader.check_bytes(bytes).into_policy() else { return };
    let json = reader.convert(config_text(bytes).unwrap()).unwrap();

    let verdicts = |policy| -> Vec<_> {
        let decisions = tokenweir_fuzz::decide_some(policy).into_iter().flatten();
        decisions.map(|it| (it.reason(), it.remaining(), it.retry_after_ms())).collect()
    };
    assert_eq!(verdicts(plans), verdicts(Policy::parse(&json).unwrap()));
});
