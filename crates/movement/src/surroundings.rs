//! `Surroundings` runs collision and water queries against the level and its platforms at one world
//! time.

use crate::blocking::RoundWall;
use crate::ladder::reach_of;
use crate::platform::{Mover, PlatformPose};
use crate::{Bounds, Ladder, Vec3, World};
use std::sync::Arc;
use throng_collision::scalar::{max, min};
use throng_collision::{Capsule, Level, Overlap};

/// How far the list of nearby platforms and water reaches beyond a query.
const MARGIN_M: f64 = 16.0;
/// Boxes of water with no more than this between them are joined.
const WATER_JOINT_M: f64 = 1e-3;

/// The triangles, platforms and water near one character. Keep one cache per character. No result
/// depends on its contents.
#[derive(Clone, Default)]
pub struct Cache {
    pub(crate) level: throng_collision::Cache,
    load_number: u64,
    revision: u64,
    covered: Bounds,
    platforms: Vec<NearPlatform>,
    water: Vec<Bounds>,
    ladders: Vec<Ladder>,
}

impl Cache {
    /// The memory that the next step is likely to read, for a server to prefetch.
    #[doc(hidden)]
    pub fn memory(&self) -> [std::ops::Range<*const u8>; 2] {
        self.level.memory()
    }
}

#[derive(Clone)]
struct NearPlatform {
    index: u32,
    mover: Arc<Mover>,
    cache: throng_collision::Cache,
    posed: Option<(u64, PlatformPose)>,
}

/// A sweep's first contact. The vectors are as in [`throng_collision::Hit`].
#[derive(Clone, Copy)]
pub(crate) struct Hit {
    pub(crate) fraction: f64,
    pub(crate) normal: Vec3,
    pub(crate) upward_face: Vec3,
    pub(crate) opposed_face: Vec3,
    pub(crate) platform: Option<u32>,
}

impl Hit {
    fn new(hit: throng_collision::Hit, platform: Option<u32>, turn: impl Fn(Vec3) -> Vec3) -> Self {
        let [normal, upward_face, opposed_face] =
            [hit.normal, hit.upward_face, hit.opposed_face].map(turn);
        Self {
            fraction: hit.fraction,
            normal,
            upward_face,
            opposed_face,
            platform,
        }
    }
}

pub(crate) struct Surroundings<'a> {
    pub(crate) world: &'a World,
    pub(crate) cache: &'a mut Cache,
    pub(crate) time_us: u64,
    /// A platform that queries pass through.
    pub(crate) ignored: Option<u32>,
    /// Other characters, which only sweeps meet.
    pub(crate) blockers: Vec<RoundWall>,
}

impl<'a> Surroundings<'a> {
    pub(crate) fn new(world: &'a World, cache: &'a mut Cache, time_us: u64) -> Self {
        if cache.revision != world.revision {
            if cache.load_number != world.load_number {
                *cache = Cache::default();
                cache.load_number = world.load_number;
            }
            cache.revision = world.revision;
            cache.covered = Bounds::default();
        }
        Self {
            world,
            cache,
            time_us,
            ignored: None,
            blockers: Vec::new(),
        }
    }

    /// Refills the cache's platforms, water and ladders, unless it already covers `bounds`.
    fn cover(&mut self, bounds: &Bounds) {
        let cache = &mut *self.cache;
        let world = self.world;
        if !cache.covered.contains(bounds) {
            cache.covered = bounds.grown(Vec3::splat(MARGIN_M));
            let near = world.movers_near(cache.covered);
            let listed = |(index, mover): (_, &Arc<Mover>)| NearPlatform {
                index,
                mover: mover.clone(),
                cache: Default::default(),
                posed: None,
            };
            cache.platforms = near.map(listed).collect();
            cache.water = world
                .water()
                .iter()
                .filter(|water| water.touches(&cache.covered))
                .copied()
                .collect();
            cache.ladders = world
                .ladders()
                .iter()
                .filter(|ladder| ladder.bounds.touches(&cache.covered))
                .copied()
                .collect();
        }
    }

    /// The highest ladder that a character can hold, so that it climbs from one to the next.
    pub(crate) fn ladder_at(&mut self, capsule: Capsule, feet: Vec3) -> Option<Ladder> {
        if self.world.ladders().is_empty() {
            return None;
        }
        self.cover(&reach_of(capsule, feet));
        let ladders = self.cache.ladders.iter().copied();
        ladders
            .filter(|ladder| ladder.is_in_reach(capsule, feet))
            .max_by(|a, b| a.bounds.max.y.total_cmp(&b.bounds.max.y))
    }

    /// The platforms whose range touches `bounds`, whenever they exist.
    pub(crate) fn movers_near(&mut self, bounds: Bounds) -> impl Iterator<Item = &Mover> {
        self.cover(&bounds);
        self.cache
            .platforms
            .iter()
            .map(|near| &*near.mover)
            .filter(move |mover| mover.range.touches(&bounds))
    }

    /// Visits, always in the same order, the platforms whose range touches `bounds`.
    fn visit_platforms(
        &mut self,
        bounds: Bounds,
        mut visit: impl FnMut(u32, &PlatformPose, &Level, &mut throng_collision::Cache),
    ) {
        self.cover(&bounds);
        for near in &mut self.cache.platforms {
            let platform = &near.mover;
            if platform.range.touches(&bounds)
                && platform.life_us.contains(&self.time_us)
                && Some(near.index) != self.ignored
            {
                if near
                    .posed
                    .is_some_and(|(time_us, _)| time_us != self.time_us)
                {
                    near.posed = None;
                }
                let (_, pose) = near
                    .posed
                    .get_or_insert_with(|| (self.time_us, platform.pose(self.time_us)));
                visit(near.index, pose, &platform.level, &mut near.cache);
            }
        }
    }

    pub(crate) fn sweep(&mut self, capsule: Capsule, feet: Vec3, delta: Vec3) -> Option<Hit> {
        let on_level = self
            .world
            .level
            .sweep(&mut self.cache.level, capsule, feet, delta);
        let mut first = on_level.map(|hit| Hit::new(hit, None, |vector| vector));
        self.visit_platforms(
            capsule.swept_bounds(feet, delta),
            |index, pose, level, cache| {
                let hit = level.sweep(cache, capsule, pose.to_local(feet), pose.unturn(delta));
                if let Some(hit) =
                    hit.filter(|hit| first.is_none_or(|first| hit.fraction < first.fraction))
                {
                    first = Some(Hit::new(hit, Some(index), |vector| pose.turn(vector)));
                }
            },
        );
        for hit in self.blockers.iter().filter_map(|it| it.sweep(feet, delta)) {
            if first.is_none_or(|first| hit.fraction < first.fraction) {
                first = Some(hit);
            }
        }
        first
    }

    pub(crate) fn overlap(&mut self, capsule: Capsule, feet: Vec3) -> Option<Overlap> {
        let mut deepest = self
            .world
            .level
            .overlap(&mut self.cache.level, capsule, feet);
        self.visit_platforms(
            capsule.swept_bounds(feet, Vec3::ZERO),
            |_, pose, level, cache| {
                let overlap = level.overlap(cache, capsule, pose.to_local(feet));
                if let Some(overlap) =
                    overlap.filter(|new| deepest.is_none_or(|old| new.depth_m > old.depth_m))
                {
                    deepest = Some(Overlap {
                        normal: pose.turn(overlap.normal),
                        ..overlap
                    });
                }
            },
        );
        deepest
    }

    /// Whether the level or a platform surrounds `point` with faces that look outward.
    pub(crate) fn encloses(&mut self, point: Vec3) -> bool {
        let mut is_enclosed = self.world.level.encloses(point);
        self.visit_platforms(Bounds::around([point]), |_, pose, level, _| {
            is_enclosed = is_enclosed || level.encloses(pose.to_local(point));
        });
        is_enclosed
    }

    /// A platform in whose solid body `point` is.
    pub(crate) fn platform_sealing(&mut self, point: Vec3) -> Option<u32> {
        let mut found = None;
        self.visit_platforms(Bounds::around([point]), |index, pose, level, _| {
            if found.is_none() && level.encloses_without_gaps(pose.to_local(point)) {
                found = Some(index);
            }
        });
        found
    }

    pub(crate) fn fastest_platform_overlapping(
        &mut self,
        capsule: Capsule,
        feet: Vec3,
    ) -> Option<u32> {
        let world = self.world;
        let speed_m_s = |platform| {
            world
                .mover(platform)
                .map_or(-1.0, |mover| mover.top_speed_m_s)
        };
        let mut fastest = None;
        self.visit_platforms(
            capsule.swept_bounds(feet, Vec3::ZERO),
            |index, pose, level, cache| {
                if speed_m_s(Some(index)) > speed_m_s(fastest)
                    && level.overlap(cache, capsule, pose.to_local(feet)).is_some()
                {
                    fastest = Some(index);
                }
            },
        );
        fastest
    }

    /// The push that ends `overlap`. A push out of a platform slides along the level, so that it
    /// never forces the capsule through the level.
    pub(crate) fn way_out(&mut self, capsule: Capsule, feet: Vec3, overlap: Overlap) -> Vec3 {
        let level = &self.world.level;
        let cache = &mut self.cache.level;
        let push = overlap.normal * overlap.depth_m;
        if level.overlap(cache, capsule, feet) == Some(overlap) {
            return push;
        }
        let Some(wall) = level.sweep(cache, capsule, feet, push) else {
            return push;
        };
        let free = push * wall.fraction;
        let along = (push * (1.0 - wall.fraction)).reject_from_normalized(wall.normal);
        free + along
            * level
                .sweep(cache, capsule, feet + free, along)
                .map_or(1.0, |hit| hit.fraction)
    }

    /// The height of the water's surface, capped at `highest_y`, if `point` is in water. Boxes that
    /// touch are one body of water.
    pub(crate) fn water_surface_y(&mut self, point: Vec3, highest_y: f64) -> Option<f64> {
        self.cover(&Bounds {
            min: point,
            max: point.with_y(highest_y + WATER_JOINT_M),
        });
        let top_y = |y: f64| {
            let joint = Bounds {
                min: point.with_y(y),
                max: point.with_y(y + WATER_JOINT_M),
            };
            self.cache
                .water
                .iter()
                .filter(|water| water.touches(&joint))
                .map(|water| water.max.y)
                .reduce(max)
        };
        let mut surface_y = top_y(point.y)?;
        while surface_y < highest_y
            && let Some(higher_y) = top_y(surface_y).filter(|&y| y > surface_y)
        {
            surface_y = higher_y;
        }
        Some(min(surface_y, highest_y))
    }

    /// The share of `delta` after which a point that starts on dry land at `from` is first in
    /// water.
    pub(crate) fn water_entry(&mut self, from: Vec3, delta: Vec3) -> Option<f64> {
        let way = Bounds::around([from, from + delta]);
        self.cover(&way);
        let entry = |water: &Bounds| {
            let mut inside = 0.0..1.0;
            for axis in (0..3).filter(|&axis| delta[axis] != 0.0) {
                let [a, b] =
                    [water.min, water.max].map(|side| (side[axis] - from[axis]) / delta[axis]);
                inside = max(inside.start, min(a, b))..min(inside.end, max(a, b));
            }
            // A little way in, so that rounding cannot leave it outside.
            let margin = min(
                WATER_JOINT_M / delta.length(),
                (inside.end - inside.start) / 2.0,
            );
            (inside.start > 0.0 && !inside.is_empty()).then_some(inside.start + margin)
        };
        self.cache
            .water
            .iter()
            .filter(|water| water.touches(&way))
            .filter_map(entry)
            .reduce(min)
    }
}
