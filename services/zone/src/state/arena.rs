//! An arena for a tick's snapshots and records, so that each needs no allocation of its own.

use bytes::{Bytes, BytesMut};

const BLOCK_BYTES: usize = 64 * 1024;

#[derive(Default)]
pub(crate) struct Arena {
    scratch: Vec<u8>,
    block: BytesMut,
}

impl Arena {
    /// Has `fill` replace the contents of a buffer, and returns them as a slice of a large block.
    pub(crate) fn write(&mut self, fill: impl FnOnce(&mut Vec<u8>)) -> Bytes {
        fill(&mut self.scratch);
        if self.block.capacity() < self.scratch.len() {
            self.block = BytesMut::with_capacity(BLOCK_BYTES);
        }
        self.block.extend_from_slice(&self.scratch);
        self.block.split().freeze()
    }
}
