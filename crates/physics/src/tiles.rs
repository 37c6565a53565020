//! The level's triangles enter the pipeline in cubic tiles, around the bodies.

use crate::cells::cells_along;
use crate::frame::{Frame, narrow};
use crate::hits::Target;
use rapier3d::prelude::{ColliderBuilder, ColliderHandle, PhysicsWorld, TriMeshFlags};
use rustc_hash::{FxHashMap, FxHashSet};
use throng_movement::{Bounds, Quat, Vec3, World};

const TILE_M: f64 = 16.0;
/// Tiles overlap by this much, so that a small body meets no rim where it crosses to the next.
const OVERLAP_M: f64 = 0.25;
/// Keeps the tiles' faces off the round heights and lines at which floors and walls usually lie.
const SHIFT_M: f64 = 5.3;
/// A body's own friction counts against anything that is not a body.
const SURFACE_FRICTION: f32 = 10.0;

type TileId = [i32; 3];

fn tiles_near(bounds: &Bounds) -> impl Iterator<Item = TileId> + use<> {
    let shifted = Bounds {
        min: bounds.min + SHIFT_M - 2.0 * OVERLAP_M,
        max: bounds.max + SHIFT_M + 2.0 * OVERLAP_M,
    };
    let [xs, ys, zs] = [0, 1, 2].map(|axis| cells_along(axis, &shifted, TILE_M));
    let columns = xs.flat_map(move |x| zs.clone().map(move |z| (x, z)));
    columns.flat_map(move |(x, z)| ys.clone().map(move |y| [x, y, z]))
}

/// The part of a convex polygon where `inside` is not negative.
fn clip(polygon: &[Vec3], inside: impl Fn(Vec3) -> f64) -> Vec<Vec3> {
    let mut kept = Vec::with_capacity(polygon.len() + 1);
    for (&from, &to) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
        if inside(from) >= 0.0 {
            kept.push(from);
        }
        if (inside(from) < 0.0) != (inside(to) < 0.0) {
            // Two triangles that share an edge must cut it at the same point.
            let [a, b] = if inside(from) < 0.0 {
                [from, to]
            } else {
                [to, from]
            };
            kept.push(a.lerp(b, inside(a) / (inside(a) - inside(b))));
        }
    }
    kept
}

/// The level's triangles within a cube, around its centre. `f32` could not hold a huge one whole.
fn triangles_in(world: &World, centre: Vec3) -> Vec<[Vec3; 3]> {
    let half_side_m = TILE_M / 2.0 + OVERLAP_M;
    let cube = Bounds::around([centre]).grown(Vec3::splat(half_side_m));
    let mut triangles = Vec::new();
    for corners in world.triangles(&cube) {
        let mut polygon = corners.map(|corner| corner - centre).to_vec();
        for way in Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]) {
            if polygon.iter().any(|point| point.dot(way) > half_side_m) {
                polygon = clip(&polygon, |point| half_side_m - point.dot(way));
            }
        }
        let fan = polygon.windows(2).skip(1);
        triangles.extend(fan.map(|edge| [polygon[0], edge[0], edge[1]]));
    }
    triangles
}

/// Gives a collider of the level, a door or a platform its surface.
pub(crate) fn surface(collider: ColliderBuilder, target: Target) -> ColliderBuilder {
    collider
        .friction(SURFACE_FRICTION)
        .user_data(target.encode())
}

/// None if no triangle has an area.
pub(crate) fn mesh_collider(triangles: &[[Vec3; 3]]) -> Option<ColliderBuilder> {
    let has_area = |[a, b, c]: &&[Vec3; 3]| (b - a).cross(c - a).length_squared() > 1e-12;
    let corners = triangles.iter().filter(has_area).flatten();
    let vertices = Vec::from_iter(corners.map(|&corner| narrow(corner)));
    let firsts = (0..vertices.len() as u32).step_by(3);
    let indices = Vec::from_iter(firsts.map(|first| [first, first + 1, first + 2]));
    let flags = TriMeshFlags::FIX_INTERNAL_EDGES_TWO_SIDED;
    ColliderBuilder::trimesh_with_flags(vertices, indices, flags).ok()
}

/// A tile without triangles has no collider.
#[derive(Default)]
pub(crate) struct Tiles(FxHashMap<TileId, Option<ColliderHandle>>);

impl Tiles {
    pub(crate) fn load(
        &mut self,
        rapier: &mut PhysicsWorld,
        frame: Frame,
        world: &World,
        bounds: &Bounds,
    ) {
        for tile in tiles_near(bounds) {
            self.0.entry(tile).or_insert_with(|| {
                let centre = (Vec3::from(tile.map(f64::from)) + 0.5) * TILE_M - SHIFT_M;
                let collider = mesh_collider(&triangles_in(world, centre))?;
                let collider = collider.position(frame.pose(centre, Quat::IDENTITY));
                Some(rapier.insert_collider(surface(collider, Target::Level), None))
            });
        }
    }

    /// Drops the tiles that none of the `bodies` is near.
    pub(crate) fn keep_near(
        &mut self,
        rapier: &mut PhysicsWorld,
        bodies: impl Iterator<Item = Bounds>,
    ) {
        let wanted = FxHashSet::from_iter(bodies.flat_map(|bounds| tiles_near(&bounds)));
        for (_, collider) in self.0.extract_if(|tile, _| !wanted.contains(tile)) {
            if let Some(collider) = collider {
                rapier.remove_collider(collider);
            }
        }
    }
}
