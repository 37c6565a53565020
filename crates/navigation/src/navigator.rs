//! A `Navigator` answers queries for any world and profile, and keeps the tiles that they need.

use crate::agent::Agent;
use crate::cache::TileCache;
use crate::mesh::{Mesh, TileSource, Unbaked, lock};
use crate::path::{Failure, Path};
use crate::plane::ground;
use crate::search::{Goal, Limits, Search};
use std::cell::Cell;
use std::sync::Mutex;
use throng_movement::{Bounds, NEEDLE, Rect, Vec3, World, cast};

/// A goal beyond this is too far.
const MAX_DISTANCE_M: f64 = 3000.0;
/// A path towards such a goal goes this far.
const STAGE_M: f64 = 100.0;
/// A way round that is no longer than this is no reason to stop short.
const SHORT_DETOUR_M: f64 = 5.0;
/// How far to look for ground from a point that has none.
const OFF_MESH_REACH_M: f64 = 8.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PathQuery {
    pub profile: u8,
    pub from: Vec3,
    pub to: Vec3,
    /// Ways that cost more than this are not tried.
    pub max_cost_m: f64,
    /// To spare a long way round, the path may end this far from the goal, in sight of it.
    pub reach_m: f64,
    /// Whether the path may drop, jump and climb.
    pub takes_links: bool,
    /// Whether to tell a closed door and a narrow gap from no way at all, by further searches.
    pub explains: bool,
}

impl PathQuery {
    pub fn new(profile: u8, from: Vec3, to: Vec3) -> Self {
        Self {
            profile,
            from,
            to,
            max_cost_m: f64::INFINITY,
            reach_m: 0.0,
            takes_links: true,
            explains: true,
        }
    }
}

/// Threads may share one. None of them waits for another's bake.
#[derive(Default)]
pub struct Navigator {
    cache: Mutex<TileCache>,
}

impl Navigator {
    /// Searches `world` with its objects as they are at `time_us`, and bakes whatever that takes.
    pub fn find_path(&self, world: &World, time_us: u64, query: &PathQuery) -> Path {
        self.try_find_path(world, time_us, query, usize::MAX)
            .expect("it may bake any tile")
    }

    /// Like [`Self::find_path`], but gives up once it has baked `max_bakes` tiles and needs another.
    /// They are kept, so that the next try gets farther.
    pub fn try_find_path(
        &self,
        world: &World,
        time_us: u64,
        query: &PathQuery,
        max_bakes: usize,
    ) -> Option<Path> {
        let source = self.source(world, time_us, max_bakes);
        explained_path(&source, query).ok()
    }

    /// For drawing: the outlines of the polygons in the tiles that `area` touches, each with the
    /// cost of a metre in it.
    pub fn polygons(
        &self,
        world: &World,
        time_us: u64,
        profile: u8,
        area: Rect,
    ) -> Vec<(Vec<Vec3>, f64)> {
        let source = self.source(world, time_us, usize::MAX);
        let agent = Agent::of(world.tunables(profile));
        let mut mesh = Mesh::new(&source, agent, true);
        let slots = Vec::from_iter(agent.tiles_in(area).flat_map(|tile| mesh.load(tile)));
        let polygons = slots.iter().flat_map(|&slot| &mesh.tile(slot).polygons);
        let outlines = polygons.map(|polygon| {
            let corners = polygon.edges.iter().map(|edge| polygon.lift(edge.start));
            (corners.collect(), polygon.cost)
        });
        outlines.collect()
    }

    fn source<'a>(&'a self, world: &'a World, time_us: u64, max_bakes: usize) -> TileSource<'a> {
        TileSource {
            cache: &self.cache,
            world,
            time_us,
            bakes_left: Cell::new(max_bakes),
        }
    }

    /// Drops the tiles that have not been used for five to ten minutes. Call it now and then.
    pub fn expire(&self, now_us: u64) {
        lock(&self.cache).expire(now_us);
    }

    /// The memory that the tiles take.
    pub fn bytes(&self) -> usize {
        lock(&self.cache).bytes()
    }
}

fn explained_path(source: &TileSource, query: &PathQuery) -> Result<Path, Unbaked> {
    let agent = Agent::of(source.world.tunables(query.profile));
    let mut mesh = Mesh::new(source, agent, true);
    let mut path = path_on(&mut mesh, query)?;
    if path.failure.is_none() && query.reach_m > 0.0 {
        return Ok(shortcut(&mut mesh, source, query, &path)?.unwrap_or(path));
    }
    let is_obstructed = matches!(path.failure, Some(Failure::Unreachable | Failure::OffMesh));
    if !query.explains || !is_obstructed {
        return Ok(path);
    }
    if mesh.has_door {
        let doors_open = &mut Mesh::new(source, agent, false);
        if path_on(doors_open, query)?.failure.is_none() {
            path.failure = Some(Failure::ClosedDoor);
            return Ok(path);
        }
    }
    // It starts where the path ends, so that only the tiles near the obstacle are baked again.
    let rest = PathQuery {
        from: path.end(),
        ..*query
    };
    let shrunk = &mut Mesh::new(source, agent.shrunk(), true);
    if path_on(shrunk, &rest)?.failure.is_none() {
        path.failure = Some(Failure::TooNarrow);
    }
    Ok(path)
}

/// A path to this side of the fence or the chasm that `path` goes round, if that is within reach.
fn shortcut(
    mesh: &mut Mesh,
    source: &TileSource,
    query: &PathQuery,
    path: &Path,
) -> Result<Option<Path>, Unbaked> {
    let max_cost_m = query.from.distance(query.to) + SHORT_DETOUR_M;
    if path.length_m() <= max_cost_m + SHORT_DETOUR_M {
        return Ok(None);
    }
    let mut short = path_on(
        mesh,
        &PathQuery {
            max_cost_m,
            ..*query
        },
    )?;
    short.failure = None;
    let eye = short.end() + Vec3::Y * mesh.agent.capsule.half_height_m;
    let way = query.to - short.end();
    // The capsule stops a little short of the mesh's edge.
    let is_near = way.length() + mesh.agent.capsule.radius_m <= query.reach_m;
    let sees = || cast(source.world, source.time_us, NEEDLE, eye, way).is_none();
    Ok((is_near && sees()).then_some(short))
}

fn path_on(mesh: &mut Mesh, query: &PathQuery) -> Result<Path, Unbaked> {
    let mut path = Path {
        start: query.from,
        legs: Vec::new(),
        failure: None,
        searched: Rect::default(),
    };
    let mut start = mesh.locate(query.from)?;
    if start.is_none() {
        path.failure = Some(Failure::StartOffMesh);
        start = mesh.nearest(query.from, OFF_MESH_REACH_M)?;
    }
    if let Some(start) = start {
        let (goal, shortfall) = goal_of(mesh, query)?;
        let limits = Limits {
            max_cost_m: query.max_cost_m,
            takes_links: query.takes_links,
        };
        let (legs, failure) = Search::new(mesh, start, goal, limits).run()?;
        path.start = start.point;
        path.legs = legs;
        path.failure = path.failure.or(shortfall).or(failure);
    }
    path.searched = mesh.reach();
    Ok(path)
}

/// Where to search to, and why that is not where the query asks.
fn goal_of(mesh: &mut Mesh, query: &PathQuery) -> Result<(Goal, Option<Failure>), Unbaked> {
    let way = query.to - query.from;
    let distance_m = ground(way).length();
    let (point, shortfall) = if distance_m > MAX_DISTANCE_M {
        (query.from + way * (STAGE_M / distance_m), Failure::TooFar)
    } else if let Some(spot) = mesh.locate(query.to)? {
        let goal = Goal {
            point: spot.point,
            polygon: Some(spot.polygon),
        };
        return Ok((goal, None));
    } else if mesh.world().navigation().is_forbidden(query.to) {
        (query.to, Failure::Forbidden)
    } else {
        (query.to, Failure::OffMesh)
    };
    let mut nearest = mesh.nearest(point, OFF_MESH_REACH_M)?;
    if nearest.is_none() {
        // With a polygon to aim for, a search towards the void ends at the level's edge.
        let Bounds { min, max } = mesh.world().bounds();
        nearest = mesh.nearest(point.clamp(min, max), OFF_MESH_REACH_M)?;
    }
    let goal = Goal {
        point: nearest.map_or(point, |spot| spot.point),
        polygon: nearest.map(|spot| spot.polygon),
    };
    Ok((goal, Some(shortfall)))
}
