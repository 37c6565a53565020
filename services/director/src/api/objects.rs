//! `SetObject` creates, changes and removes a world's doors, platforms and triggers.

use super::call::Call;
use super::checks::{self, batch, inside, number, or_if_zero, wrong};
use crate::game::Game;
use std::collections::BTreeSet;
use std::f64::consts::TAU;
use std::ops::Range;
use throng_domain::registry::{EntryBody, ObjectEntry, RegistryKey};
use throng_domain::{Duration, ObjectId, WorldId, WorldTime};
use throng_movement::{
    Block, Helm, MAX_HELMS, MAX_OBJECT_ID, Object, Route, Shape, Vec3, WORLD_EXTENT_M, World,
    normalize_name,
};
use throng_rpc::v1::object::Kind;
use throng_rpc::v1::{self, SetObjectRequest};
use throng_worlds::{object_in, store_object};
use tonic::Status;

const MAX_WAYPOINTS: usize = 16;
/// The longest side of a door or a platform, which keeps it within a platform's reach.
const MAX_SOLID_M: f64 = 250.0;
const MIN_SOLID_M: f64 = 0.01;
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
        let level = self.world(world)?;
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
            change(&mut object, asked, &level, now..changes_at)?;
            let is_removal = asked.kind.is_none();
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

/// Changes `object` from the end of the `lead`, which starts now.
fn change(
    object: &mut Object,
    asked: &v1::Object,
    level: &World,
    lead: Range<WorldTime>,
) -> Result<(), Status> {
    let [now_us, from_us] = [lead.start, lead.end].map(WorldTime::as_micros);
    let (has_room, how_often) = match &asked.kind {
        Some(Kind::Helm(asked)) if object.is_steered_before(from_us) => {
            let has_room = object.steer(now_us, from_us, helm(asked)?);
            (has_room, format!("been steered {MAX_HELMS} times"))
        }
        kind => {
            let shape = kind
                .as_ref()
                .map(|kind| shape(kind, object, level, lead.end));
            let has_room = object.change(now_us, from_us, shape.transpose()?);
            (has_room, "changed 15 times".into())
        }
    };
    if has_room {
        return Ok(());
    }
    Err(Status::resource_exhausted(format!(
        "object_id is {}, which has {how_often} in 6 s",
        asked.object_id
    )))
}

fn helm(asked: &v1::Helm) -> Result<Helm, Status> {
    let hundredths = |field, value, limit: f64| {
        Ok::<_, Status>((number(field, value, -limit..=limit)? * 100.0).round() as i16)
    };
    Ok(Helm {
        after_us: 0,
        speed_cm_s: hundredths("helm.speed_m_s", asked.speed_m_s, 50.0)?,
        turn_centideg_s: hundredths("helm.turn_deg_s", asked.turn_deg_s, 180.0)?,
    })
}

/// What `object` is to be from `changes_at` on.
fn shape(
    kind: &Kind,
    object: &Object,
    level: &World,
    changes_at: WorldTime,
) -> Result<Shape, Status> {
    match kind {
        Kind::Door(door) => Ok(Shape::Door {
            block: checks::block("door.block", door.block, MAX_SOLID_M)?,
            is_open: door.is_open,
        }),
        Kind::Trigger(block) => {
            checks::block("trigger", Some(*block), 2.0 * WORLD_EXTENT_M).map(Shape::Trigger)
        }
        Kind::Platform(asked) => {
            let shape = platform(asked, level).map_err(inside("platform"))?;
            match shape.check() {
                Ok(()) => Ok(shape),
                Err(error) => Err(wrong("platform", format!("is not valid: {error}"))),
            }
        }
        Kind::MoveTo(asked) => rerouted(object, changes_at, |old| route_to(asked, old)),
        Kind::Helm(asked) => rerouted(object, changes_at, |_| {
            Ok(Route {
                course: vec![helm(asked)?],
                ..Route::default()
            })
        }),
        &Kind::IsOpen(is_open) => match object.shape_at(u64::MAX) {
            Some(&Shape::Door { block, .. }) => Ok(Shape::Door { block, is_open }),
            _ => Err(Status::not_found("object_id is not that of a door")),
        },
    }
}

/// A platform that sets off from wherever it is at `changes_at`, on the route that `new_route`
/// makes of its old one.
fn rerouted(
    object: &Object,
    changes_at: WorldTime,
    new_route: impl FnOnce(&Route) -> Result<Route, Status>,
) -> Result<Shape, Status> {
    // A platform that is yet to appear sets off from where it would have.
    let has_appeared = object.shape_at(changes_at.as_micros()).is_some();
    let time_us = if has_appeared {
        changes_at.as_micros()
    } else {
        object.changes_at_us()
    };
    let (Some(Shape::Platform { block, route, deck }), Some(pose)) =
        (object.shape_at(time_us), object.pose_at(time_us))
    else {
        return Err(Status::not_found("object_id is not that of a platform"));
    };
    Ok(Shape::Platform {
        block: Block {
            centre: pose.pivot,
            size: block.size,
            yaw_rad: pose.yaw_rad % TAU,
        },
        route: new_route(route)?,
        deck: deck.clone(),
    })
}

/// A route that stops where it is asked to.
fn route_to(asked: &v1::MoveTo, old: &Route) -> Result<Route, Status> {
    let position = checks::point("move_to.position", asked.position)?;
    let speed_m_s = or_if_zero(asked.speed_m_s, old.speed_m_s);
    if speed_m_s == 0.0 {
        let reason = "must be set, since the platform has no speed of its own";
        return Err(wrong("move_to.speed_m_s", reason));
    }
    Ok(Route {
        waypoints: vec![position],
        speed_m_s: number("move_to.speed_m_s", speed_m_s, 0.001..=100.0)?,
        is_one_way: true,
        ..Route::default()
    })
}

/// The name of one of the level's decks, and the size of the box around it.
fn deck(level: &World, asked: &str) -> Result<(String, Vec3), Status> {
    let name = normalize_name(asked);
    let Some(size) = level.deck_size(&name) else {
        let names = Vec::from_iter(level.deck_names());
        return Err(wrong(
            "deck",
            format!("is {asked:?}, but the level's decks are {names:?}"),
        ));
    };
    Ok((name, size.max(Vec3::splat(MIN_SOLID_M))))
}

fn platform(asked: &v1::Platform, level: &World) -> Result<Shape, Status> {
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
        course: Vec::new(),
    };
    let deck = (!asked.deck.is_empty()).then(|| deck(level, &asked.deck));
    let (deck, deck_size) = deck.transpose()?.unzip();
    let block = asked.block.map(|block| v1::Block {
        size: deck_size.map(|size| size.to_array().into()).or(block.size),
        ..block
    });
    let longest_m = deck_size.map_or(MAX_SOLID_M, Vec3::max_element);
    Ok(Shape::Platform {
        block: checks::block("block", block, longest_m)?,
        route,
        deck,
    })
}
