//! The bytes of what is never stored: a ticket's arrival, an order and a replay. Their fields have no tags.

use crate::Unreadable;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The first byte. It differs from that of a stored arrival, since a zone is given either kind.
pub(crate) const FORMAT_VERSION: u8 = 1;

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(&(FORMAT_VERSION, value)).expect("a vector grows as needed")
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Unreadable> {
    match bytes.split_first() {
        Some((&FORMAT_VERSION, body)) => postcard::from_bytes(body).or(Err(Unreadable::Corrupt)),
        Some((&version, _)) => Err(Unreadable::Version(version)),
        None => Err(Unreadable::Corrupt),
    }
}
