//! The flat form of what travels for every character in every tick: inputs, results and ghosts.
//!
//! Items are written back to back into one buffer, which only its writer and its reader look into.
//! Each is some numbers of fixed size, little-endian, and then its bytes.

use crate::epoch::{Epoch, LoginId};
use crate::ids::{CharacterId, GatewayId};
use crate::time::{WorldTime, micros};
use crate::zone::ZoneId;
use bytes::{Buf, BufMut, Bytes};
use std::time::Duration;

/// A writer starts another buffer once one holds this much, so that no message gets too large.
pub const FULL_BUFFER_BYTES: usize = 256 * 1024;

/// The packed inputs for one zone, or its packed results.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PackedItems {
    pub zone: ZoneId,
    pub count: u32,
    pub bytes: Bytes,
}

/// A packet of moves, or a note of silence, with nothing else to it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PackedInput<'a> {
    pub character: CharacterId,
    pub epoch: Epoch,
    pub sequence: u64,
    pub session_time: Duration,
    /// The `report_count` of the gateway's record, if that was made under this epoch.
    pub acknowledged_reports: Option<u64>,
    /// Empty for silence.
    pub moves: &'a [u8],
}

/// One tick's result for a player, when it has no reports, traces or handoff.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PackedResult<'a> {
    pub character: CharacterId,
    pub epoch: Epoch,
    /// The last input that has been applied.
    pub sequence: u64,
    pub feet: [f64; 3],
    pub snapshot: &'a [u8],
    pub record: Option<RecordUpdate<'a>>,
}

/// What has changed in a record since the last whole one that the gateway has acknowledged.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RecordUpdate<'a> {
    pub pose_time: WorldTime,
    /// The start of the state, which changes with every move.
    pub hot_state: &'a [u8],
    /// The length of the rest, which is as it was.
    pub cold_bytes: u32,
}

/// A read-only copy of a character, for another host.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PackedGhost<'a> {
    pub character: CharacterId,
    pub epoch: Epoch,
    /// The character has logged out, or has been teleported to another world.
    pub is_gone: bool,
    /// A long pose, encoded as in snapshots.
    pub pose: &'a [u8],
    /// The encoded appearance. Empty for the default one.
    pub appearance: &'a [u8],
}

impl<'a> PackedInput<'a> {
    #[inline]
    pub fn write(&self, out: &mut impl BufMut) {
        put_owner(out, self.character, self.epoch);
        out.put_u64_le(self.sequence);
        out.put_u64_le(micros(self.session_time));
        out.put_u64_le(self.acknowledged_reports.map_or(0, |count| count + 1));
        put_bytes(out, self.moves);
    }

    /// Takes one from the front of `bytes`. None at their end, or if they are cut short.
    #[inline]
    pub fn read(bytes: &mut &'a [u8]) -> Option<Self> {
        let (character, epoch) = take_owner(bytes)?;
        Some(Self {
            character,
            epoch,
            sequence: bytes.try_get_u64_le().ok()?,
            session_time: Duration::from_micros(bytes.try_get_u64_le().ok()?),
            acknowledged_reports: bytes.try_get_u64_le().ok()?.checked_sub(1),
            moves: take_bytes(bytes)?,
        })
    }

    pub fn read_all(mut bytes: &'a [u8]) -> impl Iterator<Item = Self> + Clone {
        std::iter::from_fn(move || Self::read(&mut bytes))
    }
}

impl<'a> PackedResult<'a> {
    #[inline]
    pub fn write(&self, out: &mut impl BufMut) {
        put_owner(out, self.character, self.epoch);
        out.put_u64_le(self.sequence);
        for axis in self.feet {
            out.put_f64_le(axis);
        }
        put_bytes(out, self.snapshot);
        out.put_u8(self.record.is_some().into());
        if let Some(record) = self.record {
            out.put_u64_le(record.pose_time.as_micros());
            put_bytes(out, record.hot_state);
            out.put_u32_le(record.cold_bytes);
        }
    }

    #[inline]
    fn read(bytes: &mut &'a [u8]) -> Option<Self> {
        let (character, epoch) = take_owner(bytes)?;
        let sequence = bytes.try_get_u64_le().ok()?;
        let mut feet = [0.0; 3];
        for axis in &mut feet {
            *axis = bytes.try_get_f64_le().ok()?;
        }
        let snapshot = take_bytes(bytes)?;
        let mut record = None;
        if bytes.try_get_u8().ok()? != 0 {
            record = Some(RecordUpdate {
                pose_time: WorldTime::from_micros(bytes.try_get_u64_le().ok()?),
                hot_state: take_bytes(bytes)?,
                cold_bytes: bytes.try_get_u32_le().ok()?,
            });
        }
        Some(Self {
            character,
            epoch,
            sequence,
            feet,
            snapshot,
            record,
        })
    }

    /// Stops at one that is cut short.
    pub fn read_all(mut bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || Self::read(&mut bytes))
    }
}

impl<'a> PackedGhost<'a> {
    #[inline]
    pub fn write(&self, out: &mut impl BufMut) {
        put_owner(out, self.character, self.epoch);
        out.put_u8(self.is_gone.into());
        put_bytes(out, self.pose);
        put_bytes(out, self.appearance);
    }

    #[inline]
    fn read(bytes: &mut &'a [u8]) -> Option<Self> {
        let (character, epoch) = take_owner(bytes)?;
        Some(Self {
            character,
            epoch,
            is_gone: bytes.try_get_u8().ok()? != 0,
            pose: take_bytes(bytes)?,
            appearance: take_bytes(bytes)?,
        })
    }

    /// Stops at one that is cut short.
    pub fn read_all(mut bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || Self::read(&mut bytes))
    }
}

#[inline]
fn put_owner(out: &mut impl BufMut, character: CharacterId, epoch: Epoch) {
    out.put_u64_le(character.0);
    out.put_u64_le(epoch.login.0);
    out.put_u32_le(epoch.resume);
    out.put_u32_le(epoch.gateway.0);
    out.put_u32_le(epoch.hop);
}

#[inline]
fn take_owner(bytes: &mut &[u8]) -> Option<(CharacterId, Epoch)> {
    let character = CharacterId(bytes.try_get_u64_le().ok()?);
    let epoch = Epoch {
        login: LoginId(bytes.try_get_u64_le().ok()?),
        resume: bytes.try_get_u32_le().ok()?,
        gateway: GatewayId(bytes.try_get_u32_le().ok()?),
        hop: bytes.try_get_u32_le().ok()?,
    };
    Some((character, epoch))
}

#[inline]
fn put_bytes(out: &mut impl BufMut, bytes: &[u8]) {
    out.put_u32_le(bytes.len() as u32);
    out.put_slice(bytes);
}

#[inline]
fn take_bytes<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = bytes.try_get_u32_le().ok()?;
    bytes.split_off(..length as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CHARACTER: CharacterId = CharacterId(u64::MAX);
    const EPOCH: Epoch = Epoch {
        login: LoginId(1),
        resume: 2,
        gateway: GatewayId(3),
        hop: 4,
    };

    #[test]
    fn inputs_come_back_the_same() {
        let inputs = [None, Some(0), Some(9)].map(|acknowledged_reports| PackedInput {
            character: CHARACTER,
            epoch: EPOCH,
            sequence: 5,
            session_time: Duration::from_micros(6),
            acknowledged_reports,
            moves: b"moves",
        });
        let mut bytes = Vec::new();
        for input in inputs {
            input.write(&mut bytes);
        }
        assert!(PackedInput::read_all(&bytes).eq(inputs));
    }

    #[test]
    fn results_come_back_the_same_and_one_that_is_cut_short_is_left_out() {
        let update = RecordUpdate {
            pose_time: WorldTime::from_micros(7),
            hot_state: b"state",
            cold_bytes: 8,
        };
        let results = [None, Some(update)].map(|record| PackedResult {
            character: CHARACTER,
            epoch: EPOCH,
            sequence: 5,
            feet: [1.5, -2.0, 3.0],
            snapshot: b"snapshot",
            record,
        });
        let mut bytes = Vec::new();
        results[0].write(&mut bytes);
        let first_bytes = bytes.len();
        results[1].write(&mut bytes);
        assert!(PackedResult::read_all(&bytes).eq(results));
        for length in first_bytes..bytes.len() {
            assert!(PackedResult::read_all(&bytes[..length]).eq([results[0]]));
        }
    }
}
