//! Closed doors, and platforms that never move, are baked into the tiles that they touch. A tile is
//! cached once for each set of them, so a door that swings back costs no second bake.

use std::hash::{DefaultHasher, Hash, Hasher};
use throng_movement::{Block, Rect, Shape, World};

/// Paths go by objects as they will be this much later. That covers the usual lead of a change, so
/// a search that follows the opening of a door finds it open.
pub const OBJECT_LEAD_US: u64 = 500_000;

fn fixed_platform(shape: &Shape) -> Option<Block> {
    match shape {
        Shape::Platform { block, route } if route.waypoints.is_empty() => {
            (route.turn_deg_s == 0.0).then_some(*block)
        }
        _ => None,
    }
}

fn closed_door(shape: &Shape) -> Option<Block> {
    match *shape {
        Shape::Door { block, is_open } => (!is_open).then_some(block),
        _ => None,
    }
}

/// Whether an object in this shape is part of the navmesh.
pub fn shapes_paths(shape: &Shape) -> bool {
    closed_door(shape).or(fixed_platform(shape)).is_some()
}

#[derive(Default)]
pub(crate) struct Solids {
    pub(crate) blocks: Vec<Block>,
    pub(crate) has_door: bool,
}

impl Solids {
    pub(crate) fn within(world: &World, area: Rect, time_us: u64, counts_doors: bool) -> Self {
        let mut solids = Self::default();
        let time_us = time_us.saturating_add(OBJECT_LEAD_US);
        for id in world.objects_near(area) {
            let Some(shape) = world.object(id).and_then(|object| object.shape_at(time_us)) else {
                continue;
            };
            let door = closed_door(shape).filter(|_| counts_doors);
            solids.has_door |= door.is_some();
            solids.blocks.extend(door.or(fixed_platform(shape)));
        }
        solids
    }

    pub(crate) fn hash(&self) -> u64 {
        if self.blocks.is_empty() {
            return 0;
        }
        let mut hasher = DefaultHasher::new();
        for block in &self.blocks {
            for vector in [block.centre, block.size] {
                vector.to_array().map(f64::to_bits).hash(&mut hasher);
            }
            block.yaw_rad.to_bits().hash(&mut hasher);
        }
        hasher.finish()
    }
}
