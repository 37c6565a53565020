//! One entry of the registry: a level, a world, an object, an NPC, or a character's removal.

use super::level::LevelEntry;
use super::tombstones::TOMBSTONE_LIFE;
use crate::epoch::LoginId;
use crate::ids::{CharacterId, LevelId, ObjectId, WorldId};
use crate::time::WorldTime;
use crate::zone::ZoneId;
use bytes::Bytes;
use throng_grid::Rect;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RegistryKey {
    World(WorldId),
    Object(WorldId, ObjectId),
    Character(CharacterId),
    Level(LevelId),
}

impl RegistryKey {
    /// The world that the entry is about. A character's or a level's is about none.
    pub fn world(self) -> Option<WorldId> {
        match self {
            Self::World(world) | Self::Object(world, _) => Some(world),
            Self::Character(_) | Self::Level(_) => None,
        }
    }

    pub fn object(self) -> Option<ObjectId> {
        match self {
            Self::Object(_, object) => Some(object),
            Self::World(_) | Self::Character(_) | Self::Level(_) => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct RegistryEntry {
    pub key: RegistryKey,
    /// When the entry was written, in microseconds of Unix time. A character's is on the scale of
    /// its [`LoginId`]s, so a bot's is lower.
    pub version: u64,
    /// Names the API call that wrote the entry, so that a repeat of the call is known.
    pub request: u64,
    /// Set on a tombstone, which is forgotten at this time.
    pub expires_at: Option<WorldTime>,
    pub body: Option<EntryBody>,
    /// Later entries with the same key repeat this.
    pub erasure: Option<Erasure>,
}

impl RegistryEntry {
    /// Of two entries with one key, the one with the higher rank holds.
    pub fn rank(&self) -> (u64, u64) {
        (self.version, self.request)
    }

    pub fn level(&self) -> Option<&LevelEntry> {
        match &self.body {
            Some(EntryBody::Level(level)) => Some(level),
            _ => None,
        }
    }

    /// When the entry was written, if it is a tombstone.
    pub fn deleted_at(&self) -> Option<WorldTime> {
        self.expires_at.map(|time| time - TOMBSTONE_LIFE)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum EntryBody {
    World(WorldEntry),
    Object(ObjectEntry),
    Npc(NpcEntry),
    /// The character's logins before the entry's version are over. Its player is told this reason.
    Removal(String),
    Level(Box<LevelEntry>),
}

/// A world other than the main one. It has been deleted if its entry is a tombstone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WorldEntry {
    /// All that format 1 stored about the world's level. Only the migration reads it.
    pub level_hash: u64,
    /// A level's name, or empty for the main world's level. None if the migration could
    /// not tell.
    pub level: Option<String>,
}

/// A door, a platform or a trigger. Gateways decode none of its bytes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ObjectEntry {
    /// The object in its stored format.
    pub stored: Bytes,
    /// The object in the clients' protocol. Each director makes it afresh from `stored`.
    pub for_clients: Bytes,
    /// The ground that it may cover as a door or a platform. It is made with `for_clients`.
    pub reach: Option<Rect>,
}

/// How an NPC was spawned.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NpcEntry {
    /// Where the NPC starts if it has no record.
    pub zone: ZoneId,
    /// Its position, profile and appearance, encoded by `throng-authority`.
    pub spawn: Bytes,
    pub login: LoginId,
}

/// Says which stored records are deleted, and refused if they come late. A character's records are
/// named by their login, and a world's by the version that its entry had when they were saved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Erasure {
    pub first: u64,
    pub before: u64,
}

impl Erasure {
    pub fn covers(&self, login_or_version: u64) -> bool {
        (self.first..self.before).contains(&login_or_version)
    }
}
