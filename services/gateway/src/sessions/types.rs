//! These types pass between the sessions and the gateway's other parts.

use crate::directors::DirectorLinks;
use crate::hosts::HostLinks;
use crate::route::EndKind;
use crate::store_requests::StoreRequests;
use crate::traces::Traces;
use std::net::SocketAddr;
use throng_domain::{CharacterId, Record, WorldId, WorldTime};
use throng_netcode::Goodbye;

/// The parts of the gateway that sessions write to.
pub(crate) struct Outputs<'a> {
    pub(crate) hosts: &'a mut HostLinks,
    pub(crate) directors: &'a mut DirectorLinks,
    pub(crate) store: &'a mut StoreRequests,
    pub(crate) traces: &'a mut Traces,
}

/// A snapshot's payload, on its way to a client.
pub(crate) struct OutgoingSnapshot<'a> {
    pub(crate) client: SocketAddr,
    /// The world that the character is in.
    pub(crate) world: WorldId,
    pub(crate) feet: [f64; 3],
    pub(crate) payload: &'a [u8],
}

/// A character has lost its client. It stays until `leaves_at`, and until its moves are applied.
pub(crate) struct Disconnect {
    pub(crate) character: CharacterId,
    pub(crate) leaves_at: WorldTime,
    /// For the metrics, and for the event that tells the game.
    pub(crate) reason: &'static str,
}

/// The decision to end a session.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct SessionEnd {
    pub(crate) character: CharacterId,
    /// What the client is told, if it is still connected.
    pub(crate) reason: Goodbye,
    pub(crate) kind: EndKind,
}

impl SessionEnd {
    pub(crate) fn resumable(character: CharacterId, reason: Goodbye) -> Self {
        Self {
            character,
            reason,
            kind: EndKind::Resumable,
        }
    }
}

/// What is left of a session that has ended.
pub(crate) struct EndedSession {
    pub(crate) client: Option<SocketAddr>,
    /// The last record, unless no zone ever took the character.
    pub(crate) record: Option<Record>,
    /// An NPC with this character's id may need adopting.
    pub(crate) may_free_npc: bool,
}
