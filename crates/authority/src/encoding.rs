//! This module encodes what is sent but never stored: a ticket's spawn options, a command and a
//! replay. The format is postcard, whose fields have no tags, so their order matters.

use serde::Serialize;
use serde::de::DeserializeOwned;
use throng_stored::Unreadable;

/// The first byte. It differs from that of stored spawn options, since a zone is given either kind.
pub(crate) const FORMAT_VERSION: u8 = 1;

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(&(FORMAT_VERSION, value)).expect("a vector grows as needed")
}

/// Ignores any bytes after the value.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Unreadable> {
    decode_with_rest(bytes).map(|(value, _)| value)
}

pub(crate) fn decode_with_rest<T: DeserializeOwned>(
    bytes: &[u8],
) -> Result<(T, &[u8]), Unreadable> {
    match bytes.split_first() {
        Some((&FORMAT_VERSION, body)) => {
            postcard::take_from_bytes(body).or(Err(Unreadable::Corrupt))
        }
        Some((&version, _)) => Err(Unreadable::Version(version)),
        None => Err(Unreadable::Corrupt),
    }
}

/// Makes a module for `#[serde(with)]` that encodes an id as its bare number.
macro_rules! id_as_number {
    ($module:ident, $id:ident) => {
        pub(crate) mod $module {
            use serde::{Deserialize, Deserializer, Serialize, Serializer};
            use throng_domain::$id;

            pub(crate) fn serialize<S: Serializer>(id: &$id, to: S) -> Result<S::Ok, S::Error> {
                id.0.serialize(to)
            }

            pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<$id, D::Error> {
                Deserialize::deserialize(from).map($id)
            }
        }
    };
}

id_as_number!(character_id, CharacterId);
id_as_number!(world_id, WorldId);
