//! A `Solid` is a platform or a closed door, as a server's rigid bodies meet it.

use crate::object::object_of;
use crate::platform::Mover;
use crate::{Bounds, PlatformPose, Vec3, World};
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone)]
pub struct Solid {
    pub platform: u32,
    mover: Arc<Mover>,
}

impl Solid {
    /// None for one of the level's own platforms.
    pub fn object(&self) -> Option<u32> {
        object_of(self.platform)
    }

    /// The world times at which it exists.
    pub fn life_us(&self) -> Range<u64> {
        self.mover.life_us.clone()
    }

    pub fn pose(&self, time_us: u64) -> PlatformPose {
        self.mover.pose(time_us)
    }

    /// A box that holds it at `time_us`.
    pub fn bounds(&self, time_us: u64) -> Bounds {
        let Bounds { min, max } = self.mover.level.bounds();
        let pose = self.pose(time_us);
        let corners = [min, max, min.with_x(max.x), max.with_x(min.x)];
        Bounds::around(corners.map(|corner| pose.to_world(corner)))
    }

    /// In its own frame.
    pub fn triangles(&self) -> Vec<[Vec3; 3]> {
        self.mover.level.triangles(&self.mover.level.bounds())
    }
}

impl World {
    /// The solids that may touch `bounds` at some time.
    #[doc(hidden)]
    pub fn solids(&self, bounds: Bounds) -> impl Iterator<Item = Solid> {
        self.movers_near(bounds).map(|(platform, mover)| Solid {
            platform,
            mover: mover.clone(),
        })
    }

    /// It differs after every change of an object.
    #[doc(hidden)]
    pub fn revision(&self) -> u64 {
        self.revision
    }
}
