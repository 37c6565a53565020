//! Finds the links that start in a tile. Drops and banks are found by sweeping the capsule over the
//! mesh's edges, and ladders and jumps are the level's own.

use super::Source;
use crate::agent::Agent;
use crate::path::Traversal;
use crate::plane::{column, ground, raised};
use crate::polygon::Across;
use crate::tile::{Tile, TileLink};
use throng_collision::{Cache, Hit};
use throng_movement::{Bounds, Ladder, Vec3, World};

/// An edge is tried at intervals of up to this.
const PROBE_SPACING_M: f64 = 2.0;
const CLEARANCE_M: f64 = 0.1;

/// How far out from the mesh's edge the capsule is clear of a ledge.
pub(super) fn probe_m(agent: &Agent) -> f64 {
    agent.snap_m() + CLEARANCE_M
}

pub(super) fn links(source: &Source, tile: &Tile) -> Vec<TileLink> {
    let mut links = edge_links(source, tile);
    let snap_m = source.agent.snap_m();
    let reach = column(source.area.grown(snap_m));
    for (from, to, traversal) in level_links(source.world, source.agent) {
        if !reach.contains(&Bounds::around([from])) {
            continue;
        }
        // A ladder may start under water, or reach into the ground.
        let from = from.with_y(
            source
                .agent
                .floating_y(source.world, from)
                .unwrap_or(from.y),
        );
        let mut least_m2 = source.agent.height_m.powi(2) + snap_m.powi(2);
        if let Some((polygon, spot)) = tile.nearest(from, &mut least_m2)
            && ground(spot).distance(ground(from)) <= snap_m
        {
            links.push(TileLink {
                polygon,
                from: spot,
                to,
                traversal,
            });
        }
    }
    links
}

/// The start, the end and the kind of each way along the level's ladders and jumps.
pub(crate) fn level_links<'a>(
    world: &'a World,
    agent: &'a Agent,
) -> impl Iterator<Item = (Vec3, Vec3, Traversal)> + 'a {
    let ladders = world.ladders().iter().map(|ladder| {
        let [foot, top] = ladder_ends(ladder, agent);
        (foot, top, Traversal::Ladder, agent.walks_off_ledges)
    });
    let jumps = world.navigation().links.iter().map(|link| {
        let jump = Traversal::Jump { arc_m: link.arc_m };
        (link.from, link.to, jump, link.is_two_way)
    });
    ladders
        .chain(jumps)
        .flat_map(|(from, to, traversal, is_two_way)| {
            let back = is_two_way.then_some((to, from, traversal));
            std::iter::once((from, to, traversal)).chain(back)
        })
}

fn ladder_ends(ladder: &Ladder, agent: &Agent) -> [Vec3; 2] {
    let Bounds { min, max } = ladder.bounds;
    let facing = ladder.facing();
    let half_depth_m = facing.abs().dot(max - min) / 2.0;
    let centre = min.midpoint(max);
    [
        (centre - facing * (half_depth_m + agent.capsule.radius_m)).with_y(min.y),
        (centre + facing * (half_depth_m + agent.rim_m())).with_y(max.y),
    ]
}

fn edge_links(source: &Source, tile: &Tile) -> Vec<TileLink> {
    let mut prober = Prober {
        source,
        caches: Default::default(),
    };
    let mut links = Vec::new();
    for (index, polygon) in (0..).zip(&tile.polygons) {
        let walls = polygon.portals().filter(|(_, it)| *it == Across::Wall);
        for (wall, _) in walls {
            let along = wall.left - wall.right;
            let outward = raised(-along.perp().normalize_or_zero(), 0.0);
            let probes = (along.length() / PROBE_SPACING_M).ceil();
            for probe in 0..probes as u32 {
                let from = polygon.lift(wall.right + along * ((f64::from(probe) + 0.5) / probes));
                if let Some((to, traversal)) = prober.cross_edge(from, outward) {
                    links.push(TileLink {
                        polygon: index,
                        from,
                        to,
                        traversal,
                    });
                }
            }
        }
    }
    links
}

struct Prober<'a> {
    source: &'a Source<'a>,
    /// One for each of the source's levels.
    caches: [Cache; 2],
}

impl Prober<'_> {
    fn sweep(&mut self, feet: Vec3, delta: Vec3) -> Option<Hit> {
        let capsule = self.source.agent.capsule;
        let levels = self.source.levels().zip(&mut self.caches);
        levels
            .filter_map(|(level, cache)| level.sweep(cache, capsule, feet, delta))
            .min_by(|a, b| a.fraction.total_cmp(&b.fraction))
    }

    /// Where the agent comes down if it leaves the mesh at `from`, and how.
    fn cross_edge(&mut self, from: Vec3, outward: Vec3) -> Option<(Vec3, Traversal)> {
        let Source { world, agent, .. } = self.source;
        let navigation = world.navigation();
        let is_afloat = agent
            .floating_y(world, from - Vec3::Y * CLEARANCE_M)
            .is_some();
        // A swimmer can leap onto a bank that is up to a step over the surface.
        let rise_m = if is_afloat {
            agent.capsule.half_height_m + agent.step_height_m
        } else if agent.walks_off_ledges && navigation.max_drop_m > agent.step_height_m {
            agent.step_height_m / 2.0
        } else {
            return None;
        };
        let up = Vec3::Y * rise_m;
        let out = outward * probe_m(agent);
        // At the mesh's edge the capsule may already touch the bank.
        let back = from - outward * agent.capsule.radius_m;
        if self.sweep(from + up, out).is_some() || (is_afloat && self.sweep(back, up).is_some()) {
            return None;
        }

        let over = from + up + out;
        let down = Vec3::NEG_Y * (rise_m + navigation.max_drop_m + CLEARANCE_M);
        let hit = self.sweep(over, down);
        let bottom = over + down * hit.map_or(1.0, |hit| hit.fraction);
        let to = match agent.floating_y(world, bottom) {
            Some(floating_y) => agent.water_cost.map(|_| bottom.with_y(floating_y))?,
            None => hit
                .filter(|hit| hit.normal.y >= agent.walkable_normal_y)
                .map(|_| bottom)?,
        };
        if navigation.is_forbidden(to + Vec3::Y * CLEARANCE_M) {
            None
        } else if to.y < from.y - agent.step_height_m {
            Some((to, Traversal::Drop))
        } else {
            (is_afloat && to.y > from.y + CLEARANCE_M).then_some((to, Traversal::Bank))
        }
    }
}
