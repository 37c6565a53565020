//! What a session starts from, which comes from a player's ticket or an NPC's registry entry.

use bytes::Bytes;
use throng_domain::{CharacterId, Epoch, ZoneId};

#[derive(Default)]
pub(crate) struct SessionStart {
    pub(crate) character: CharacterId,
    /// The session's first epoch, with a hop of zero.
    pub(crate) epoch: Epoch,
    /// Where a character with no record starts.
    pub(crate) zone: ZoneId,
    /// How the character starts, in a form that only zones decode.
    pub(crate) spawn: Bytes,
    /// The rest of `spawn` must be read from the store.
    pub(crate) has_stored_attributes: bool,
    pub(crate) is_npc: bool,
}
