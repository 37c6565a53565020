//! [`SpawnOptions`] say where and as what a login or a new NPC starts.

use crate::encoding::{self, decode, encode};
use serde::{Deserialize, Serialize};
use throng_domain::WorldId;
use throng_movement::Vec3;
use throng_protocol::Appearance;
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
}

impl SpawnOptions {
    /// Encodes the options for a ticket, which is small and valid only under the settings that it
    /// was issued with. An NPC's options outlast the settings, and use [`Self::store`].
    pub fn encode(&self) -> Vec<u8> {
        encode(self)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Unreadable> {
        decode(bytes)
    }
}
