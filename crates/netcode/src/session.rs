//! What a ticket tells a gateway, and what client and gateway say on the control channel.

use serde::{Deserialize, Serialize};

/// The version of everything inside payload packets.
pub const PROTOCOL_VERSION: u8 = 2;
const ADMISSION_VERSION: u8 = 1;

/// A ticket's user data. The client can neither read nor change it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Admission {
    pub character: u64,
    pub login: u64,
    pub resume: u32,
    pub world: u32,
    /// Of all the levels that a zone host must have.
    pub world_hash: u64,
    /// Of the one that the client must have.
    pub level_hash: u64,
    /// The column and row of the zone that a character with no saved record starts in.
    pub zone: [i32; 2],
    /// Where the character starts, in a form that only zones read.
    pub arrival: Vec<u8>,
}

impl Admission {
    pub(crate) fn write(&self, user_data: &mut [u8]) -> Option<()> {
        postcard::to_slice(&(ADMISSION_VERSION, self), user_data)
            .ok()
            .map(drop)
    }

    pub(crate) fn read(user_data: &[u8]) -> Option<Self> {
        postcard::from_bytes(user_data.strip_prefix(&[ADMISSION_VERSION])?).ok()
    }
}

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
}

pub const MAX_ACTION_BYTES: usize = 1000;
/// A client may keep up this many actions a second, and send as many at once.
pub const ACTIONS_PER_S: u64 = 30;

/// Bytes for the game's backend. A client repeats it on each new connection until it has been taken.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Action {
    /// From 1.
    pub number: u32,
    pub move_number: u32,
    /// The time at which other characters were being drawn.
    pub view_time_us: u64,
    /// The time at which doors and platforms were being drawn.
    pub platform_time_us: u64,
    pub payload: Vec<u8>,
}

/// Bytes from the game's backend. One that is repeated has the same id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GameMessage {
    #[serde(with = "postcard::fixint::le")]
    pub id: u64,
    pub payload: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GatewayMessage {
    Welcome {
        character: u64,
    },
    /// The last message.
    Goodbye(Goodbye),
    /// The first message, and repeated with a fresh ticket later. The ticket's trailing zeros are left out.
    ResumeTicket(Vec<u8>),
    /// The client should resume on another gateway, and play on here until it has.
    GoElsewhere,
    GameMessages(Vec<GameMessage>),
    /// By id. Each replaces what the client had of it, and another world replaces all.
    Objects {
        world: u32,
        objects: Vec<(u16, Vec<u8>)>,
    },
    /// Every action up to this number has reached a director.
    ActionsTaken(u32),
    /// The last message, in place of a goodbye, with the game's reason.
    Kicked(String),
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
