//! `step` runs one move. `run` lists the stages of the move in order.

use crate::body::Body;
use crate::effect::{MAX_SPEED_M_S, VelocityRequest};
use crate::influences::{Ending, Override};
use crate::sub_step::{MIN_STEP_S, sub_step_s};
use crate::{
    Cache, CharacterContacts, Effect, Input, Mode, State, StepEvents, Vec3, World, seconds,
};

/// One move, as [`step`] takes it, and the other characters that it meets.
#[derive(Clone, Copy)]
pub struct StepArguments<'a> {
    pub input: Input,
    pub duration_us: u32,
    pub time_us: u64,
    pub effects: &'a [Effect],
    pub contacts: &'a CharacterContacts,
}

/// Runs one move of `duration_us` that ends at the world time `time_us`, with the `effects` that
/// are tied to it.
pub fn step(
    world: &World,
    cache: &mut Cache,
    state: &mut State,
    input: Input,
    duration_us: u32,
    time_us: u64,
    effects: &[Effect],
) -> StepEvents {
    let arguments = StepArguments {
        input,
        duration_us,
        time_us,
        effects,
        contacts: &CharacterContacts::NONE,
    };
    step_among_others(world, cache, state, arguments)
}

/// Like [`step`], for a character that others may push or block.
pub fn step_among_others(
    world: &World,
    cache: &mut Cache,
    state: &mut State,
    arguments: StepArguments,
) -> StepEvents {
    run::<false>(world, cache, state, arguments)
}

/// The same at about half the cost, for a character that nobody predicts: walking is not cut into
/// sub-steps.
pub fn step_coarsely(
    world: &World,
    cache: &mut Cache,
    state: &mut State,
    arguments: StepArguments,
) -> StepEvents {
    run::<true>(world, cache, state, arguments)
}

fn run<const SKIPS_WALK_SUB_STEPS: bool>(
    world: &World,
    cache: &mut Cache,
    state: &mut State,
    arguments: StepArguments,
) -> StepEvents {
    let StepArguments {
        input,
        duration_us,
        time_us,
        effects,
        contacts,
    } = arguments;
    let from_us = state.time_us;
    state.time_us = from_us.max(time_us);
    let has_looked = state.view_yaw != input.yaw;
    state.view_yaw = input.yaw;
    if has_looked {
        state.yaw = input.yaw;
    }
    state.pitch = input.pitch;
    state.effects_taken = state.effects_taken.wrapping_add(effects.len() as u8);
    let effects = effects
        .iter()
        .copied()
        .filter(|effect| effect.is_valid(world));
    let mut body = Body::new(world, cache, state);
    for effect in effects.clone() {
        body.change_state(effect);
    }
    let input = body.state.permitted(world.rules(), input);
    let held_scale = body.state.use_abilities(world.rules(), input, duration_us);
    let influences = body.state.advance_influences(world, duration_us);
    body.speed_scale = held_scale * influences.speed_scale;
    if body.request.is_none()
        && let Some(velocity) = influences.followed
    {
        body.request = Some(VelocityRequest {
            velocity,
            is_immediate: false,
        });
    }
    let duration_s = seconds(duration_us);
    if body.state.is_spectator {
        body.spectate(input, &influences, duration_s);
    } else if body.state.mode != Mode::None {
        body.try_jump(input, duration_us);
        body.events.turned = body.meet_platforms(from_us, duration_us).cast_signed();
        body.meet_characters(contacts, duration_s);
        body.apply_impulses(effects.clone(), influences.impulse, duration_s);
        body.crouch(input);
        for effect in effects {
            body.launch(effect);
        }
        body.apply_root_motion(
            influences.replaced.map(|replaced| replaced.velocity),
            influences.drift,
            duration_s,
        );
        body.begin_custom_mode(input);
        body.grab_ladder(input);
        body.move_by_mode(input, duration_s, SKIPS_WALK_SUB_STEPS);
        if let Some(Override {
            velocity,
            ending: Some(ending),
        }) = influences.replaced
        {
            body.end_root_motion(velocity, ending);
        }
    }
    // A turning platform turns its rider, unless the player has just turned the camera.
    if !has_looked {
        body.state.yaw = body.state.yaw.wrapping_add_signed(body.events.turned);
    }
    body.state.held_flags = input.flags;
    body.events
}

impl Body<'_> {
    /// Applies an effect that changes the mode, profile, abilities, influences or requested
    /// velocity.
    fn change_state(&mut self, effect: Effect) {
        match effect {
            Effect::Begin(influence) => self.state.begin(influence),
            Effect::Cancel(key) => self.state.cancel(key),
            Effect::SetAbilities(flags) => self.state.abilities = Some(flags),
            Effect::RequestVelocity {
                velocity,
                is_immediate,
            } => {
                self.request = Some(VelocityRequest {
                    velocity,
                    is_immediate,
                })
            }
            Effect::SetProfile(profile) => {
                self.state.profile = profile;
                self.tunables = self.surroundings.world.tunables(profile);
                self.capsule = self.tunables.capsule(self.state.is_crouched);
            }
            // Walking needs a floor, and a fall finds one.
            Effect::SetMode(Mode::Walking) if self.state.mode == Mode::Walking => {}
            Effect::SetMode(Mode::Walking) => self.enter(Mode::Falling),
            Effect::SetMode(mode) => self.enter(mode),
            Effect::Impulse(_) | Effect::Force(_) | Effect::Launch { .. } => {}
        }
    }

    /// Whether rising at `rise_m_s` beats gravity over this move, and so takes a walker off the
    /// ground.
    fn lifts_off(&self, rise_m_s: f64, duration_s: f64) -> bool {
        self.state.mode == Mode::Walking && rise_m_s > self.tunables.gravity_m_s2 * duration_s
    }

    /// Applies the move's impulses and forces. `lasting` is the impulse from influences.
    fn apply_impulses(
        &mut self,
        effects: impl Iterator<Item = Effect>,
        lasting: Vec3,
        duration_s: f64,
    ) {
        let impulse = effects.fold(lasting, |sum, effect| match effect {
            Effect::Impulse(impulse) => sum + impulse,
            Effect::Force(force) => sum + force * duration_s,
            _ => sum,
        });
        if impulse != Vec3::ZERO {
            let change = impulse / self.tunables.mass_kg;
            if self.lifts_off(change.y, duration_s) {
                self.enter(Mode::Falling);
            }
            let change = if self.state.mode == Mode::Walking {
                change.with_y(0.0)
            } else {
                change
            };
            self.state.velocity = (self.state.velocity + change).clamp_length_max(MAX_SPEED_M_S);
        }
    }

    fn launch(&mut self, effect: Effect) {
        let Some(velocity) = effect.launched(self.state.velocity) else {
            return;
        };
        self.state.velocity = velocity;
        // Only the game ends a flight, or one knock-back would ground a dragon for good.
        if self.state.mode != Mode::Flying {
            self.enter(Mode::Falling);
        }
    }

    fn apply_root_motion(&mut self, replaced: Option<Vec3>, drift: Vec3, duration_s: f64) {
        self.root_motion = replaced;
        if self.lifts_off(
            replaced.unwrap_or_default().y + drift.y / duration_s,
            duration_s,
        ) {
            self.enter(Mode::Falling);
        }
        self.drift(drift);
    }

    /// Sweeps `drift` separately from the character's own motion, so that a wall cannot turn any of
    /// it into velocity.
    pub(crate) fn drift(&mut self, drift: Vec3) {
        if drift != Vec3::ZERO && self.state.mode == Mode::Walking {
            self.stride_and_settle(drift.with_y(0.0));
        } else if drift != Vec3::ZERO {
            let velocity = self.state.velocity;
            self.travel(drift, velocity, false);
            self.state.velocity = velocity;
        }
    }

    /// Sets the velocity that the character keeps when root motion ends within this move.
    pub(crate) fn end_root_motion(&mut self, dictated: Vec3, Ending { scale, is_ability }: Ending) {
        let old = self.state.velocity;
        let limit_m_s = if is_ability {
            self.tunables.walk_speed_m_s * self.speed_scale
        } else {
            MAX_SPEED_M_S
        };
        let gravity_sets_rise = dictated.y == 0.0 && scale > 0.0;
        let rise_m_s = if gravity_sets_rise {
            old.y
        } else {
            (Vec3::Y * old.y * scale).clamp_length_max(MAX_SPEED_M_S).y
        };
        self.state.velocity = (old.with_y(0.0) * scale)
            .clamp_length_max(limit_m_s)
            .with_y(rise_m_s);
    }

    /// Moves the character in sub-steps, each in the mode that it is in at that point.
    fn move_by_mode(&mut self, input: Input, mut remaining_s: f64, skips_walk_sub_steps: bool) {
        let tunables = self.tunables;
        let wish = input.wish();
        for steps_left in (0..tunables.max_sub_steps).rev() {
            if remaining_s < MIN_STEP_S {
                break;
            }
            self.begin_swimming();
            let was_walking = self.state.mode == Mode::Walking;
            let is_last = steps_left == 0 || (was_walking && skips_walk_sub_steps);
            let step_s = if is_last {
                remaining_s
            } else {
                sub_step_s(remaining_s, tunables.max_sub_step_s)
            };
            let unused_s = match self.state.mode {
                Mode::Walking => self.walk(wish.with_y(0.0), step_s),
                Mode::Falling => self.fall(wish.with_y(0.0), step_s),
                Mode::Swimming => self.swim(wish, step_s),
                Mode::Flying => self.fly(wish, step_s),
                Mode::Custom(index) => self.move_in_custom_mode(index, input, step_s),
                Mode::Climbing => self.climb(input, step_s),
                Mode::None => 0.0,
            };
            remaining_s = remaining_s - step_s + unused_s;
            // The platform that the character has landed on is posed for the end of the move, and
            // has yet to carry the character there.
            if !was_walking && self.state.mode == Mode::Walking && self.state.platform.is_some() {
                self.stride_and_settle(self.platform_velocity().with_y(0.0) * remaining_s);
            }
        }
    }
}
