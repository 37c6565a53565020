//! `TileCache` keeps the tiles in use. It has two generations: using a tile makes it young, and the
//! old ones are dropped when the young have grown too large or too old.

use crate::agent::TileId;
use crate::tile::Tile;
use rustc_hash::FxHashMap;
use std::sync::Arc;

const MAX_YOUNG_BYTES: usize = 128 << 20;
const GENERATION_US: u64 = 300_000_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct TileKey {
    pub(crate) mesh_hash: u64,
    pub(crate) tile: TileId,
    pub(crate) solids_hash: u64,
}

#[derive(Default)]
struct Generation {
    tiles: FxHashMap<TileKey, Arc<Tile>>,
    bytes: usize,
}

#[derive(Default)]
pub(crate) struct TileCache {
    young: Generation,
    old: Generation,
    young_since_us: u64,
}

impl TileCache {
    pub(crate) fn get(&mut self, key: TileKey) -> Option<Arc<Tile>> {
        if let Some(tile) = self.young.tiles.get(&key) {
            return Some(tile.clone());
        }
        let tile = self.old.tiles.remove(&key)?;
        self.old.bytes -= tile.bytes();
        self.insert(key, tile.clone());
        Some(tile)
    }

    pub(crate) fn insert(&mut self, key: TileKey, tile: Arc<Tile>) {
        if self.young.bytes > MAX_YOUNG_BYTES {
            self.old = std::mem::take(&mut self.young);
        }
        let bytes = tile.bytes();
        if self.young.tiles.insert(key, tile).is_none() {
            self.young.bytes += bytes;
        }
    }

    pub(crate) fn expire(&mut self, now_us: u64) {
        if now_us >= self.young_since_us + GENERATION_US {
            self.young_since_us = now_us;
            self.old = std::mem::take(&mut self.young);
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.young.bytes + self.old.bytes
    }
}
