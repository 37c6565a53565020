//! A level is stored and downloaded as two compressed parts: its settings, and its geometry. A
//! change of the settings then leaves the large part as it is.
//!
//! A part is a sequence of blocks, each a little-endian `u32` length and that many bytes of zlib.
//! The settings are one block: a baked level with nothing else in it. The geometry's first block is
//! a baked level without the settings, and with its meshes' and terrains' arrays left empty. The
//! second has the length of each array, and the rest have their 32-bit words.

use crate::level_data::short_hash;
use crate::{LevelData, WorldError};
use bytemuck::{cast_slice, cast_slice_mut};
use miniz_oxide::deflate::compress_to_vec_zlib;
use miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;
use throng_collision::{Geometry, Mesh, Terrain};

/// No baked level may be larger.
pub const MAX_LEVEL_BYTES: usize = 1 << 30;
/// A block of this many words is decoded within about a millisecond.
const BLOCK_WORDS: usize = 48 * 1024;
/// Each word is stored as its difference from the one this far back, which is the same coordinate
/// of the last vertex, or the same corner of the last triangle.
const STRIDE: usize = 3;
/// Higher levels take twice as long, and save a few percent.
const COMPRESSION_LEVEL: u8 = 2;

fn push_block(part: &mut Vec<u8>, bytes: &[u8]) {
    let compressed = compress_to_vec_zlib(bytes, COMPRESSION_LEVEL);
    part.extend((compressed.len() as u32).to_le_bytes());
    part.extend(compressed);
}

fn take_block(part: &mut &[u8]) -> Result<Vec<u8>, WorldError> {
    let (length, rest) = part.split_first_chunk().ok_or(WorldError::Corrupt)?;
    let split = rest.split_at_checked(u32::from_le_bytes(*length) as usize);
    let (compressed, rest) = split.ok_or(WorldError::Corrupt)?;
    *part = rest;
    decompress_to_vec_zlib_with_limit(compressed, MAX_LEVEL_BYTES).or(Err(WorldError::Corrupt))
}

/// The lowest bytes of all the differences come first, and the highest last. Those are mostly alike.
fn push_words(part: &mut Vec<u8>, words: &[u32]) {
    let mut planes = vec![0; 4 * words.len()];
    for (index, word) in words.iter().enumerate() {
        let earlier = index
            .checked_sub(STRIDE)
            .map_or(0, |earlier| words[earlier]);
        let difference = word.wrapping_sub(earlier).to_le_bytes();
        for (plane, byte) in difference.into_iter().enumerate() {
            planes[plane * words.len() + index] = byte;
        }
    }
    push_block(part, &planes);
}

fn take_words(part: &mut &[u8]) -> Result<Vec<u32>, WorldError> {
    let planes = take_block(part)?;
    let count = planes.len() / 4;
    let mut words = vec![0_u32; count];
    for index in 0..count {
        let difference = [0, 1, 2, 3].map(|plane| planes[plane * count + index]);
        let earlier = index
            .checked_sub(STRIDE)
            .map_or(0, |earlier| words[earlier]);
        words[index] = earlier.wrapping_add(u32::from_le_bytes(difference));
    }
    Ok(words)
}

/// Every mesh's vertices, then every mesh's triangles, and then every terrain's heights.
fn arrays(Geometry { meshes, terrains }: &Geometry) -> Vec<&[u32]> {
    let vertices = meshes.iter().map(|mesh| cast_slice(&mesh.vertices));
    let triangles = meshes.iter().map(|mesh| cast_slice(&mesh.triangles));
    let heights = terrains.iter().map(|it| cast_slice(&it.heights_m));
    vertices.chain(triangles).chain(heights).collect()
}

/// The array at `index` of [`arrays`], which is made `words` long.
fn array_mut(geometry: &mut Geometry, index: usize, words: usize) -> Option<&mut [u32]> {
    fn sized<T: bytemuck::Pod>(array: &mut Vec<T>, words: usize) -> Option<&mut [u32]> {
        let items = (words * 4).div_ceil(size_of::<T>());
        if array.len() != items {
            *array = bytemuck::zeroed_vec(items);
        }
        Some(cast_slice_mut(array))
    }
    let Geometry { meshes, terrains } = geometry;
    let count = meshes.len();
    if index < count {
        sized(&mut meshes[index].vertices, words)
    } else if index < 2 * count {
        sized(&mut meshes[index - count].triangles, words)
    } else {
        sized(&mut terrains.get_mut(index - 2 * count)?.heights_m, words)
    }
}

fn lengths(arrays: &[&[u32]]) -> Vec<u32> {
    arrays.iter().map(|array| array.len() as u32).collect()
}

#[doc(hidden)]
impl LevelData {
    /// What a config file or the game's code decides. An importer finds the spawn points by the
    /// capsule's size, so they count too.
    pub fn settings(&self) -> Self {
        Self {
            rules: self.rules.clone(),
            spawn_points: self.spawn_points.clone(),
            kill_height_m: self.kill_height_m,
            custom_modes: self.custom_modes.clone(),
            ..Self::default()
        }
    }

    /// The reverse of taking [`Self::settings`].
    pub fn with_settings(self, settings: Self) -> Self {
        Self {
            rules: settings.rules,
            spawn_points: settings.spawn_points,
            kill_height_m: settings.kill_height_m,
            custom_modes: settings.custom_modes,
            ..self
        }
    }

    /// All but the settings and the [`arrays`], baked.
    fn outline(&self) -> Vec<u8> {
        let mesh = |mesh: &Mesh| Mesh {
            origin: mesh.origin,
            ..Mesh::default()
        };
        let terrain = |terrain: &Terrain| Terrain {
            heights_m: Vec::new(),
            ..*terrain
        };
        let outline = Self {
            water: self.water.clone(),
            platforms: self.platforms.clone(),
            ladders: self.ladders.clone(),
            navigation: self.navigation.clone(),
            decks: self.decks.clone(),
            geometry: Geometry {
                meshes: self.geometry.meshes.iter().map(mesh).collect(),
                terrains: self.geometry.terrains.iter().map(terrain).collect(),
            },
            ..Self::default()
        };
        outline.bake()
    }

    /// See [`crate::World::geometry_hash`].
    pub fn geometry_hash(&self) -> u64 {
        let outline = self.outline();
        let arrays = arrays(&self.geometry);
        let lengths = lengths(&arrays);
        let mut pieces = vec![&outline[..], cast_slice(&lengths)];
        pieces.extend(arrays.into_iter().map(cast_slice));
        short_hash(&pieces)
    }

    pub fn settings_part(&self) -> Vec<u8> {
        let mut part = Vec::new();
        push_block(&mut part, &self.settings().bake());
        part
    }

    pub fn geometry_part(&self) -> Vec<u8> {
        let arrays = arrays(&self.geometry);
        let mut part = Vec::new();
        push_block(&mut part, &self.outline());
        push_words(&mut part, &lengths(&arrays));
        let mut words = arrays.into_iter().flatten().copied().peekable();
        while words.peek().is_some() {
            push_words(&mut part, &Vec::from_iter(words.by_ref().take(BLOCK_WORDS)));
        }
        part
    }

    pub fn from_settings_part(mut part: &[u8]) -> Result<Self, WorldError> {
        Self::from_baked(&take_block(&mut part)?)
    }

    pub fn from_parts(settings: &[u8], mut geometry: &[u8]) -> Result<Self, WorldError> {
        let mut decoder = GeometryDecoder::new(&mut geometry)?;
        while !decoder.advance(&mut geometry)? {}
        Ok(decoder
            .data
            .with_settings(Self::from_settings_part(settings)?))
    }
}

/// Reads a geometry part, a block at a time.
pub(crate) struct GeometryDecoder {
    pub(crate) data: LevelData,
    lengths: Vec<u32>,
    /// The array that the next word belongs to, and how many words that has already.
    array: usize,
    filled: usize,
}

impl GeometryDecoder {
    pub(crate) fn new(part: &mut &[u8]) -> Result<Self, WorldError> {
        let data = LevelData::from_baked(&take_block(part)?)?;
        let lengths = take_words(part)?;
        let words: u64 = lengths.iter().copied().map(u64::from).sum();
        if words > MAX_LEVEL_BYTES as u64 {
            return Err(WorldError::Corrupt);
        }
        Ok(Self {
            data,
            lengths,
            array: 0,
            filled: 0,
        })
    }

    /// Reads the next block. Returns whether the geometry is whole.
    pub(crate) fn advance(&mut self, part: &mut &[u8]) -> Result<bool, WorldError> {
        let is_last = part.is_empty();
        let block = if is_last {
            Vec::new()
        } else {
            take_words(part)?
        };
        let mut words = &block[..];
        while let Some(length) = self.lengths.get(self.array).map(|&it| it as usize) {
            let array = array_mut(&mut self.data.geometry, self.array, length);
            let unfilled = &mut array.ok_or(WorldError::Corrupt)?[self.filled..length];
            let (taken, rest) = words.split_at(words.len().min(unfilled.len()));
            unfilled[..taken.len()].copy_from_slice(taken);
            words = rest;
            self.filled += taken.len();
            if self.filled < length {
                return if is_last {
                    Err(WorldError::Corrupt)
                } else {
                    Ok(false)
                };
            }
            self.array += 1;
            self.filled = 0;
        }
        Ok(true)
    }
}
