//! A window counts how much of one kind of reliable message is put in flight at once.

/// A client acknowledges fragments one by one, and those packets count towards its rate limit.
const WINDOW_BYTES: usize = 8192;
const ITEM_OVERHEAD_BYTES: usize = 12;

#[derive(Default)]
pub(super) struct Window {
    bytes: usize,
}

impl Window {
    /// The last item may overflow the window.
    pub(super) fn has_room(&self) -> bool {
        self.bytes < WINDOW_BYTES
    }

    pub(super) fn add(&mut self, item_bytes: usize) {
        self.bytes += item_bytes + ITEM_OVERHEAD_BYTES;
    }
}
