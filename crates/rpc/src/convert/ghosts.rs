//! Converts the ghosts that hosts send each other.

use super::fields::{list, or_default};
use crate::batch::{Batch, Splitter};
use crate::generated::cluster::v1 as wire;
use throng_domain::messages::{Ghost, GhostBatch, ZoneGhosts};
use throng_domain::{CharacterId, HostId};

impl Batch for GhostBatch {
    type Message = wire::StreamGhostsRequest;

    fn into_messages(self) -> Vec<Self::Message> {
        let mut messages = Splitter::new(Self::Message {
            sender: self.sender.0,
            zones: Vec::new(),
        });
        messages.extend(self.zones, |message| &mut message.zones);
        messages.finish()
    }

    fn from_message(message: Self::Message) -> Self {
        Self {
            sender: HostId(message.sender),
            zones: list(message.zones),
        }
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
