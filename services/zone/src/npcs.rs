//! The NPC stage: moves the characters that have no client, and lets idle ones sleep.

use crate::state::ZoneState;
use crate::state::entity::Entity;
use crate::state::publication::ground_point;
use std::sync::Arc;
use throng_authority::{Neighbour, Surroundings};
use throng_domain::{WorldTime, prefetch};
use throng_movement::Rect;
use throng_navigation::PathJob;

fn has_turn(entity: &Entity, tick: u64) -> bool {
    entity.is_npc() && tick >= entity.next_move_tick && !entity.is_body() && entity.is_simulated()
}

/// Moves each NPC whose turn it is up to `now`, with the same step as a player's.
pub(crate) fn move_npcs(zone: &mut ZoneState, now: WorldTime) {
    note_doors(zone, now);
    gather_crowd(zone, now);
    let turns = zone.npc_turns(now);
    let turns_if_seen = zone.npc_turns_if(true);
    let scene = zone.scene.get();
    let (entities, chases) = zone.entities.awake_with_chases(zone.ticks);
    let others = Surroundings {
        pose_of: &|character| scene.pose_of(character).copied(),
        chasing: &|npc| chases.of(npc),
        crowd: &zone.crowd,
        contacts: zone.contacts.as_ref(),
    };
    let mut movers =
        Vec::from_iter(entities.filter(|entity| has_turn(entity, zone.ticks))).into_iter();
    while let Some(entity) = movers.next() {
        // An entity must be loaded before what it points to can be.
        if let [next, after_next, ..] = movers.as_slice() {
            next.character.prefetch();
            prefetch(&**after_next);
        }
        entity.next_move_tick = if entity.is_seen_from_afar() {
            turns_if_seen.next_move_tick(entity.id)
        } else {
            turns.next_move_tick(entity.id)
        };
        let npc = &mut entity.character;
        if now < zone.near_objects.settle_at {
            npc.wake();
        }
        let pending = &mut zone.pending;
        entity.has_changed |= npc.move_npc(&zone.world, now, others, &mut pending.stats);
        if let Some(request) = npc.take_path_request() {
            pending.path_jobs.push(PathJob {
                world: zone.world.clone(),
                time_us: now.as_micros(),
                request,
            });
        }
        if let Some(path) = npc.take_new_path() {
            pending.new_paths.push((entity.id, Arc::downgrade(&path)));
        }
    }
}

fn note_doors(zone: &mut ZoneState, now: WorldTime) {
    let areas = zone.door_changes.take_due(now);
    if areas.is_empty() {
        return;
    }
    for entity in zone.entities.iter_mut() {
        for &area in &areas {
            entity.character.note_door(area);
        }
    }
}

/// Indexes the scene, if an NPC that moves in this tick will look around.
fn gather_crowd(zone: &mut ZoneState, now: WorldTime) {
    let looks = |entity: &Entity| has_turn(entity, zone.ticks) && entity.character.minds_others();
    if zone.crowd.is_fresh(now) || !zone.entities.awake(zone.ticks).any(|entity| looks(entity)) {
        return;
    }
    let area = zone.settings.character_area(zone.id);
    let everyone = zone.scene.get().present().filter_map(|(packed, is_npc)| {
        let is_in_area = || area.touches(Rect::at(ground_point(&packed.pose)));
        // Players are noticed from farther off than NPCs are avoided.
        if is_npc && (packed.pose.orientation.is_some() || !is_in_area()) {
            return None;
        }
        let radius_m = zone.world.tunables(packed.pose.profile).radius_m;
        let mut neighbour = Neighbour::new(packed.character, &packed.pose, radius_m);
        if !is_npc {
            neighbour = neighbour.seen_as(&packed.appearance_without_attributes())?;
        }
        Some((neighbour, is_npc))
    });
    zone.crowd.refill(now, everyone);
}

/// Lets every stage skip each NPC until it must next move or be published.
pub(crate) fn put_to_sleep(zone: &mut ZoneState, now: WorldTime) {
    let may_be_pushed =
        |entity: &Entity| zone.contacts.is_some() && entity.character.has_contact(&zone.world);
    let is_settled = now >= zone.near_objects.settle_at;
    zone.entities.put_to_sleep(zone.ticks, |entity| {
        if !entity.is_npc() || entity.is_frozen() || !entity.belongs_here {
            None
        } else if entity.is_body() {
            let is_idle = entity.is_asleep() && !entity.character.has_waiting_effects();
            is_idle.then_some(entity.next_refresh_tick)
        } else if entity.carrier().is_some() {
            None
        } else if entity.character.is_idle() && is_settled && !may_be_pushed(entity) {
            Some(entity.next_refresh_tick)
        } else {
            Some(entity.next_refresh_tick.min(entity.next_move_tick))
        }
    });
}
