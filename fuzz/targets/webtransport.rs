//! This fuzz target feeds its input to `webtransport` in `checks.rs`.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| throng_fuzz::webtransport(data));
