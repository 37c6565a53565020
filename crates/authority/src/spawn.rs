//! [`SpawnOptions`] say where and as what a login or a new NPC starts.

use crate::body::Body;
use crate::encoding::{self, decode_with_rest, encode};
use serde::{Deserialize, Serialize};
use throng_domain::WorldId;
use throng_movement::{Mode, Vec3};
use throng_protocol::{Appearance, EncodedAttributes};
use throng_stored::Unreadable;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SpawnOptions {
    #[serde(with = "encoding::world_id")]
    pub world: WorldId,
    /// Where a new character starts; by default, one of the level's spawn points.
    pub feet: Option<Vec3>,
    /// Treats a returning character as new, instead of putting it back where it left.
    pub relocate: bool,
    /// An index from [`throng_movement::Rules::profile_index`].
    pub profile: u8,
    pub appearance: Appearance,
    pub yaw: Option<u16>,
    /// By default it falls until it finds a floor.
    pub mode: Option<Mode>,
    /// A ticket is never for a body, and has neither this nor the next.
    #[serde(skip)]
    pub body: Option<Box<Body>>,
    /// Of a body.
    #[serde(skip)]
    pub velocity: Vec3,
}

impl SpawnOptions {
    /// Encodes the options for a ticket, which is small and valid only under the settings that it
    /// was issued with. An NPC's options outlast the settings, and use [`Self::store`].
    ///
    /// The second part is the attributes. It follows the first, or is left out if there are none.
    pub fn encode(&self) -> [Vec<u8>; 2] {
        let mut attributes = Vec::new();
        EncodedAttributes::append(&self.appearance.attributes, &mut attributes);
        [encode(self), attributes]
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Unreadable> {
        let (mut options, rest): (Self, _) = decode_with_rest(bytes)?;
        let attributes = EncodedAttributes(rest).decode();
        options.appearance.attributes = attributes.or(Err(Unreadable::Corrupt))?;
        Ok(options)
    }
}
