//! Converts entries of the registry.

use super::fields::{Malformed, micros_or_zero, optional_time};
use crate::generated::cluster::v1 as wire;
use throng_domain::registry::{
    EntryBody, Erasure, NpcEntry, ObjectEntry, RegistryEntry, RegistryKey, WorldEntry,
};
use throng_domain::{CharacterId, LevelId, LoginId, ObjectId, Rect, WorldId, ZoneId};
use wire::registry_entry::Body;
use wire::registry_key::Kind;

impl From<RegistryEntry> for wire::RegistryEntry {
    fn from(entry: RegistryEntry) -> Self {
        Self {
            key: Some(entry.key.into()),
            version: entry.version,
            request: entry.request,
            expires_us: micros_or_zero(entry.expires_at),
            body: entry.body.map(Into::into),
            erasure: entry.erasure.map(Into::into),
        }
    }
}

impl TryFrom<wire::RegistryEntry> for RegistryEntry {
    type Error = Malformed;

    fn try_from(message: wire::RegistryEntry) -> Result<Self, Malformed> {
        Ok(Self {
            key: message.key.unwrap_or_default().try_into()?,
            version: message.version,
            request: message.request,
            expires_at: optional_time(message.expires_us),
            body: message.body.map(Into::into),
            erasure: message.erasure.map(Into::into),
        })
    }
}

impl From<RegistryKey> for wire::RegistryKey {
    fn from(key: RegistryKey) -> Self {
        let (kind, world, id) = match key {
            RegistryKey::World(world) => (Kind::World, world.0, 0),
            RegistryKey::Object(world, object) => (Kind::Object, world.0, object.0.into()),
            RegistryKey::Character(character) => (Kind::Character, 0, character.0),
            RegistryKey::Level(level) => (Kind::Level, 0, level.0),
        };
        Self {
            kind: kind.into(),
            world,
            id,
        }
    }
}

impl TryFrom<wire::RegistryKey> for RegistryKey {
    type Error = Malformed;

    fn try_from(message: wire::RegistryKey) -> Result<Self, Malformed> {
        let world = WorldId(message.world);
        match message.kind() {
            Kind::World => Ok(Self::World(world)),
            Kind::Object => {
                let object = message.id.try_into().or(Err(Malformed("object id")))?;
                Ok(Self::Object(world, ObjectId(object)))
            }
            Kind::Character => Ok(Self::Character(CharacterId(message.id))),
            Kind::Level => Ok(Self::Level(LevelId(message.id))),
            Kind::Unspecified => Err(Malformed("registry key")),
        }
    }
}

impl From<EntryBody> for Body {
    fn from(body: EntryBody) -> Self {
        match body {
            EntryBody::World(world) => Self::World(world.into()),
            EntryBody::Object(object) => Self::Object(object.into()),
            EntryBody::Npc(npc) => Self::Npc(npc.into()),
            EntryBody::Removal(reason) => Self::Removal(reason),
            EntryBody::Level(level) => Self::Level(Box::new((*level).into())),
        }
    }
}

impl From<Body> for EntryBody {
    fn from(body: Body) -> Self {
        match body {
            Body::World(world) => Self::World(world.into()),
            Body::Object(object) => Self::Object(object.into()),
            Body::Npc(npc) => Self::Npc(npc.into()),
            Body::Removal(reason) => Self::Removal(reason),
            Body::Level(level) => Self::Level(Box::new((*level).into())),
        }
    }
}

impl From<NpcEntry> for wire::NpcEntry {
    fn from(npc: NpcEntry) -> Self {
        Self {
            world: npc.zone.world.0,
            zone_x: npc.zone.x,
            zone_z: npc.zone.z,
            spawn: npc.spawn,
            login: npc.login.0,
        }
    }
}

impl From<wire::NpcEntry> for NpcEntry {
    fn from(message: wire::NpcEntry) -> Self {
        Self {
            zone: ZoneId {
                world: WorldId(message.world),
                x: message.zone_x,
                z: message.zone_z,
                actor: 0,
            },
            spawn: message.spawn,
            login: LoginId(message.login),
        }
    }
}

impl From<WorldEntry> for wire::WorldEntry {
    fn from(world: WorldEntry) -> Self {
        Self {
            level_hash: world.level_hash,
            level: world.level,
        }
    }
}

impl From<wire::WorldEntry> for WorldEntry {
    fn from(message: wire::WorldEntry) -> Self {
        Self {
            level_hash: message.level_hash,
            level: message.level,
        }
    }
}

impl From<ObjectEntry> for wire::ObjectEntry {
    fn from(object: ObjectEntry) -> Self {
        let corners = object.reach.iter().flat_map(|reach| [reach.min, reach.max]);
        Self {
            reach: corners.flatten().collect(),
            stored: object.stored,
            for_clients: object.for_clients,
        }
    }
}

impl From<wire::ObjectEntry> for ObjectEntry {
    fn from(message: wire::ObjectEntry) -> Self {
        let reach = match *message.reach.as_chunks().0 {
            [min, max] => Some(Rect { min, max }),
            _ => None,
        };
        Self {
            reach,
            stored: message.stored,
            for_clients: message.for_clients,
        }
    }
}

impl From<Erasure> for wire::Erasure {
    fn from(erasure: Erasure) -> Self {
        Self {
            first: erasure.first,
            before: erasure.before,
        }
    }
}

impl From<wire::Erasure> for Erasure {
    fn from(message: wire::Erasure) -> Self {
        Self {
            first: message.first,
            before: message.before,
        }
    }
}
