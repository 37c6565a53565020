//! The batches between a gateway and a director: sessions and events one way, and commands and
//! registry entries the other.

use crate::epoch::{Epoch, LoginId};
use crate::event::Event;
use crate::ids::{CharacterId, CommandId, GatewayId, HostId, LevelId, WorldId};
use crate::record::{CommandAck, Record};
use crate::registry::RegistryEntry;
use crate::time::WorldTime;
use crate::zone::ZoneId;
use bytes::Bytes;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GatewayToDirector {
    /// The hosts that made the newest records of the gateway's characters, if they have changed.
    /// A query is complete once all of them have answered.
    pub authorities: Option<Vec<HostId>>,
    /// These come before `acks`, so a director knows a character's world before a call returns.
    pub sessions: Vec<SessionUpdate>,
    pub acks: Vec<CommandAck>,
    pub events: Vec<NumberedEvent>,
    /// The gateway's copy of the registry, in case the store and every director have lost theirs.
    pub entries: Vec<RegistryEntry>,
    /// When `entries` were last known to be complete, or zero if they never were.
    pub registry_synced_at: WorldTime,
    /// With this batch, the gateway has sent all that it had when the stream opened.
    pub has_listed_all: bool,
    /// For each level that has a staged version, if anything has changed.
    pub push_progress: Option<Vec<PushProgress>>,
}

/// Who has yet to load the staged version of a level, as one gateway sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PushProgress {
    pub level: LevelId,
    /// The version of the level's registry entry.
    pub entry_version: u64,
    /// The gateway can pass the level on to clients.
    pub has_parts: bool,
    pub loading_hosts: u32,
    /// The players in the level's worlds.
    pub players: u32,
    pub loading_players: u32,
}

/// A session has begun, changed or ended.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SessionUpdate {
    pub character: CharacterId,
    /// The epoch with which the session began.
    pub epoch: Epoch,
    pub world: WorldId,
    pub is_npc: bool,
    /// A zone has taken the character.
    pub is_served: bool,
    pub is_gone: bool,
    /// The character's last record, if it has logged out.
    pub record: Option<Record>,
    /// None until the session has been attached.
    pub location: Option<Location>,
}

/// Where a query finds a character.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    /// The host that made its newest record, or before that the one that it is attached to.
    pub host: HostId,
    /// Actor 0 of the zone in that record.
    pub square: ZoneId,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NumberedEvent {
    /// Counts a gateway's events, from 1.
    pub number: u64,
    pub event: Event,
    /// For an event of the gateway's own: the record in which the director finds the position.
    pub record: Option<Record>,
    /// For an event of the gateway's own: the session's login. Another gateway may send the same
    /// event after a resume, and the director knows the repeat by this field or by `report`.
    pub login: LoginId,
    /// For an event from a zone: its number among the character's reports. Otherwise 0.
    pub report: u64,
}

/// A gateway handles `entries` before `commands`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DirectorToGateway {
    pub entries: Vec<RegistryEntry>,
    /// The entries sent so far include all that the store held at this time.
    pub registry_synced_at: Option<WorldTime>,
    pub commands: Vec<Command>,
    /// The number of the last event that the director has had from this gateway.
    pub acknowledged_events: u64,
    /// How far players see, and so how far from them objects matter.
    pub view_radius_m: f64,
    pub max_visible: u16,
    /// The gateways that should be sent no travelling players. None if they are as before.
    pub crowded_gateways: Option<Vec<GatewayId>>,
}

/// What the game wants done to one character. Repeating it is harmless, and it is answered with a
/// [`CommandAck`].
#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    pub character: CharacterId,
    pub id: CommandId,
    pub content: CommandContent,
    /// The command is refused for a character that is not a bot.
    pub bots_only: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CommandContent {
    /// An encoded teleport, effect or the like. The gateway logs it like a move, so it applies
    /// once and in order.
    ForZone(Bytes),
    /// A message for the character's client.
    ForClient(Bytes),
}
