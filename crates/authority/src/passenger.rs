//! A passenger makes no moves of its own. Its zone keeps it at its seat, from its carrier's
//! published poses, so the two need not share a zone or a host.

use crate::character::Character;
use crate::stats::MoveStats;
use serde::{Deserialize, Serialize};
use throng_domain::{CharacterId, Duration, EventKind, WorldTime};
use throng_movement::{Mode, PlatformPose, Vec3, World, angle_rad, cast, free_spot_for};
use throng_protocol::{Appearance, Pose, Seat, WorldRef};

/// A passenger gets off once its zone has known nothing of its carrier for this long. It outlasts a
/// failover, and a handoff of both to a zone that has yet to start.
const CARRIER_TIMEOUT: Duration = Duration::from_secs(5);
/// A pose of the carrier may be this old when a passenger sits down.
const MAX_POSE_AGE: Duration = Duration::from_millis(500);
/// The carrier's pose is extrapolated by up to this.
const MAX_GUESS_S: f64 = 0.25;
/// A carrier that is farther than this from where it was has been teleported.
const MAX_STRIDE_M: f64 = 25.0;
/// A passenger gets off this far from its carrier's capsule.
const CLEARANCE_M: f64 = 0.1;

/// Where a carrier is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CarrierPose {
    pub feet: Vec3,
    pub yaw: u16,
    pub radius_m: f64,
}

/// What a passenger has besides the seat in its appearance.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Passenger {
    pub(crate) mode_before: Mode,
    pub(crate) carrier: CarrierPose,
    /// The carrier's poses from before this time are out of date.
    pub(crate) followed_to: WorldTime,
}

impl CarrierPose {
    pub(crate) fn feet_in(self, seat: Seat) -> Vec3 {
        seat.feet(self.feet, angle_rad(self.yaw))
    }
}

impl Character {
    pub fn seat(&self) -> Option<Seat> {
        self.data.appearance.seat
    }

    /// Takes the character to its seat, on a carrier in the world `to`.
    pub(crate) fn sit(
        &mut self,
        world: &World,
        now: WorldTime,
        seat: Seat,
        (to, carrier): (WorldRef, CarrierPose),
        stats: &mut MoveStats,
    ) {
        self.drop_waiting_modes();
        let earlier = self.data.passenger.take();
        let mode = std::mem::replace(&mut self.data.state.mode, Mode::None);
        self.data.passenger = Some(Box::new(Passenger {
            mode_before: earlier.map_or(mode, |earlier| earlier.mode_before),
            carrier,
            followed_to: now - MAX_POSE_AGE,
        }));
        self.data.appearance.seat = Some(seat);
        self.carrier_missed_since = None;
        self.travel(world, now, to, carrier.feet_in(seat).into(), stats);
    }

    /// Ends the character's ride where it is. The caller puts it somewhere.
    pub(crate) fn leave_seat(&mut self) -> Option<(Seat, CarrierPose)> {
        let passenger = self.data.passenger.take()?;
        self.data.state.mode = passenger.mode_before;
        self.is_resting = false;
        Some((self.data.appearance.seat.take()?, passenger.carrier))
    }

    /// Puts a passenger down beside its carrier, or else where that is.
    pub(crate) fn get_off(&mut self, world: &World, now: WorldTime, stats: &mut MoveStats) {
        let Some((seat, carrier)) = self.leave_seat() else {
            return;
        };
        let time_us = now.as_micros();
        let tunables = world.tunables(self.data.state.profile);
        let capsule = tunables.capsule(false);
        let frame = PlatformPose::new(Vec3::ZERO, angle_rad(carrier.yaw));
        let own_side = Vec3::X * 1f64.copysign(seat.offset().x);
        let distance_m = carrier.radius_m + capsule.radius_m + CLEARANCE_M;
        let start = carrier.feet + Vec3::Y * tunables.step_height_m;
        let beside = [own_side, -own_side, Vec3::NEG_Z, Vec3::Z]
            .into_iter()
            .find_map(|side| {
                let way = frame.to_world(side * distance_m);
                let down = Vec3::NEG_Y * 2.0 * tunables.step_height_m;
                let is_clear = cast(world, time_us, capsule, start, way).is_none();
                let floor =
                    cast(world, time_us, capsule, start + way, down).filter(|_| is_clear)?;
                Some(start + way - Vec3::Y * (floor.distance_m - tunables.max_hover_m))
            });
        let feet = free_spot_for(world, time_us, capsule, beside.unwrap_or(carrier.feet))
            .unwrap_or_else(|| self.spawn_spot(world, now));
        self.travel(world, now, self.data.world_ref, feet.into(), stats);
    }

    /// Moves a passenger with its carrier, whose last pose in this zone's scene is `published`. That
    /// comes with its appearance, and with whether it has left the world.
    pub fn follow_carrier(
        &mut self,
        world: &World,
        now: WorldTime,
        published: Option<(&Pose, Appearance, bool)>,
        stats: &mut MoveStats,
    ) {
        let (Some(seat), Some(passenger)) = (self.seat(), &mut self.data.passenger) else {
            return;
        };
        let followed_to_us = passenger.followed_to.as_micros();
        let current = published.filter(|(pose, ..)| pose.stamp.time_us() >= followed_to_us);
        let Some((pose, appearance, is_gone)) = current else {
            self.data.state.velocity = Vec3::ZERO;
            if now >= *self.carrier_missed_since.get_or_insert(now) + CARRIER_TIMEOUT {
                self.lose_carrier(world, now, seat, stats);
            }
            return;
        };
        self.carrier_missed_since = None;
        if let Some(destination) = appearance.left_for {
            passenger.carrier.feet = destination.feet();
            passenger.followed_to = now;
            let feet = passenger.carrier.feet_in(seat);
            return self.travel(world, now, destination.world_ref, feet.into(), stats);
        } else if is_gone || appearance.seat.is_some() {
            return self.lose_carrier(world, now, seat, stats);
        }
        let age_s = pose.age_s(now.as_micros()).clamp(0.0, MAX_GUESS_S);
        passenger.followed_to = WorldTime::from_micros(pose.stamp.time_us());
        passenger.carrier = CarrierPose {
            feet: pose.feet_after(age_s, world, now.as_micros()),
            yaw: u16::from(pose.yaw) << 8,
            radius_m: world.tunables(pose.profile).radius_m,
        };
        let carrier = passenger.carrier;
        self.ride_to(world, now, carrier.feet_in(seat), stats);
        let state = &mut self.data.state;
        state.velocity = pose.velocity();
        if self.data.appearance.is_npc {
            state.time_us = now.as_micros();
            state.yaw = carrier.yaw;
            state.view_yaw = carrier.yaw;
        }
    }

    fn ride_to(&mut self, world: &World, now: WorldTime, feet: Vec3, stats: &mut MoveStats) {
        let start = self.data.state.feet;
        if start.distance(feet) > MAX_STRIDE_M {
            self.travel(world, now, self.data.world_ref, feet.into(), stats);
        } else {
            self.data.state.feet = feet;
            self.history.clear();
            self.sweep_triggers(world, now, start);
        }
    }

    fn lose_carrier(&mut self, world: &World, now: WorldTime, seat: Seat, stats: &mut MoveStats) {
        self.get_off(world, now, stats);
        self.emit(EventKind::Unseated {
            carrier: CharacterId(seat.carrier),
        });
    }
}
