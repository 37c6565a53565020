//! Helpers that every message uses: postcard reading and writing, and the quantising of vectors.

use serde::{Deserialize, Serialize};
use throng_movement::Vec3;

/// The bytes are not a message of this protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("malformed message")]
pub struct Malformed;

/// Appends `value` to `out`.
pub(crate) fn put(out: &mut Vec<u8>, value: &impl Serialize) {
    postcard::to_io(value, out).expect("a vector grows as needed");
}

/// Reads a value from the front of `input`, and advances past it.
pub(crate) fn take<'a, T: Deserialize<'a>>(input: &mut &'a [u8]) -> Result<T, Malformed> {
    let (value, rest) = postcard::take_from_bytes(input).or(Err(Malformed))?;
    *input = rest;
    Ok(value)
}

/// Rounds each axis to a whole number of steps, with `per_unit` steps to the unit. Values out of
/// range saturate.
pub(crate) fn quantise(vector: Vec3, per_unit: f64) -> [i32; 3] {
    vector
        .to_array()
        .map(|axis| (axis * per_unit + 0.5f64.copysign(axis)) as i32)
}

pub(crate) fn dequantise(steps: [i32; 3], per_unit: f64) -> Vec3 {
    Vec3::from(steps.map(f64::from)) / per_unit
}
