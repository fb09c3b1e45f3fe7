#![no_main]

use tokenweir_logs::LogFormat;

libfuzzer_sys::fuzz_target!(|log: &[u8]| tokenweir_fuzz::logs::replay(LogFormat::Csv, log));
