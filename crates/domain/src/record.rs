//! Records: a character's whole state, from which any zone can continue it.

use crate::epoch::Epoch;
use crate::event::Event;
use crate::ids::{CharacterId, CommandId};
use crate::time::WorldTime;
use crate::zone::ZoneId;
use bytes::Bytes;
use std::time::Duration;

/// How long a sleeping body's gateway and its zone leave each other alone. With no heartbeat at
/// all, neither would learn that the other has dropped it.
pub const ASLEEP_HEARTBEAT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    pub character: CharacterId,
    /// The epoch under which a zone made this record.
    pub epoch: Epoch,
    /// The zone that should have the character.
    pub zone: ZoneId,
    /// The last input of the session that `state` includes.
    pub sequence: u64,
    /// Encoded by `throng-authority`. Empty for a character that has never played.
    pub state: Bytes,
    /// The login is over, and no ticket may resume it.
    pub has_ended: bool,
    /// All of a zone's rigid bodies belong on its first actor.
    pub is_body: bool,
    /// A body at rest needs a heartbeat only every [`ASLEEP_HEARTBEAT`].
    pub is_asleep: bool,
    /// The time stamp of a player's last published pose, from which the next zone's stamps
    /// continue.
    pub pose_time: WorldTime,
    /// How many reports the character's zones have made, up to this state.
    pub report_count: u64,
    /// The newest reports, back to the first that the gateway has not acknowledged. They travel
    /// with the state that they led to, so no route can deliver one without the other. They are
    /// never stored.
    pub reports: Vec<Report>,
}

impl Record {
    /// Of two records of one character, the later has the higher rank.
    pub fn rank(&self) -> (Epoch, u64) {
        (self.epoch, self.sequence)
    }

    /// Marks the record as the last of its login, which outranks that login's others.
    pub fn ended(self) -> Self {
        Self {
            has_ended: true,
            sequence: self.sequence + 1,
            ..self
        }
    }

    /// A copy to keep for long. `state` is otherwise a slice that keeps its whole batch in memory.
    pub fn deep_copy(&self) -> Self {
        Self {
            state: Bytes::copy_from_slice(&self.state),
            ..self.clone()
        }
    }
}

/// What a zone tells the gateway about a character, besides its state.
#[derive(Clone, Debug, PartialEq)]
pub enum Report {
    Event(Event),
    CommandAck(CommandAck),
    /// The character's record as it left for another world.
    Departure(Record),
}

/// Says that a command is done: a zone has applied it, or its message has reached the client.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandAck {
    pub character: CharacterId,
    pub command: CommandId,
    /// Why the command was not carried out, if it was not.
    pub refusal: Option<String>,
}

/// A record on its way to the store.
#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub record: Record,
    /// False for the last checkpoint of a session.
    pub is_playing: bool,
}
