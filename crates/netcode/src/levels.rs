//! Describes the versions of a level, and the chunks in which a client downloads one.

use crate::packet::Dropped;
use bytes::Buf;
use serde::{Deserialize, Serialize};

/// A part is downloaded in chunks of this size, each in one datagram.
pub const CHUNK_BYTES: usize = 1152;
/// The most chunks that one request names.
pub const MAX_REQUESTED_CHUNKS: usize = 64;
/// The most chunks that a client may be waiting for. A gateway ignores requests beyond that.
pub const MAX_AWAITED_CHUNKS: usize = 512;
/// A client sends at most one request in this time.
pub const CHUNK_REQUEST_INTERVAL_US: u64 = 15_000;
/// The version before a change is in use for this long after it, by moves that come late.
pub const EARLIER_VERSION_LIFE_US: u64 = 6_000_000;

/// A level's settings or its geometry, compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LevelPart {
    /// Of its bytes.
    #[serde(with = "postcard::fixint::le")]
    pub hash: u64,
    pub bytes: u32,
}

/// A level with its settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LevelVersion {
    /// Of the checksum and the version of the movement step. Everyone names the version by this.
    #[serde(with = "postcard::fixint::le")]
    pub hash: u64,
    /// That of its baked file.
    pub checksum: [u8; 32],
    /// Whoever has a version with the same needs only the settings.
    #[serde(with = "postcard::fixint::le")]
    pub geometry_hash: u64,
    pub settings: LevelPart,
    pub geometry: LevelPart,
}

impl LevelVersion {
    pub fn parts(&self) -> [LevelPart; 2] {
        [self.settings, self.geometry]
    }
}

/// The versions of the level of a client's world.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LevelSchedule {
    pub world: u32,
    /// Stands for the level's name.
    #[serde(with = "postcard::fixint::le")]
    pub level: u64,
    /// For moves that end at or after `since_us`, which may be in the future.
    pub current: LevelVersion,
    pub since_us: u64,
    /// For earlier moves, while there can be any.
    pub earlier: Option<LevelVersion>,
    /// Comes next, once most have it.
    pub staged: Option<LevelVersion>,
}

impl LevelSchedule {
    pub fn versions(&self) -> impl Iterator<Item = &LevelVersion> {
        let others = self.staged.iter().chain(&self.earlier);
        std::iter::once(&self.current).chain(others)
    }
}

/// Asks for chunks of a part, by their indices. One for none says that the client is still busy.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ChunkRequest {
    pub part: u64,
    pub chunks: Vec<u32>,
}

impl ChunkRequest {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut bytes = self.part.to_le_bytes().to_vec();
        bytes.extend(self.chunks.iter().flat_map(|index| index.to_le_bytes()));
        bytes
    }

    pub(crate) fn decode(mut bytes: &[u8]) -> Result<Self, Dropped> {
        let part = bytes.try_get_u64_le()?;
        let (indices, rest) = bytes.as_chunks();
        if !rest.is_empty() || indices.len() > MAX_REQUESTED_CHUNKS {
            return Err(Dropped::Malformed);
        }
        let chunks = indices.iter().copied().map(u32::from_le_bytes).collect();
        Ok(Self { part, chunks })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chunk<'a> {
    pub part: u64,
    pub index: u32,
    pub bytes: &'a [u8],
}
