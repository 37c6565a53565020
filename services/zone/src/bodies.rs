//! The body stage: runs the zone's rigid bodies, among the characters in its scene.

use crate::state::ZoneState;
use crate::state::bodies::Bodies;
use crate::state::entity::Entity;
use crate::state::publication::ground_point;
use throng_domain::{CharacterId, Duration, WorldTime};
use throng_movement::{Bounds, Capsule, Rect, Vec3, World, cast};
use throng_physics::{BodySettings, Motion, Obstacle, Physics, Placed};
use throng_replication::{PackedPose, Scene};

/// A character's pose is extrapolated by up to this.
const MAX_GUESS_S: f64 = 0.15;
/// A faster body of another zone is no obstacle. Nothing could stop it here, so it would fling
/// this zone's bodies aside.
const MAX_GHOST_M_S: f64 = 2.0;
/// A flying body makes up for the time of a handoff, but not for that of a failover.
const MAX_CATCH_UP: Duration = Duration::from_millis(300);
/// Bodies that were spawned touching start once no more of them have come for this long.
const BATCH_GAP: Duration = Duration::from_millis(400);
const MAX_BATCH_WAIT: Duration = Duration::from_secs(2);
/// Other hosts send no ghosts to a zone that nobody sees. They have sent all after this long.
const GHOSTS_WITHIN: Duration = Duration::from_millis(700);
/// A neighbour's character may stand this far inside the zone.
const GHOST_DEPTH_M: f64 = 3.0;
/// A slower body waits for no ghosts.
const MIN_WAITING_M_S: f64 = 2.0;
/// While nothing moves in the zone, those who have appeared there are noticed this often.
const RECHECK_STILL_EVERY: Duration = Duration::from_millis(500);

pub(crate) fn move_bodies(zone: &mut ZoneState, now: WorldTime) {
    // A stack would fall apart if its bodies entered a new level one by one.
    if zone.bodies.is_none() && (!zone.entities.has_bodies() || !zone.behind_level.is_empty()) {
        return;
    }
    let mut bodies = zone.bodies.take().unwrap_or_else(|| {
        let area = zone.settings.character_area(zone.id);
        Box::new(Bodies::new(area, now - zone.settings.tick_period()))
    });
    bodies.dismiss(now, zone.entities.take_removed_bodies());
    bodies.drop_lingering(now, |id| zone.entities.get(id).is_some());
    let from = std::mem::replace(&mut bodies.advanced_to, now);
    let physics = &mut bodies.physics;
    admit(zone, physics, from, now);
    if !awaits_ghosts(zone, physics, now) {
        advance(zone, physics, from, now);
    }
    zone.bodies = (!physics.is_empty()).then_some(bodies);
}

/// Tells the physics of the bodies that have come, been disturbed or expired.
fn admit(zone: &mut ZoneState, physics: &mut Physics, from: WorldTime, now: WorldTime) {
    let awaits_batch = |entity: &Entity| {
        let body = entity.is_body().then(|| entity.character.body()).flatten();
        body.is_some_and(|body| body.awaits_batch) && now < entity.attached_at + MAX_BATCH_WAIT
    };
    let is_batch_coming = (zone.entities.awake(zone.ticks))
        .any(|entity| awaits_batch(entity) && now < entity.attached_at + BATCH_GAP);
    for entity in zone.entities.awake(zone.ticks) {
        if !entity.is_body() || entity.is_frozen() || (is_batch_coming && awaits_batch(entity)) {
            continue;
        }
        entity.has_changed |= entity.character.expire_if_due(now);
        entity.character.apply_due_effects(&zone.world, now);
        let id = entity.id.0;
        if entity.is_gone() {
            physics.remove_body_and_wake(id);
        } else if let Some((settings, mut motion)) = entity.character.take_disturbance() {
            let lost = from - WorldTime::from_micros(entity.character.state().time_us);
            if !motion.is_asleep && !lost.is_zero() && lost <= MAX_CATCH_UP {
                let flown = fly(&zone.world, settings, motion, lost.as_secs_f64());
                let way = Way::new(settings, motion.centre, flown.centre);
                if way.is_clear(&zone.world, zone.scene.get(), physics, entity.id, now) {
                    motion = flown;
                }
            }
            physics.set_body(&zone.world, id, settings, motion);
            entity.has_new_input = true;
        }
    }
}

/// The motion after `span_s` of free flight.
fn fly(world: &World, settings: BodySettings, motion: Motion, span_s: f64) -> Motion {
    let gravity_m_s2 = world.rules().movement.gravity_m_s2 * settings.gravity_scale;
    let velocity = motion.velocity - Vec3::Y * (gravity_m_s2 * span_s);
    Motion {
        centre: motion.centre + (motion.velocity + velocity) * (span_s / 2.0),
        velocity,
        ..motion
    }
}

/// The sphere around a body, from one place to another.
struct Way {
    sphere: Capsule,
    bottom: Vec3,
    delta: Vec3,
}

impl Way {
    fn new(settings: BodySettings, from: Vec3, to: Vec3) -> Self {
        let radius_m = settings.shape.outer_radius_m();
        Self {
            sphere: Capsule {
                radius_m,
                half_height_m: radius_m,
            },
            bottom: from - Vec3::Y * radius_m,
            delta: to - from,
        }
    }

    fn is_clear(
        &self,
        world: &World,
        scene: &Scene,
        physics: &Physics,
        body: CharacterId,
        now: WorldTime,
    ) -> bool {
        let bounds = self.sphere.swept_bounds(self.bottom, self.delta);
        let is_in_way = |(packed, _): (&PackedPose, _)| {
            let near = bounds.grown(Vec3::splat(GHOST_DEPTH_M));
            packed.character != body
                && near.touches(&Bounds::around([packed.pose.feet()]))
                && placed(world, packed, now).is_some_and(|it| it.bounds().touches(&bounds))
        };
        !physics.may_have_sleeper_in(&bounds)
            && !scene.present().any(is_in_way)
            && cast(world, now.as_micros(), self.sphere, self.bottom, self.delta).is_none()
    }
}

/// Whether a fast body is about to reach the border, before the zone can know who stands there.
fn awaits_ghosts(zone: &ZoneState, physics: &Physics, now: WorldTime) -> bool {
    if zone.scene.has_been_seen_for(GHOSTS_WITHIN, now) {
        return false;
    }
    let corner = zone.settings.grid().corner(zone.id);
    let inner = GHOST_DEPTH_M..zone.settings.layout.zone_size_m - GHOST_DEPTH_M;
    let tick_s = zone.settings.tick_period().as_secs_f64();
    physics.awake().any(|(_, motion)| {
        [(0, corner[0]), (2, corner[1])]
            .into_iter()
            .any(|(axis, start_m)| {
                let speed_m_s = motion.velocity[axis];
                let next_m = motion.centre[axis] + speed_m_s * tick_s - start_m;
                (speed_m_s > MIN_WAITING_M_S && next_m > inner.end)
                    || (speed_m_s < -MIN_WAITING_M_S && next_m < inner.start)
            })
    })
}

/// The shape of a character or of a body, where it is `now`. None for a spectator.
fn placed(world: &World, packed: &PackedPose, now: WorldTime) -> Option<Placed> {
    let pose = &packed.pose;
    let appearance = packed.appearance_without_attributes();
    let age_s = pose.age_s(now.as_micros()).clamp(0.0, MAX_GUESS_S);
    let feet = pose.feet_after(age_s, world, now.as_micros());
    (!appearance.is_spectator).then(|| Placed::of(world, pose, appearance.body, feet))
}

/// The characters, and the other zones' slow bodies, that this zone's bodies may meet.
fn obstacles(zone: &ZoneState, physics: &Physics, now: WorldTime) -> Vec<Obstacle> {
    let area = zone.settings.character_area(zone.id);
    let is_obstacle = |packed: &PackedPose| {
        let pose = &packed.pose;
        let is_slow_ghost =
            || pose.velocity().length() <= MAX_GHOST_M_S && !physics.has(packed.character.0);
        area.touches(Rect::at(ground_point(pose)))
            && (pose.orientation.is_none() || is_slow_ghost())
    };
    let others = zone.scene.get().present().map(|(packed, _)| packed);
    others
        .filter(|packed| is_obstacle(packed))
        .filter_map(|packed| {
            Some(Obstacle {
                id: packed.character.0,
                placed: placed(&zone.world, packed, now)?,
            })
        })
        .collect()
}

fn advance(zone: &mut ZoneState, physics: &mut Physics, from: WorldTime, now: WorldTime) {
    let is_still = physics.is_at_rest()
        && !zone.scene.has_motion(now)
        && from.next_multiple_of(RECHECK_STILL_EVERY) > now;
    let obstacles = (!is_still).then(|| obstacles(zone, physics, now));
    let span_us = from.as_micros()..now.as_micros();
    let is_simulated = |entity: &&mut Entity| entity.is_simulated();
    for hit in physics.advance(&zone.world, span_us, obstacles.as_deref()) {
        if let Some(entity) = zone
            .entities
            .get_mut(CharacterId(hit.body))
            .filter(is_simulated)
        {
            entity.character.report_hit(&zone.world, now, hit);
        }
    }
    for (id, motion, platform) in physics.moved() {
        if let Some(entity) = zone.entities.get_mut(CharacterId(id)).filter(is_simulated) {
            let was_asleep = entity.is_asleep();
            entity
                .character
                .follow_motion(&zone.world, now, motion, platform);
            entity.has_changed = true;
            // Its gateway must know where it sleeps, and that it needs heartbeats again.
            entity.has_new_input |= was_asleep != motion.is_asleep;
        }
    }
}
