//! The stored format of characters and objects, generated from `proto/throng/stored`.
//!
//! Its fields are tagged, so a new one needs no migration.

include!(concat!(env!("OUT_DIR"), "/throng.stored.v1.rs"));

/// The first byte of a stored character, spawn or object. Only a change that needs a migration
/// raises it.
pub const FORMAT_VERSION: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("it has format version {0}, which this build does not read")]
    Version(u8),
    #[error("it is truncated or corrupt")]
    Corrupt,
}

/// Replaces the contents of `out`.
pub fn encode_into(message: &impl prost::Message, out: &mut Vec<u8>) {
    out.clear();
    out.push(FORMAT_VERSION);
    message.encode(out).expect("a vector grows as needed");
}

pub fn encode(message: &impl prost::Message) -> Vec<u8> {
    let mut out = Vec::new();
    encode_into(message, &mut out);
    out
}

pub fn decode<M: prost::Message + Default>(bytes: &[u8]) -> Result<M, Unreadable> {
    match bytes.split_first() {
        Some((&FORMAT_VERSION, body)) => M::decode(body).or(Err(Unreadable::Corrupt)),
        Some((&version, _)) => Err(Unreadable::Version(version)),
        None => Err(Unreadable::Corrupt),
    }
}

/// Unwraps a field that is always written.
pub fn required<T>(field: Option<T>) -> Result<T, Unreadable> {
    field.ok_or(Unreadable::Corrupt)
}

/// Converts back a number that was widened, since protobuf has nothing under 32 bits.
pub fn narrow<T>(number: impl TryInto<T>) -> Result<T, Unreadable> {
    number.try_into().or(Err(Unreadable::Corrupt))
}

/// Leaves out 0.0 but keeps -0.0, so that a record comes back with the same bits.
pub fn double(value: f64) -> Option<f64> {
    (value.to_bits() != 0).then_some(value)
}

pub fn vector(coordinates: impl Into<[f64; 3]>) -> Vector {
    let [x, y, z] = coordinates.into().map(double);
    Vector { x, y, z }
}

impl Vector {
    pub fn load<T: From<[f64; 3]>>(self) -> T {
        [self.x(), self.y(), self.z()].into()
    }
}
