//! Asks the CPU to load memory before it is needed.
//!
//! A server touches each character for a microsecond or two every tick, and its caches are cold by
//! the next. Loading a few characters at once makes them wait for memory together, not in turn.

use std::ops::Range;

/// How many characters to load at once. The CPU drops requests when too many are under way.
pub const PREFETCH_BATCH: usize = 8;
const CACHE_LINE_BYTES: usize = 64;
/// The CPU loads the rest of a longer run by itself.
const MAX_BYTES: usize = 2048;
/// The `branches` crate's number for the nearest cache.
const NEAREST_CACHE: i32 = 0;

/// Loads `value` itself, but nothing that it points to.
#[inline]
pub fn prefetch<T: ?Sized>(value: &T) {
    let start = std::ptr::from_ref(value).cast::<u8>();
    prefetch_range(start..start.wrapping_add(size_of_val(value)));
}

/// This is only a hint, so the addresses need not be valid.
#[inline]
pub fn prefetch_range<T>(range: Range<*const T>) {
    let start = range.start.cast::<u8>();
    let offset = start.addr() % CACHE_LINE_BYTES;
    let bytes = MAX_BYTES.min(range.end.addr() - start.addr());
    if bytes == 0 {
        return;
    }
    let first_line = start.wrapping_sub(offset);
    for line in 0..(offset + bytes).div_ceil(CACHE_LINE_BYTES) {
        let address = first_line.wrapping_add(line * CACHE_LINE_BYTES);
        branches::prefetch_read_data::<u8, NEAREST_CACHE>(address);
    }
}
