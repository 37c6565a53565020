//! This fuzz target feeds its input to `record` in `checks.rs`.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| throng_fuzz::record(data));
