//! A move's blockers are round walls, with no top to stand on.

use crate::Vec3;
use crate::body::Body;
use crate::contact::{CharacterContacts, DEEP_SHARE};
use crate::surroundings::Hit;
use throng_collision::scalar::max;

/// A character stops this short of a blocker, so that rounding leaves no overlap.
const SKIN_M: f64 = 0.001;
/// A motion that enters a wall by less than this share of its length runs along it.
const GRAZING_SHARE: f64 = 1e-9;

/// The circle on the ground that the character's own axis must stay out of.
#[derive(Clone, Copy)]
pub(crate) struct RoundWall {
    centre: Vec3,
    radius_m: f64,
}

impl RoundWall {
    fn offset_of(&self, feet: Vec3) -> Vec3 {
        (feet - self.centre).with_y(0.0)
    }

    /// From inside the wall, only a motion that goes deeper hits it.
    pub(crate) fn sweep(&self, feet: Vec3, delta: Vec3) -> Option<Hit> {
        let offset = self.offset_of(feet);
        let stride = delta.with_y(0.0);
        let approach = -offset.dot(stride);
        if approach <= GRAZING_SHARE * offset.length() * stride.length() {
            return None;
        }
        let outside = offset.length_squared() - self.radius_m * self.radius_m;
        let discriminant = approach * approach - stride.length_squared() * outside;
        if discriminant <= 0.0 {
            return None;
        }
        let fraction = max(
            (approach - discriminant.sqrt()) / stride.length_squared(),
            0.0,
        );
        let normal = (offset + stride * fraction).normalize_or_zero();
        (fraction < 1.0).then_some(Hit {
            fraction,
            normal,
            upward_face: normal,
            opposed_face: normal,
            platform: None,
        })
    }
}

impl Body<'_> {
    /// Puts up the move's blockers, and applies its push.
    pub(crate) fn meet_characters(&mut self, contacts: &CharacterContacts, duration_s: f64) {
        if contacts.blockers[0].is_some() {
            self.surroundings.blockers = self.walls_of(contacts);
        }
        if contacts.is_pushed() {
            self.drift(contacts.push_m_s() * duration_s);
        }
    }

    /// Leaves out the blockers that could trap the character: those that it is deep in, and any
    /// that it is wedged between.
    fn walls_of(&self, contacts: &CharacterContacts) -> Vec<RoundWall> {
        let world = self.surroundings.world;
        let feet = self.state.feet;
        let mut walls = Vec::from_iter(contacts.blockers().map(|blocker| RoundWall {
            centre: blocker.feet(),
            radius_m: self.capsule.radius_m + blocker.capsule(world).radius_m + SKIN_M,
        }));
        let depth_m = |wall: &RoundWall| wall.radius_m - wall.offset_of(feet).length();
        walls.retain(|wall| depth_m(wall) <= DEEP_SHARE * wall.radius_m);
        let is_overlapped = |wall: &RoundWall| depth_m(wall) > 2.0 * SKIN_M;
        if walls.iter().filter(|wall| is_overlapped(wall)).count() > 1 {
            walls.retain(|wall| !is_overlapped(wall));
        }
        walls
    }
}
