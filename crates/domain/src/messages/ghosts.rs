//! Ghosts: read-only copies of characters, which hosts send each other so that players can see
//! across the borders of zones.

use crate::epoch::Epoch;
use crate::ids::{CharacterId, HostId, PartyId, WorldId};
use crate::zone::ZoneId;
use bytes::Bytes;

/// What one host sends another in one tick.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GhostBatch {
    pub sender: HostId,
    pub zones: Vec<ZoneGhosts>,
    pub far: Vec<FarGhosts>,
    /// The sender has players in these parties, and wants their members' ghosts for a few seconds.
    pub subscriptions: Vec<(WorldId, PartyId)>,
}

/// Ghosts of characters that are seen from beyond the view radius.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FarGhosts {
    pub world: WorldId,
    /// [`PackedGhost`](super::PackedGhost)s, back to back.
    pub ghosts: Bytes,
}

/// The ghosts of one tick of one zone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ZoneGhosts {
    pub source: ZoneId,
    /// [`PackedGhost`](super::PackedGhost)s, back to back.
    pub ghosts: Bytes,
    /// Opposite corners of the box around the source's players and chasing NPCs, if it has any.
    pub observers: Option<[[f64; 3]; 2]>,
}

/// A ghost on its own, as the answer to a query holds it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ghost {
    pub character: CharacterId,
    pub epoch: Epoch,
    /// A long pose, encoded as in snapshots.
    pub pose: Bytes,
    /// The encoded appearance. Empty for the default one.
    pub appearance: Bytes,
    /// The character has logged out, or has been teleported to another world.
    pub is_gone: bool,
}
