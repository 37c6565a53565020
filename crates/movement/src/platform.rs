//! Moving platforms follow a timetable. A platform's pose is a function of world time, so poses are
//! never sent over the network.

use crate::course::Course;
use crate::extent::is_in_range;
use crate::{Bounds, Vec3};
use serde::{Deserialize, Serialize};
use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::Arc;
use throng_collision::{Geometry, GeometryError, Level, Mesh, WORLD_EXTENT_M};

pub(crate) const MAX_PLATFORMS: usize = 4096;
const MAX_WAYPOINTS: usize = 1024;
/// A rider's position is sent in centimetres from the pivot, in 16 bits, which limits a platform's
/// size.
const MAX_REACH_M: f64 = 250.0;
const MAX_SPEED_M_S: f64 = 100.0;
const MAX_TURN_DEG_S: f64 = 720.0;
const MAX_PAUSE_S: f64 = 86_400.0;
/// A platform's velocity is measured over this span.
const VELOCITY_SPAN_US: u64 = 1_000;

/// A rigid shape that travels through waypoints and turns about the vertical.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Platform {
    /// The shape, with its pivot at the origin.
    pub mesh: Mesh,
    /// The pivot travels through these in straight lines. With only one waypoint, it stays there.
    pub waypoints: Vec<Vec3>,
    pub speed_m_s: f64,
    /// How long the platform stops at each waypoint.
    pub pause_s: f64,
    /// From the last waypoint it goes straight to the first, instead of back the way that it came.
    pub is_loop: bool,
    /// Anticlockwise, seen from above.
    pub turn_deg_s: f64,
    /// How far ahead of its timetable it runs, to stagger platforms that share a route.
    pub phase_s: f64,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum PlatformError {
    #[error("it needs 1 to {MAX_WAYPOINTS} waypoints, each within ±{WORLD_EXTENT_M} m")]
    Waypoints,
    #[error("its speed must be from 0.001 to {MAX_SPEED_M_S} m/s")]
    Speed,
    #[error("it may turn at up to {MAX_TURN_DEG_S} degrees a second, and at no less than 0.001")]
    Turn,
    #[error("its pause and its phase must each be from 0 to {MAX_PAUSE_S} s")]
    Pause,
    #[error("it reaches {0:.0} m from its pivot, and the limit is {MAX_REACH_M} m")]
    Reach(f64),
    #[error(transparent)]
    Geometry(#[from] GeometryError),
}

/// Where a platform is at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PlatformPose {
    pub pivot: Vec3,
    /// About +Y, from 0 to a full turn.
    pub yaw_rad: f64,
    sin: f64,
    cos: f64,
}

impl PlatformPose {
    #[doc(hidden)]
    pub fn new(pivot: Vec3, yaw_rad: f64) -> Self {
        let (sin, cos) = libm::sincos(yaw_rad);
        Self {
            pivot,
            yaw_rad,
            sin,
            cos,
        }
    }

    pub(crate) fn turn(&self, local: Vec3) -> Vec3 {
        Vec3::new(
            local.x * self.cos + local.z * self.sin,
            local.y,
            local.z * self.cos - local.x * self.sin,
        )
    }

    pub(crate) fn unturn(&self, vector: Vec3) -> Vec3 {
        Self {
            sin: -self.sin,
            ..*self
        }
        .turn(vector)
    }

    pub fn to_world(&self, local: Vec3) -> Vec3 {
        self.pivot + self.turn(local)
    }

    pub fn to_local(&self, point: Vec3) -> Vec3 {
        self.unturn(point - self.pivot)
    }
}

/// One part of a timetable: a stop at `from`, then the trip to `to`. Times count from the start of
/// the cycle.
struct Leg {
    from: Vec3,
    to: Vec3,
    leaves_us: u64,
    arrives_us: u64,
}

/// A platform that is ready for collision queries. An upright capsule is the same at any yaw, so
/// queries run in the platform's own frame.
pub(crate) struct Mover {
    pub(crate) level: Arc<Level>,
    /// A box that contains the platform at all times.
    pub(crate) range: Bounds,
    /// The world times at which the platform exists. Its timetable counts from the first.
    pub(crate) life_us: Range<u64>,
    /// No part of the platform ever moves faster.
    pub(crate) top_speed_m_s: f64,
    /// The world time from which the platform stands still for good.
    pub(crate) rests_from_us: u64,
    legs: Vec<Leg>,
    /// The timetable stops at this point of its first cycle.
    last_us: u64,
    phase_us: u64,
    /// Negative for clockwise, and zero for none. Whole periods keep the pose exact however large
    /// the time is.
    turn_period_us: i64,
    /// Its yaw as its life begins. None if its mesh has been turned by that instead.
    pub(crate) start_yaw_rad: Option<f64>,
    /// It replaces the timetable of a steered platform.
    course: Option<Course>,
}

fn extent_of(level: &Level) -> Vec3 {
    level.bounds().min.abs().max(level.bounds().max.abs())
}

/// Makes a platform's shape ready for collision queries.
pub(crate) fn level_of(mesh: Mesh) -> Result<Arc<Level>, PlatformError> {
    let level = Level::new(Geometry {
        meshes: vec![mesh],
        terrains: vec![],
    })?;
    let reach_m = extent_of(&level).length();
    if reach_m > MAX_REACH_M {
        return Err(PlatformError::Reach(reach_m));
    }
    Ok(Arc::new(level))
}

/// The box around a shape with this `extent`, at any yaw, while its pivot is within `pivots`.
fn range_of(pivots: Bounds, extent: Vec3) -> Bounds {
    pivots.grown(Vec3::splat(extent.with_y(0.0).length()).with_y(extent.y))
}

fn microseconds(seconds: f64) -> u64 {
    libm::round(seconds * 1e6) as u64
}

impl Mover {
    pub(crate) fn new(platform: Platform) -> Result<Self, PlatformError> {
        Self::with_shape(platform, None)
    }

    /// A `deck` takes the place of the platform's mesh.
    pub(crate) fn with_shape(
        platform: Platform,
        deck: Option<Arc<Level>>,
    ) -> Result<Self, PlatformError> {
        let Platform {
            mesh,
            mut waypoints,
            speed_m_s,
            pause_s,
            is_loop,
            turn_deg_s,
            phase_s,
        } = platform;
        let are_in_range = waypoints.iter().copied().all(is_in_range);
        if !(1..=MAX_WAYPOINTS).contains(&waypoints.len()) || !are_in_range {
            return Err(PlatformError::Waypoints);
        } else if waypoints.len() > 1 && !(0.001..=MAX_SPEED_M_S).contains(&speed_m_s) {
            return Err(PlatformError::Speed);
        } else if turn_deg_s != 0.0 && !(0.001..=MAX_TURN_DEG_S).contains(&turn_deg_s.abs()) {
            return Err(PlatformError::Turn);
        } else if ![pause_s, phase_s]
            .iter()
            .all(|time_s| (0.0..=MAX_PAUSE_S).contains(time_s))
        {
            return Err(PlatformError::Pause);
        }
        let level = deck.map_or_else(|| level_of(mesh), Ok)?;
        let extent = extent_of(&level);
        let range = range_of(Bounds::around(waypoints.clone()), extent);
        let travel_m_s = if waypoints.len() > 1 { speed_m_s } else { 0.0 };
        let top_speed_m_s =
            travel_m_s + turn_deg_s.abs() / 360.0 * TAU * extent.with_y(0.0).length();

        let back = if is_loop || waypoints.len() == 1 {
            &waypoints[..1]
        } else {
            &waypoints[..waypoints.len() - 1]
        };
        waypoints.extend(back.iter().rev().copied().collect::<Vec<_>>());
        let mut arrives_us = 0;
        let mut legs = Vec::with_capacity(waypoints.len() - 1);
        for ends in waypoints.windows(2) {
            let leaves_us = arrives_us + microseconds(pause_s);
            let length_m = ends[0].distance(ends[1]);
            let trip_us = if length_m > 0.0 {
                microseconds(length_m / speed_m_s).max(1)
            } else {
                1
            };
            arrives_us = leaves_us + trip_us;
            legs.push(Leg {
                from: ends[0],
                to: ends[1],
                leaves_us,
                arrives_us,
            });
        }
        let turn_period_us = if turn_deg_s == 0.0 {
            0
        } else {
            libm::round(360e6 / turn_deg_s) as i64
        };
        let phase_us = microseconds(phase_s);
        Ok(Self {
            level,
            range,
            life_us: 0..u64::MAX,
            top_speed_m_s,
            rests_from_us: if top_speed_m_s > 0.0 { u64::MAX } else { 0 },
            legs,
            last_us: u64::MAX,
            phase_us,
            turn_period_us,
            start_yaw_rad: None,
            course: None,
        })
    }

    /// Has the platform stay where it is after this many trips.
    pub(crate) fn stop_after(&mut self, trips: usize) {
        if let Some(last) = self.legs[..trips].last() {
            self.last_us = last.arrives_us;
            if self.turn_period_us == 0 {
                self.rests_from_us = last.arrives_us;
            }
        }
    }

    pub(crate) fn follow(&mut self, course: Course) {
        let extent = extent_of(&self.level);
        self.range = range_of(course.range(), extent);
        self.top_speed_m_s = course.top_speed_m_s(extent.with_y(0.0).length());
        self.rests_from_us = course.rests_from_us();
        self.course = Some(course);
    }

    pub(crate) fn moves(&self) -> bool {
        self.top_speed_m_s > 0.0
    }

    pub(crate) fn during(self, life_us: Range<u64>) -> Self {
        Self {
            rests_from_us: (self.rests_from_us.saturating_add(life_us.start)).min(life_us.end),
            life_us,
            ..self
        }
    }

    pub(crate) fn pose(&self, time_us: u64) -> PlatformPose {
        let time_us = time_us
            .saturating_sub(self.life_us.start)
            .wrapping_add(self.phase_us);
        if let Some(course) = &self.course {
            return course.pose(time_us);
        }
        let in_cycle_us = time_us.min(self.last_us) % self.legs[self.legs.len() - 1].arrives_us;
        let leg = &self.legs[self
            .legs
            .partition_point(|leg| leg.arrives_us <= in_cycle_us)];
        let along = in_cycle_us.saturating_sub(leg.leaves_us) as f64
            / (leg.arrives_us - leg.leaves_us) as f64;
        let period_us = self.turn_period_us.unsigned_abs();
        let turns = time_us
            .checked_rem(period_us)
            .map_or(0.0, |in_turn_us| in_turn_us as f64 / period_us as f64);
        let yaw_rad = TAU
            * if self.turn_period_us < 0 {
                1.0 - turns
            } else {
                turns
            };
        let yaw_rad = self
            .start_yaw_rad
            .map_or(yaw_rad, |start_rad| (start_rad + yaw_rad).rem_euclid(TAU));
        PlatformPose::new(leg.from + (leg.to - leg.from) * along, yaw_rad)
    }

    /// The velocity of the part of the platform that is at `point`.
    pub(crate) fn velocity(&self, point: Vec3, time_us: u64) -> Vec3 {
        let earlier = self
            .pose(time_us.wrapping_sub(VELOCITY_SPAN_US))
            .to_world(self.pose(time_us).to_local(point));
        (point - earlier) * (1e6 / VELOCITY_SPAN_US as f64)
    }
}
