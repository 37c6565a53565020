//! This fuzz target feeds its input to `moves` in `checks.rs`.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| throng_fuzz::moves(data));
