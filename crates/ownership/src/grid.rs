use crate::ZoneId;

/// Squares on the ground plane, with a corner at the origin. Points are `[x, z]` in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ZoneGrid {
    pub size_m: f64,
}

impl ZoneGrid {
    pub fn zone_at(self, world: u32, point: [f64; 2]) -> ZoneId {
        let [x, z] = point.map(|axis| (axis / self.size_m).floor() as i32);
        ZoneId {
            world,
            x,
            z,
            actor: 0,
        }
    }

    /// The corner with the least x and z.
    pub fn corner(self, zone: ZoneId) -> [f64; 2] {
        [zone.x, zone.z].map(|index| f64::from(index) * self.size_m)
    }

    /// Whether `point` is in `zone` or within `reach_m` of it.
    pub fn is_near(self, zone: ZoneId, point: [f64; 2], reach_m: f64) -> bool {
        let corner = self.corner(zone);
        let [x, z] = [0, 1].map(|axis| {
            (corner[axis] - point[axis])
                .max(point[axis] - corner[axis] - self.size_m)
                .max(0.0)
        });
        x * x + z * z <= reach_m * reach_m
    }

    /// The first actors of `zone` and of every zone that has a point within `reach_m` of it along both axes.
    pub fn around(self, zone: ZoneId, reach_m: f64) -> impl Iterator<Item = ZoneId> {
        let rings = (reach_m / self.size_m).ceil() as i32;
        let span = move |centre: i32| centre.saturating_sub(rings)..=centre.saturating_add(rings);
        span(zone.x).flat_map(move |x| {
            span(zone.z).map(move |z| ZoneId {
                x,
                z,
                actor: 0,
                ..zone
            })
        })
    }
}
