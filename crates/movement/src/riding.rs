//! Being carried by a platform.

use crate::body::Body;
use crate::input::angle_steps;
use crate::{Mode, State, Vec3, World};

/// A character in the air is shown relative to the platform that it left, until it is this far beyond its edge.
const ESCORT_M: f64 = 8.0;

/// A character's place and velocity relative to a platform.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ride {
    pub platform: u16,
    /// In the platform's own frame.
    pub feet: Vec3,
    /// In world axes.
    pub velocity: Vec3,
}

impl State {
    pub fn ride(&self, world: &World) -> Option<Ride> {
        let (platform, mover) = self.platform.zip(world.mover(self.platform))?;
        let inherited = if self.mode == Mode::Walking {
            Vec3::ZERO
        } else {
            mover.velocity(self.feet, self.time_us)
        };
        Some(Ride {
            platform,
            feet: mover.pose(self.time_us).to_local(self.feet),
            velocity: self.velocity - inherited,
        })
    }
}

impl Body<'_> {
    /// Of the character's platform, where the character is. A proxy's velocity is relative to it throughout.
    pub(crate) fn platform_velocity(&self) -> Vec3 {
        let mover = self
            .around
            .world
            .mover(self.state.platform)
            .filter(|_| !self.is_proxy);
        mover.map_or(Vec3::ZERO, |mover| {
            mover.velocity(self.state.feet, self.state.time_us)
        })
    }

    /// Moves the character as its platform has moved since `from_us`. Returns the turn, in 65,536ths.
    pub(crate) fn follow_platform(&mut self, from_us: u64) -> u16 {
        let mover = self.around.world.mover(self.state.platform);
        let Some(mover) = mover.filter(|mover| mover.life_us.contains(&self.state.time_us)) else {
            self.state.platform = None;
            return 0;
        };
        let (from, to) = (mover.pose(from_us), mover.pose(self.state.time_us));
        let local = from.to_local(self.state.feet);
        if self.state.mode != Mode::Walking && !self.is_proxy {
            let is_near = mover
                .level
                .bounds()
                .grown(Vec3::splat(ESCORT_M))
                .touches(&crate::Bounds::around([local]));
            self.state.platform.take_if(|_| !is_near);
            return 0;
        }
        self.around.ignored = self.state.platform;
        self.state.feet = self.slid_from(self.state.feet, to.to_world(local) - self.state.feet);
        self.around.ignored = None;
        self.state.footing.normal = to.turn(from.unturn(self.state.footing.normal));
        angle_steps(to.yaw_rad).wrapping_sub(angle_steps(from.yaw_rad))
    }
}
