//! The floor check finds the ground under a capsule, and keeps the capsule at hover height.

use crate::body::Body;
use crate::obstacle_top::ObstacleTop;
use crate::slide::Contacts;
use crate::surroundings::Hit;
use crate::{FloorContact, FloorProbe, Mode, Vec3};
use throng_collision::Capsule;
use throng_collision::scalar::max;

/// A very thin capsule, swept in place of a ray.
pub const NEEDLE: Capsule = Capsule {
    radius_m: 0.001,
    half_height_m: 0.001,
};
/// How far a capsule on steep ground is slid downhill, to see whether something holds it.
const WEDGE_PROBE_M: f64 = 0.03;
/// Absorbs rounding, so that a step of exactly the step height is climbed.
pub(crate) const HEIGHT_SLACK_M: f64 = 1e-6;

#[derive(Clone, Copy)]
pub(crate) struct Floor {
    /// How far the feet are over their resting place, before the hover gap.
    pub(crate) distance_m: f64,
    pub(crate) normal: Vec3,
    pub(crate) contact_y: f64,
    pub(crate) platform: Option<u32>,
    pub(crate) probe: FloorProbe,
}

impl Floor {
    /// What `capsule` found when it was swept down from `feet` by `reach_m`.
    pub(crate) fn of_hit(hit: &Hit, capsule: Capsule, feet: Vec3, reach_m: f64) -> Self {
        let distance_m = hit.fraction * reach_m;
        let contact_y = feet.y - distance_m + capsule.radius_m * (1.0 - hit.normal.y);
        Self {
            distance_m,
            normal: hit.upward_face,
            contact_y,
            platform: hit.platform,
            probe: FloorProbe::Capsule,
        }
    }

    /// The same contact, counted as the edge of an obstacle with this top.
    pub(crate) fn topped_by(self, top: ObstacleTop) -> Self {
        Self {
            normal: top.normal,
            contact_y: top.y,
            ..self
        }
    }
}

impl Body<'_> {
    /// Whether a contact is within `width_m` of the capsule's side, seen from above.
    fn is_near_side(&self, hit: &Hit, width_m: f64) -> bool {
        hit.normal.with_y(0.0).length() * self.capsule.radius_m > self.capsule.radius_m - width_m
    }

    pub(crate) fn is_on_rim(&self, hit: &Hit) -> bool {
        self.is_near_side(hit, self.tunables.rim_width_m)
    }

    fn thinner_by(&self, width_m: f64) -> Capsule {
        Capsule {
            radius_m: max(self.capsule.radius_m - width_m, NEEDLE.radius_m),
            ..self.capsule
        }
    }

    pub(crate) fn probe_down(&mut self, capsule: Capsule, reach_m: f64) -> Option<(Hit, Floor)> {
        let feet = self.state.feet;
        let hit = self.sweep_shape(capsule, feet, Vec3::NEG_Y * reach_m)?;
        Some((hit, Floor::of_hit(&hit, capsule, feet, reach_m)))
    }

    fn walkable_below(&mut self, capsule: Capsule, reach_m: f64) -> Option<Floor> {
        self.probe_down(capsule, reach_m)
            .map(|(_, floor)| floor)
            .filter(|floor| self.is_walkable(floor.normal))
    }

    /// The ground that would hold the character. A walker looks a whole step down; others only as
    /// far as they hover.
    pub(crate) fn find_floor(&mut self) -> Option<Floor> {
        let tunables = self.tunables;
        let is_walking = self.state.mode == Mode::Walking;
        let reach_m = tunables.max_hover_m
            + if is_walking {
                tunables.step_height_m
            } else {
                0.0
            };
        let (mut hit, mut floor) = self.probe_down(self.capsule, reach_m)?;
        if self.is_on_rim(&hit) {
            (hit, floor) = self.probe_down(self.thinner_by(tunables.rim_width_m), reach_m)?;
            floor.probe = FloorProbe::ThinnerCapsule;
        }
        if !self.is_walkable(floor.normal) {
            // A steep face near its top is the edge of that top, and holds a capsule as low as a
            // sharp edge would.
            let resting = self.state.feet - Vec3::Y * floor.distance_m;
            let hang_m = max(
                self.capsule.radius_m,
                if is_walking {
                    tunables.step_height_m
                } else {
                    0.0
                },
            );
            floor = self
                .obstacle_top(resting, &hit, resting.y + hang_m)
                .map_or(floor, |top| floor.topped_by(top));
        }
        // Without this, hovering would lift a walker over any edge that its lower cap can touch.
        let is_too_high = is_walking && floor.contact_y > self.highest_step_y();
        if self.is_walkable(floor.normal) && !is_too_high {
            return self.can_perch(&hit).then_some(floor);
        }
        let on_axis = self.walkable_below(NEEDLE, reach_m).map(|floor| Floor {
            probe: FloorProbe::Line,
            ..floor
        });
        on_axis.or_else(|| self.wedged_floor(&hit, floor))
    }

    /// The height of the highest step that the character can climb from its floor.
    pub(crate) fn highest_step_y(&self) -> f64 {
        self.state.feet.y
            + self.state.footing.contact_rise_m
            + self.tunables.step_height_m
            + HEIGHT_SLACK_M
    }

    /// Whether the edge that `hit` touches may hold the capsule. See `perch_threshold_m`.
    fn can_perch(&mut self, hit: &Hit) -> bool {
        let tunables = self.tunables;
        if tunables.perch_threshold_m == 0.0 || !self.is_near_side(hit, tunables.perch_threshold_m)
        {
            return true;
        }
        // The reach counts from the edge, which is above the feet of a capsule that hangs over it.
        let edge_rise_m = self.capsule.radius_m * (1.0 - hit.normal.y);
        let reach_m = tunables.step_height_m + tunables.perch_extra_height_m + tunables.max_hover_m
            - edge_rise_m;
        self.walkable_below(
            self.thinner_by(tunables.perch_threshold_m),
            max(reach_m, tunables.max_hover_m),
        )
        .is_some()
    }

    /// Steep faces act as a floor when, together, they leave the capsule no steep way down.
    fn wedged_floor(&mut self, first: &Hit, touched: Floor) -> Option<Floor> {
        let walkable_y = self.tunables.walkable_normal_y;
        let mut feet = self.state.feet - Vec3::Y * touched.distance_m;
        let mut contacts = Contacts::default();
        contacts.push(first.normal);
        // Each slope is a sine, squared. One face alone holds only a capsule that is balanced on
        // its tip.
        for gentle_slope in [
            1e-6,
            1.0 - walkable_y * walkable_y,
            1.0 - walkable_y * walkable_y,
        ] {
            let descent = contacts.slide(Vec3::NEG_Y);
            if descent.length_squared() <= gentle_slope {
                // The capsule rests on the faces, because hovering would let it inch up them.
                let distance_m = touched.distance_m + self.tunables.hover_m();
                return Some(Floor {
                    distance_m,
                    normal: Vec3::Y,
                    probe: FloorProbe::Wedge,
                    ..touched
                });
            }
            contacts.push(
                self.sweep_from(&mut feet, descent.normalize() * WEDGE_PROBE_M)?
                    .normal,
            );
        }
        None
    }

    /// Starts or continues walking on `floor`, at hover height.
    pub(crate) fn stand_on(&mut self, floor: Floor) {
        let tunables = self.tunables;
        if !(tunables.min_hover_m..=tunables.max_hover_m).contains(&floor.distance_m) {
            self.advance(Vec3::Y * (tunables.hover_m() - floor.distance_m));
        }
        self.state.platform = floor.platform;
        let was_walking = self.state.mode == Mode::Walking;
        self.state.mode = Mode::Walking;
        if !was_walking {
            // A walker's velocity is relative to what it stands on.
            self.state.velocity -= self.platform_velocity();
        }
        self.state.velocity.y = 0.0;
        self.state.jumps = 0;
        self.events.floor_probe = Some(floor.probe);
        self.state.footing = FloorContact {
            normal: floor.normal,
            contact_rise_m: floor.contact_y - self.state.feet.y,
        };
    }

    pub(crate) fn keep_to_floor(&mut self) {
        match self.find_floor() {
            Some(floor) => self.stand_on(floor),
            None => self.enter(Mode::Falling),
        }
    }
}
