//! Converts a level's entry in the registry.

use super::fields::{list, or_default};
use crate::generated::cluster::v1 as wire;
use bytes::Bytes;
use throng_domain::registry::{LevelEntry, PastVersion, StagedVersion};
use throng_domain::{LevelPart, LevelVersion, WorldTime};

impl From<LevelEntry> for wire::LevelEntry {
    fn from(level: LevelEntry) -> Self {
        Self {
            name: level.name,
            current: level.current.map(Into::into),
            since_us: level.since.as_micros(),
            history: list(level.history),
            staged: level.staged.map(|staged| staged.version.into()),
            staged_deadline_us: level.staged.map_or(0, |staged| staged.deadline.as_micros()),
            flags_checksum: level
                .flags_checksum
                .map_or_else(Bytes::new, Bytes::from_owner),
            flags_revision: level.flags_revision,
        }
    }
}

impl From<wire::LevelEntry> for LevelEntry {
    fn from(message: wire::LevelEntry) -> Self {
        Self {
            name: message.name,
            current: message.current.map(Into::into),
            since: WorldTime::from_micros(message.since_us),
            history: list(message.history),
            staged: message.staged.map(|version| StagedVersion {
                version: version.into(),
                deadline: WorldTime::from_micros(message.staged_deadline_us),
            }),
            flags_checksum: message.flags_checksum[..].try_into().ok(),
            flags_revision: message.flags_revision,
        }
    }
}

impl From<PastVersion> for wire::PastVersion {
    fn from(past: PastVersion) -> Self {
        Self {
            version: Some(past.version.into()),
            until_us: past.until.as_micros(),
        }
    }
}

impl From<wire::PastVersion> for PastVersion {
    fn from(message: wire::PastVersion) -> Self {
        Self {
            version: or_default(message.version),
            until: WorldTime::from_micros(message.until_us),
        }
    }
}

impl From<LevelVersion> for wire::LevelVersion {
    fn from(version: LevelVersion) -> Self {
        let part = |LevelPart { hash, bytes }| Some(wire::LevelPart { hash, bytes });
        Self {
            hash: version.hash,
            checksum: Bytes::from_owner(version.checksum),
            geometry_hash: version.geometry_hash,
            settings: part(version.settings),
            geometry: part(version.geometry),
        }
    }
}

impl From<wire::LevelVersion> for LevelVersion {
    fn from(message: wire::LevelVersion) -> Self {
        let part = |part: Option<wire::LevelPart>| {
            let wire::LevelPart { hash, bytes } = part.unwrap_or_default();
            LevelPart { hash, bytes }
        };
        Self {
            hash: message.hash,
            checksum: message.checksum[..].try_into().unwrap_or_default(),
            geometry_hash: message.geometry_hash,
            settings: part(message.settings),
            geometry: part(message.geometry),
        }
    }
}
