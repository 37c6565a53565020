//! A `Mesh` is one search's view of a navmesh. It loads tiles as the search reaches them, and joins
//! them where their edges meet.

use crate::agent::{Agent, TileId};
use crate::bake;
use crate::cache::{TileCache, TileKey};
use crate::plane::{Portal, ground};
use crate::polygon::Polygon;
use crate::solids::Solids;
use crate::tile::{SIDES, Tile, TileLink, axis_along};
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use throng_movement::{Rect, Vec3, World};

/// A point may be this far over or under its ground, since points seldom have the ground's height.
const HEIGHT_SLACK_M: f64 = 3.0;
/// Floors are at least the agent's height apart, so edges within this share of it are one floor's.
const SAME_FLOOR_SHARE: f64 = 0.6;

/// A search has come to a tile that it may not bake yet.
pub(crate) struct Unbaked;

/// Where meshes get their tiles.
pub(crate) struct TileSource<'a> {
    pub(crate) cache: &'a Mutex<TileCache>,
    pub(crate) world: &'a World,
    pub(crate) time_us: u64,
    pub(crate) bakes_left: Cell<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PolygonId {
    /// The tile's place in the mesh's list.
    pub(crate) slot: u16,
    pub(crate) index: u16,
}

/// A point on the mesh.
#[derive(Clone, Copy)]
pub(crate) struct Spot {
    pub(crate) polygon: PolygonId,
    pub(crate) point: Vec3,
}

struct LoadedTile {
    id: TileId,
    tile: Arc<Tile>,
    /// The number of its first polygon, among all that are loaded.
    first_polygon: usize,
    neighbours: [Option<u16>; 4],
}

pub(crate) struct Mesh<'a> {
    source: &'a TileSource<'a>,
    pub(crate) agent: Agent,
    hash: u64,
    counts_doors: bool,
    tiles: Vec<LoadedTile>,
    slots: FxHashMap<TileId, u16>,
    polygon_count: usize,
    /// Whether a closed door touches any of the loaded tiles.
    pub(crate) has_door: bool,
}

/// No holder leaves the cache half changed.
pub(crate) fn lock(cache: &Mutex<TileCache>) -> MutexGuard<'_, TileCache> {
    cache.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Mesh<'a> {
    pub(crate) fn new(source: &'a TileSource, agent: Agent, counts_doors: bool) -> Self {
        Self {
            source,
            agent,
            hash: agent.mesh_hash(source.world),
            counts_doors,
            tiles: Vec::with_capacity(16),
            slots: FxHashMap::with_capacity_and_hasher(14, Default::default()),
            polygon_count: 0,
            has_door: false,
        }
    }

    pub(crate) fn world(&self) -> &'a World {
        self.source.world
    }

    /// Returns the tile's slot.
    pub(crate) fn load(&mut self, id: TileId) -> Result<u16, Unbaked> {
        if let Some(&slot) = self.slots.get(&id) {
            return Ok(slot);
        }
        let tile = self.fetch(id)?;
        let slot = self.tiles.len() as u16;
        let first_polygon = self.polygon_count;
        self.polygon_count += tile.polygons.len();
        self.slots.insert(id, slot);
        let neighbours = SIDES.map(|[x, z]| self.slots.get(&[id[0] + x, id[1] + z]).copied());
        for (side, neighbour) in neighbours.into_iter().enumerate() {
            if let Some(neighbour) = neighbour {
                self.tiles[usize::from(neighbour)].neighbours[side ^ 2] = Some(slot);
            }
        }
        self.tiles.push(LoadedTile {
            id,
            tile,
            first_polygon,
            neighbours,
        });
        Ok(slot)
    }

    fn fetch(&mut self, id: TileId) -> Result<Arc<Tile>, Unbaked> {
        let TileSource {
            cache,
            world,
            time_us,
            ref bakes_left,
        } = *self.source;
        let reach = bake::reach(&self.agent, id);
        let solids = Solids::within(world, reach, time_us, self.counts_doors);
        self.has_door |= solids.has_door();
        let key = TileKey {
            mesh_hash: self.hash,
            tile: id,
            solids_hash: solids.hash(),
        };
        if let Some(tile) = lock(cache).get(key) {
            return Ok(tile);
        }
        if !bake::is_beyond_level(world, &self.agent, id, &solids) {
            bakes_left.set(bakes_left.get().checked_sub(1).ok_or(Unbaked)?);
        }
        let tile = Arc::new(bake::bake(world, &self.agent, id, &solids));
        lock(cache).insert(key, tile.clone());
        Ok(tile)
    }

    pub(crate) fn tile(&self, slot: u16) -> &Tile {
        &self.tiles[usize::from(slot)].tile
    }

    pub(crate) fn tile_id(&self, slot: u16) -> TileId {
        self.tiles[usize::from(slot)].id
    }

    pub(crate) fn tile_count(&self) -> usize {
        self.tiles.len()
    }

    pub(crate) fn polygon_count(&self) -> usize {
        self.polygon_count
    }

    pub(crate) fn polygon(&self, id: PolygonId) -> &Polygon {
        &self.tile(id.slot).polygons[usize::from(id.index)]
    }

    /// The number of a tile's first polygon. They count up from 0 to [`Self::polygon_count`].
    pub(crate) fn first_number(&self, slot: u16) -> usize {
        self.tiles[usize::from(slot)].first_polygon
    }

    pub(crate) fn links(&self, id: PolygonId) -> &[TileLink] {
        &self.tile(id.slot).links[self.polygon(id).links.clone()]
    }

    /// The ground whose objects have had a part in the loaded tiles.
    pub(crate) fn reach(&self) -> Rect {
        let reaches = self.tiles.iter().map(|it| bake::reach(&self.agent, it.id));
        reaches.reduce(Rect::union).unwrap_or_default()
    }

    /// Whether the tile on a side of the one in `slot` is loaded, so that crossing to it bakes nothing.
    pub(crate) fn knows_beyond(&self, slot: u16, side: u8) -> bool {
        self.tiles[usize::from(slot)].neighbours[usize::from(side)].is_some()
    }

    /// Adds the polygons that lie beyond one of the side exits of `id`, each with the edge between.
    pub(crate) fn neighbours_beyond(
        &mut self,
        id: PolygonId,
        side_exit: usize,
        out: &mut Vec<(PolygonId, Portal)>,
    ) -> Result<(), Unbaked> {
        let (portal, side) = self.polygon(id).side_exits[side_exit];
        let slot = self.tile_beyond(id.slot, side.into())?;
        self.join(self.polygon(id), portal, side, slot, out);
        Ok(())
    }

    fn tile_beyond(&mut self, slot: u16, side: usize) -> Result<u16, Unbaked> {
        if let Some(known) = self.tiles[usize::from(slot)].neighbours[side] {
            return Ok(known);
        }
        let [x, z] = self.tile_id(slot);
        self.load([x + SIDES[side][0], z + SIDES[side][1]])
    }

    /// Adds the polygons of the tile in `slot` that share a part of `polygon`'s edge on `side`.
    fn join(
        &self,
        polygon: &Polygon,
        edge: Portal,
        side: u8,
        slot: u16,
        out: &mut Vec<(PolygonId, Portal)>,
    ) {
        let axis = axis_along(side);
        let least_m = edge.left[axis].min(edge.right[axis]);
        let most_m = edge.left[axis].max(edge.right[axis]);
        let tile = self.tile(slot);
        for other in &tile.sides[usize::from(side ^ 2)] {
            if other.span_m.end <= least_m || other.span_m.start >= most_m {
                continue;
            }
            let mut shared = edge;
            for end in [&mut shared.left, &mut shared.right] {
                end[axis] = end[axis].clamp(other.span_m.start, other.span_m.end);
            }
            let index = other.polygon;
            let beyond = &tile.polygons[usize::from(index)];
            let slack_m = self.agent.height_m * SAME_FLOOR_SHARE;
            let [own, theirs] = [&polygon.bounds, &beyond.bounds];
            let is_one_floor = || {
                let middle = shared.left.midpoint(shared.right);
                (beyond.lift(middle).y - polygon.lift(middle).y).abs() <= slack_m
            };
            // Their bounds settle most cases.
            let most_apart_m = (own.max.y - theirs.min.y).max(theirs.max.y - own.min.y);
            let least_apart_m = (own.min.y - theirs.max.y).max(theirs.min.y - own.max.y);
            if most_apart_m <= slack_m || (least_apart_m <= slack_m && is_one_floor()) {
                out.push((PolygonId { slot, index }, shared));
            }
        }
    }

    /// The spot that is nearest to `point`, in the tiles within `reach_m` of it.
    pub(crate) fn nearest(&mut self, point: Vec3, reach_m: f64) -> Result<Option<Spot>, Unbaked> {
        let at = Rect::at([point.x, point.z]);
        let own = self.agent.tile_at(ground(point));
        let others = self.agent.tiles_in(at.grown(reach_m));
        let mut least_m2 = f64::INFINITY;
        let mut nearest = None;
        for id in std::iter::once(own).chain(others.filter(|&id| id != own)) {
            if self.agent.tile_area(id).gap_m(at).powi(2) < least_m2 {
                let slot = self.load(id)?;
                if let Some((index, point)) = self.tile(slot).nearest(point, &mut least_m2) {
                    let polygon = PolygonId { slot, index };
                    nearest = Some(Spot { polygon, point });
                }
            }
        }
        Ok(nearest)
    }

    /// The spot on which someone at `point` stands, floats or will land.
    pub(crate) fn locate(&mut self, point: Vec3) -> Result<Option<Spot>, Unbaked> {
        let floating_y = self.agent.floating_y(self.world(), point);
        let point = point.with_y(floating_y.unwrap_or(point.y));
        let snap_m = self.agent.snap_m();
        let is_near = |spot: &Spot| {
            let offset = spot.point - point;
            ground(offset).length_squared() <= snap_m * snap_m && offset.y.abs() <= HEIGHT_SLACK_M
        };
        Ok(self.nearest(point, snap_m)?.filter(is_near))
    }

    /// Where a link ends, unless there is no ground for it.
    pub(crate) fn landing(&mut self, link: &TileLink) -> Result<Option<Spot>, Unbaked> {
        let floating_y = self.agent.floating_y(self.world(), link.to);
        let landing_y = floating_y.unwrap_or(link.to.y);
        let slack_m = self.agent.capsule.half_height_m;
        let is_level = |spot: &Spot| (spot.point.y - landing_y).abs() <= slack_m;
        Ok(self.locate(link.to)?.filter(is_level))
    }
}
