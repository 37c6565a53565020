//! Ids of traces and spans. They are derived rather than drawn, so that services agree on them without being told.

use crate::cluster::Trace;

/// The same in every release, and never zero, which W3C's ids may not be.
fn mix(words: impl IntoIterator<Item = u64>) -> u64 {
    let stir = |hash: u64, word: u64| {
        let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
        (product as u64 ^ (product >> 64) as u64)
            .rotate_left(23)
            .wrapping_add(word)
    };
    words
        .into_iter()
        .chain([1, 2])
        .fold(0x7468_726f_6e67, stir)
        .max(1)
}

impl Trace {
    /// A trace that `seeds` decide. Its parent is its root span.
    pub fn seeded([a, b]: [u64; 2]) -> Self {
        Self {
            high: mix([a, b, 1]),
            low: mix([b, a, 2]),
            parent: mix([a, b, 3]),
            ..Self::default()
        }
    }

    pub fn of_login(character: u64, login: u64) -> Self {
        Self::seeded([character, login])
    }

    /// As tracing backends show it.
    pub fn id(&self) -> String {
        format!("{:016x}{:016x}", self.high, self.low)
    }

    pub fn child_id(&self, name: &str, start_us: u64) -> u64 {
        mix([self.low, self.parent, start_us]
            .into_iter()
            .chain(name.bytes().map(u64::from)))
    }

    /// The trace id and then the parent's, as a client sends them.
    pub fn to_context(&self) -> [u8; 24] {
        *[self.high, self.low, self.parent]
            .map(u64::to_be_bytes)
            .as_flattened()
            .as_array()
            .expect("it has 24 bytes")
    }

    pub fn from_context(context: &[u8; 24]) -> Self {
        let [high, low, parent] =
            [0, 1, 2].map(|word| u64::from_be_bytes(context.as_chunks().0[word]));
        Self {
            high,
            low,
            parent,
            ..Self::default()
        }
    }
}
