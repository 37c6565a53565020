//! Encodes the packet that an owner sends: its recent moves, and where the last one took it.

use crate::codec::{Malformed, dequantise, put, quantise, take};
use crate::contacts::ContactsDelta;
use serde::{Deserialize, Serialize};
use throng_movement::{CharacterContacts, Input, Mode, State, Vec3};
use throng_netcode::Acks;

/// Only the packet with which a client resumes comes near this.
pub const MAX_MOVES_PER_PACKET: usize = 1024;
/// Owners merge shorter frames, and the authority charges at least this for a move.
pub const MIN_MOVE_US: u32 = 2_000;

/// Whether `a` comes after `b`, on a counter that wraps.
pub fn is_newer_u32(a: u32, b: u32) -> bool {
    a.wrapping_sub(b).cast_signed() > 0
}

/// Picks about `share` of all numbers, with no pattern and always the same ones. Test options use
/// it to choose, for example, which packets to drop.
pub fn is_sampled(number: u32, share: f64) -> bool {
    let mix = |hash: u32| (hash ^ hash >> 15).wrapping_mul(0x9e37_79b1);
    f64::from(mix(mix(mix(number)))) < share * 4_294_967_296.0
}

/// One slice of input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Move {
    pub number: u32,
    /// When the move ended, on the owner's own clock, which wraps.
    pub end_us: u32,
    pub duration_us: u32,
    /// The world time at which the owner simulated the move.
    pub world_time_us: u64,
    pub input: Input,
    /// Only a character that pushes or blocks has this and the next.
    pub view_lag: ViewLag,
    pub contacts: CharacterContacts,
}

/// How far the owner's view time trailed a move's world time, in steps of 16 ms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ViewLag(u8);

impl ViewLag {
    const STEP_US: u64 = 16_000;

    pub fn between(view_time_us: u64, world_time_us: u64) -> Self {
        let steps = world_time_us.saturating_sub(view_time_us) / Self::STEP_US;
        Self(steps.try_into().unwrap_or(u8::MAX))
    }

    pub fn as_micros(self) -> u64 {
        u64::from(self.0) * Self::STEP_US
    }
}

/// What differs from the move before, besides the number and the times.
#[derive(Serialize, Deserialize)]
enum Changes {
    None,
    Input(Input),
    Contacts(Option<Input>, ViewLag, ContactsDelta),
}

/// A move as its difference from the one before it in the packet. The first differs from a move of
/// zeros.
#[derive(Serialize, Deserialize)]
struct MoveDelta {
    numbers_later: u32,
    elapsed_us: u32,
    /// Absent when it equals the elapsed time.
    duration_us: Option<u32>,
    /// How much further world time went than the owner's clock.
    world_drift_us: i64,
    changes: Changes,
}

impl MoveDelta {
    fn between(previous: &Move, next: &Move) -> Self {
        let elapsed_us = next.end_us.wrapping_sub(previous.end_us);
        let undrifted_us = previous.world_time_us.wrapping_add(elapsed_us.into());
        let input = (next.input != previous.input).then_some(next.input);
        let changes = if next.view_lag == previous.view_lag && next.contacts == previous.contacts {
            input.map_or(Changes::None, Changes::Input)
        } else {
            let contacts = ContactsDelta::between(&previous.contacts, &next.contacts);
            Changes::Contacts(input, next.view_lag, contacts)
        };
        Self {
            numbers_later: next.number.wrapping_sub(previous.number),
            elapsed_us,
            duration_us: (next.duration_us != elapsed_us).then_some(next.duration_us),
            world_drift_us: next.world_time_us.wrapping_sub(undrifted_us).cast_signed(),
            changes,
        }
    }

    /// Turns the move before into this one.
    fn apply_to(self, movement: &mut Move) -> Result<(), Malformed> {
        let undrifted_us = movement.world_time_us.wrapping_add(self.elapsed_us.into());
        movement.number = movement.number.wrapping_add(self.numbers_later);
        movement.end_us = movement.end_us.wrapping_add(self.elapsed_us);
        movement.duration_us = self.duration_us.unwrap_or(self.elapsed_us);
        movement.world_time_us = undrifted_us.wrapping_add_signed(self.world_drift_us);
        match self.changes {
            Changes::None => {}
            Changes::Input(input) => movement.input = input,
            Changes::Contacts(input, view_lag, contacts) => {
                movement.input = input.unwrap_or(movement.input);
                movement.view_lag = view_lag;
                movement.contacts = contacts.after(&movement.contacts)?;
            }
        }
        Ok(())
    }
}

impl Move {
    /// The bytes that this move takes in a packet, after `previous`.
    pub fn bytes_after(&self, previous: &Self) -> usize {
        postcard::experimental::serialized_size(&MoveDelta::between(previous, self))
            .expect("counting cannot fail")
    }
}

/// The result that the owner reports for its last move. The authority compares it with its own, and
/// never trusts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MoveResult {
    feet_tenth_mm: [i32; 3],
    velocity_cm_s: [i32; 3],
    pub mode: Mode,
    pub effects_taken: u8,
}

impl MoveResult {
    pub fn of(state: &State) -> Self {
        Self {
            feet_tenth_mm: quantise(state.feet, 1e4),
            velocity_cm_s: quantise(state.velocity, 1e2),
            mode: state.mode,
            effects_taken: state.effects_taken,
        }
    }

    pub fn feet(&self) -> Vec3 {
        dequantise(self.feet_tenth_mm, 1e4)
    }

    pub fn velocity(&self) -> Vec3 {
        dequantise(self.velocity_cm_s, 1e2)
    }
}

/// Acknowledges the snapshots of one view that a client has applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ViewAcks {
    pub view: u8,
    pub snapshots: Acks,
    /// The client wants even those updates that it could have extrapolated.
    pub wants_steady_updates: bool,
    /// The client wants this many characters fewer than a view has slots.
    pub unwanted_slots: u8,
    /// The slots that were announced with the checksum of attributes that the client lacks.
    pub lacks_attributes: Option<SlotSet>,
}

/// Some of a view's 256 slots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SlotSet([u8; 32]);

impl SlotSet {
    pub fn contains(&self, slot: u8) -> bool {
        self.0[usize::from(slot / 8)] & 1 << (slot % 8) != 0
    }

    pub fn set(&mut self, slot: u8, is_member: bool) {
        let byte = &mut self.0[usize::from(slot / 8)];
        *byte = *byte & !(1 << (slot % 8)) | u8::from(is_member) << (slot % 8);
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MovePacket {
    pub acks: ViewAcks,
    /// The id of the last correction that the owner applied.
    pub correction: u8,
    pub outcome: MoveResult,
    /// Oldest first; 1 to [`MAX_MOVES_PER_PACKET`] of them.
    pub moves: Vec<Move>,
}

impl MovePacket {
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(128);
        put(&mut out, &(self.acks, self.correction, self.outcome));
        let mut previous = &Move::default();
        for next in &self.moves {
            put(&mut out, &MoveDelta::between(previous, next));
            previous = next;
        }
        out
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        Self::decode_into(bytes, Vec::new())
    }

    /// Reuses the memory of `moves`.
    pub fn decode_into(mut bytes: &[u8], mut moves: Vec<Move>) -> Result<Self, Malformed> {
        let (acks, correction, outcome) = take(&mut bytes)?;
        moves.clear();
        let mut previous = Move::default();
        while moves.is_empty() || !bytes.is_empty() {
            if moves.len() == MAX_MOVES_PER_PACKET {
                return Err(Malformed);
            }
            take::<MoveDelta>(&mut bytes)?.apply_to(&mut previous)?;
            moves.push(previous);
        }
        Ok(Self {
            acks,
            correction,
            outcome,
            moves,
        })
    }
}
