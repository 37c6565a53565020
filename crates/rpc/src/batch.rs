//! Keeps the messages of streams under gRPC's size limit.

use prost::Message;

/// The largest message that a gRPC peer accepts by default.
pub const MAX_MESSAGE_BYTES: usize = 4 << 20;
/// A batch is closed once it holds this much. Its last entry may go over, so an entry must be under 3 MiB.
const BATCH_BYTES: usize = 1 << 20;
/// The tag and the length before an entry, at most.
const ENTRY_HEADER_BYTES: usize = 6;

/// How large a batch is, so far.
#[derive(Clone, Copy, Default)]
pub struct BatchSize {
    bytes: usize,
}

impl BatchSize {
    pub fn is_full(self) -> bool {
        self.bytes >= BATCH_BYTES
    }

    pub fn add(&mut self, entry: &impl Message) {
        self.bytes += entry.encoded_len() + ENTRY_HEADER_BYTES;
    }

    /// Takes entries from `next` until it has no more, or the batch is full.
    pub fn fill<T: Message>(&mut self, mut next: impl FnMut() -> Option<T>) -> Vec<T> {
        let mut entries = Vec::new();
        while !self.is_full()
            && let Some(entry) = next()
        {
            self.add(&entry);
            entries.push(entry);
        }
        entries
    }
}

/// The batches that wait for one stream.
#[derive(Default)]
pub struct Batches<B> {
    batches: Vec<B>,
    last_size: BatchSize,
}

impl<B: Default> Batches<B> {
    /// Has `put` place `entry` in the last batch, or in a new one if that is full.
    pub fn add<T: Message>(&mut self, entry: T, put: impl FnOnce(&mut B, T)) {
        if self.batches.is_empty() || self.last_size.is_full() {
            self.batches.push(B::default());
            self.last_size = BatchSize::default();
        }
        self.last_size.add(&entry);
        put(self.batches.last_mut().expect("there is a batch"), entry);
    }
}

impl<B> Batches<B> {
    pub fn drain(&mut self) -> impl Iterator<Item = B> {
        self.batches.drain(..)
    }
}

impl<B> IntoIterator for Batches<B> {
    type Item = B;
    type IntoIter = std::vec::IntoIter<B>;

    fn into_iter(self) -> Self::IntoIter {
        self.batches.into_iter()
    }
}
