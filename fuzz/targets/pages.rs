//! This fuzz target feeds its input to `pages` in `checks.rs`.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    throng_fuzz::pages(data);
});
