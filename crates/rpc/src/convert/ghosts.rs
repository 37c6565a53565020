//! Converts the ghosts that hosts send each other.

use super::fields::{list, or_default};
use crate::batch::{Batch, Splitter};
use crate::generated::cluster::v1 as wire;
use throng_domain::messages::{FarGhosts, Ghost, GhostBatch, ZoneGhosts};
use throng_domain::{CharacterId, HostId, PartyId, WorldId};

impl Batch for GhostBatch {
    type Message = wire::StreamGhostsRequest;

    fn into_messages(self) -> Vec<Self::Message> {
        let mut messages = Splitter::new(Self::Message {
            sender: self.sender.0,
            ..Default::default()
        });
        messages.extend(self.zones, |message| &mut message.zones);
        messages.extend(self.far, |message| &mut message.far);
        messages.extend(self.subscriptions, |message| &mut message.subscriptions);
        messages.finish()
    }

    fn from_message(message: Self::Message) -> Self {
        Self {
            sender: HostId(message.sender),
            zones: list(message.zones),
            far: list(message.far),
            subscriptions: list(message.subscriptions),
        }
    }
}

impl From<FarGhosts> for wire::FarGhosts {
    fn from(far: FarGhosts) -> Self {
        Self {
            world: far.world.0,
            ghosts: far.ghosts,
        }
    }
}

impl From<wire::FarGhosts> for FarGhosts {
    fn from(message: wire::FarGhosts) -> Self {
        Self {
            world: WorldId(message.world),
            ghosts: message.ghosts,
        }
    }
}

impl From<(WorldId, PartyId)> for wire::Party {
    fn from((world, party): (WorldId, PartyId)) -> Self {
        Self {
            world: world.0,
            id: party.0,
        }
    }
}

impl From<wire::Party> for (WorldId, PartyId) {
    fn from(message: wire::Party) -> Self {
        (WorldId(message.world), PartyId(message.id))
    }
}

impl From<ZoneGhosts> for wire::ZoneGhosts {
    fn from(zone: ZoneGhosts) -> Self {
        let corners = zone.observers.into_iter().flatten();
        Self {
            source: Some(zone.source.into()),
            ghosts: zone.ghosts,
            observers: corners.map(Into::into).collect(),
        }
    }
}

impl From<wire::ZoneGhosts> for ZoneGhosts {
    fn from(message: wire::ZoneGhosts) -> Self {
        let observers = match message.observers[..] {
            [min, max] => Some([min.to_array(), max.to_array()]),
            _ => None,
        };
        Self {
            source: or_default(message.source),
            ghosts: message.ghosts,
            observers,
        }
    }
}

impl From<Ghost> for wire::Ghost {
    fn from(ghost: Ghost) -> Self {
        Self {
            character: ghost.character.0,
            epoch: Some(ghost.epoch.into()),
            pose: ghost.pose,
            appearance: ghost.appearance,
            is_gone: ghost.is_gone,
        }
    }
}

impl From<wire::Ghost> for Ghost {
    fn from(message: wire::Ghost) -> Self {
        Self {
            character: CharacterId(message.character),
            epoch: or_default(message.epoch),
            pose: message.pose,
            appearance: message.appearance,
            is_gone: message.is_gone,
        }
    }
}
