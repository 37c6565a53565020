//! Lets JavaScript allocate inside the WebAssembly module, for what it passes by pointer.

use std::alloc::{Layout, alloc, dealloc};

fn layout(bytes: usize) -> Option<Layout> {
    Layout::from_size_align(bytes.max(1), align_of::<u64>()).ok()
}

/// Null if there is no memory.
#[unsafe(no_mangle)]
extern "C" fn throng_allocate(bytes: usize) -> *mut u8 {
    layout(bytes).map_or(std::ptr::null_mut(), |layout| unsafe { alloc(layout) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn throng_deallocate(start: *mut u8, bytes: usize) {
    if let Some(layout) = layout(bytes) {
        unsafe { dealloc(start, layout) };
    }
}
