//! The grid that divides each world into square zones.

use crate::ids::WorldId;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

/// One actor of one square of a world. The square starts at (`x`, `z`) times the zone size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ZoneId {
    pub world: WorldId,
    pub x: i32,
    pub z: i32,
    /// Usually 0. A crowded square has several actors, each with a share of its characters.
    pub actor: u32,
}

impl ZoneId {
    /// Sorts before every other.
    pub const FIRST: Self = Self {
        world: WorldId(0),
        x: i32::MIN,
        z: i32::MIN,
        actor: 0,
    };

    pub fn with_actor(self, actor: u32) -> Self {
        Self { actor, ..self }
    }

    /// The same actor of the four squares that share a side with this one.
    pub fn beside(self) -> [Self; 4] {
        [(-1, 0), (1, 0), (0, -1), (0, 1)].map(|step| self.shifted(step))
    }

    /// The same actor of the four squares that share only a corner with this one.
    pub fn diagonal(self) -> [Self; 4] {
        [(-1, -1), (-1, 1), (1, -1), (1, 1)].map(|step| self.shifted(step))
    }

    fn shifted(self, (x, z): (i32, i32)) -> Self {
        Self {
            x: self.x.saturating_add(x),
            z: self.z.saturating_add(z),
            ..self
        }
    }

    /// Every zone that `world` might have.
    pub fn all_in(world: WorldId) -> RangeInclusive<Self> {
        let last = Self {
            world,
            x: i32::MAX,
            z: i32::MAX,
            actor: u32::MAX,
        };
        Self {
            world,
            ..Self::FIRST
        }..=last
    }

    /// Every actor that this zone's square might have.
    pub fn all_actors(self) -> RangeInclusive<Self> {
        self.with_actor(0)..=self.with_actor(u32::MAX)
    }
}

/// A rectangle of one world's squares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SquareRange {
    first: ZoneId,
    last: ZoneId,
}

impl SquareRange {
    /// The entries of all actors of these squares.
    pub fn select<T>(self, zones: &BTreeMap<ZoneId, T>) -> impl Iterator<Item = (&ZoneId, &T)> {
        let Self { first, last } = self;
        zones
            .range(first..)
            .take_while(move |&(&zone, _)| zone.with_actor(0) <= last)
            .filter(move |(zone, _)| (first.z..=last.z).contains(&zone.z))
    }
}

/// How a cluster divides and replicates its worlds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout {
    pub zone_size_m: f64,
    pub view_radius_m: f64,
    /// The most characters that a player sees.
    pub max_visible: u16,
    pub tick_hz: u32,
}

impl Layout {
    pub fn grid(self) -> ZoneGrid {
        ZoneGrid {
            size_m: self.zone_size_m,
        }
    }

    pub fn tick_period(self) -> Duration {
        Duration::from_micros(1_000_000 / u64::from(self.tick_hz.max(1)))
    }
}

/// Squares on the ground plane, with a corner at the origin. Points are `[x, z]` in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ZoneGrid {
    pub size_m: f64,
}

impl ZoneGrid {
    pub fn zone_at(self, world: WorldId, point: [f64; 2]) -> ZoneId {
        let [x, z] = point.map(|axis| (axis / self.size_m).floor() as i32);
        ZoneId {
            world,
            x,
            z,
            actor: 0,
        }
    }

    /// The squares that the rectangle from `min` to `max` touches.
    pub fn squares_between(self, world: WorldId, min: [f64; 2], max: [f64; 2]) -> SquareRange {
        SquareRange {
            first: self.zone_at(world, min),
            last: self.zone_at(world, max),
        }
    }

    /// The zone's corner with the least x and z.
    #[inline]
    pub fn corner(self, zone: ZoneId) -> [f64; 2] {
        [zone.x, zone.z].map(|index| f64::from(index) * self.size_m)
    }

    /// Whether `point` is in `zone` or within `reach_m` of it.
    #[inline]
    pub fn is_near(self, zone: ZoneId, point: [f64; 2], reach_m: f64) -> bool {
        let corner = self.corner(zone);
        let [x, z] = [0, 1].map(|axis| {
            let before_m = corner[axis] - point[axis];
            let beyond_m = point[axis] - corner[axis] - self.size_m;
            before_m.max(beyond_m).max(0.0)
        });
        x * x + z * z <= reach_m * reach_m
    }

    /// Actor 0 of `zone`, and of every zone with a point within `reach_m` of it along both axes.
    pub fn around(self, zone: ZoneId, reach_m: f64) -> impl Iterator<Item = ZoneId> {
        let rings = (reach_m / self.size_m).ceil() as i32;
        let span = move |centre: i32| centre.saturating_sub(rings)..=centre.saturating_add(rings);
        let world = zone.world;
        span(zone.x).flat_map(move |x| {
            span(zone.z).map(move |z| ZoneId {
                world,
                x,
                z,
                actor: 0,
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_grid_has_a_corner_at_the_origin() {
        let grid = ZoneGrid { size_m: 100.0 };
        let origin = ZoneId::default();
        let expected = ZoneId {
            x: -1,
            z: 1,
            ..origin
        };
        assert_eq!(grid.zone_at(WorldId::MAIN, [-0.01, 100.0]), expected);
        assert!(grid.is_near(origin, [103.0, -4.0], 5.0));
        assert!(!grid.is_near(origin, [103.0, -4.0], 4.9));
        assert_eq!(grid.around(origin, 100.0).count(), 9);
        assert_eq!(grid.around(origin, 101.0).count(), 25);
    }

    #[test]
    fn a_range_selects_every_actor_of_its_squares_in_its_own_world() {
        let grid = ZoneGrid { size_m: 100.0 };
        let mut zones = BTreeMap::new();
        for world in [0, 1, 2].map(WorldId) {
            for square in grid.around(grid.zone_at(world, [0.0; 2]), 300.0) {
                zones.extend([(square, ()), (square.with_actor(1), ())]);
            }
        }
        let squares = grid.squares_between(WorldId(1), [-1.0, 100.0], [150.0, 299.0]);
        assert_eq!(squares.select(&zones).count(), 3 * 2 * 2);
    }
}
