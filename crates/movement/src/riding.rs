//! A platform carries and turns the character that rides it.

use crate::body::Body;
use crate::input::angle_steps;
use crate::object::object_of;
use crate::platform::Mover;
use crate::{Bounds, Input, Mode, State, Vec3, World};
use std::ops::Range;

/// A character in the air is shown relative to the platform that it left, until it is this far
/// beyond the platform's edge.
const RIDE_MARGIN_M: f64 = 8.0;
/// An object's next shape keeps the riders of the last if it starts this near to where that ended.
const SAME_PLACE_M: f64 = 0.001;

/// A character's place and velocity relative to a platform.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ride {
    pub platform: u32,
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

    /// Renumbers a state that was saved under another level or other settings: finds its platform
    /// again, and releases its ability flags.
    #[doc(hidden)]
    pub fn adapt_to(&mut self, world: &World) {
        self.held_flags &= Input::JUMP | Input::CROUCH;
        self.find_platform_again(world);
    }

    /// Another version of a level may number its platforms in another order.
    #[doc(hidden)]
    pub fn find_platform_again(&mut self, world: &World) {
        // An object's platform numbers come from its id, and stay.
        if let Some(saved) = self
            .platform
            .filter(|&platform| object_of(platform).is_none())
        {
            let mut platforms = std::iter::once(saved).chain(0..world.platform_count().into());
            self.platform = platforms.find(|&platform| self.is_at_platform(world, platform));
        }
    }

    fn is_at_platform(&self, world: &World, platform: u32) -> bool {
        let Some(mover) = world.mover(Some(platform)) else {
            return false;
        };
        let tunables = world.tunables(self.profile);
        let reach = mover
            .level
            .bounds()
            .grown(Vec3::splat(tunables.radius_m + tunables.max_hover_m));
        reach.touches(&Bounds::around([mover
            .pose(self.time_us)
            .to_local(self.feet)]))
    }
}

impl World {
    /// Where a point that rides `platform` gets to during `span_us`.
    #[doc(hidden)]
    pub fn carried(&self, platform: Option<u32>, point: Vec3, span_us: Range<u64>) -> Vec3 {
        self.mover(platform).map_or(point, |mover| {
            let local = mover.pose(span_us.start).to_local(point);
            mover.pose(span_us.end).to_world(local)
        })
    }

    /// The platform that goes on from where `platform` ends, as when a lift is sent to a floor.
    fn successor_of(&self, platform: u32, mover: &Mover) -> Option<u32> {
        let end_us = mover.life_us.end;
        let mut siblings = self.objects.movers_of(object_of(platform)?).iter();
        let (successor, next) = siblings.find(|(_, next)| next.life_us.start == end_us)?;
        let gap_m = next.pose(end_us).pivot.distance(mover.pose(end_us).pivot);
        (gap_m <= SAME_PLACE_M).then_some(*successor)
    }
}

impl Body<'_> {
    /// The velocity of the character's platform at the character's feet. Zero for a proxy, whose
    /// velocity stays relative to the platform in every mode.
    pub(crate) fn platform_velocity(&self) -> Vec3 {
        let mover = self
            .surroundings
            .world
            .mover(self.state.platform)
            .filter(|_| !self.is_proxy);
        mover.map_or(Vec3::ZERO, |mover| {
            mover.velocity(self.state.feet, self.state.time_us)
        })
    }

    /// Moves the character as its platform has moved since `from_us`. Returns the turn, in
    /// 65,536ths.
    pub(crate) fn follow_platform(&mut self, mut from_us: u64) -> u16 {
        let world = self.surroundings.world;
        let now_us = self.state.time_us;
        let mut turned = 0u16;
        while let Some(platform) = self.state.platform
            && let Some(mover) = world.mover(Some(platform))
        {
            if mover.life_us.contains(&now_us) {
                return turned.wrapping_add(self.ride(mover, from_us, now_us));
            }
            let has_ended = mover.life_us.end <= now_us;
            let Some(successor) = world.successor_of(platform, mover).filter(|_| has_ended) else {
                break;
            };
            self.state.platform = Some(successor);
            turned = turned.wrapping_add(self.ride(mover, from_us, mover.life_us.end));
            from_us = mover.life_us.end;
        }
        self.state.platform = None;
        turned
    }

    fn ride(&mut self, mover: &Mover, from_us: u64, to_us: u64) -> u16 {
        let from = mover.pose(from_us);
        let to = mover.pose(to_us);
        let local = from.to_local(self.state.feet);
        if self.state.mode != Mode::Walking && !self.is_proxy {
            let is_near = mover
                .level
                .bounds()
                .grown(Vec3::splat(RIDE_MARGIN_M))
                .touches(&Bounds::around([local]));
            if !is_near {
                self.state.platform = None;
            }
            return 0;
        }
        self.surroundings.ignored = self.state.platform;
        self.state.feet = self.slid_from(self.state.feet, to.to_world(local) - self.state.feet);
        self.surroundings.ignored = None;
        self.state.footing.normal = to.turn(from.unturn(self.state.footing.normal));
        angle_steps(to.yaw_rad).wrapping_sub(angle_steps(from.yaw_rad))
    }
}
