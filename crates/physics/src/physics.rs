//! `Physics` holds one zone's bodies, and advances them once a tick.

use crate::body::{Body, BodySettings, MAX_BODY_SPEED_M_S, Motion};
use crate::bounce::correct_bounce;
use crate::cells::Cells;
use crate::frame::{Frame, narrow, widen};
use crate::hits::{Hit, IgnoredCharacters, Target, hits_of, touched};
use crate::obstacles::{Obstacle, Obstacles};
use crate::solids::Solids;
use crate::tiles::Tiles;
use rapier3d::prelude::PhysicsWorld;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;
use throng_movement::{Bounds, Rect, Vec3, World};

const STEP_HZ: f64 = 60.0;
/// A tick that comes later than this loses the rest of the time.
const MAX_SPAN_US: u64 = 200_000;
const DROP_TILES_EVERY_US: u64 = 5_000_000;
/// Bodies that arrive asleep are held still until no more have come for this long. After a failover
/// a stack arrives in any order, and its top would fall before its bottom came.
const HOLD_S: f64 = 1.0;
/// A body is woken by a door or a platform that appears or vanishes this near.
const WAKE_MARGIN_M: f64 = 0.1;
/// A smaller change of velocity within a step, besides gravity's, was no hit.
const MIN_JOLT_M_S: f64 = 0.3;

pub struct Physics {
    rapier: PhysicsWorld,
    frame: Frame,
    /// All that the zone's bodies may reach.
    area: Bounds,
    bodies: FxHashMap<u64, Body>,
    awake: FxHashSet<u64>,
    /// Those that were awake at some time during the last tick.
    moved: Vec<u64>,
    near_awake: Cells,
    near_sleeping: Cells,
    are_sleepers_marked: bool,
    /// How much longer the bodies that have arrived asleep are held still, if any are.
    hold_s: Option<f64>,
    tiles: Tiles,
    drop_tiles_at_us: u64,
    solids: Solids,
    obstacles: Obstacles,
    /// Something has changed that only a step makes rapier notice.
    needs_step: bool,
}

impl Physics {
    pub fn new(area: Rect) -> Self {
        let area = Bounds {
            min: Vec3::new(area.min[0], f64::MIN, area.min[1]),
            max: Vec3::new(area.max[0], f64::MAX, area.max[1]),
        };
        let mut rapier = PhysicsWorld::default();
        rapier.integration_parameters.normalized_max_linear_velocity = MAX_BODY_SPEED_M_S as f32;
        // With clustering, a box that lies on several triangles of a hill rattles and never sleeps.
        rapier.integration_parameters.contact_clustering = false;
        Self {
            rapier,
            frame: Frame {
                origin: (area.min + area.max) / 2.0,
            },
            area,
            bodies: FxHashMap::default(),
            awake: FxHashSet::default(),
            moved: Vec::new(),
            near_awake: Cells::default(),
            near_sleeping: Cells::default(),
            are_sleepers_marked: true,
            hold_s: None,
            tiles: Tiles::default(),
            drop_tiles_at_us: 0,
            solids: Solids::default(),
            obstacles: Obstacles::default(),
            needs_step: false,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.bodies.is_empty()
    }

    /// Whether all bodies sleep, and will until something runs into one.
    pub fn is_at_rest(&self) -> bool {
        self.awake.is_empty() && self.hold_s.is_none() && !self.needs_step
    }

    pub fn has(&self, id: u64) -> bool {
        self.bodies.contains_key(&id)
    }

    pub fn motion_of(&self, id: u64) -> Option<&Motion> {
        Some(&self.bodies.get(&id)?.motion)
    }

    /// Adds a body, or replaces the one with this id.
    pub fn set_body(&mut self, world: &World, id: u64, settings: BodySettings, motion: Motion) {
        let is_same = |old: &Body| old.settings == settings && old.motion == motion;
        if self.bodies.get(&id).is_some_and(is_same) {
            return;
        }
        self.remove_body_and_wake(id);
        let body = Body::insert(&mut self.rapier, self.frame, id, settings, motion);
        self.tiles
            .load(&mut self.rapier, self.frame, world, &body.bounds());
        self.bodies.insert(id, body);
        if motion.is_asleep {
            self.hold_s = Some(HOLD_S);
            self.are_sleepers_marked = false;
        } else {
            self.awake.insert(id);
        }
    }

    /// Takes a body out, and lets what has been lying on it fall.
    pub fn remove_body_and_wake(&mut self, id: u64) {
        if let Some(bounds) = self.remove_body(id) {
            self.wake_near(bounds);
        }
    }

    /// Returns where the body was.
    pub fn remove_body(&mut self, id: u64) -> Option<Bounds> {
        let body = self.bodies.remove(&id)?;
        self.rapier.remove_body(body.handle);
        self.are_sleepers_marked &= self.awake.remove(&id);
        Some(body.bounds())
    }

    /// Wakes the bodies that may have been lying on something in `bounds`.
    fn wake_near(&mut self, bounds: Bounds) {
        let bounds = bounds.grown(Vec3::splat(WAKE_MARGIN_M));
        if self.are_sleepers_marked && !self.near_sleeping.touches(&bounds) {
            return;
        }
        for body in self.bodies.values_mut() {
            if body.motion.is_asleep && body.bounds().touches(&bounds) {
                body.release(&mut self.rapier);
                self.rapier.wake_up(body.handle, true);
                self.needs_step = true;
            }
        }
    }

    pub fn awake(&self) -> impl Iterator<Item = (u64, &Motion)> {
        self.awake.iter().map(|&id| (id, &self.bodies[&id].motion))
    }

    /// The bodies that the last tick has moved or put to sleep, each with the platform that it
    /// touches.
    pub fn moved(&self) -> impl Iterator<Item = (u64, Motion, Option<u32>)> {
        self.moved.iter().filter_map(|&id| {
            let body = self.bodies.get(&id)?;
            let mut targets = touched(&self.rapier, body).map(|it| Target::of(it.collider));
            let platform = targets.find_map(|target| match target {
                Target::Platform(platform) => Some(platform),
                _ => None,
            });
            Some((id, body.motion, platform))
        })
    }

    /// The body and all that touch it, or touch one that does.
    pub fn group_of(&self, id: u64) -> Vec<(u64, Motion)> {
        let mut found = FxHashSet::from_iter([id]);
        let mut waiting = vec![id];
        let mut group = Vec::new();
        while let Some(id) = waiting.pop() {
            let Some(body) = self.bodies.get(&id) else {
                continue;
            };
            group.push((id, body.motion));
            for touch in touched(&self.rapier, body) {
                if let Target::Character(other) = Target::of(touch.collider)
                    && found.insert(other)
                {
                    waiting.push(other);
                }
            }
        }
        group
    }

    /// Whether a sleeping body may be in `bounds`, as of the last tick.
    pub fn may_have_sleeper_in(&self, bounds: &Bounds) -> bool {
        self.near_sleeping.touches(bounds)
    }

    /// Simulates `span_us`, among `obstacles` that may be anywhere. None leaves them where they
    /// were. If nothing near a body moves, the pipeline does not run.
    pub fn advance(
        &mut self,
        world: &World,
        span_us: Range<u64>,
        obstacles: Option<&[Obstacle]>,
    ) -> Vec<Hit> {
        let span_us = span_us.start.max(span_us.end.saturating_sub(MAX_SPAN_US))..span_us.end;
        let length_us = span_us.end.saturating_sub(span_us.start);
        let span_s = length_us as f64 / 1e6;
        self.moved.clear();
        self.needs_step |= self.hold_s.is_some();
        self.hold_s = self.hold_s.map(|hold_s| hold_s - span_s);
        if self.hold_s.take_if(|hold_s| *hold_s <= 0.0).is_some() {
            for body in self.bodies.values_mut() {
                body.release(&mut self.rapier);
            }
        }
        self.load_surroundings(world, span_us.end, span_s);
        self.needs_step |= self.follow_kinematics(world, span_us.clone(), obstacles);
        let mut hits = Vec::new();
        if length_us == 0 || (self.awake.is_empty() && !self.needs_step) {
            return hits;
        }
        self.needs_step = false;
        let gravity = Vec3::NEG_Y * world.rules().movement.gravity_m_s2;
        self.rapier.gravity = narrow(gravity);
        let steps = (span_s * STEP_HZ).round().max(1.0) as u64;
        self.moved.extend(&self.awake);
        for step in 1..=steps {
            let time_us = span_us.start + length_us * step / steps;
            self.solids.aim(&mut self.rapier, self.frame, time_us);
            let share = step as f64 / steps as f64;
            self.obstacles.aim(&mut self.rapier, self.frame, share);
            self.step(gravity, span_s / steps as f64, &mut hits);
        }
        hits
    }

    /// Marks the ground near bodies, and loads the level there.
    fn load_surroundings(&mut self, world: &World, now_us: u64, span_s: f64) {
        if now_us >= self.drop_tiles_at_us && !self.awake.is_empty() {
            self.drop_tiles_at_us = now_us + DROP_TILES_EVERY_US;
            let reaches = self.bodies.values().map(|body| body.reach(span_s));
            self.tiles.keep_near(&mut self.rapier, reaches);
        }
        let reaches = Vec::from_iter(self.awake.iter().map(|id| self.bodies[id].reach(span_s)));
        for reach in &reaches {
            self.tiles.load(&mut self.rapier, self.frame, world, reach);
        }
        self.near_awake.refill(reaches.into_iter());
        if !std::mem::replace(&mut self.are_sleepers_marked, true) {
            let sleepers = self.bodies.values().filter(|body| body.motion.is_asleep);
            self.near_sleeping.refill(sleepers.map(Body::bounds));
        }
    }

    /// Returns whether anything near a body moves.
    fn follow_kinematics(
        &mut self,
        world: &World,
        span_us: Range<u64>,
        obstacles: Option<&[Obstacle]>,
    ) -> bool {
        let is_near =
            |bounds: &Bounds| self.near_awake.touches(bounds) || self.near_sleeping.touches(bounds);
        self.obstacles.stop();
        let has_moved = obstacles.is_some_and(|all| {
            let near = all.iter().filter(|it| is_near(&it.placed.bounds()));
            self.obstacles
                .follow(&mut self.rapier, self.frame, near.copied())
        });
        self.solids.list(world, self.area);
        let changes = self
            .solids
            .follow(&mut self.rapier, self.frame, span_us, is_near);
        for bounds in changes.switched {
            self.wake_near(bounds);
        }
        has_moved || changes.is_any_moving
    }

    fn step(&mut self, gravity: Vec3, step_s: f64, hits: &mut Vec<Hit>) {
        for body in self.awake.iter().map(|id| &self.bodies[id]) {
            body.prepare_step(&mut self.rapier, step_s);
        }
        self.rapier.integration_parameters.dt = step_s as f32;
        self.rapier.step_with_events(&IgnoredCharacters, &());
        self.note_woken();
        for &id in &self.awake {
            let body = &self.bodies[&id];
            let gained = gravity * (body.settings.gravity_scale * step_s);
            let velocity = widen(self.rapier.bodies[body.handle].linvel());
            if velocity.distance(body.motion.velocity + gained) >= MIN_JOLT_M_S {
                hits.extend(hits_of(&self.rapier, (id, body), |id| self.bodies.get(&id)));
                correct_bounce(&mut self.rapier, body, self.frame.origin);
            }
        }
        self.awake.retain(|id| {
            let body = self.bodies.get_mut(id).expect("an awake body is listed");
            body.follow_step(&mut self.rapier, self.frame, gravity, step_s);
            self.are_sleepers_marked &= !body.motion.is_asleep;
            !body.motion.is_asleep
        });
    }

    fn note_woken(&mut self) {
        for handle in self.rapier.islands.active_bodies() {
            let body = &self.rapier.bodies[handle];
            if body.is_dynamic()
                && let Some(&collider) = body.colliders().first()
                && let Target::Character(id) = Target::of(&self.rapier.colliders[collider])
                && !self.bodies[&id].is_held
                && self.awake.insert(id)
            {
                self.moved.push(id);
                self.are_sleepers_marked = false;
            }
        }
    }
}
