//! A `Situation` is all that an NPC knows when it decides one move, and a `Drive` is its decision.

use super::crowd::{Chasing, Crowd};
use crate::contact::ContactHistory;
use throng_domain::{CharacterId, EventKind, WorldTime};
use throng_movement::{
    Cache, Effect, Mode, NEEDLE, State, Tunables, Vec3, World, cast, cast_nearby,
    highest_swimming_y,
};
use throng_navigation::{Disc, Vec2, avoid, ground, raised};
use throng_protocol::Pose;

/// A walker has reached a goal that is up to this far above or below it, since waypoints seldom
/// have the ground's height.
const HEIGHT_SLACK_M: f64 = 3.0;
/// An NPC steers round those within this, plus what it covers in [`LOOK_AHEAD_S`].
const PERSONAL_SPACE_M: f64 = 1.0;
const LOOK_AHEAD_S: f64 = 0.8;
const MAX_LOOK_AHEAD_M: f64 = 5.0;
const MAX_AVOIDED: usize = 10;
/// It does not step aside towards a wall that it would meet within this time.
const WALL_PROBE_S: f64 = 0.2;
/// A line of sight up to this long is among the triangles that the NPC has cached.
const NEARBY_M: f64 = 2.5;

/// What a zone tells its NPCs about the other characters.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub pose_of: &'a dyn Fn(CharacterId) -> Option<Pose>,
    pub chasing: &'a dyn Fn(CharacterId) -> Chasing,
    pub crowd: &'a Crowd,
    /// None in a world where nobody pushes or blocks.
    pub contacts: Option<&'a ContactHistory>,
}

impl<'a> Surroundings<'a> {
    /// For an NPC that is alone. `crowd` is empty.
    pub fn nobody(crowd: &'a Crowd) -> Self {
        Self {
            pose_of: &|_| None,
            contacts: None,
            chasing: &|_| Chasing::Nobody,
            crowd,
        }
    }
}

pub(super) struct Situation<'a> {
    pub(super) id: CharacterId,
    pub(super) team: u32,
    pub(super) world: &'a World,
    pub(super) state: &'a State,
    pub(super) cache: &'a mut Cache,
    pub(super) others: Surroundings<'a>,
    /// The end of the move.
    pub(super) now: WorldTime,
    pub(super) step_s: f64,
    pub(super) events: &'a mut Vec<(EventKind, Vec3)>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Drive {
    /// The NPC heads along this, and slows so as not to go beyond its end.
    pub(super) way: Vec3,
    pub(super) speed_m_s: f64,
    pub(super) jumps: bool,
    pub(super) effect: Option<Effect>,
    /// With this, it takes no step that ends in a fall below this height, or in a forbidden area.
    pub(super) lowest_y: Option<f64>,
}

impl Drive {
    pub(super) fn along(way: Vec3, speed_m_s: f64) -> Self {
        Self {
            way,
            speed_m_s,
            ..Self::default()
        }
    }
}

pub(super) fn top_speed_m_s(world: &World, state: &State) -> f64 {
    let tunables = world.tunables(state.profile);
    match state.mode {
        Mode::Swimming => tunables.swim_speed_m_s,
        Mode::Flying => tunables.fly_speed_m_s,
        _ => tunables.walk_speed_m_s,
    }
}

/// The NPC's centre, and the way from there to that of `target`.
pub(super) fn sight_line(world: &World, state: &State, target: &Pose) -> (Vec3, Vec3) {
    let centre = |feet: Vec3, profile: u8, is_crouched: bool| {
        feet + Vec3::Y * world.tunables(profile).capsule(is_crouched).half_height_m
    };
    let from = centre(state.feet, state.profile, state.is_crouched);
    let to = centre(target.feet(), target.profile, target.is_crouched);
    (from, to - from)
}

impl Situation<'_> {
    pub(super) fn emit(&mut self, event: EventKind) {
        self.events.push((event, self.state.feet));
    }

    pub(super) fn tunables(&self) -> &Tunables {
        self.world.tunables(self.state.profile)
    }

    /// As much of `speed_m_s` as the NPC has.
    pub(super) fn pace_m_s(&self, speed_m_s: f64) -> f64 {
        speed_m_s.min(top_speed_m_s(self.world, self.state))
    }

    /// Whether it stands or swims, and so can set off wherever it likes.
    pub(super) fn has_footing(&self) -> bool {
        matches!(self.state.mode, Mode::Walking | Mode::Swimming)
    }

    pub(super) fn is_on_moving_platform(&self) -> bool {
        let platform = self.state.platform;
        platform.is_some_and(|platform| !self.world.is_fixture(platform, self.now.as_micros()))
    }

    /// The straight way to `goal`, as far as the NPC can rise or sink towards it.
    pub(super) fn way_to(&mut self, goal: Vec3) -> Vec3 {
        let y = match self.state.mode {
            Mode::Walking | Mode::Falling => self.state.feet.y,
            Mode::Swimming => highest_swimming_y(self.world, self.cache, self.state, goal.y)
                .map_or(goal.y, |surface_y| surface_y.min(goal.y)),
            _ => goal.y,
        };
        goal.with_y(y) - self.state.feet
    }

    pub(super) fn is_within(&mut self, goal: Vec3, radius_m: f64) -> bool {
        self.way_to(goal).length() <= radius_m
            && (goal.y - self.state.feet.y).abs() <= radius_m + HEIGHT_SLACK_M
    }

    fn is_clear(&mut self, from: Vec3, way: Vec3) -> bool {
        let time_us = self.now.as_micros();
        if way.length() <= NEARBY_M {
            cast_nearby(self.world, self.cache, time_us, NEEDLE, from, way).is_none()
        } else {
            cast(self.world, time_us, NEEDLE, from, way).is_none()
        }
    }

    pub(super) fn sees(&mut self, target: &Pose) -> bool {
        let (from, way) = sight_line(self.world, self.state, target);
        self.is_clear(from, way)
    }

    /// Whether nothing is in the way of the NPC's centre, were its feet to go straight to `goal`.
    pub(super) fn has_clear_line_to(&mut self, goal: Vec3) -> bool {
        let from = self.state.feet + Vec3::Y * self.tunables().half_height_m;
        self.is_clear(from, goal - self.state.feet)
    }

    /// Whether the NPC could go from `from` to `to` at its present height, and not touch a wall.
    pub(super) fn has_room_at(&mut self, from: Vec2, to: Vec2) -> bool {
        let tunables = self.tunables();
        let reach = to - from + (to - from).normalize_or_zero() * tunables.radius_m;
        let centre = raised(from, self.state.feet.y + tunables.half_height_m);
        self.is_clear(centre, raised(reach, 0.0))
    }

    /// The others within `radius_m` who are on the NPC's floor, but for `ignored`.
    pub(super) fn neighbours(&self, radius_m: f64, ignored: Option<CharacterId>) -> Vec<Disc> {
        let feet = self.state.feet;
        let height_m = 2.0 * self.tunables().half_height_m;
        let mut discs = Vec::with_capacity(2 * MAX_AVOIDED);
        let mut note = |other: &super::Neighbour| {
            let is_other = other.id() != self.id && Some(other.id()) != ignored;
            if is_other && (other.y - feet.y).abs() < height_m {
                discs.push(other.disc_at(self.state.time_us));
            }
        };
        let crowd = self.others.crowd;
        crowd.npcs_within(feet, radius_m, &mut note);
        crowd.players_within(feet, radius_m, self.team, &mut note);
        discs
    }

    /// Bends `drive` round the others, but for `ignored`.
    pub(super) fn give_way(&mut self, drive: Drive, ignored: Option<CharacterId>) -> Drive {
        let length_m = ground(drive.way).length();
        let speed_m_s = self
            .pace_m_s(drive.speed_m_s)
            .min(length_m / (2.0 * self.step_s));
        let wanted = ground(drive.way).normalize_or_zero() * speed_m_s;
        let own = Disc {
            id: self.id.0,
            centre: ground(self.state.feet),
            velocity: ground(self.state.velocity),
            radius_m: self.tunables().radius_m,
        };
        // Whoever stands beyond the end of the way is not in it.
        let ahead_m = (speed_m_s * LOOK_AHEAD_S).min(MAX_LOOK_AHEAD_M);
        let radius_m = 2.0 * own.radius_m + (PERSONAL_SPACE_M + ahead_m).min(length_m);
        let mut others = self.neighbours(radius_m, ignored);
        if others.len() > MAX_AVOIDED {
            let distance_m2 = |other: &Disc| {
                let soon = other.centre + (other.velocity - wanted) * WALL_PROBE_S;
                soon.distance_squared(own.centre)
                    .min(other.centre.distance_squared(own.centre))
            };
            others.select_nth_unstable_by(MAX_AVOIDED, |a, b| {
                distance_m2(a).total_cmp(&distance_m2(b))
            });
            others.truncate(MAX_AVOIDED);
        }
        let velocity = avoid(&own, wanted, &others, |it| {
            self.has_room_at(own.centre, own.centre + it * WALL_PROBE_S)
        });
        if velocity == wanted {
            return drive;
        }
        Drive {
            way: raised(velocity.normalize_or_zero() * length_m, drive.way.y),
            speed_m_s: velocity.length(),
            ..drive
        }
    }
}
