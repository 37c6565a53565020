//! The calls that make worlds, and the objects in them.

use super::Game;
use super::calls::{Call, Wait};
use super::checks::{self, batch, inside, number, wrong};
use crate::definition::Level;
use std::collections::BTreeSet;
use std::sync::Arc;
use throng_movement::{MAX_OBJECT_ID, Route, Shape, WORLD_EXTENT_M, World, normalize_name};
use throng_rpc::MAIN_WORLD;
use throng_rpc::cluster::fact::Body;
use throng_rpc::cluster::{Fact, FactKey, Fixture, Instance};
use throng_rpc::v1::object::Kind;
use throng_rpc::v1::{self, CreateWorldRequest, DeleteWorldRequest, SetObjectRequest, WorldInfo};
use throng_worlds::{load_object, object_in, store_object};
use tonic::Status;

const MAX_WORLDS: usize = 10_000;
const MAX_WAYPOINTS: usize = 16;
/// Within a platform's reach.
const MAX_SOLID_M: f64 = 250.0;
/// A gateway's wait for its next parcel, and one repeat of that.
const USUAL_LEAD_S: f64 = 0.3;

/// Gives an object's fact the bytes that clients get. Their protocol may change without a migration, so stored ones
/// are replaced. An unreadable object is reported where its world is built.
pub(super) fn encode_for_clients(fact: &mut Fact) {
    if let Some(Body::Fixture(fixture)) = &mut fact.body
        && let Ok(object) = load_object(&fixture.object)
    {
        fixture.for_clients = object.without_triggers().encode().into();
    }
}

impl Game {
    fn exists(&self, world: u32) -> bool {
        world == MAIN_WORLD
            || self
                .facts()
                .get(FactKey::world(world))
                .is_some_and(|fact| fact.expires_us == 0)
    }

    /// With its objects.
    pub(super) fn world(&mut self, world: u32) -> Result<Arc<World>, Status> {
        if !self.exists(world) {
            return Err(Status::not_found(format!(
                "world is {world}, which does not exist"
            )));
        }
        self.worlds
            .get(world)
            .ok_or_else(|| self.missing_level(world))
    }

    fn missing_level(&self, world: u32) -> Status {
        let cause = match self
            .worlds
            .instance(world)
            .and_then(|instance| instance.level.as_ref())
        {
            Some(name) => format!(
                "whose level {name:?} is not among the director's --levels; add it again, or call"
            ),
            None => "whose level the upgrade could not identify; call".to_owned(),
        };
        Status::failed_precondition(format!(
            "world is {world}, {cause} CreateWorld to give the world a level. Its NPCs, objects and positions are kept"
        ))
    }

    pub(crate) fn level(&mut self, world: u32) -> Result<Level, Status> {
        self.world(world)?;
        let level = self
            .worlds
            .level(world)
            .and_then(|level| self.definition.level(&level.name));
        Ok(level.expect("a world is built from a level").clone())
    }

    pub fn create_world(
        &mut self,
        now_us: u64,
        request: &CreateWorldRequest,
    ) -> Result<(Call, WorldInfo), Status> {
        let (mut call, world) = (
            self.begin(now_us, "CreateWorld", &request.idempotency_key)?,
            request.world,
        );
        let (levels, key) = (&self.definition.levels, FactKey::world(world));
        let Some(level) = levels
            .iter()
            .find(|level| level.name == normalize_name(&request.level))
        else {
            let names: Vec<_> = levels[1..].iter().map(|level| &level.name).collect();
            return Err(Status::not_found(format!(
                "level must be empty or one of the director's --levels, {names:?}"
            )));
        };
        if self.written_by(&call, key).is_none() {
            if self.exists(world) {
                // One that has lost its level takes this one, and keeps everything else.
                if self.worlds.level(world).is_some() {
                    return Err(Status::already_exists(format!(
                        "world is {world}, which exists already"
                    )));
                }
            } else if !self.roll.inhabitants(world).is_empty() {
                return Err(Status::unavailable(format!(
                    "world is {world}, which is still being deleted"
                )));
            } else if self
                .facts()
                .worlds()
                .filter(|fact| fact.expires_us == 0)
                .count()
                >= MAX_WORLDS
            {
                return Err(Status::resource_exhausted(format!(
                    "world would be one more than the limit of {MAX_WORLDS}"
                )));
            }
            let instance = Instance {
                level: Some(level.name.clone()),
                ..Instance::default()
            };
            call.facts
                .push(self.fact(&call, key, Body::Instance(instance), false));
        }
        Ok((call, self.definition.describe(world, level)))
    }

    pub fn delete_world(
        &mut self,
        now_us: u64,
        request: &DeleteWorldRequest,
    ) -> Result<Call, Status> {
        let (mut call, world) = (
            self.begin(now_us, "DeleteWorld", &request.idempotency_key)?,
            request.world,
        );
        let (key, facts) = (FactKey::world(world), self.facts());
        if world == MAIN_WORLD {
            return Err(wrong("world", "is 0, which cannot be deleted"));
        } else if self.written_by(&call, key).is_none() {
            let instance = self.worlds.instance(world).filter(|_| self.exists(world));
            let instance = instance.ok_or_else(|| {
                Status::not_found(format!("world is {world}, which does not exist"))
            })?;
            let objects = facts.objects(world).map(|(fact, _)| {
                self.fact(&call, fact.key(), Body::Fixture(Fixture::default()), true)
            });
            let npcs = facts
                .characters()
                .map(|fact| fact.key().id)
                .filter(|&id| facts.birth(id).is_some_and(|birth| birth.world == world));
            let deletion = self.fact(&call, key, Body::Instance(instance.clone()), true);
            call.facts = objects
                .chain(npcs.map(|id| self.removal(&call, id, "")))
                .chain([deletion])
                .collect();
        }
        call.waits = self
            .roll
            .inhabitants(world)
            .into_iter()
            .map(|character| (character, Wait::Outside(world)))
            .collect();
        Ok(call)
    }

    /// Also returns the world time of the change.
    pub fn set_object(
        &mut self,
        now_us: u64,
        request: &SetObjectRequest,
    ) -> Result<(Call, u64), Status> {
        let (mut call, mut ids) = (
            self.begin(now_us, "SetObject", &request.idempotency_key)?,
            BTreeSet::new(),
        );
        let lead_s = number(
            "lead_s",
            if request.lead_s == 0.0 {
                USUAL_LEAD_S
            } else {
                request.lead_s
            },
            0.05..=60.0,
        )?;
        let from_us = now_us + (lead_s * 1e6) as u64;
        self.world(request.world)?;
        call.facts = batch("objects", &request.objects, |asked| {
            let id = number(
                "object_id",
                asked.object_id.into(),
                1.0..=MAX_OBJECT_ID.into(),
            )? as u64;
            let key = FactKey::object(request.world, id);
            if !ids.insert(id) {
                return Err(wrong("object_id", "is in the batch twice"));
            } else if let Some(repeated) = self.written_by(&call, key) {
                return Ok(repeated.clone());
            }
            let mut object = self.facts().get(key).map(object_in).unwrap_or_default();
            let shape = asked
                .kind
                .as_ref()
                .map(|kind| shape(kind, object.shape_at(u64::MAX)))
                .transpose()?;
            if !object.change(now_us, from_us, shape) {
                return Err(Status::resource_exhausted(format!(
                    "object_id is {id}, which has changed 15 times in 6 s"
                )));
            }
            let fixture = Fixture {
                object: store_object(&object).into(),
                ..Fixture::default()
            };
            Ok(self.fact(&call, key, Body::Fixture(fixture), false))
        })?;
        let time_us = call
            .facts
            .first()
            .map_or(from_us, |first| object_in(first).changes_at_us());
        Ok((call, time_us))
    }
}

fn shape(kind: &Kind, present: Option<&Shape>) -> Result<Shape, Status> {
    Ok(match (kind, present) {
        (Kind::Door(door), _) => Shape::Door {
            block: checks::block("door.block", door.block, MAX_SOLID_M)?,
            is_open: door.is_open,
        },
        (Kind::Trigger(block), _) => Shape::Trigger(checks::block(
            "trigger",
            Some(*block),
            2.0 * WORLD_EXTENT_M,
        )?),
        (Kind::Platform(asked), _) => {
            let shape = platform(asked).map_err(inside("platform"))?;
            shape
                .check()
                .map(|()| shape)
                .map_err(|error| wrong("platform", format!("is not valid: {error}")))?
        }
        (&Kind::IsOpen(is_open), Some(&Shape::Door { block, .. })) => {
            Shape::Door { block, is_open }
        }
        (Kind::IsOpen(_), _) => return Err(Status::not_found("object_id is not that of a door")),
    })
}

fn platform(asked: &v1::Platform) -> Result<Shape, Status> {
    let route = Route {
        waypoints: checks::points("waypoints", &asked.waypoints, MAX_WAYPOINTS)?,
        speed_m_s: number(
            "speed_m_s",
            asked.speed_m_s,
            if asked.waypoints.is_empty() {
                0.0
            } else {
                0.001
            }..=100.0,
        )?,
        pause_s: number("pause_s", asked.pause_s, 0.0..=86_400.0)?,
        is_loop: asked.is_loop,
        turn_deg_s: number("turn_deg_s", asked.turn_deg_s, -720.0..=720.0)?,
    };
    Ok(Shape::Platform {
        block: checks::block("block", asked.block, MAX_SOLID_M)?,
        route,
    })
}
