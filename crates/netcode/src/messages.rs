//! Defines the messages that client and gateway exchange on the control channel.

use crate::levels::LevelSchedule;
use serde::{Deserialize, Serialize};

/// The version of everything inside payload packets.
pub const PROTOCOL_VERSION: u8 = 2;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ClientMessage {
    /// The first message. The character enters the world once the gateway has accepted it.
    Hello {
        version: u8,
        #[serde(with = "postcard::fixint::le")]
        world_hash: u64,
    },
    /// The first message of a client that was playing on another connection.
    Resume {
        version: u8,
        #[serde(with = "postcard::fixint::le")]
        world_hash: u64,
        /// A move packet with every move that has had no answer, or nothing.
        unanswered: Vec<u8>,
    },
    Action(Action),
    /// The client has loaded the staged version of its last [`GatewayMessage::Level`], or will not.
    LevelReady {
        #[serde(with = "postcard::fixint::le")]
        hash: u64,
    },
}

pub const MAX_ACTION_BYTES: usize = 1000;
/// A client may keep up this many actions a second, and send as many at once.
pub const ACTIONS_PER_S: u64 = 30;

/// Bytes for the game's backend. A client repeats an action on each new connection until
/// [`GatewayMessage::ActionsTaken`] covers it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Action {
    /// A session's actions are numbered from 1.
    pub number: u32,
    /// The owner's last move before the action.
    pub move_number: u32,
    /// The time at which other characters were being drawn.
    pub view_time_us: u64,
    /// The time at which doors and platforms were being drawn.
    pub platform_time_us: u64,
    pub payload: Vec<u8>,
}

/// Bytes from the game's backend. A repeated message keeps its id, so the client can drop it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GameMessage {
    #[serde(with = "postcard::fixint::le")]
    pub id: u64,
    pub payload: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum GatewayMessage {
    Welcome {
        character: u64,
    },
    /// The last message.
    Goodbye(Goodbye),
    /// The first message, and repeated with a fresh ticket later. The ticket's trailing zeros are
    /// left out.
    ResumeTicket(Vec<u8>),
    /// The client should resume on another gateway, and play on here until it has.
    GoElsewhere,
    GameMessages(Vec<GameMessage>),
    /// Encoded doors and platforms near the character, by id. Each replaces the client's copy, and
    /// an empty one removes it. A change of `world` discards all the client's objects.
    Objects {
        world: u32,
        objects: Vec<(u32, Vec<u8>)>,
        /// All that are near have now been sent, so the client can drop any others that it has from
        /// an earlier connection or an earlier visit.
        is_complete: bool,
    },
    /// Every action up to this number has reached a director.
    ActionsTaken(u32),
    /// The last message, in place of a goodbye, with the game's reason.
    Kicked(String),
    /// Sent after the welcome, and again whenever the character's world or its level has changed.
    Level(Box<LevelSchedule>),
    /// Sent only by a cluster that shows more characters than snapshots do, or that has stopped.
    Pages {
        max_visible: u16,
        view_radius_m: f64,
    },
}

/// Why a gateway ended a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Goodbye {
    #[error("the gateway speaks another version of the protocol")]
    WrongVersion,
    #[error("the client's level or movement settings differ from the cluster's")]
    WrongWorld,
    #[error("the character has logged in again elsewhere")]
    Replaced,
    #[error("the cluster cannot reach its store or any zone host")]
    Unavailable,
    #[error("the gateway is shutting down")]
    ShuttingDown,
    #[error("the cluster cannot read the character's saved record")]
    UnreadableRecord,
    #[error("the session has ended, and cannot be resumed")]
    Ended,
    #[error("the client has sent far more packets than a game needs")]
    Flooding,
    #[error("the character's zone is overloaded, and takes no more players for now")]
    Overloaded,
    #[error("the game has removed the character")]
    Removed,
}

macro_rules! control_message {
    ($message:ty) => {
        impl $message {
            pub fn encode(&self) -> Vec<u8> {
                postcard::to_stdvec(self).expect("a vector grows as needed")
            }

            /// None for a malformed message, or one of a kind that a later version added.
            pub fn decode(bytes: &[u8]) -> Option<Self> {
                postcard::from_bytes(bytes).ok()
            }
        }
    };
}
control_message!(ClientMessage);
control_message!(GatewayMessage);

impl Goodbye {
    /// The reason as a metric's label.
    pub fn label(self) -> &'static str {
        match self {
            Self::WrongVersion => "wrong_version",
            Self::WrongWorld => "wrong_world",
            Self::Replaced => "replaced",
            Self::Unavailable => "unavailable",
            Self::ShuttingDown => "shutting_down",
            Self::UnreadableRecord => "unreadable_record",
            Self::Ended => "ended",
            Self::Flooding => "flooding",
            Self::Overloaded => "overloaded",
            Self::Removed => "removed",
        }
    }
}
