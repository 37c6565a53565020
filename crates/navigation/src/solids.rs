//! Closed doors, and platforms that stand still, are baked into the tiles that they touch. A tile is
//! cached once for each set of them, so a door that swings back costs no second bake.

use crate::plane::column;
use std::hash::{DefaultHasher, Hash, Hasher};
use throng_collision::{Geometry, Level, Mesh};
use throng_movement::{Fixture, Rect, Shape, World};

/// Paths go by objects as they will be this much later. That covers the usual lead of a change, so
/// a search that follows the opening of a door finds it open.
pub const OBJECT_LEAD_US: u64 = 500_000;

pub(crate) struct Solids<'a>(Vec<Fixture<'a>>);

fn is_door(fixture: &Fixture) -> bool {
    matches!(fixture.shape, Some(Shape::Door { .. }))
}

impl<'a> Solids<'a> {
    pub(crate) fn within(world: &'a World, area: Rect, time_us: u64, counts_doors: bool) -> Self {
        let fixtures = world.fixtures(column(area), time_us.saturating_add(OBJECT_LEAD_US));
        Self(fixtures.filter(|it| counts_doors || !is_door(it)).collect())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn has_door(&self) -> bool {
        self.0.iter().any(is_door)
    }

    /// Equal for the same boxes in any world of one level.
    pub(crate) fn hash(&self) -> u64 {
        if self.is_empty() {
            return 0;
        }
        let mut hasher = DefaultHasher::new();
        for fixture in &self.0 {
            let Some(block) = fixture.shape.map(Shape::block) else {
                fixture.platform.hash(&mut hasher);
                continue;
            };
            for vector in [fixture.pose.pivot, block.size] {
                vector.to_array().map(f64::to_bits).hash(&mut hasher);
            }
            [block.yaw_rad, fixture.pose.yaw_rad]
                .map(f64::to_bits)
                .hash(&mut hasher);
            if let Some(Shape::Platform { deck, .. }) = fixture.shape {
                deck.hash(&mut hasher);
            }
        }
        hasher.finish()
    }

    /// Their triangles. None if there are none.
    pub(crate) fn level(&self) -> Option<Level> {
        let mut geometry = Geometry::default();
        for fixture in &self.0 {
            let mut mesh = Mesh {
                origin: fixture.pose.pivot,
                ..Mesh::default()
            };
            for triangle in fixture.triangles() {
                mesh.push_face(&triangle);
            }
            geometry.meshes.push(mesh);
        }
        Level::new(geometry).ok()
    }
}
