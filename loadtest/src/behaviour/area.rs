//! An area is the part of a level that bots keep to. Its size sets how many others each bot sees.

use std::f64::consts::PI;
use throng_movement::World;
use throng_rpc::v1::WorldInfo;

/// How many others each bot should see.
const VISIBLE: f64 = 100.0;
/// Bots turn back this far from the edge of the level.
const EDGE_MARGIN_M: f64 = 8.0;

/// The rectangle of the ground plane that bots keep to, as `[x, z]`.
#[derive(Clone, Copy, Debug)]
pub struct Area {
    pub min: [f64; 2],
    pub max: [f64; 2],
}

impl Area {
    /// The side of the square in which each of `bots` sees about 100 others, those near its edges
    /// included.
    pub fn side_m(bots: usize, view_radius_m: f64) -> f64 {
        // The chance that two points of a unit square are within `r` of each other.
        let chance = |r: f64| PI * r * r - 8.0 / 3.0 * r.powi(3) + r.powi(4) / 2.0;
        let sides = (100..).map(|percent| f64::from(percent) / 100.0);
        let mut sparse_enough =
            sides.filter(|radii| chance(1.0 / radii) * (bots as f64 - 1.0) <= VISIBLE);
        view_radius_m * sparse_enough.next().expect("a large enough square exists")
    }

    pub(crate) fn corner_near_spawn(world: &World, info: &WorldInfo) -> [f64; 2] {
        [0, 2]
            .map(|axis| (world.spawn_point(0)[axis] / info.zone_size_m).round() * info.zone_size_m)
    }

    /// Centred on the corner of four zones that is nearest to the level's first spawn point.
    pub fn for_bots(bots: usize, world: &World, info: &WorldInfo) -> Self {
        Self::around(
            world,
            Self::corner_near_spawn(world, info),
            [Self::side_m(bots, info.view_radius_m); 2],
        )
    }

    /// Without a margin on each side, which takes no more than a quarter of its width.
    pub(crate) fn shrunk(self, margin_m: f64) -> Self {
        let margins_m = [0, 1].map(|axis| margin_m.min((self.max[axis] - self.min[axis]) / 4.0));
        Self {
            min: [0, 1].map(|axis| self.min[axis] + margins_m[axis]),
            max: [0, 1].map(|axis| self.max[axis] - margins_m[axis]),
        }
    }

    /// A rectangle around `centre`, moved and shrunk as needed to fit in the level.
    pub(crate) fn around(world: &World, centre: [f64; 2], sides_m: [f64; 2]) -> Self {
        let bounds = world.bounds();
        let [[min_x, max_x], [min_z, max_z]] = [(0, 0), (2, 1)].map(|(axis, side)| {
            let margin_m = EDGE_MARGIN_M.min((bounds.max[axis] - bounds.min[axis]) / 10.0);
            let low = bounds.min[axis] + margin_m;
            let high = bounds.max[axis] - margin_m;
            let from = (centre[side] - sides_m[side] / 2.0)
                .min(high - sides_m[side])
                .max(low);
            [from, (from + sides_m[side]).min(high)]
        });
        Self {
            min: [min_x, min_z],
            max: [max_x, max_z],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::rngs::SmallRng;
    use rand::{RngExt, SeedableRng};
    use throng_movement::Vec3;

    #[test]
    fn points_scattered_over_the_square_see_about_a_hundred_others() {
        let mut rng = SmallRng::seed_from_u64(1);
        for bots in [300, 1000, 4000] {
            let side_m = Area::side_m(bots, 100.0);
            let points: Vec<_> = (0..bots)
                .map(|_| Vec3::new(rng.random(), 0.0, rng.random()) * side_m)
                .collect();
            let pairs = points
                .iter()
                .flat_map(|a| points.iter().filter(|b| a.distance(**b) <= 100.0))
                .count();
            assert!(
                (92..=108).contains(&(pairs / bots - 1)),
                "{bots} bots see {}",
                pairs / bots - 1
            );
        }
    }
}
