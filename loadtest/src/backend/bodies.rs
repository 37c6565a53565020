//! The backend spawns rigid bodies: crates that are left to sleep, and balls and crates that it
//! keeps awake.

use super::spawner::Spawner;
use super::{Api, BATCH, unless_passing};
use crate::behaviour::area::Area;
use crate::behaviour::roamer::Roamer;
use crate::ids::BODY_OFFSET;
use crate::options::Options;
use anyhow::Context;
use std::collections::{BTreeMap, HashSet};
use std::time::Duration;
use throng_movement::{Vec3, World};
use throng_rpc::v1::body::Shape;
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::*;
use tokio::time::{Instant, MissedTickBehavior, interval_at};
use tonic::Status;

const BALL_RADIUS_M: f64 = 0.3;
/// It is flat, so that it does not tumble down a slope.
const CRATE_SIZE: [f64; 3] = [0.8, 0.4, 0.8];
const CRATE_FRICTION: f64 = 2.0;
/// A body's centre starts this far over the ground, which clears any slope that can be walked.
const CLEARANCE_M: f64 = 0.8;
/// Sleeping crates are at least this far apart.
const SPACING_M: f64 = 2.0;
const SPOT_ATTEMPTS: usize = 100;

/// A crate is thrown again as it lands, so it has no time to fall asleep.
const FLIGHT: Duration = Duration::from_millis(1500);
/// A falling body is up to this much lower by the time that its throw arrives. A throw that aimed
/// down by that too would land early, and half a second on the ground puts a crate to sleep.
const STALE_DROP_M: f64 = 3.0;
const MAX_THROW_M_S: f64 = 30.0;
/// A ball is left to bounce while it is this near to home, and has this much speed.
const STRAY_M: f64 = 4.0;
const LIVELY_M_S: f64 = 2.0;
/// Homes are this far inside the area, which is about as far as a ball gets.
const MARGIN_M: f64 = 12.0;
/// The bodies are thrown in this many turns or more, so that no tick has all the throws.
const TURNS: usize = 5;

fn body_id(options: &Options, index: usize) -> u64 {
    let first = options.first_character.wrapping_add(BODY_OFFSET);
    first.wrapping_add(index as u64)
}

fn find_spot(roamer: &mut Roamer, world: &World) -> anyhow::Result<Vec3> {
    let ground = roamer
        .find_spawn(world)
        .context("the bodies found no walkable ground in the level")?;
    Ok(ground + Vec3::Y * CLEARANCE_M)
}

fn a_crate(character_id: u64, centre: Vec3) -> Body {
    Body {
        character_id,
        position: Some(centre.to_array().into()),
        shape: Some(Shape::BoxSize(CRATE_SIZE.into())),
        mass_kg: 20.0,
        friction: Some(CRATE_FRICTION),
        ..Body::default()
    }
}

fn a_ball(character_id: u64, centre: Vec3) -> Body {
    Body {
        character_id,
        position: Some(centre.to_array().into()),
        shape: Some(Shape::SphereRadiusM(BALL_RADIUS_M)),
        restitution: 1.0,
        ..Body::default()
    }
}

/// Spots that are `SPACING_M` apart or more. Every shard finds the same ones.
fn spots_apart(count: usize, area: Area, world: &World, seed: u64) -> anyhow::Result<Vec<Vec3>> {
    let mut roamer = Roamer::new(area, seed);
    // The cells that hold a spot, and those around them.
    let mut taken = HashSet::new();
    let mut find_free_spot = || {
        for _ in 0..SPOT_ATTEMPTS {
            let spot = find_spot(&mut roamer, world)?;
            let [x, z] = [spot.x, spot.z].map(|m| (m / SPACING_M).floor() as i64);
            if !taken.contains(&(x, z)) {
                taken.extend((0..9).map(|nth| (x - 1 + nth % 3, z - 1 + nth / 3)));
                return Ok(spot);
            }
        }
        anyhow::bail!("the level has no room for {count} sleeping bodies that do not touch")
    };
    (0..count).map(|_| find_free_spot()).collect()
}

/// Spawns this shard's sleeping bodies.
pub(super) async fn spawn_sleeping(
    spawner: &Spawner,
    options: &Options,
    world: &World,
    info: &WorldInfo,
) -> anyhow::Result<()> {
    let plan = &options.plan;
    let total = plan.sleeping_body_count();
    let area = Area::for_bots(plan.peak().max(total), world, info);
    let spots = spots_apart(total, area, world, plan.seed ^ body_id(options, 0))?;
    let first_index = plan.awake_body_count();
    let mut crates: Vec<_> = (0..options.shard.part_of(total))
        .map(|nth| options.shard.bot(nth))
        .map(|index| a_crate(body_id(options, first_index + index), spots[index]))
        .collect();
    for part in crates.chunks_mut(BATCH) {
        spawner.spawn(part.iter_mut().collect()).await?;
    }
    Ok(())
}

/// Spawns this shard's awake bodies. They stay awake while the throwers run.
pub(super) async fn spawn_awake(
    spawner: &Spawner,
    options: &Options,
    world: &World,
    info: &WorldInfo,
) -> anyhow::Result<Vec<Thrower>> {
    let plan = &options.plan;
    let scenario = plan.groups[0].scenario;
    let area = scenario.area(plan.peak(), world, info).shrunk(MARGIN_M);
    let gravity_m_s2 = world.rules().movement.gravity_m_s2;
    let mut bodies = Vec::new();
    for nth in 0..options.shard.part_of(plan.awake_body_count()) {
        let id = body_id(options, options.shard.bot(nth));
        let home = find_spot(
            &mut Roamer::new(area, plan.seed.rotate_left(32) ^ id),
            world,
        )?;
        let at_rest = if nth.is_multiple_of(2) {
            a_ball(id, home)
        } else {
            a_crate(id, home)
        };
        bodies.push(Body {
            velocity: Some(throw(Vec3::ZERO, gravity_m_s2)),
            angular_velocity: Some([1.0, 2.0, 0.5].into()),
            ..at_rest
        });
    }
    for part in bodies.chunks_mut(BATCH) {
        spawner.spawn(part.iter_mut().collect()).await?;
    }
    let turns = bodies.chunks(bodies.len().div_ceil(TURNS).clamp(1, BATCH));
    let turn_count = turns.len() as u32;
    let throwers = turns.zip(0..).map(|(part, turn)| Thrower {
        spawner: spawner.clone(),
        bodies: part.into(),
        gravity_m_s2,
        delay: FLIGHT * turn / turn_count,
    });
    Ok(throwers.collect())
}

/// The velocity that takes a body along `way` in one `FLIGHT`.
fn throw(way: Vec3, gravity_m_s2: f64) -> Vector3 {
    let flight_s = FLIGHT.as_secs_f64();
    let velocity = way / flight_s + Vec3::Y * gravity_m_s2 * flight_s / 2.0;
    velocity.clamp_length_max(MAX_THROW_M_S).to_array().into()
}

fn to_vec3(vector: Option<Vector3>) -> Vec3 {
    vector.unwrap_or_default().to_array().into()
}

/// Keeps one batch of bodies awake, and near their homes.
pub(super) struct Thrower {
    spawner: Spawner,
    /// As they were spawned, so each one's position is its home.
    bodies: Vec<Body>,
    gravity_m_s2: f64,
    delay: Duration,
}

impl Thrower {
    pub(super) async fn keep_awake(mut self, mut api: Api) -> Result<(), Status> {
        let mut rounds = interval_at(Instant::now() + self.delay, FLIGHT);
        rounds.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            rounds.tick().await;
            unless_passing(self.throw_all(&mut api).await)?;
        }
    }

    async fn throw_all(&mut self, api: &mut Api) -> Result<(), Status> {
        let character_ids = self.bodies.iter().map(|body| body.character_id).collect();
        let query = QueryRequest {
            choice: Some(Choice::Ids(CharacterIds { character_ids })),
            skip_missing: true,
            ..QueryRequest::default()
        };
        let found = api.query(query).await?.into_inner().characters;
        let found = BTreeMap::from_iter(found.iter().map(|body| (body.character_id, body)));
        let effects = self
            .bodies
            .iter()
            .filter_map(|body| self.throw_home(body, found.get(&body.character_id)?));
        let request = ApplyEffectRequest {
            effects: effects.collect(),
            skip_missing: true,
            bots_only: true,
            ..ApplyEffectRequest::default()
        };
        if !request.effects.is_empty() {
            api.apply_effect(request).await?;
        }
        // A body that falls out of the world expires.
        let is_lost = |body: &&mut Body| !found.contains_key(&body.character_id);
        let lost = Vec::from_iter(self.bodies.iter_mut().filter(is_lost));
        if !lost.is_empty() {
            self.spawner.spawn(lost).await?;
        }
        Ok(())
    }

    /// None for a ball that needs no throw.
    fn throw_home(&self, spawned: &Body, now: &Character) -> Option<Effect> {
        let way = to_vec3(spawned.position) - to_vec3(now.position);
        let is_bouncing = spawned.restitution > 0.0
            && way.length() <= STRAY_M
            && to_vec3(now.velocity).length() >= LIVELY_M_S;
        let rise_m = way.y.max((way.y + STALE_DROP_M).min(0.0));
        let launch = Launch {
            velocity: Some(throw(way.with_y(rise_m), self.gravity_m_s2)),
            ..Launch::default()
        };
        (!is_bouncing).then(|| Effect {
            character_id: spawned.character_id,
            kind: Some(effect::Kind::Launch(launch)),
            ..Effect::default()
        })
    }
}
