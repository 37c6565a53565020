//! Tells whether a goal is cut off, by flooding backwards from it. That is cheap when the goal is on
//! a rock or in a locked room, where a search from the start would cover all the ground outside.

use crate::bake::level_links;
use crate::mesh::{Mesh, PolygonId, Unbaked};
use crate::plane::{column, ground};
use rustc_hash::{FxHashMap, FxHashSet};
use throng_movement::Bounds;

/// The links that end in the flooded tiles.
#[derive(Default)]
struct Arrivals {
    /// The tiles whose arrivals are known.
    flooded: FxHashSet<u16>,
    /// The tiles whose links have been read.
    read: FxHashSet<u16>,
    /// The polygons with a link to each polygon.
    sources: FxHashMap<PolygonId, Vec<PolygonId>>,
}

impl Arrivals {
    fn add_tile(&mut self, mesh: &mut Mesh, slot: u16) -> Result<(), Unbaked> {
        if !self.flooded.insert(slot) {
            return Ok(());
        }
        let agent = mesh.agent;
        let snap_m = agent.snap_m();
        let area = agent.tile_area(mesh.tile_id(slot));
        // Drops and banks are short, so they start in this tile or the next.
        let mut origins = Vec::from_iter(agent.tiles_in(area.grown(3.0 * snap_m)));
        let reach = column(area.grown(snap_m));
        for (from, to, _) in level_links(mesh.world(), &agent) {
            if reach.contains(&Bounds::around([to])) {
                origins.push(agent.tile_at(ground(from)));
            }
        }
        for origin in origins {
            let slot = mesh.load(origin)?;
            if self.read.insert(slot) {
                self.read_links(mesh, slot)?;
            }
        }
        Ok(())
    }

    fn read_links(&mut self, mesh: &mut Mesh, slot: u16) -> Result<(), Unbaked> {
        for link in mesh.tile(slot).links.clone() {
            if let Some(landing) = mesh.landing(&link)? {
                let index = link.polygon;
                let sources = self.sources.entry(landing.polygon).or_default();
                sources.push(PolygonId { slot, index });
            }
        }
        Ok(())
    }
}

/// True if no way leads from `start` to `goal`. False if one does, or if that is not known after
/// looking at `max_tiles`.
pub(crate) fn is_enclosed(
    mesh: &mut Mesh,
    goal: PolygonId,
    start: PolygonId,
    max_tiles: usize,
) -> Result<bool, Unbaked> {
    let mut flooded = vec![goal];
    let mut seen = FxHashSet::from_iter([goal]);
    let mut arrivals = Arrivals::default();
    let mut neighbours = Vec::new();
    let mut next = 0;
    while let Some(&polygon) = flooded.get(next) {
        next += 1;
        if polygon == start || arrivals.read.len() > max_tiles {
            return Ok(false);
        }
        arrivals.add_tile(mesh, polygon.slot)?;
        neighbours.clear();
        for side_exit in 0..mesh.polygon(polygon).side_exits.len() {
            mesh.neighbours_beyond(polygon, side_exit, &mut neighbours)?;
        }
        let exits = mesh.polygon(polygon).exits.iter();
        neighbours.extend(exits.map(|&(portal, index)| (PolygonId { index, ..polygon }, portal)));
        let linked = arrivals.sources.remove(&polygon).unwrap_or_default();
        let sources = neighbours.iter().map(|&(other, _)| other).chain(linked);
        flooded.extend(sources.filter(|&source| seen.insert(source)));
    }
    Ok(true)
}
