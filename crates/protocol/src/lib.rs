//! What clients and zones say to each other: moves one way, snapshots the other. `docs/protocol.md` gives the bytes.

mod appearance;
mod moves;
mod pose;
mod reply;
mod snapshot;
#[cfg(test)]
mod tests;

pub use appearance::{
    Appearance, AppearanceRef, Attributes, MAX_ATTRIBUTE_BYTES, MAX_ATTRIBUTES, Visibility,
    attributes_fit,
};
pub use moves::{
    MAX_MOVES_PER_PACKET, MIN_MOVE_US, Move, MovePacket, Outcome, ViewAcks, is_in_share,
    is_newer_u32,
};
pub use pose::{Anchor, BaseOffset, MAX_EXTRAPOLATION_US, Pose, ShortPose, Stamp};
pub use reply::{Correction, MAX_SENT_EFFECTS, Reason, Reply, Scheduled, WorldRef};
pub use snapshot::{Coverage, Entries, Entry, Header, SnapshotWriter, read_snapshot};

use serde::{Deserialize, Serialize};

/// The bytes are not a message of this protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("malformed message")]
pub struct Malformed;

fn put(out: &mut Vec<u8>, value: &impl Serialize) {
    postcard::to_io(value, out).expect("a vector grows as needed");
}

fn take<'a, T: Deserialize<'a>>(input: &mut &'a [u8]) -> Result<T, Malformed> {
    let (value, rest) = postcard::take_from_bytes(input).or(Err(Malformed))?;
    *input = rest;
    Ok(value)
}

/// Rounds each axis to whole `per_unit`ths. Values out of range stop at its ends.
fn quantise(vector: throng_movement::Vec3, per_unit: f64) -> [i32; 3] {
    vector
        .to_array()
        .map(|axis| (axis * per_unit + 0.5f64.copysign(axis)) as i32)
}

fn dequantise(steps: [i32; 3], per_unit: f64) -> throng_movement::Vec3 {
    throng_movement::Vec3::from(steps.map(f64::from)) / per_unit
}
