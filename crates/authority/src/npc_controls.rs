//! These methods turn an NPC's steering into the controls of one move, as a player would work them.

use crate::character::Character;
use crate::steering::{Facing, SteeringOutput};
use throng_domain::{CharacterId, EventKind, WorldTime};
use throng_movement::{Effect, Input, Mode, NEEDLE, State, Vec3, World, cast, highest_swimming_y};
use throng_protocol::Pose;

/// A direction with less than this along the ground says nothing about yaw.
const LEAST_HEADING_M: f64 = 0.01;
/// The step ignores a request for more.
const MAX_REQUEST_M_S: f64 = 500.0;

pub(crate) struct Controls {
    pub(crate) input: Input,
    /// Air and water have too little grip for an input to turn or stop with, so a flyer or a
    /// swimmer asks for its velocity.
    pub(crate) request: Option<Effect>,
}

/// The NPC's centre, and the way from there to that of `target`.
fn sight_line(world: &World, state: &State, target: &Pose) -> (Vec3, Vec3) {
    let centre = |feet: Vec3, profile: u8, is_crouched: bool| {
        feet + Vec3::Y * world.tunables(profile).capsule(is_crouched).half_height_m
    };
    let from = centre(state.feet, state.profile, state.is_crouched);
    let to = centre(target.feet(), target.profile, target.is_crouched);
    (from, to - from)
}

fn top_speed_m_s(world: &World, state: &State) -> f64 {
    let tunables = world.tunables(state.profile);
    match state.mode {
        Mode::Swimming => tunables.swim_speed_m_s,
        Mode::Flying => tunables.fly_speed_m_s,
        _ => tunables.walk_speed_m_s,
    }
}

fn is_afloat(state: &State) -> bool {
    matches!(state.mode, Mode::Flying | Mode::Swimming)
}

fn request(velocity: Vec3) -> Option<Effect> {
    Some(Effect::RequestVelocity {
        velocity,
        is_immediate: false,
    })
}

impl Controls {
    fn neutral(state: &State) -> Self {
        Self {
            input: state.neutral_input(),
            request: None,
        }
    }

    fn look_along(&mut self, way: Vec3) {
        let heading_m = way.with_y(0.0).length();
        let looking = self
            .input
            .looking(way.x.atan2(way.z), way.y.atan2(heading_m));
        self.input.pitch = looking.pitch;
        if heading_m >= LEAST_HEADING_M {
            self.input.yaw = looking.yaw;
        }
    }

    fn approach(&mut self, world: &World, state: &State, way: Vec3, speed_m_s: f64, step_s: f64) {
        // The NPC slows down rather than overshoot, or it could circle a goal for ever.
        let speed_m_s = speed_m_s.min(way.length() / (2.0 * step_s));
        let top_m_s = top_speed_m_s(world, state);
        let heading = way.normalize_or_zero();
        self.input.direction = Input::towards(heading * (speed_m_s / top_m_s).min(1.0)).direction;
        if is_afloat(state) {
            self.request = request(heading * speed_m_s.min(MAX_REQUEST_M_S));
        }
        self.look_along(way);
    }

    fn brake(&mut self, world: &World, state: &State, step_s: f64) {
        let tunables = world.tunables(state.profile);
        // A request is cut to the speed limit, which would end a knock-back at once.
        if state.velocity.length() > top_speed_m_s(world, state) {
            self.input.direction = Input::towards(-state.velocity.normalize()).direction;
        } else {
            let change = state
                .velocity
                .clamp_length_max(tunables.acceleration_m_s2 * step_s);
            self.request = request(state.velocity - change);
        }
    }
}

impl Character {
    /// The controls for a move that ends at `end`, or `None` to leave them alone. Reports an arrival
    /// to the game.
    pub(crate) fn controls(
        &mut self,
        world: &World,
        end: WorldTime,
        step_s: f64,
        find: impl Fn(CharacterId) -> Option<Pose>,
    ) -> Option<Controls> {
        let facing = self.data.steering.as_ref().and_then(|it| it.facing);
        let approach = self.steer(world, end, &find);
        let state = &self.data.state;
        let mut controls = Controls::neutral(state);
        if let Some((way, speed_m_s)) = approach {
            controls.approach(world, state, way, speed_m_s, step_s);
        } else {
            controls.input.pitch = 0;
            if is_afloat(state) && state.velocity != Vec3::ZERO && state.influences().len() == 0 {
                controls.brake(world, state, step_s);
            }
        }
        match facing {
            Some(Facing::Character(character)) => {
                if let Some(target) = find(character) {
                    let (_, way) = sight_line(world, state, &target);
                    controls.look_along(way);
                }
            }
            Some(Facing::Yaw(yaw)) => controls.input.yaw = yaw,
            None => {}
        }
        // A platform may have turned it, and the step turns it back only for a view that changes.
        let has_turned = facing.is_some() && controls.input.yaw != state.yaw;
        let is_neutral = controls.input == state.neutral_input() && controls.request.is_none();
        if has_turned {
            self.data.state.view_yaw = self.data.state.yaw;
        }
        (approach.is_some() || has_turned || !is_neutral).then_some(controls)
    }

    /// The offset of the NPC's goal and its wanted speed, unless it is to stand.
    fn steer(
        &mut self,
        world: &World,
        end: WorldTime,
        find: impl FnOnce(CharacterId) -> Option<Pose>,
    ) -> Option<(Vec3, f64)> {
        let steering = self.data.steering.as_mut()?;
        let state = &self.data.state;
        let is_in_sight = |target: &Pose| {
            let (from, way) = sight_line(world, state, target);
            cast(world, end.as_micros(), NEEDLE, from, way).is_none()
        };
        let highest_y = |goal_y: f64| match state.mode {
            Mode::Swimming => highest_swimming_y(world, &mut self.cache, state, goal_y)
                .map_or(goal_y, |surface_y| surface_y.min(goal_y)),
            _ => goal_y,
        };
        let output = steering.steer(state, highest_y, find, is_in_sight);
        let speed_m_s = steering.speed_m_s;
        if steering.is_over() {
            self.data.steering = None;
        }
        match output {
            SteeringOutput::Approach(way) => Some((way, speed_m_s)),
            SteeringOutput::Stand => None,
            SteeringOutput::Arrived { target } => {
                self.emit(EventKind::Arrived { target });
                None
            }
        }
    }
}
