//! `Acks` acknowledges numbered, unreliable messages with a sequence number and a bit field.

use serde::{Deserialize, Serialize};

/// Whether `a` comes after `b`, on a counter that wraps.
pub(crate) fn is_newer_u16(a: u16, b: u16) -> bool {
    a.wrapping_sub(b).cast_signed() > 0
}

/// The newest message that a receiver accepted, and which of the 32 before it were accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Acks {
    newest: u16,
    /// Bit `n` stands for message `newest - 1 - n`.
    earlier: u32,
}

impl Acks {
    pub fn starting_at(sequence: u16) -> Self {
        Self {
            newest: sequence,
            earlier: 0,
        }
    }

    /// Records `sequence` and returns true, unless it is no newer than a message already accepted.
    pub fn take(&mut self, sequence: u16) -> bool {
        if !is_newer_u16(sequence, self.newest) {
            return false;
        }
        let ahead = u32::from(sequence.wrapping_sub(self.newest));
        self.earlier = (self.earlier << 1 | 1).unbounded_shl(ahead - 1);
        self.newest = sequence;
        true
    }

    /// Records one of the 32 messages before the newest. Returns false for any other, or a repeat.
    pub fn take_late(&mut self, sequence: u16) -> bool {
        let behind = u32::from(self.newest.wrapping_sub(sequence));
        let bit = 1u32.unbounded_shl(behind.wrapping_sub(1));
        let is_new = bit & !self.earlier != 0;
        self.earlier |= bit;
        is_new
    }

    pub fn is_later_than(self, other: Self) -> bool {
        is_newer_u16(self.newest, other.newest)
    }

    /// Whether `sequence` arrived; None while it still may. A message too old to tell counts as
    /// lost.
    pub fn arrived(self, sequence: u16) -> Option<bool> {
        if is_newer_u16(sequence, self.newest) {
            return None;
        }
        let behind = u32::from(self.newest.wrapping_sub(sequence));
        Some(behind == 0 || self.earlier.unbounded_shr(behind - 1) & 1 == 1)
    }
}
