//! `LevelLoader` makes a `World` of a level's two parts, in slices that fit between a game's frames.

use crate::level_data::Checksum;
use crate::level_parts::GeometryDecoder;
use crate::{CustomModes, LevelData, World, WorldError};
use std::mem;
use std::sync::Arc;
use throng_collision::LevelBuilder;

/// Where a new version of a level gets its geometry.
pub enum GeometrySource {
    /// From another version that has the same.
    Loaded(Arc<World>),
    /// From the compressed part, which has this [`World::geometry_hash`].
    Part(Vec<u8>, u64),
}

enum Stage {
    Decoding {
        decoder: Box<GeometryDecoder>,
        part: Vec<u8>,
        unread_bytes: usize,
        geometry_hash: u64,
    },
    Building {
        builder: Box<LevelBuilder>,
        data: Box<LevelData>,
        geometry_hash: u64,
    },
    Built(Arc<World>),
}

pub struct LevelLoader {
    checksum: Checksum,
    settings: LevelData,
    modes: CustomModes,
    stage: Stage,
}

impl LevelLoader {
    /// `checksum` is that of the baked level from which the parts were made.
    pub fn new(
        checksum: Checksum,
        settings_part: &[u8],
        geometry: GeometrySource,
        modes: CustomModes,
    ) -> Result<Self, WorldError> {
        let stage = match geometry {
            GeometrySource::Loaded(world) => Stage::Built(world),
            GeometrySource::Part(part, geometry_hash) => {
                let mut unread = &part[..];
                Stage::Decoding {
                    decoder: Box::new(GeometryDecoder::new(&mut unread)?),
                    unread_bytes: unread.len(),
                    part,
                    geometry_hash,
                }
            }
        };
        Ok(Self {
            checksum,
            settings: LevelData::from_settings_part(settings_part)?,
            modes,
            stage,
        })
    }

    /// Does the next slice of the work. Returns the world after the last.
    pub fn advance(&mut self) -> Result<Option<World>, WorldError> {
        match &mut self.stage {
            Stage::Decoding {
                decoder,
                part,
                unread_bytes,
                geometry_hash,
            } => {
                let mut unread = &part[part.len() - *unread_bytes..];
                let is_whole = decoder.advance(&mut unread)?;
                *unread_bytes = unread.len();
                if is_whole {
                    let mut data = Box::new(mem::take(&mut decoder.data));
                    self.stage = Stage::Building {
                        builder: Box::new(LevelBuilder::new(mem::take(&mut data.geometry))?),
                        data,
                        geometry_hash: *geometry_hash,
                    };
                }
            }
            Stage::Building {
                builder,
                data,
                geometry_hash,
            } => {
                if let Some(level) = builder.advance() {
                    let world = World::of_geometry(mem::take(data), level, *geometry_hash)?;
                    self.stage = Stage::Built(Arc::new(world));
                }
            }
            Stage::Built(world) => {
                let settings = mem::take(&mut self.settings);
                return world
                    .with_settings(settings, &self.checksum, &self.modes)
                    .map(Some);
            }
        }
        Ok(None)
    }

    /// Does all the work that is left.
    pub fn finish(mut self) -> Result<World, WorldError> {
        loop {
            if let Some(world) = self.advance()? {
                return Ok(world);
            }
        }
    }
}
