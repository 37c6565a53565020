//! A rigid body is an NPC that its zone's physics moves, instead of the step. Its `feet` are its
//! centre. These methods pass its motion between the two, and report what happens to it.

use crate::character::Character;
use crate::command::{Change, CharacterCommand};
use throng_domain::{CharacterId, Duration, EventKind, ObjectId, WorldTime};
use throng_movement::{Effect, Quat, Vec3, World, object_of};
use throng_physics::{BodySettings, Hit, MAX_BODY_SPEED_M_S, Motion, Placed, Target};

/// One impact may take several steps, and a box lands on one corner after another. Within this time
/// of a hit, the same target makes no other.
const SAME_HIT_WITHIN: Duration = Duration::from_millis(150);
const MAX_RECENT_HITS: usize = 4;
/// An expired body says so this often, until a director has removed it.
const REPEAT_EXPIRY_AFTER: Duration = Duration::from_secs(10);

/// What a body has besides a character's state.
#[derive(Clone, Debug, PartialEq)]
pub struct Body {
    pub(crate) settings: BodySettings,
    pub(crate) rotation: Quat,
    pub(crate) angular_velocity: Vec3,
    pub(crate) is_asleep: bool,
    /// It was spawned touching another, and has yet to move. Bodies reach their zone one by one, and
    /// the top of a stack must not fall before its bottom has come.
    pub awaits_batch: bool,
    pub(crate) expires_at: Option<WorldTime>,
    pub(crate) expires_on_hit: bool,
    /// Set once it has expired.
    pub(crate) expiry_reason: Option<String>,
    pub(crate) recent_hits: Vec<RecentHit>,
}

/// With neither a character nor an object, it was with the level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct RecentHit {
    pub(crate) character: Option<CharacterId>,
    pub(crate) object: Option<ObjectId>,
    pub(crate) time: WorldTime,
}

impl Body {
    pub fn new(settings: BodySettings, rotation: Quat, angular_velocity: Vec3) -> Self {
        Self {
            settings,
            rotation,
            angular_velocity,
            is_asleep: false,
            awaits_batch: false,
            expires_at: None,
            expires_on_hit: false,
            expiry_reason: None,
            recent_hits: Vec::new(),
        }
    }

    pub fn expiring(self, at: Option<WorldTime>, on_hit: bool) -> Self {
        Self {
            expires_at: at,
            expires_on_hit: on_hit,
            ..self
        }
    }

    pub fn placed_at(&self, centre: Vec3) -> Placed {
        Placed {
            shape: self.settings.shape.into(),
            centre,
            rotation: self.rotation,
        }
    }

    pub fn is_asleep(&self) -> bool {
        self.is_asleep
    }

    pub fn has_expired(&self) -> bool {
        self.expiry_reason.is_some()
    }
}

impl Character {
    pub fn body(&self) -> Option<&Body> {
        self.data.body.as_deref()
    }

    /// What the physics must be told, if the body has been attached or disturbed since the last
    /// call.
    pub fn take_disturbance(&mut self) -> Option<(BodySettings, Motion)> {
        let body = self.data.body.as_mut()?;
        body.awaits_batch = false;
        let motion = Motion {
            centre: self.data.state.feet,
            rotation: body.rotation,
            velocity: self.data.state.velocity,
            angular_velocity: body.angular_velocity,
            is_asleep: body.is_asleep,
        };
        (!std::mem::replace(&mut self.is_in_physics, true)).then_some((body.settings, motion))
    }

    /// Takes the motion that the physics has given the body by `now`, and the platform that it
    /// touches.
    pub fn follow_motion(
        &mut self,
        world: &World,
        now: WorldTime,
        motion: Motion,
        platform: Option<u32>,
    ) {
        let Some(body) = self.data.body.as_mut().filter(|body| !body.has_expired()) else {
            return;
        };
        body.rotation = motion.rotation;
        body.angular_velocity = motion.angular_velocity;
        body.is_asleep = motion.is_asleep;
        let state = &mut self.data.state;
        let start = std::mem::replace(&mut state.feet, motion.centre);
        state.velocity = motion.velocity;
        state.time_us = now.as_micros();
        state.platform = platform.filter(|_| !motion.is_asleep);
        self.sweep_triggers(world, now, start);
        if !world.is_in_bounds(motion.centre) {
            self.expire(now, "out_of_world");
        }
    }

    /// Call it before [`Self::follow_motion`], for each hit of that time in turn.
    pub fn report_hit(&mut self, world: &World, now: WorldTime, hit: Hit) {
        let Some(body) = self.data.body.as_mut().filter(|body| !body.has_expired()) else {
            return;
        };
        let (character, object) = match hit.target {
            Target::Level => (None, None),
            Target::Platform(platform) => (None, object_of(platform).map(ObjectId)),
            Target::Character(id) => (Some(CharacterId(id)), None),
        };
        let recent = &mut body.recent_hits;
        recent.retain(|old| now < old.time + SAME_HIT_WITHIN);
        let is_same = |old: &RecentHit| (old.character, old.object) == (character, object);
        if recent.len() == MAX_RECENT_HITS || recent.iter().any(is_same) {
            return;
        }
        recent.push(RecentHit {
            character,
            object,
            time: now,
        });
        let expires = body.expires_on_hit;
        let start = std::mem::replace(&mut self.data.state.feet, hit.centre);
        self.sweep_triggers(world, now, start);
        self.emit(EventKind::Hit {
            target: character,
            object,
            normal: hit.normal.to_array(),
            speed_m_s: hit.speed_m_s,
        });
        if expires {
            self.expire(now, "hit");
        }
    }

    /// Returns whether the body's time has just run out.
    pub fn expire_if_due(&mut self, now: WorldTime) -> bool {
        let expires_at = self.body().and_then(|body| body.expires_at);
        let is_due = expires_at.is_some_and(|time| time <= now);
        if is_due {
            self.expire(now, "lifetime");
        }
        is_due
    }

    fn expire(&mut self, now: WorldTime, reason: &str) {
        self.leave_triggers();
        if let Some(body) = &mut self.data.body {
            body.expires_at = Some(now + REPEAT_EXPIRY_AFTER);
            let reason = body.expiry_reason.get_or_insert(reason.into()).clone();
            self.emit(EventKind::Expired { reason });
        }
    }

    /// Applies a command that means something else to a body than to a character. None if it means
    /// the same.
    pub(crate) fn command_body(
        &mut self,
        world: &World,
        now: WorldTime,
        command: &CharacterCommand,
    ) -> Option<Result<(), &'static str>> {
        self.body()?;
        let placed = match *command {
            CharacterCommand::Teleport(placing) => (self.data.world_ref, placing),
            CharacterCommand::Travel(to, placing) => (to, placing),
            CharacterCommand::Affect {
                effect: Effect::Impulse(_) | Effect::Launch { .. },
                ..
            } => return None,
            CharacterCommand::Affect { .. } => {
                return Some(Err("a body takes only an impulse or a launch"));
            }
            CharacterCommand::Change(Change {
                profile: None,
                abilities: None,
                ..
            }) => return None,
            CharacterCommand::Change(_) => return Some(Err("a body has no profile or abilities")),
            _ => return Some(Err("a body cannot be steered or seated")),
        };
        let (to, placing) = placed;
        let body = self.data.body.as_mut()?;
        body.angular_velocity = Vec3::ZERO;
        if let Some(yaw) = placing.yaw {
            body.rotation = Quat::from_rotation_y(throng_movement::angle_rad(yaw));
        }
        self.travel(world, now, to, placing, &mut Default::default());
        self.disturb(now, Vec3::ZERO);
        Some(Ok(()))
    }

    /// Applies the impulses and launches whose lead is over.
    pub fn apply_due_effects(&mut self, world: &World, now: WorldTime) {
        let Some(mass_kg) = self.body().map(|body| body.settings.mass_kg) else {
            return;
        };
        for effect in self.take_due_effects(world, now - WorldTime::ZERO) {
            let old = self.data.state.velocity;
            let velocity = match effect {
                Effect::Impulse(impulse) => old + impulse / mass_kg,
                _ => effect.launched(old).unwrap_or(old),
            };
            self.disturb(now, velocity);
        }
    }

    fn disturb(&mut self, now: WorldTime, velocity: Vec3) {
        self.data.state.velocity = velocity.clamp_length_max(MAX_BODY_SPEED_M_S);
        self.data.state.time_us = now.as_micros();
        self.is_in_physics = false;
        if let Some(body) = &mut self.data.body {
            body.is_asleep = false;
        }
    }
}
