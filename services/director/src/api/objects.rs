//! `SetObject` creates, changes and removes a world's doors, platforms and triggers.

use super::call::Call;
use super::checks::{self, batch, inside, number, or_if_zero, wrong};
use crate::game::Game;
use std::collections::BTreeSet;
use std::f64::consts::TAU;
use throng_domain::registry::{EntryBody, ObjectEntry, RegistryKey};
use throng_domain::{Duration, ObjectId, WorldId, WorldTime};
use throng_movement::{Block, MAX_OBJECT_ID, Object, Route, Shape, WORLD_EXTENT_M};
use throng_rpc::v1::object::Kind;
use throng_rpc::v1::{self, SetObjectRequest};
use throng_worlds::{object_in, store_object};
use tonic::Status;

const MAX_WAYPOINTS: usize = 16;
/// The longest side of a door or a platform, which keeps it within a platform's reach.
const MAX_SOLID_M: f64 = 250.0;
/// Covers a gateway's wait until it next sends objects to a client, and one repeat of that.
const DEFAULT_LEAD_S: f64 = 0.3;

impl Game {
    /// Also returns the time at which the change takes effect.
    pub fn set_object(
        &mut self,
        now: WorldTime,
        request: &SetObjectRequest,
    ) -> Result<(Call, WorldTime), Status> {
        let context = self.begin_call(now, "SetObject", &request.idempotency_key, false)?;
        let lead_s = or_if_zero(request.lead_s, DEFAULT_LEAD_S);
        let lead_s = number("lead_s", lead_s, 0.05..=60.0)?;
        let mut changes_at = now + Duration::from_micros((lead_s * 1e6) as u64);
        let world = WorldId(request.world);
        self.world(world)?;
        let registry = self.registry();
        let mut ids = BTreeSet::new();
        let mut call = Call::new(context);
        call.entries = batch("objects", &request.objects, |asked| {
            let valid_ids = 1.0..=MAX_OBJECT_ID.into();
            let id = ObjectId(number("object_id", asked.object_id.into(), valid_ids)? as u32);
            if !ids.insert(id) {
                return Err(wrong("object_id", "is in the batch twice"));
            }
            let key = RegistryKey::Object(world, id);
            if let Some(repeated) = context.already_written(registry, key) {
                return Ok(repeated.clone());
            }
            let mut object = registry.get(key).map(object_in).unwrap_or_default();
            let shape = asked
                .kind
                .as_ref()
                .map(|kind| shape(kind, &object, changes_at))
                .transpose()?;
            let is_removal = shape.is_none();
            if !object.change(now.as_micros(), changes_at.as_micros(), shape) {
                return Err(Status::resource_exhausted(format!(
                    "object_id is {id}, which has changed 15 times in 6 s"
                )));
            }
            let body = EntryBody::Object(ObjectEntry {
                stored: store_object(&object).into(),
                ..ObjectEntry::default()
            });
            // A removed object is forgotten, or a game that keeps using new ids would fill the store.
            Ok(if is_removal {
                context.tombstone(registry, key, body)
            } else {
                context.entry(registry, key, body)
            })
        })?;
        if let Some(first) = call.entries.first() {
            changes_at = WorldTime::from_micros(object_in(first).changes_at_us());
        }
        Ok((call, changes_at))
    }
}

/// What `object` is to be from `changes_at` on.
fn shape(kind: &Kind, object: &Object, changes_at: WorldTime) -> Result<Shape, Status> {
    match kind {
        Kind::Door(door) => Ok(Shape::Door {
            block: checks::block("door.block", door.block, MAX_SOLID_M)?,
            is_open: door.is_open,
        }),
        Kind::Trigger(block) => {
            checks::block("trigger", Some(*block), 2.0 * WORLD_EXTENT_M).map(Shape::Trigger)
        }
        Kind::Platform(asked) => {
            let shape = platform(asked).map_err(inside("platform"))?;
            match shape.check() {
                Ok(()) => Ok(shape),
                Err(error) => Err(wrong("platform", format!("is not valid: {error}"))),
            }
        }
        Kind::MoveTo(asked) => sent_to(asked, object, changes_at),
        &Kind::IsOpen(is_open) => match object.shape_at(u64::MAX) {
            Some(&Shape::Door { block, .. }) => Ok(Shape::Door { block, is_open }),
            _ => Err(Status::not_found("object_id is not that of a door")),
        },
    }
}

/// A platform that sets off from wherever it is at `changes_at`, and stops where it is asked to.
fn sent_to(asked: &v1::MoveTo, object: &Object, changes_at: WorldTime) -> Result<Shape, Status> {
    let position = checks::point("move_to.position", asked.position)?;
    // A platform that is yet to appear sets off from where it would have.
    let has_appeared = object.shape_at(changes_at.as_micros()).is_some();
    let time_us = if has_appeared {
        changes_at.as_micros()
    } else {
        object.changes_at_us()
    };
    let (Some(Shape::Platform { block, route }), Some(pose)) =
        (object.shape_at(time_us), object.pose_at(time_us))
    else {
        return Err(Status::not_found("object_id is not that of a platform"));
    };
    let speed_m_s = or_if_zero(asked.speed_m_s, route.speed_m_s);
    if speed_m_s == 0.0 {
        let reason = "must be set, since the platform has no speed of its own";
        return Err(wrong("move_to.speed_m_s", reason));
    }
    Ok(Shape::Platform {
        block: Block {
            centre: pose.pivot,
            size: block.size,
            yaw_rad: pose.yaw_rad % TAU,
        },
        route: Route {
            waypoints: vec![position],
            speed_m_s: number("move_to.speed_m_s", speed_m_s, 0.001..=100.0)?,
            is_one_way: true,
            ..Route::default()
        },
    })
}

fn platform(asked: &v1::Platform) -> Result<Shape, Status> {
    let waypoints = checks::points("waypoints", &asked.waypoints, MAX_WAYPOINTS)?;
    let slowest_m_s = if waypoints.is_empty() { 0.0 } else { 0.001 };
    if asked.is_one_way && asked.is_loop {
        return Err(wrong("is_one_way", "goes without is_loop"));
    }
    let route = Route {
        waypoints,
        speed_m_s: number("speed_m_s", asked.speed_m_s, slowest_m_s..=100.0)?,
        pause_s: number("pause_s", asked.pause_s, 0.0..=86_400.0)?,
        is_loop: asked.is_loop,
        is_one_way: asked.is_one_way,
        turn_deg_s: number("turn_deg_s", asked.turn_deg_s, -720.0..=720.0)?,
    };
    Ok(Shape::Platform {
        block: checks::block("block", asked.block, MAX_SOLID_M)?,
        route,
    })
}
