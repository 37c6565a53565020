//! Game events: what has happened to a character, as the API's `Watch` call reports it.

use crate::ids::{CharacterId, ObjectId, WorldId};
use crate::time::WorldTime;
use bytes::Bytes;

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub kind: EventKind,
    pub character: CharacterId,
    pub world: WorldId,
    pub time: WorldTime,
    /// Where the character's feet were. A gateway cannot read a record, so it leaves this out and
    /// the director fills it in.
    pub position: Option<[f64; 3]>,
    pub is_npc: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum EventKind {
    Joined,
    Left {
        reason: String,
    },
    EnteredTrigger(ObjectId),
    ExitedTrigger(ObjectId),
    /// An NPC has reached its destination, its last waypoint, or the `target` that it was chasing.
    Arrived {
        target: Option<CharacterId>,
    },
    Landed {
        speed_m_s: f64,
    },
    /// A client keeps being corrected in a way that a bad link does not explain.
    Suspected {
        reason: String,
    },
    Action(Action),
    Respawned,
    /// An NPC has found no way to its destination, or to the `target` that it chases.
    Blocked {
        reason: String,
        target: Option<CharacterId>,
    },
    /// An NPC has given up chasing `target`, and is going home.
    Leashed {
        reason: String,
        target: CharacterId,
    },
    /// A player has come into an NPC's sight.
    Noticed {
        target: CharacterId,
    },
    /// A body has met the level, an `object` or a `target`.
    Hit {
        target: Option<CharacterId>,
        object: Option<ObjectId>,
        normal: [f64; 3],
        speed_m_s: f64,
    },
    /// A body has left its world, and waits for a director to remove it.
    Expired {
        reason: String,
    },
    /// A passenger has got off, because its `carrier` has left.
    Unseated {
        carrier: CharacterId,
    },
}

/// What a client says that its player did. Only its size and rate are checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Action {
    pub payload: Bytes,
    /// Counts the actions of a login, from 1.
    pub number: u32,
    /// The last move before the action.
    pub move_number: u32,
    /// The time at which the client was drawing other characters.
    pub view_time: WorldTime,
    /// The time at which the client was drawing doors and platforms.
    pub platform_time: WorldTime,
}
