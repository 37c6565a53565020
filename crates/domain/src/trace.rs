//! The trace context that travels with a sampled move or an attach.
//!
//! Trace and span ids are derived rather than drawn, so services agree on them without being told.

use crate::epoch::LoginId;
use crate::ids::CharacterId;
use crate::time::WorldTime;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Trace {
    /// The upper half of a W3C trace id.
    pub high: u64,
    /// The lower half.
    pub low: u64,
    /// The span that new spans belong to.
    pub parent: u64,
    /// An operator has asked to trace this character, so hosts keep its spans for the console.
    pub is_watched: bool,
    /// When the gateway began the trace. None if the client began it.
    pub began_at: Option<WorldTime>,
    /// When the host queued the move for its zone.
    pub queued_at: WorldTime,
}

impl Trace {
    /// The trace that two numbers decide. Its parent is its root span.
    pub fn seeded([a, b]: [u64; 2]) -> Self {
        Self {
            high: mix([a, b, 1]),
            low: mix([b, a, 2]),
            parent: mix([a, b, 3]),
            ..Self::default()
        }
    }

    pub fn of_login(character: CharacterId, login: LoginId) -> Self {
        Self::seeded([character.0, login.0])
    }

    /// The trace id, as tracing backends show it.
    pub fn id(&self) -> String {
        format!("{:016x}{:016x}", self.high, self.low)
    }

    pub fn child_id(&self, name: &str, start: WorldTime) -> u64 {
        let numbers = [self.low, self.parent, start.as_micros()];
        mix(numbers.into_iter().chain(name.bytes().map(u64::from)))
    }

    /// The trace id and then the parent's id, as a client sends them.
    pub fn to_context(&self) -> [u8; 24] {
        let words = [self.high, self.low, self.parent].map(u64::to_be_bytes);
        *words.as_flattened().as_array().expect("it has 24 bytes")
    }

    pub fn from_context(context: &[u8; 24]) -> Self {
        let (words, _) = context.as_chunks();
        Self {
            high: u64::from_be_bytes(words[0]),
            low: u64::from_be_bytes(words[1]),
            parent: u64::from_be_bytes(words[2]),
            ..Self::default()
        }
    }
}

/// A hash that is the same in every release. It is never zero, which W3C forbids as an id.
fn mix(words: impl IntoIterator<Item = u64>) -> u64 {
    let mut hash = 0x7468_726f_6e67;
    for word in words.into_iter().chain([1, 2]) {
        let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
        hash = (product as u64 ^ (product >> 64) as u64)
            .rotate_left(23)
            .wrapping_add(word);
    }
    hash.max(1)
}

/// A finished span of a watched character, which a host keeps for the console.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SpanRecord {
    pub character: CharacterId,
    pub trace: Trace,
    pub id: u64,
    pub service: String,
    pub name: String,
    pub start: WorldTime,
    pub end: WorldTime,
    pub attributes: BTreeMap<String, String>,
}
