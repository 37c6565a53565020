//! The messages that the router sends to a zone. Each has a handler on [`Zone`](crate::Zone).

use super::entity::Entity;
use super::publication::Publication;
use std::sync::Arc;
use throng_domain::messages::{self, AddressedInput, InputItem};
use throng_domain::{HostId, ObjectId, WorldId, WorldTime, ZoneId, actor_for};
use throng_movement::World;
use throng_replication::PackedPose;

/// Any of the messages, for a queue that keeps them in order.
pub enum ZoneMessage {
    Tick(Tick),
    Inputs(Inputs),
    Command(Command),
    Attach(Attach),
    Detach(Detach),
    Recall(Recall),
    SetWorld(SetWorld),
    SetPlacement(SetPlacement),
}

/// Runs a tick, with the moves and the ghosts that have arrived since the last. The router sends
/// the next one only after this one's output.
pub struct Tick {
    pub(crate) inputs: Inputs,
    pub(crate) ghosts: Vec<Arc<Publication>>,
    pub(crate) far_poses: Vec<Arc<[PackedPose]>>,
    pub(crate) ghost_targets: Vec<GhostTarget>,
}

/// Another host, and the squares near the zone that it runs.
pub(crate) struct GhostTarget {
    pub(crate) host: HostId,
    pub(crate) squares: Vec<ZoneId>,
}

/// A batch of moves and silences, any of which may be shed.
pub struct Inputs(pub(crate) Vec<Leased<InputItem>>);

/// An input that must not be shed: a command from the game, or a logout.
pub struct Command {
    pub(crate) input: Leased<AddressedInput>,
    pub(crate) destination: Option<Destination>,
}

/// Makes the zone the authority over a character.
pub struct Attach {
    pub(crate) attach: Box<messages::Attach>,
    pub(crate) leased_until: WorldTime,
    /// The worlds that teleports among the attach's inputs lead to.
    pub(crate) destinations: Vec<Destination>,
}

/// Ends the zone's authority over a character.
pub struct Detach(pub(crate) messages::Detach);

/// Has the zone give up a character to a later session.
pub struct Recall(pub(crate) messages::Recall);

/// Replaces the zone's world, after its level or objects in it have changed.
pub struct SetWorld {
    pub(crate) world: Arc<World>,
    pub(crate) changed: Arc<[ObjectId]>,
}

/// Tells the zone which characters to hand on. This is how a zone is drained, moved or split.
pub struct SetPlacement(pub(crate) ZonePlacement);

pub(crate) struct Leased<T> {
    pub(crate) input: T,
    /// An input allows its character to be published until this time.
    pub(crate) leased_until: WorldTime,
}

/// The world that a teleport leads to. A zone knows only its own, but must find room in the other
/// before it lets a character go there.
pub(crate) struct Destination {
    pub(crate) id: WorldId,
    pub(crate) world: Arc<World>,
}

/// What placement says about one actor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ZonePlacement {
    /// This host is the one that should run the actor.
    pub(crate) is_on_its_host: bool,
    /// How many actors the zone's square should have.
    pub(crate) actors: u32,
}

impl Default for ZonePlacement {
    fn default() -> Self {
        Self {
            is_on_its_host: true,
            actors: 1,
        }
    }
}

impl ZonePlacement {
    /// Whether `zone`, on this host, is where `entity` should be simulated.
    pub(crate) fn wants(self, entity: &Entity, zone: ZoneId) -> bool {
        let actors = if entity.is_body() { 1 } else { self.actors };
        self.is_on_its_host && actor_for(entity.id, actors) == zone.actor
    }
}
