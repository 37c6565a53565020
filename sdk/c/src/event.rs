//! Flattens the client's events into one C struct.

use crate::status::ThrongStatus;
use crate::values::ThrongBytes;
use throng_client::Event;

/// Later releases may add kinds. Ignore those that you do not know.
#[repr(i32)]
pub enum ThrongEventKind {
    /// There are no more events for now.
    None = 0,
    /// The character is in the world, and has a pose.
    Joined = 1,
    /// The session has ended. `status` and the text in `bytes` say why.
    Disconnected = 2,
    /// The server has moved the character by `distance_m`. The text in `bytes` says why:
    /// "teleport", "loss" and so on.
    Corrected = 3,
    Jumped = 4,
    /// The character lost its floor without jumping.
    LeftLedge = 5,
    Landed = 6,
    /// The character is inside the level's geometry, and cannot be pushed out.
    Stuck = 7,
    /// Another zone, or another host, has taken the character over.
    HandedOff = 8,
    /// The session goes on over a new connection.
    Resumed = 9,
    /// Character `id` has come into sight.
    Appeared = 10,
    /// Character `id` is out of sight.
    Disappeared = 11,
    /// The attributes of character `id` have changed.
    AttributesChanged = 12,
    /// `bytes` are from the game's backend. Each message comes once, in the order sent.
    Message = 13,
    /// Object `id` has changed, come near or been left behind. A change may take effect a moment
    /// later.
    ObjectChanged = 14,
    /// The character has been teleported to world `id`.
    EnteredWorld = 15,
    /// The character is in world `id`, and stands still until the level whose hash is `level_hash`
    /// has been fetched, or given to `throng_client_add_level`.
    NeedsLevel = 16,
    /// The game has turned the character, with its spawn or a teleport. Turn the camera to
    /// `throng_client_given_yaw`.
    Turned = 17,
    /// The game has set the animation of character `id`, perhaps to the same number.
    AnimationChanged = 18,
    /// The character is in the level whose hash is `level_hash`: the first that was fetched, a patch,
    /// or another world's. Draw `throng_client_level`, and look up its abilities' flags again.
    LevelChanged = 19,
    /// Only a socketless client has it. No gateway answers: close the socket and go on with a new
    /// one, in case the old port is what fails.
    NeedsNewPort = 20,
}

/// Fields that a kind does not name are zero or empty.
#[repr(C)]
pub struct ThrongEvent {
    pub kind: ThrongEventKind,
    pub status: ThrongStatus,
    pub id: u64,
    pub level_hash: u64,
    pub distance_m: f64,
    /// The bytes last until the next poll.
    pub bytes: ThrongBytes,
}

impl ThrongEvent {
    pub(crate) fn new(kind: ThrongEventKind, id: u64) -> Self {
        let bytes = ThrongBytes {
            data: c"".as_ptr().cast(),
            length: 0,
        };
        Self {
            kind,
            status: ThrongStatus::Ok,
            id,
            level_hash: 0,
            distance_m: 0.0,
            bytes,
        }
    }

    /// None for the events that only Rust programs get. `buffer` keeps the event's bytes.
    pub(crate) fn of(event: Event, buffer: &mut Vec<u8>) -> Option<Self> {
        use ThrongEventKind as Kind;
        let mut with = |kind, bytes: &[u8]| Self {
            bytes: ThrongBytes::copied_into(buffer, bytes),
            ..Self::new(kind, 0)
        };
        Some(match event {
            Event::Joined => Self::new(Kind::Joined, 0),
            Event::Disconnected(reason) => Self {
                status: ThrongStatus::of_disconnect(&reason),
                ..with(Kind::Disconnected, reason.to_string().as_bytes())
            },
            Event::Corrected { reason, from, to } => Self {
                distance_m: from.distance(to),
                ..with(Kind::Corrected, reason.label().as_bytes())
            },
            Event::Jumped => Self::new(Kind::Jumped, 0),
            Event::LeftLedge => Self::new(Kind::LeftLedge, 0),
            Event::Landed => Self::new(Kind::Landed, 0),
            Event::Stuck => Self::new(Kind::Stuck, 0),
            Event::HandedOff => Self::new(Kind::HandedOff, 0),
            Event::NeedsNewPort => Self::new(Kind::NeedsNewPort, 0),
            Event::Resumed => Self::new(Kind::Resumed, 0),
            Event::Appeared { character } => Self::new(Kind::Appeared, character),
            Event::Disappeared { character } => Self::new(Kind::Disappeared, character),
            Event::AttributesChanged { character } => Self::new(Kind::AttributesChanged, character),
            Event::Turned { .. } => Self::new(Kind::Turned, 0),
            Event::AnimationChanged { character } => Self::new(Kind::AnimationChanged, character),
            Event::Message(payload) => with(Kind::Message, &payload),
            Event::ObjectChanged { object } => Self::new(Kind::ObjectChanged, object.into()),
            Event::EnteredWorld { world } => Self::new(Kind::EnteredWorld, world.into()),
            Event::NeedsLevel { world, level_hash } => Self {
                level_hash,
                ..Self::new(Kind::NeedsLevel, world.into())
            },
            Event::LevelChanged { level_hash } => Self {
                level_hash,
                ..Self::new(Kind::LevelChanged, 0)
            },
            _ => return None,
        })
    }
}
