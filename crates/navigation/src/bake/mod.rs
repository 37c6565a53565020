//! Bakes one tile. `rerecast` turns triangles into voxels, and regions of those into polygons.
//! Water, areas, the regions themselves and links are added here.

mod links;
mod merging;
mod polygons;
mod regions;
mod voxels;

pub(crate) use links::level_links;

use crate::agent::{Agent, TileId};
use crate::plane::column;
use crate::solids::Solids;
use crate::tile::Tile;
use throng_collision::Level;
use throng_movement::{Rect, World};
use voxels::Voxels;

/// All that a tile is made from.
struct Source<'a> {
    world: &'a World,
    agent: &'a Agent,
    area: Rect,
    /// The triangles of the [`Solids`].
    solids: Option<Level>,
}

impl Source<'_> {
    fn levels(&self) -> impl Iterator<Item = &Level> {
        std::iter::once(self.world.level()).chain(&self.solids)
    }
}

/// The ground whose objects matter to a tile.
pub(crate) fn reach(agent: &Agent, tile: TileId) -> Rect {
    let area = agent.tile_area(tile);
    area.grown(links::probe_m(agent) + agent.capsule.radius_m)
}

pub(crate) fn is_beyond_level(world: &World, agent: &Agent, tile: TileId, solids: &Solids) -> bool {
    let reach = column(agent.tile_area(tile));
    solids.is_empty() && !world.bounds().touches(&reach) && !world.touches_water(&reach)
}

/// A tile that cannot be baked is empty, so paths go round it.
pub(crate) fn bake(world: &World, agent: &Agent, tile: TileId, solids: &Solids) -> Tile {
    let source = Source {
        world,
        agent,
        area: agent.tile_area(tile),
        solids: solids.level(),
    };
    try_bake(&source).unwrap_or_else(|error| {
        let [x, z] = source.area.min;
        tracing::warn!("paths avoid the navmesh tile at x = {x:.0}, z = {z:.0}: {error}");
        Tile::default()
    })
}

fn try_bake(source: &Source) -> anyhow::Result<Tile> {
    let Some(mut voxels) = Voxels::of(source)? else {
        return Ok(Tile::default());
    };
    regions::partition(&mut voxels.field)?;
    let mut tile = Tile::new(polygons::polygons(&voxels)?);
    tile.set_links(links::links(source, &tile));
    Ok(tile)
}
