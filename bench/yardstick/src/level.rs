//! Builds the static test level in rapier, and answers queries on it.

use crate::measure::Rng;
use rapier3d::parry::{query::ShapeCastOptions, utils::Array2};
use rapier3d::prelude::*;

pub const RADIUS_M: f32 = 0.34;
/// Half the capsule's height, caps included.
pub const HALF_HEIGHT_M: f32 = 0.88;
/// Half the capsule's axis, which is what rapier calls its half height.
pub const HALF_AXIS_M: f32 = HALF_HEIGHT_M - RADIUS_M;
pub const STEP_M: f32 = 0.45;

const SIDE_M: f32 = 2048.0;
/// One box per 400 square metres.
const BOXES: usize = 10_486;

pub fn capsule() -> Capsule {
    Capsule::new_y(HALF_AXIS_M, RADIUS_M)
}

/// The bounds of a capsule that moves from `centre` by `delta`.
pub fn swept_bounds(centre: Vector, delta: Vector) -> Aabb {
    let half = Vector::new(RADIUS_M, HALF_HEIGHT_M, RADIUS_M);
    Aabb::new(
        centre.min(centre + delta) - half,
        centre.max(centre + delta) + half,
    )
}

/// Rolling hills, nowhere steeper than 30 degrees.
fn height(x: f32, z: f32) -> f32 {
    12.0 * (x / 90.0).sin() * (z / 70.0).cos()
        + 2.5 * (x / 17.0 + 1.0).sin() * (z / 23.0).sin()
        + 0.3 * (x / 3.1).cos() * (z / 3.7 + 2.0).sin()
}

pub struct Level(PhysicsWorld);

impl Level {
    /// A 2 km heightfield with turned boxes on it, a third of them low enough to step on.
    pub fn hills(cell_m: f32) -> Self {
        let points = (SIDE_M / cell_m) as usize + 1;
        let at = |index: usize| (index as f32 / (points - 1) as f32 - 0.5) * SIDE_M;
        // Column-major: rows run along z and columns along x.
        let heights = (0..points * points).map(|i| height(at(i / points), at(i % points)));
        let terrain = ColliderBuilder::heightfield(
            Array2::new(points, points, heights.collect()),
            Vector::new(SIDE_M, 1.0, SIDE_M),
        );
        let mut rng = Rng(2);
        let boxes = (0..BOXES).map(|i| {
            let x = rng.within(SIDE_M / 2.0);
            let z = rng.within(SIDE_M / 2.0);
            let top = if i % 3 == 0 { 0.3 } else { rng.range(1.0, 3.0) };
            ColliderBuilder::cuboid(rng.range(0.5, 2.5), 3.0, rng.range(0.5, 2.5))
                .translation(Vector::new(x, height(x, z) + top - 3.0, z))
                .rotation(Vector::Y * rng.within(3.0))
        });
        Self::new(boxes.chain([terrain]))
    }

    fn new(colliders: impl IntoIterator<Item = ColliderBuilder>) -> Self {
        let mut world = PhysicsWorld::new();
        for collider in colliders {
            world.insert_collider(collider, None);
        }
        world.step(); // Queries see nothing until a step has filled the broad phase.
        Self(world)
    }

    pub fn queries(&self) -> QueryPipeline<'_> {
        self.0.query_pipeline()
    }

    /// rapier's capsule cast: the fraction of `delta` that is free, if anything is hit.
    pub fn cast(&self, centre: Vector, delta: Vector) -> Option<f32> {
        let options = ShapeCastOptions::with_max_time_of_impact(1.0);
        let hit =
            self.queries()
                .cast_shape(&Pose::from_translation(centre), delta, &capsule(), options);
        hit.map(|(_, hit)| hit.time_of_impact)
    }

    /// The centre of a capsule dropped from the sky, a few centimetres before it lands.
    pub fn drop_at(&self, x: f32, z: f32) -> Vector {
        let sky = Vector::new(x, 25.0, z);
        let fall = Vector::NEG_Y * 50.0;
        sky + fall * self.cast(sky, fall).expect("there is ground everywhere") + Vector::Y * 0.05
    }

    pub fn has_ground_below(&self, point: Vector) -> bool {
        self.queries()
            .cast_ray(&Ray::new(point, Vector::NEG_Y), 100.0, true)
            .is_some()
    }

    /// Visits at least the triangles that touch `bounds`, in world space.
    pub fn triangles(&self, bounds: &Aabb, mut visit: impl FnMut([Vector; 3])) {
        let queries = self.queries();
        for (_, collider) in queries.intersect_aabb_conservative(*bounds) {
            if let Some(terrain) = collider.shape().as_heightfield() {
                // The terrain sits at the origin, so its space is world space.
                terrain.map_elements_in_local_aabb(bounds, &mut |_, t| visit([t.a, t.b, t.c]));
            } else if let Some(cuboid) = collider.shape().as_cuboid() {
                let (corners, faces) = cuboid.to_trimesh();
                for face in faces {
                    visit(face.map(|i| collider.position().transform_point(corners[i as usize])));
                }
            }
        }
    }
}
