//! `Walker` is a minimal walking controller, built on the exact sweep over cached triangles.

use crate::capsule::{Hit, Sweep, Triangle};
use crate::level::{Level, STEP_M, swept_bounds};
use crate::walk::{self, Controller, DT_S, GRAVITY_M_S2};
use rapier3d::math::Vector;
use rapier3d::parry::bounding_volume::{Aabb, BoundingVolume};

/// How far the cache reaches beyond a sweep: more means rarer refills but more triangles to skip.
const CACHE_MARGIN_M: f32 = 1.5;
const HOVER_M: f32 = 0.02;
const SKIN_M: f32 = 0.001;
/// The least upward component of a walkable normal: 45 degrees.
const WALKABLE_Y: f32 = 0.707;
const MAX_SLIDES: usize = 4;

#[derive(Clone, Default)]
struct Walker {
    cached_bounds: Option<Aabb>,
    cache: Vec<(Aabb, Triangle)>,
    /// The ground's normal; none while falling.
    floor: Option<Vector>,
    fall_m_s: f32,
}

impl Walker {
    fn sweep(&mut self, level: &Level, centre: Vector, delta: Vector) -> Option<Hit> {
        let bounds = swept_bounds(centre, delta);
        if !self
            .cached_bounds
            .is_some_and(|cached| cached.contains(&bounds))
        {
            self.refill(level, bounds.loosened(CACHE_MARGIN_M));
        }
        let mut sweep = Sweep::new(centre, delta);
        for (_, triangle) in self
            .cache
            .iter()
            .filter(|(around, _)| around.intersects(&bounds))
        {
            sweep.triangle(triangle);
        }
        sweep.hit
    }

    fn refill(&mut self, level: &Level, bounds: Aabb) {
        self.cached_bounds = Some(bounds);
        self.cache.clear();
        level.triangles(&bounds, |corners @ [a, b, c]| {
            let around = Aabb::new(a.min(b).min(c), a.max(b).max(c));
            if around.intersects(&bounds) {
                self.cache.push((around, Triangle::new(corners)));
            }
        });
    }
}

/// Tilts a move onto a slope, keeping its horizontal part.
fn along_slope(delta: Vector, normal: Vector) -> Vector {
    delta.with_y(-delta.with_y(0.0).dot(normal) / normal.y)
}

impl Controller for Walker {
    fn advance(&mut self, level: &Level, mut centre: Vector, stride: Vector) -> Vector {
        let mut delta = along_slope(stride, self.floor.unwrap_or(Vector::Y));
        for _ in 0..MAX_SLIDES {
            let Some(Hit { time, normal }) = self.sweep(level, centre, delta) else {
                centre += delta;
                break;
            };
            centre += delta * time + normal * SKIN_M;
            delta *= 1.0 - time;
            delta = if normal.y >= WALKABLE_Y {
                along_slope(delta, normal)
            } else {
                delta.reject_from_normalized(normal.with_y(0.0).normalize_or_zero())
            };
        }

        self.fall_m_s += GRAVITY_M_S2 * DT_S;
        let fall_m = self.fall_m_s * DT_S;
        let reach_m = HOVER_M + if self.floor.is_some() { STEP_M } else { fall_m };
        let hit = self.sweep(level, centre, Vector::NEG_Y * reach_m);
        self.floor = hit.map(|hit| {
            if hit.normal.y >= WALKABLE_Y {
                hit.normal
            } else {
                Vector::Y
            }
        });
        match hit {
            Some(hit) => {
                self.fall_m_s = 0.0;
                centre + Vector::Y * (HOVER_M - reach_m * hit.time)
            }
            None => centre - Vector::Y * fall_m,
        }
    }
}

pub fn walk(level: &Level, players: usize) -> f64 {
    walk::run(level, players, 1_800_000, Walker::default())
}
