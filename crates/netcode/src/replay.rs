//! `ReplayWindow` remembers which recent sequence numbers have arrived, to refuse replayed packets.

const WINDOW: u64 = 256;

#[derive(Default)]
pub(crate) struct ReplayWindow {
    newest: u64,
    /// One bit per sequence number, at its remainder by the window.
    seen: [u64; WINDOW as usize / 64],
}

fn word_and_bit(sequence: u64) -> (usize, u64) {
    ((sequence % WINDOW / 64) as usize, 1 << (sequence % 64))
}

impl ReplayWindow {
    /// Whether `sequence` has arrived, or is too old to tell.
    pub(crate) fn contains(&self, sequence: u64) -> bool {
        let (word, bit) = word_and_bit(sequence);
        sequence <= self.newest && (self.newest - sequence >= WINDOW || self.seen[word] & bit != 0)
    }

    pub(crate) fn insert(&mut self, sequence: u64) {
        for back in 1..sequence.saturating_sub(self.newest).min(WINDOW) {
            let (word, bit) = word_and_bit(sequence - back);
            self.seen[word] &= !bit;
        }
        let (word, bit) = word_and_bit(sequence);
        self.seen[word] |= bit;
        self.newest = self.newest.max(sequence);
    }
}
