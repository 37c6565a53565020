//! These methods turn an NPC's steering into the controls of one move, as a player would work them.

use super::goals::Pilot;
use super::situation::{Drive, Situation, Surroundings, sight_line, top_speed_m_s};
use super::steering::Facing;
use crate::character::Character;
use throng_domain::WorldTime;
use throng_movement::{Effect, Input, Mode, State, Vec3, World};

/// A direction with less than this along the ground says nothing about yaw.
const LEAST_HEADING_M: f64 = 0.01;
/// The step ignores a request for more.
const MAX_REQUEST_M_S: f64 = 500.0;

pub(crate) struct Controls {
    pub(crate) input: Input,
    /// Air and water have too little grip for an input to turn or stop with, so a flyer or a
    /// swimmer asks for its velocity.
    pub(crate) request: Option<Effect>,
    /// As in [`Drive`].
    pub(crate) lowest_y: Option<f64>,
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
            lowest_y: None,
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

    fn approach(&mut self, world: &World, state: &State, drive: Drive, step_s: f64) {
        let Drive { way, speed_m_s, .. } = drive;
        // The NPC slows down rather than overshoot, or it could circle a goal for ever.
        let speed_m_s = speed_m_s.min(way.length() / (2.0 * step_s));
        let top_m_s = top_speed_m_s(world, state);
        let heading = way.normalize_or_zero();
        self.input.direction = Input::towards(heading * (speed_m_s / top_m_s).min(1.0)).direction;
        if is_afloat(state) {
            self.request = request(heading * speed_m_s.min(MAX_REQUEST_M_S));
        }
        self.request = drive.effect.or(self.request);
        self.input = self.input.with(Input::JUMP, drive.jumps);
        self.lowest_y = drive.lowest_y;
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
    /// The controls for a move that ends at `end`, or `None` to leave them alone. Reports arrivals
    /// and the like to the game.
    pub(crate) fn controls(
        &mut self,
        world: &World,
        end: WorldTime,
        step_s: f64,
        others: Surroundings,
    ) -> Option<Controls> {
        let facing = self.data.steering.as_ref().and_then(|it| it.facing);
        let approach = self.steer(world, end, step_s, others);
        let state = &self.data.state;
        let mut controls = Controls::neutral(state);
        if let Some(drive) = approach {
            controls.approach(world, state, drive, step_s);
        } else {
            controls.input.pitch = 0;
            if is_afloat(state) && state.velocity != Vec3::ZERO && state.influences().len() == 0 {
                controls.brake(world, state, step_s);
            }
        }
        match facing {
            Some(Facing::Character(character)) => {
                if let Some(target) = (others.pose_of)(character) {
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

    /// None if the NPC is to stand.
    fn steer(
        &mut self,
        world: &World,
        end: WorldTime,
        step_s: f64,
        others: Surroundings,
    ) -> Option<Drive> {
        let steering = self.data.steering.as_mut()?;
        let situation = &mut Situation {
            id: self.id,
            team: self.data.appearance.team,
            world,
            state: &self.data.state,
            cache: &mut self.cache,
            others,
            now: end,
            step_s,
            events: &mut self.events,
        };
        let mut pilot = Pilot {
            steering,
            progress: self.progress.get_or_insert_default(),
            situation,
        };
        let drive = pilot.decide();
        if steering.is_over() {
            self.set_steering(None);
        }
        drive
    }
}
