//! A `Fixture` is a closed door, or a platform that has stopped for good. Paths treat it as they do
//! the level.

use crate::object::object_of;
use crate::{Bounds, PlatformPose, Shape, Vec3, World};
use throng_collision::Level;

pub struct Fixture<'a> {
    pub platform: u32,
    pub pose: PlatformPose,
    /// None for one of the level's own platforms.
    pub shape: Option<&'a Shape>,
    level: &'a Level,
}

impl Fixture<'_> {
    pub fn triangles(&self) -> impl Iterator<Item = [Vec3; 3]> {
        let triangles = self.level.triangles(&self.level.bounds()).into_iter();
        triangles.map(|corners| corners.map(|corner| self.pose.to_world(corner)))
    }
}

impl World {
    /// The fixtures that may touch `bounds` at `time_us`.
    #[doc(hidden)]
    pub fn fixtures(&self, bounds: Bounds, time_us: u64) -> impl Iterator<Item = Fixture<'_>> {
        let near = self.movers_near(bounds);
        let fixed =
            near.filter(move |(_, it)| (it.rests_from_us..it.life_us.end).contains(&time_us));
        fixed.map(move |(platform, mover)| Fixture {
            platform,
            pose: mover.pose(time_us),
            shape: object_of(platform).and_then(|id| self.object(id)?.shape_at(time_us)),
            level: &mover.level,
        })
    }

    #[doc(hidden)]
    pub fn is_fixture(&self, platform: u32, time_us: u64) -> bool {
        let mover = self.mover(Some(platform));
        mover.is_some_and(|mover| mover.rests_from_us <= time_us)
    }

    /// The time at which each solid shape of an object stops moving, or is replaced.
    #[doc(hidden)]
    pub fn resting_times_us(&self, object: u32) -> impl Iterator<Item = u64> {
        let movers = self.objects.movers_of(object).iter();
        let times_us = movers.map(|(_, mover)| mover.rests_from_us);
        times_us.filter(|&time_us| time_us < u64::MAX)
    }
}
